# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
find_package(CLI11 REQUIRED)
find_package(fmt 8.1 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(CLI_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL
    libibmad libibnetdisc libmicrohttpd ncursesw zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

add_library(ibpma_cli STATIC ${sources})
ibpma_unite_folders(ibpma_cli)
target_include_directories(ibpma_cli PUBLIC .)
target_compile_definitions(ibpma_cli PUBLIC IBPMA_VERSION="${PROJECT_VERSION}")
target_link_libraries(ibpma_cli
    PUBLIC ibpma_internal PkgConfig::CLI_DEPENDENCIES
    PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)

add_executable(ibpma main.cpp)
target_link_libraries(ibpma PRIVATE ibpma_cli CLI11::CLI11)
# The exporter runs on every node, and the shared libstdc++ would be a sixth of its memory.
target_link_options(ibpma PRIVATE -static-libstdc++ LINKER:--gc-sections,--exclude-libs,ALL)

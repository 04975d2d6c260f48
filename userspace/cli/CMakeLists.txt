# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
find_package(CLI11 REQUIRED)
pkg_check_modules(CLI_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL libutf8proc ncursesw zlib)
# Only its header is used: serve loads the library itself.
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd)

ibpma_add_layer(output SHOWS model health USES store)
ibpma_add_layer(top SHOWS model output)
target_link_libraries(ibpma_output PRIVATE PkgConfig::CLI_DEPENDENCIES)
target_link_libraries(ibpma_top PRIVATE PkgConfig::CLI_DEPENDENCIES)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

# The program sees the readers of records, but none of the transports behind them.
add_library(ibpma_cli STATIC ${sources} $<TARGET_OBJECTS:ibpma_output> $<TARGET_OBJECTS:ibpma_top>)
ibpma_unite_folders(ibpma_cli)
target_include_directories(ibpma_cli PUBLIC . PRIVATE ${MICROHTTPD_INCLUDE_DIRS})
target_compile_definitions(ibpma_cli PUBLIC IBPMA_VERSION="${PROJECT_VERSION}")
target_link_libraries(ibpma_cli
    PUBLIC ibpma::local ibpma::fabric ibpma::store ibpma::health ibpma_internal PkgConfig::CLI_DEPENDENCIES ${CMAKE_DL_LIBS}
    PRIVATE fmt::fmt-header-only)

add_executable(ibpma main.cpp)
target_link_libraries(ibpma PRIVATE ibpma_cli CLI11::CLI11)
# The exporter runs on every node, and the shared libstdc++ would be a sixth of its memory.
target_link_options(ibpma PRIVATE -static-libstdc++ LINKER:--gc-sections,--exclude-libs,ALL)

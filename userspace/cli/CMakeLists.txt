# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
find_package(CLI11 REQUIRED)
pkg_check_modules(CLI_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL libutf8proc ncursesw zlib)
# libcsv has no file for pkg-config.
find_path(CSV_HEADER csv.h REQUIRED)
# Only its header is used: serve loads the library itself.
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd)

ibpma_add_layer(output SHOWS model health USES store)
ibpma_add_layer(top SHOWS model output)
ibpma_add_layer(plan SHOWS model health)
ibpma_add_layer(report SHOWS model health output USES store)
target_compile_definitions(ibpma_report PRIVATE IBPMA_VERSION="${PROJECT_VERSION}")

# The page's own files, each without its first line, which is the licence.
foreach(type Html Css Js)
    string(TOLOWER report/page.${type} file)
    file(READ ${file} text)
    string(REGEX REPLACE "^[^\n]*SPDX[^\n]*\n" "" text "${text}")
    string(APPEND report_files "constexpr std::string_view kPage${type} = R\"file(${text})file\";\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
file(CONFIGURE OUTPUT generated/report_files.inc CONTENT "@report_files@" @ONLY)
target_include_directories(ibpma_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

target_link_libraries(ibpma_plan PRIVATE PkgConfig::CLI_DEPENDENCIES)
target_link_libraries(ibpma_output PRIVATE PkgConfig::CLI_DEPENDENCIES)
target_link_libraries(ibpma_top PRIVATE PkgConfig::CLI_DEPENDENCIES)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

# The program sees the readers of records, but none of the transports behind them.
add_library(ibpma_cli STATIC ${sources} $<TARGET_OBJECTS:ibpma_output> $<TARGET_OBJECTS:ibpma_top>
    $<TARGET_OBJECTS:ibpma_plan> $<TARGET_OBJECTS:ibpma_report>)
ibpma_unite_folders(ibpma_cli)
target_include_directories(ibpma_cli PUBLIC . PRIVATE ${MICROHTTPD_INCLUDE_DIRS})
target_compile_definitions(ibpma_cli PUBLIC IBPMA_VERSION="${PROJECT_VERSION}")
target_link_libraries(ibpma_cli
    PUBLIC ibpma::local ibpma::fabric ibpma::store ibpma::health ibpma_internal PkgConfig::CLI_DEPENDENCIES csv ${CMAKE_DL_LIBS}
    PRIVATE fmt::fmt-header-only)

add_executable(ibpma main.cpp)
target_link_libraries(ibpma PRIVATE ibpma_cli CLI11::CLI11)
# The exporter runs on every node, and the shared libstdc++ would be a sixth of its memory.
target_link_options(ibpma PRIVATE -static-libstdc++ LINKER:--gc-sections,--exclude-libs,ALL)

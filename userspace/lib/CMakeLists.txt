# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set(IBPMA_REQUIRES libnl-3.0 libibverbs libibumad sqlite3 CACHE INTERNAL "What libibpma links")
pkg_check_modules(LIB_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL ${IBPMA_REQUIRES})

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

ibpma_add_layer(io)
ibpma_add_layer(model SHOWS io)
ibpma_add_layer(netlink)
ibpma_add_layer(sysfs SHOWS model)
ibpma_add_layer(mad SHOWS model)
ibpma_add_layer(local SHOWS model USES netlink sysfs mad)
ibpma_add_layer(fabric SHOWS model USES mad local)
ibpma_add_layer(health SHOWS model)
ibpma_add_layer(store SHOWS model health)
ibpma_add_layer(api SHOWS model USES local fabric health store)

target_include_directories(ibpma_io_headers INTERFACE ../include)
target_include_directories(ibpma_model_headers INTERFACE ${IBPMA_ROOT}/kmod)
# The Python package's library leaves out the functions that need libibverbs.
target_compile_options(ibpma_api PRIVATE -ffunction-sections)
foreach(layer io model netlink sysfs mad local fabric health store api)
    target_link_libraries(ibpma_${layer} PRIVATE PkgConfig::LIB_DEPENDENCIES)
    list(APPEND objects $<TARGET_OBJECTS:ibpma_${layer}>)
endforeach()

# The static library, which the program and the tests link.
add_library(ibpma_internal STATIC ${objects})
target_include_directories(ibpma_internal INTERFACE ../include)
target_link_libraries(ibpma_internal PUBLIC PkgConfig::LIB_DEPENDENCIES Threads::Threads)
set_target_properties(ibpma_internal PROPERTIES OUTPUT_NAME ibpma ARCHIVE_OUTPUT_DIRECTORY ${IBPMA_OUTPUT}/lib)

add_library(ibpma_shared SHARED ${objects})
add_library(ibpma::ibpma ALIAS ibpma_shared)
target_include_directories(ibpma_shared INTERFACE ../include)
target_link_libraries(ibpma_shared PRIVATE PkgConfig::LIB_DEPENDENCIES Threads::Threads)
# nodelete: a thread that waits on a hung device may outlive dlclose().
target_link_options(ibpma_shared PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libibpma.map LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(ibpma_shared PROPERTIES
    OUTPUT_NAME ibpma
    VERSION 1.${PROJECT_VERSION}
    SOVERSION 1
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libibpma.map)

# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set(IBPMA_REQUIRES libnl-3.0 libibverbs libibumad CACHE INTERNAL "What libibpma links")
pkg_check_modules(LIB_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL ${IBPMA_REQUIRES})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# The static library. The program and the tests link it with its private headers in view.
add_library(ibpma_internal STATIC ${sources})
ibpma_unite_folders(ibpma_internal)
target_include_directories(ibpma_internal PUBLIC . ../include ${IBPMA_ROOT}/kmod)
target_link_libraries(ibpma_internal PUBLIC PkgConfig::LIB_DEPENDENCIES Threads::Threads)
set_target_properties(ibpma_internal PROPERTIES
    OUTPUT_NAME ibpma
    ARCHIVE_OUTPUT_DIRECTORY ${IBPMA_OUTPUT}/lib
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)

add_library(ibpma_shared SHARED $<TARGET_OBJECTS:ibpma_internal>)
add_library(ibpma::ibpma ALIAS ibpma_shared)
target_include_directories(ibpma_shared INTERFACE ../include)
target_link_libraries(ibpma_shared PRIVATE PkgConfig::LIB_DEPENDENCIES Threads::Threads)
# nodelete: a thread that waits on a hung device may outlive dlclose().
target_link_options(ibpma_shared PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libibpma.map LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(ibpma_shared PROPERTIES
    OUTPUT_NAME ibpma
    VERSION ${PROJECT_VERSION}
    SOVERSION 0
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libibpma.map)

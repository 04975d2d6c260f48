# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

# Tests run in milliseconds and compile in seconds.
add_compile_options(-O0 -g1 -Wp,-U_FORTIFY_SOURCE)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
ibpma_unite_folders(test_support)
target_include_directories(test_support PUBLIC . ${IBPMA_ROOT}/kmod)
target_compile_definitions(test_support PUBLIC
    IBPMA_ROOT="${IBPMA_ROOT}" IBPMA_PROGRAM="${IBPMA_OUTPUT}/bin/ibpma")

# A GoogleTest program, as tests/NAME in the build folder.
function(ibpma_add_test name)
    add_executable(${name} ${ARGN})
    ibpma_unite_folders(${name})
    target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
endfunction()

foreach(folder IN LISTS IBPMA_TESTS)
    add_subdirectory(${folder})
endforeach()

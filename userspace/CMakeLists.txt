# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
cmake_minimum_required(VERSION 3.20)
project(ibpma VERSION 0.1.0 LANGUAGES C CXX)

set(IBPMA_TESTS "" CACHE STRING "Folders of tests/ to build, such as unit;vm")
set(IBPMA_OUTPUT ${CMAKE_BINARY_DIR} CACHE PATH "Where bin/ and lib/ go")

get_filename_component(IBPMA_ROOT .. ABSOLUTE)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${IBPMA_OUTPUT}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${IBPMA_OUTPUT}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)

add_subdirectory(lib)
add_subdirectory(cli)
add_subdirectory(examples)

if(IBPMA_TESTS)
    add_subdirectory(../tests tests)
endif()

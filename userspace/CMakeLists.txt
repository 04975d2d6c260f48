# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
cmake_minimum_required(VERSION 3.20)
project(ibpma VERSION 0.1.0 LANGUAGES C CXX)

set(IBPMA_TESTS "" CACHE STRING "Folders of tests/ to build, such as unit;vm")

get_filename_component(IBPMA_ROOT .. ABSOLUTE)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

if(IBPMA_TESTS)
    add_subdirectory(../tests tests)
endif()

# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
cmake_minimum_required(VERSION 3.20)
project(ibpma_examples C CXX)

if(NOT TARGET ibpma::ibpma)
    find_package(ibpma REQUIRED)
endif()

add_executable(bandwidth bandwidth.cpp)
target_link_libraries(bandwidth PRIVATE ibpma::ibpma)

add_executable(traffic traffic.c)
target_link_libraries(traffic PRIVATE ibpma::ibpma)

# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The program on a fabric in ibsim. test_fabric starts one, for these tests and for others.

add_library(test_fabric STATIC sim_fabric.cpp)
target_link_libraries(test_fabric PUBLIC test_support)

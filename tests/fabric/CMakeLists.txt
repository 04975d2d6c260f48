# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The program on a fabric in ibsim.
add_library(test_fabric STATIC sim_fabric.cpp)
target_link_libraries(test_fabric PUBLIC test_support)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
ibpma_add_test(fabric_tests ${sources})
target_link_libraries(fabric_tests PRIVATE test_fabric nlohmann_json::nlohmann_json)
add_dependencies(fabric_tests product)

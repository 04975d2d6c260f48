# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The program on a fabric in ibsim.
add_library(test_fabric STATIC sim_fabric.cpp)
target_link_libraries(test_fabric PUBLIC test_support)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
ibpma_add_test(fabric_tests ${sources})
target_link_libraries(fabric_tests PRIVATE test_fabric nlohmann_json::nlohmann_json)
add_dependencies(fabric_tests product)

add_library(vendor_agent MODULE vendor_agent.cpp)
target_link_libraries(vendor_agent PRIVATE ibumad ${CMAKE_DL_LIBS})
target_compile_definitions(fabric_tests PRIVATE VENDOR_AGENT="$<TARGET_FILE:vendor_agent>")
add_dependencies(fabric_tests vendor_agent)

add_library(latency MODULE latency.cpp)
target_link_libraries(latency PRIVATE ibumad ${CMAKE_DL_LIBS})
set_target_properties(latency PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_compile_definitions(fabric_tests PRIVATE LATENCY="$<TARGET_FILE:latency>")
add_dependencies(fabric_tests latency)

# This needs Debian 13's mstlink, so it runs only on request.
ibpma_add_test(witness_tests witness.cpp)
target_link_libraries(witness_tests PRIVATE test_fabric nlohmann_json::nlohmann_json)
target_compile_definitions(witness_tests PRIVATE VENDOR_AGENT="$<TARGET_FILE:vendor_agent>")
add_dependencies(witness_tests product vendor_agent)
set_target_properties(witness_tests PROPERTIES EXCLUDE_FROM_ALL ON)

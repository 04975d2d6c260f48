# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What runs in the guest. See Documentation/simulator.rst.

add_library(test_sim STATIC ../sim/sim.cpp)
target_link_libraries(test_sim PUBLIC test_support)

add_library(test_hw_counters STATIC hw_counters.cpp)
target_link_libraries(test_hw_counters PUBLIC test_sim)

file(GLOB guest_sources CONFIGURE_DEPENDS *_test.cpp */*_test.cpp)
ibpma_add_test(guest_tests main.cpp ${guest_sources})
target_link_libraries(guest_tests PRIVATE test_hw_counters)

if(TARGET ibpma_internal)
    find_package(nlohmann_json REQUIRED)
    target_link_libraries(guest_tests PRIVATE ibpma_internal nlohmann_json::nlohmann_json ibverbs)
endif()

ibpma_add_test(allocation_tests main.cpp debug/allocation.cpp)
add_executable(bench_clearing ../bench/clearing.cpp)
foreach(program allocation_tests bench_clearing)
    target_link_libraries(${program} PRIVATE test_hw_counters)
    set_target_properties(${program} PROPERTIES
        EXCLUDE_FROM_ALL ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
endforeach()

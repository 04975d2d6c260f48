# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What runs in the guest. See Documentation/simulator.rst.

add_library(test_sim STATIC ../sim/sim.cpp)
target_link_libraries(test_sim PUBLIC test_support)

file(GLOB guest_sources CONFIGURE_DEPENDS *_test.cpp */*_test.cpp)
ibpma_add_test(guest_tests main.cpp hw_counters.cpp ${guest_sources})
target_link_libraries(guest_tests PRIVATE test_sim)

if(TARGET ibpma_internal)
    find_package(nlohmann_json REQUIRED)
    target_link_libraries(guest_tests PRIVATE ibpma_internal nlohmann_json::nlohmann_json ibverbs)
endif()

# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The built program, run on the host as a user would.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ibpma_add_test(program_tests ${sources})
target_link_libraries(program_tests PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(program_tests product)

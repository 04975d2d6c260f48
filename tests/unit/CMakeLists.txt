# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
ibpma_add_test(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE ibpma_cli ibpma::netlink ibpma::sysfs ibpma::mad ibpma::api ibmad)

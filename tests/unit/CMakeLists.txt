# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/credits/model\\.cpp$")

# Its hundreds of trials would take minutes as the tests are built.
add_library(credit_model STATIC credits/model.cpp)
target_compile_options(credit_model PRIVATE -O2 -fno-sanitize=all)

ibpma_add_test(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE credit_model ibpma_cli ibpma::netlink ibpma::sysfs ibpma::mad ibpma::api ibmad)

# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The module's arithmetic, compiled as an ordinary program: see kmod/portable.h.
find_package(rapidcheck REQUIRED)

set(arithmetic crosscheck.c lanes.c pma.c sampler.c total.c wire.c)
list(TRANSFORM arithmetic PREPEND ${IBPMA_ROOT}/kmod/)

ibpma_add_test(kmod_tests crosscheck_test.cpp group_property_test.cpp model.cpp property_test.cpp
    sampler_test.cpp wire_test.cpp ${arithmetic})
target_include_directories(kmod_tests PRIVATE .)
target_link_libraries(kmod_tests PRIVATE rapidcheck)

# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
ibpma_add_test(install_tests install_test.cpp)

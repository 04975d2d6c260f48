// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    if (std::getenv("IBPMA_GUEST_MODULES") == nullptr && !GTEST_FLAG_GET(list_tests)) {
        std::cerr << "These tests load kernel modules. Run them in the guest: make test-guest\n";
        return 2;
    }

    const int status = RUN_ALL_TESTS();
    const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
    if (!GTEST_FLAG_GET(list_tests) && (tests.skipped_test_count() > 0 || tests.test_to_run_count() == 0)) {
        std::cerr << "A test was skipped, or none ran.\n";
        return 1;
    }
    return status;
}

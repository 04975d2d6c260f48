// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// bench_pair SYSFS_ROOT CALLS: the median microseconds of two snapshots, for measure.py.
#include <cstdio>

#include <ibpma/ibpma.hpp>

#include "timing.hpp"

int main(int argc, char** argv) try {
    if (argc != 3)
        return 2;
    ibpma::Reader reader({.sysfs_root = argv[1]});
    std::vector<double> times(std::stoul(argv[2]));
    for (double& time : times) {
        time = ibpma::test::milliseconds_of([&] {
            const ibpma::Snapshot before = reader.snapshot();
            reader.snapshot();
        });
    }
    std::printf("%f\n", ibpma::test::median(times) * 1000);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

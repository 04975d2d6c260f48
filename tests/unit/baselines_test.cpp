// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/baselines.hpp"

#include <gtest/gtest.h>

#include <random>

namespace ibpma::test {
namespace {

TEST(Baselines, GiveBackWhatTheyWereGiven) {
    std::mt19937 random(1);
    const auto seldom = [&] { return random() % 16 == 0; };
    const auto maybe = [&] { return seldom() ? std::optional<std::uint64_t>(random() % 2) : std::nullopt; };
    for (size_t trial = 0; trial < 200; ++trial) {
        std::vector<health::Baseline> list;
        while (list.size() < trial % 20)
            list.push_back({CounterId("counter" + std::to_string(list.size())),
                            seldom() ? Source::mad : Source::counters, maybe(), random(), maybe(), seldom(),
                            seldom(), seldom(), seldom(), health::Time(seldom()), health::Time(seldom())});
        const health::Baselines packed(list);
        ASSERT_EQ(packed.list(), list);
        for (const health::Baseline& baseline : list)
            ASSERT_EQ(packed.find(baseline.id->name), baseline);
        ASSERT_EQ(packed.find("other"), std::nullopt);
    }
}

} // namespace
} // namespace ibpma::test

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The verdict on fabrics whose congestion was staged in a model of credits.
#include <cstdlib>

#include "credits/model.hpp"
#include "staged_fabric.hpp"
#include "support/files.hpp"

namespace ibpma::test {
namespace {

using credits::Others;
using credits::Staged;

/// The rule was tuned on the seeds below this.
constexpr unsigned kFirstReportedSeed = 100'000;

struct Score {
    unsigned trials = 0;
    unsigned listed = 0; // Every cause was that is not masked.
    unsigned masked_too = 0;
    unsigned first = 0;
    unsigned alone = 0; // Nothing else was listed.
    unsigned waits_most = 0;

    /// As the manual has it.
    std::string row() const {
        return testing::PrintToString(trials) + " +" + testing::PrintToString(listed) + " +" +
               testing::PrintToString(first) + " +" + testing::PrintToString(alone) + " +" +
               testing::PrintToString(waits_most) + "\n";
    }
};

class GroundTruth : public testing::Test {
protected:
    GroundTruth() {
        for (unsigned port = 0; port < credits::kPorts; ++port)
            if (port < credits::peer_of(port))
                fabric_.connect(label(port), label(credits::peer_of(port)));
    }

    static std::string label(unsigned port) {
        return port < credits::kHosts ? "host" + std::to_string(port) + " mlx5_0/1"
                                      : "switch" + std::to_string(port / credits::kRadix) + "/" +
                                            std::to_string(port % credits::kRadix + 1);
    }

    /// Takes each kind of cause, route and other traffic in turn. IBPMA_SEED and IBPMA_TRIALS choose other
    /// trials.
    Score score(unsigned causes, const std::vector<Others>& others, unsigned trials) {
        const char *seed = std::getenv("IBPMA_SEED"), *count = std::getenv("IBPMA_TRIALS");
        Score score{count ? static_cast<unsigned>(std::stoul(count)) : trials};
        for (unsigned index = 0; index < score.trials; ++index) {
            credits::Trial trial{{},
                                 others[index / 2 % others.size()],
                                 index % 2 != 0,
                                 static_cast<unsigned>(seed ? std::stoul(seed) : kFirstReportedSeed) + index};
            for (size_t kinds = index / 2 / others.size(); trial.staged.size() < causes; kinds /= 3)
                trial.staged.push_back(static_cast<Staged>(kinds % 3));
            add(score, credits::run(trial));
        }
        return score;
    }

    static void expect_in_manual(const Score& score) {
        EXPECT_THAT(read_file(IBPMA_ROOT "/Documentation/slow.rst"),
                    testing::ContainsRegex(" " + score.row()));
    }

private:
    void add(Score& score, const credits::Result& result) {
        for (unsigned port = 0; port < credits::kPorts; ++port)
            fabric_.load(label(port), 1.0 * result.sent[port] / credits::kSlots,
                         1.0 * result.waited[port] / credits::kSlots);
        const std::vector<health::Finding> findings = fabric_.findings();
        const auto names = [](const health::Finding& finding, const credits::Cause& cause) {
            return std::ranges::any_of(cause.ports, [&](unsigned port) {
                return !finding.role_name().empty() &&
                       (finding.port == label(port) ||
                        finding.message.find("; at " + label(port) + ", a candidate") != std::string::npos);
            });
        };
        const auto is_true = [&](const health::Finding& finding) {
            return std::ranges::any_of(result.causes,
                                       [&](const auto& cause) { return names(finding, cause); });
        };
        const auto is_listed = [&](const credits::Cause& cause) {
            return std::ranges::any_of(findings, [&](const auto& finding) { return names(finding, cause); });
        };
        const auto most =
            static_cast<unsigned>(std::ranges::max_element(result.waited) - result.waited.begin());
        const bool listed =
            std::ranges::all_of(result.causes,
                                [&](const auto& cause) { return cause.masked || is_listed(cause); }) &&
            (result.causes.empty() || std::ranges::any_of(result.causes, is_listed));
        score.masked_too += std::ranges::all_of(result.causes, is_listed) ? 1 : 0;
        score.listed += listed ? 1 : 0;
        score.first += !findings.empty() && is_true(findings.front()) ? 1 : 0;
        score.alone += listed && std::ranges::all_of(findings, is_true) ? 1 : 0;
        score.waits_most += is_true({.port = label(most), .role = health::Role::cause}) ? 1 : 0;
    }

    StagedFabric fabric_;
};

TEST_F(GroundTruth, OneCauseIsListedAndComesFirst) {
    const Score found = score(1, {Others::none, Others::background}, 360);
    EXPECT_GE(100 * found.listed, 99 * found.trials);
    EXPECT_GE(100 * found.first, 95 * found.trials);
    expect_in_manual(found);
}

TEST_F(GroundTruth, ACauseIsListedBesideInnocentFlowsAtLineRate) {
    const Score found = score(1, {Others::line_rate}, 180);
    EXPECT_GE(100 * found.listed, 99 * found.trials);
    expect_in_manual(found);
}

TEST_F(GroundTruth, OfTwoCausesEachIsListedThatStillLimitsItsFlows) {
    const Score found = score(2, {Others::none, Others::background, Others::line_rate}, 324);
    EXPECT_THAT(read_file(IBPMA_ROOT "/Documentation/slow.rst"),
                HasSubstr("both were listed in " + std::to_string(found.masked_too)));
    EXPECT_GE(100 * found.listed, 99 * found.trials);
    expect_in_manual(found);
}

TEST_F(GroundTruth, ABusyFabricWithNoCongestionHasNoFinding) {
    const Score found = score(0, {Others::background, Others::line_rate}, 100);
    EXPECT_EQ(found.alone, found.trials);
}

} // namespace
} // namespace ibpma::test

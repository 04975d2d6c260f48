// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a link's counters say of its signal and its pauses, over an interval or since they were cleared.
#pragma once

#include "model/report.hpp"

namespace ibpma {

/// The usable counters of one block. A state keeps one for as long as it takes to gather enough bits.
struct LinkSample {
    Source source = Source::registers;
    std::optional<std::uint64_t> epoch{};
    std::chrono::microseconds time{};
    std::map<std::string, std::uint64_t, std::less<>> counts{};

    bool operator==(const LinkSample&) const = default;
};

std::optional<LinkSample> signal_sample(const PortRecord& port);
std::optional<LinkSample> pause_sample(const PortRecord& port);
/// The sample that this block would give, as one of `port`'s.
LinkSample sample_of(const Block& block, const PortRecord& port);
/// Whether firmware's counts have been cleared between two samples of its registers.
bool was_cleared(const LinkSample& before, const LinkSample& after);
/// Whether the driver has repeated its old statistics, as mlx5 does when firmware fails.
bool stands_still(const LinkSample& before, const LinkSample& after);

/// So many of so many, which are more than none.
struct Ratio {
    double part = 0;
    double whole = 1;

    double value() const { return part / whole; }
    /// With no error, all that is known is that the ratio is below this.
    double bound() const { return std::max(part, 1.0) / whole; }
    bool operator==(const Ratio&) const = default;
};

struct Signal {
    std::optional<double> seconds; // Without it there is nothing else.
    std::string_view why_not{};    // Empty also for a port that has no such counters.
    bool since_clear = false;
    double seconds_up = 0; // Firmware's time goes on while the link is down.
    std::optional<Ratio> raw{};
    std::optional<Ratio> effective{};
    std::optional<Ratio> symbol{};
    std::vector<Ratio> lanes{};
    std::optional<Ratio> resent{};
    std::optional<Ratio> rejected{};

    struct Bin {
        std::uint64_t low;
        std::uint64_t high;
        std::uint64_t codewords;
    };
    std::vector<Bin> histogram{};
};

/// With no earlier sample, or after a clear, the counts are those since the last clear.
Signal signal_between(const LinkSample* before, const LinkSample& after, const Link& link);

struct Pause {
    /// The largest share of the time, among the priorities and the link as a whole.
    struct Share {
        double share;
        std::optional<unsigned> priority;
    };

    std::optional<double> seconds;
    std::string_view why_not{};
    bool wants_time = false;                      // The shares would be known over a longer time.
    std::array<std::optional<Share>, 2> shares{}; // By the pauses that were received, and by those sent.
    std::optional<std::uint64_t> storms{};
};

Pause pause_between(const LinkSample& before, const LinkSample& after, const PortRecord& port);

/// All that is shown of one link.
struct LinkReport {
    /// `interval` is null for a single reading. Both must outlive this object.
    LinkReport(const PortRecord& port, const Interval* interval);
    explicit LinkReport(const Report::Row& row)
        : LinkReport(*row.port, row.interval ? &*row.interval : nullptr) {}

    /// The objects of JSON, always with the same names in the same order.
    Figures figures() const;

    const PortRecord& port;
    Signal signal;
    Pause pause;
};

/// Whether an Ethernet port has priority flow control, under which it should drop nothing.
bool uses_pfc(const PortRecord& port);

/// No port receives more bits a second than this.
inline constexpr double kFastestLink = 2e12;

/// Whether the link could have received 2^64 bits, which at 400 Gb/s takes 500 days.
bool bits_may_wrap(const Link& link, double seconds);

/// As duration_text(), for a time that firmware gave, which may be anything.
std::string seconds_text(double seconds);
/// Such as "5.3e-10".
std::string ratio_text(double ratio);
/// The same, or such as "below 8e-18".
std::string ratio_text(const Ratio& ratio);
/// Such as "at the far end: the cable was unplugged". Empty if nothing is known.
std::string last_down_text(const LastDown& down);
/// Such as "x16 at 32 GT/s".
std::string pcie_text(unsigned lanes, double gt_per_second);

} // namespace ibpma

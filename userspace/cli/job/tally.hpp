// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/interval.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

/// What one port did over a job.
struct PortTally {
    /// Each counter's value is its increase, marked lossy if part of the job is not accounted for.
    PortRecord totals;
    /// Bytes a second, received and sent. A mean is known only for a total that is exact.
    std::array<std::optional<double>, 2> mean;
    std::array<std::optional<double>, 2> peak;
};

/// Adds up samples taken over a job. A reset or a stuck counter costs only the interval that it falls in,
/// and a failed sample between two good ones costs nothing.
class Tally {
public:
    /// Intervals under half of `interval` are too noisy to give a peak.
    explicit Tally(Clock::duration interval) : interval_(interval) {}

    void add(Record record);
    std::vector<PortTally> result() const;

private:
    using Sample = std::shared_ptr<const PortRecord>;

    struct Sum {
        Counter total;
        Sample last; // where the counter was last usable
        std::string why_inexact;
        bool any = false;
    };

    struct PortSums {
        Sample first;
        Sample latest;
        Sample latest_read;
        std::vector<Sum> sums;
        std::array<std::optional<double>, 2> peak;
        size_t latest_round = 0;
    };

    void add(PortSums& port, const Sample& sample);
    void add(PortSums& port, const Sample& sample, const Counter& counter) const;
    PortTally result(const PortSums& port) const;

    Clock::duration interval_;
    std::vector<PortSums> ports_;
    std::map<std::string, size_t> places_;
    size_t rounds_ = 0;
};

} // namespace ibpma::cli

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "mad/attributes.hpp"
#include "mad/exchange.hpp"
#include "model/counter_filter.hpp"

namespace ibpma::cli {

/// How to reach the fabric.
struct MadOptions {
    std::string device; // -C; empty: the first with an active InfiniBand port
    unsigned port = 0;  // -P; 0: its first such port
    mad::Limits limits;
};

/// -C and -P.
std::vector<Flag> local_port_flags(MadOptions& options);
Flag mad_timeout_flag(MadOptions& options);

/// The local port that MADs leave from.
struct LocalPort {
    std::string device;
    unsigned number = 0;
    std::uint16_t lid = 0;
    std::uint16_t sm_lid = 0;
    std::uint8_t sm_service_level = 0;
    std::uint64_t subnet_prefix = 0;
    std::uint64_t guid = 0;
};

/// An active InfiniBand port that fits the options. Throws Error, saying why there is none.
LocalPort choose_local_port(const MadOptions& options);

mad::Exchange open_exchange(const LocalPort& local, const mad::Limits& limits);

/// The counters that --counters names, and the groups that hold them.
class Selection {
public:
    /// Throws Error (invalid_argument) for a word that names no counter. A word that names only lanes or
    /// details turns them on.
    Selection(const std::vector<std::string>& words, mad::Wanted wanted);

    const mad::Wanted& wanted() const { return wanted_; }
    const CounterFilter& filter() const { return filter_; }
    /// Drops the counters that were not named.
    void apply(Record& record) const;

private:
    CounterFilter filter_;
    mad::Wanted wanted_;
};

/// --lanes and --details.
std::vector<Flag> group_flags(mad::Wanted& wanted);

} // namespace ibpma::cli

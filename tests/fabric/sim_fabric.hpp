// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "support/process.hpp"

namespace ibpma::test {

/// A fabric of its own in ibsim, configured once by opensm, and stopped on destruction.
///
/// By default there are 16 hosts and 64 connected ports. leaf0 to leaf3 have LIDs 1 to 4, with hosts on
/// ports 1 to 4 and spines on 5 to 8; spine0 and spine1 have LIDs 5 and 6; "hostN mlx5_0" has LID 1000 + N.
/// Programs run on host0, whose device is ibsim0. A MAD adds 1 packet and 72 words to each link it crosses.
class SimFabric {
public:
    explicit SimFabric(unsigned hosts = 16, unsigned radix = 8);
    /// From the text of an ibsim topology file.
    explicit SimFabric(const std::string& topology);
    SimFabric(const SimFabric&) = delete;
    SimFabric& operator=(const SimFabric&) = delete;
    ~SimFabric();

    /// A shell command that becomes this one program on the fabric; for run() or Process.
    /// It runs in folder(), and ibsim's library writes one line to its standard error.
    std::string command(const std::string& program_and_arguments) const;
    std::filesystem::path folder() const;

    /// Runs to the end, and drops that line.
    Outcome run(const std::string& program_and_arguments) const;
    Outcome ibpma(const std::string& arguments) const;

    /// set("leaf3", 5, {{"PortCounters.PortXmitWait", 7}, {"PortCountersExtended.PortXmitData", 9}})
    void set(const std::string& node, unsigned port,
             const std::map<std::string, std::uint64_t>& values) const;
    /// The node drops every MAD that reaches it, or only those with this attribute.
    void silence(const std::string& node, unsigned attribute = 0) const;
    void revive(const std::string& node) const;
    std::string console(const std::string& line) const;

    /// Runs opensm on this host until the result is destroyed, and returns once it is in that state.
    std::unique_ptr<Process> manage(const std::string& host = "host0", const std::string& state = "MASTER",
                                    const std::string& options = "") const;

    /// ibsim.sh with this action, for a shell.
    std::string script(const std::string& action) const;

private:
    TempDir state_;
};

} // namespace ibpma::test

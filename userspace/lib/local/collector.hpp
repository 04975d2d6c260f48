// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// This host's ports as a source of records.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include <ibpma/reader.hpp>

#include "local/workers.hpp"
#include "model/record.hpp"
#include "model/surroundings.hpp"

namespace ibpma::netlink {
class Kernel;
}

namespace ibpma::mad {
class Transport;
}

namespace ibpma::local {

class Departures;
struct DeviceList;
struct Settings;

/// What the program and the tests can ask for beyond the public Options.
struct Extras {
    bool lanes = false;
    bool details = false;
    bool explain = false;   // Fill PortRecord::passed_over.
    bool stock_too = false; // Read counters/ even beside the module's files, so that names come twice.
    /// The kernel's index of the one device to read. Where netlink works, it takes the place of the name.
    std::optional<std::uint32_t> device_index{};
    /// Report a device that has gone among the record's errors, and leave out its ports.
    bool gone_as_errors = false;
    /// How many descriptors the program wants left free for itself.
    size_t descriptors_elsewhere = 0;

    // Tests replace these three. The clock gives timestamps and back-off, but not deadlines.
    std::function<Clock::time_point()> now = Clock::now;
    std::shared_ptr<netlink::Kernel> netlink{};
    std::function<std::unique_ptr<mad::Transport>()> open_mad{};
};

/// Compiles Options::exclude into a test of a device's name; empty for no expression. Throws Error.
std::function<bool(const std::string&)> exclusion(const std::string& expression);

/// Reads every chosen local port into one record, within the timeout.
class Collector final : public RecordSource {
public:
    /// Throws Error for a bad option or an unknown port.
    explicit Collector(const Options& options, Extras extras = {});

    std::vector<PortName> ports();
    /// The labels of the ports that were planes at the last listing.
    std::vector<std::string> planes() const;

    /// The record has `failed` if no port could be read, or if a port that was chosen by name could not.
    /// A device that has gone stays in it for a while, as ports that are `gone`.
    Record read(const Reading& reading) override;
    using RecordSource::read;

    Surroundings surroundings(const PortRecord& port) const;

    /// Whether a thread is still inside a read that timed out.
    bool has_abandoned_read() const;

private:
    struct Task;
    struct InventoryTask;
    struct DeviceTask;

    /// If a new list does not come in time, keeps the last one and says so in `errors`.
    void refresh_list(Clock::time_point deadline, std::vector<Problem>& errors);
    std::vector<std::shared_ptr<DeviceTask>> tasks_for_list();
    void add_gone(Record& record) const;
    bool failed(const Record& record) const;

    std::shared_ptr<const Settings> settings_;
    bool chosen_by_name_;
    std::shared_ptr<InventoryTask> inventory_;
    std::shared_ptr<const DeviceList> list_;
    std::shared_ptr<Departures> departures_;
    std::map<std::pair<Series, std::string>, std::shared_ptr<DeviceTask>> devices_;
    Workers workers_;
};

} // namespace ibpma::local

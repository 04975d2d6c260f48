// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads this host's ports.
#pragma once

#include <atomic>
#include <deque>
#include <map>

#include <ibpma/reader.hpp>

#include "local/workers.hpp"
#include "model/host_setup.hpp"
#include "model/record.hpp"
#include "model/users.hpp"

namespace ibpma::netlink {
class Kernel;
}

namespace ibpma::mad {
class Transport;
}

namespace ibpma::local {

struct DeviceList;
struct Settings;

/// What the program and the tests can ask for beyond the public Options.
struct Extras {
    bool lanes = false;
    bool details = false;
    bool health = false;                         // Adds what only a verdict needs.
    Source best_source = Source::module_netlink; // No better one is used.
    /// The kernel's index of the one device to read. Where netlink works, it takes the place of the name.
    std::optional<std::uint32_t> device_index{};
    /// How many descriptors the program wants left free for itself.
    size_t descriptors_elsewhere = 0;

    // Tests replace these three. The clock gives timestamps and back-off, but not deadlines.
    std::function<Clock::time_point()> now = Clock::now;
    std::shared_ptr<netlink::Kernel> netlink{};
    std::function<std::unique_ptr<mad::Transport>()> open_mad{};
};

/// Reads every chosen local port into one record, within the timeout.
class Collector final : public RecordReader {
public:
    /// Throws Error for a bad option. A name that matches no port is a fault of each record.
    explicit Collector(const Options& options, Extras extras = {});

    /// Throws Error if a name matched no port at the last listing.
    void require_named_ports() const;

    /// The chosen ports as they are now, with nothing read.
    std::vector<PortRecord> ports();

    /// The record has `failed` if no port could be read, or if a port that was chosen by name could not.
    Record read(const ReadOptions& options) override;
    using RecordReader::read;

    /// The readings that begin and end a job. Neither comes from what sysfs cached for an earlier read, and
    /// the first is taken again if a slow device let the others' counters grow old.
    Record read_first();
    Record read_last();
    /// When sysfs has stopped answering from the last read. Any thread may ask.
    Clock::time_point cache_end() const { return cache_end_; }

    /// Who holds the chosen devices. A tree other than /sys has none.
    Users users();

    HostSetup host_setup(const PortRecord& port) const;

    /// Whether a thread is still inside a read that timed out.
    bool has_abandoned_read() const;

private:
    struct Task;
    struct InventoryTask;
    struct DeviceTask;
    struct UsersTask;

    struct Departure {
        PortRecord port;
        Clock::time_point forget_at;
    };

    /// If a new list does not come in time, keeps the last one and says why.
    std::optional<Fault> refresh_list(Clock::time_point deadline);
    void note_departures();
    std::vector<std::shared_ptr<DeviceTask>> tasks_for_list();
    std::vector<Problem> passed_over(const PortRecord& port) const;
    bool failed(const Record& record) const;

    std::shared_ptr<const Settings> settings_;
    Scope scope_;
    std::shared_ptr<InventoryTask> inventory_;
    std::shared_ptr<UsersTask> users_;
    std::shared_ptr<const DeviceList> list_;
    std::shared_ptr<const DeviceList> last_whole_list_;
    std::deque<Departure> departures_; // The oldest first.
    std::map<std::pair<Registration, std::string>, std::shared_ptr<DeviceTask>> devices_;
    std::atomic<Clock::time_point> cache_end_;
    Workers workers_;
};

/// A read that takes longer than this is waiting for a device.
inline constexpr std::chrono::milliseconds kPromptRead{50};

} // namespace ibpma::local

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <map>
#include <memory>
#include <vector>

#include <ibpma/reader.hpp>

#include "local/inventory.hpp"
#include "local/settings.hpp"
#include "local/workers.hpp"
#include "model/record.hpp"

namespace ibpma::local {

/// Reads every chosen local port into one record, within the timeout. For one thread at a time.
class Collector {
public:
    /// Throws Error for a bad option or an unknown port.
    explicit Collector(const Options& options, Extras extras = {});

    std::vector<PortName> ports();
    /// `sooner` shortens the timeout for this one.
    Record snapshot(std::chrono::milliseconds sooner = std::chrono::milliseconds::max());

    /// Whether a thread is still inside a read that was given up on.
    bool has_abandoned_read() const;

private:
    struct Task;
    struct InventoryTask;
    struct DeviceTask;

    /// Keeps the last list, and says so in `errors`, if a new one does not come in time.
    void refresh_list(Clock::time_point deadline, std::vector<Problem>& errors);
    std::vector<std::shared_ptr<DeviceTask>> tasks_for_list();

    std::shared_ptr<const Settings> settings_;
    std::shared_ptr<InventoryTask> inventory_;
    std::shared_ptr<const DeviceList> list_;
    std::map<std::pair<Instance, std::string>, std::shared_ptr<DeviceTask>> devices_;
    Workers workers_;
};

} // namespace ibpma::local

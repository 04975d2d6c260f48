// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/collector.hpp"

#include <algorithm>
#include <atomic>

#include "local/departures.hpp"
#include "local/device_reader.hpp"
#include "model/words.hpp"

namespace ibpma::local {

using Outcome = Workers::Outcome;

namespace {

constexpr const char* kGone = "it has gone from this host";

/// Lets netlink keep a socket for the length of one call, and no longer.
class NetlinkAwake {
public:
    explicit NetlinkAwake(netlink::Kernel& kernel) : kernel_(kernel) { kernel_.wake(); }
    NetlinkAwake(const NetlinkAwake&) = delete;
    NetlinkAwake& operator=(const NetlinkAwake&) = delete;
    ~NetlinkAwake() { kernel_.rest(); }

private:
    netlink::Kernel& kernel_;
};

} // namespace

/// A worker thread owns a Task for as long as the Task is `busy`, which may be for ever.
struct Collector::Task {
    std::atomic<bool> busy = false;
    Progress progress;
    std::string failure;
    bool short_of_descriptors = false; // What the last job learnt is not to be trusted.

    template <class Work>
    void run(Work work) noexcept {
        try {
            failure.clear();
            const std::uint64_t shortages = sysfs::shortages();
            work();
            short_of_descriptors = sysfs::shortages() != shortages;
            if (short_of_descriptors)
                failure = "the process has no descriptor left to read it with";
        } catch (const std::exception& error) {
            failure = error.what();
        }
        busy = false;
    }

    /// Ends a round. Returns whether the task's job left a result.
    bool settle(Outcome outcome) {
        if (outcome == Outcome::not_started)
            busy = false;
        return outcome == Outcome::finished && failure.empty();
    }

    Problem why_unfinished(Outcome outcome) const {
        if (outcome == Outcome::not_started)
            return {"device", "timed out before its turn came"};
        return {progress.current(),
                outcome == Outcome::finished ? failure : "timed out; the read has not returned"};
    }
};

struct Collector::InventoryTask : Task {
    InventoryTask(std::shared_ptr<const Settings> settings, PortFilter filter)
        : inventory(std::move(settings), std::move(filter)) {}

    Inventory inventory;
    std::shared_ptr<const DeviceList> result;
};

struct Collector::DeviceTask : Task {
    std::optional<DeviceReader> reader;
    std::vector<PortRecord> result;
};

Collector::Collector(const Options& options, Extras extras)
    : settings_(std::make_shared<Settings>(options, std::move(extras))),
      chosen_by_name_(!options.ports.empty()),
      inventory_(
          std::make_shared<InventoryTask>(settings_, PortFilter(options, settings_->extras.device_index))),
      list_(std::make_shared<DeviceList>()),
      departures_(std::make_shared<Departures>()) {
    std::vector<Problem> reported_by_snapshots;
    refresh_list(Clock::now() + settings_->timeout, reported_by_snapshots);
    if (!list_->unmatched.empty()) {
        const Problem& first = list_->errors.empty() ? list_->unmatched.front() : list_->errors.front();
        throw Error(std::errc::no_such_device, first.what + ": " + first.message);
    }
}

void Collector::refresh_list(Clock::time_point deadline, std::vector<Problem>& errors) {
    sysfs::refresh_budget(settings_->extras.descriptors_elsewhere);
    Outcome outcome = Outcome::abandoned;
    if (!inventory_->busy.exchange(true)) {
        const auto job = [task = inventory_] {
            task->run([&] {
                if (task->short_of_descriptors)
                    task->inventory.forget();
                task->result = task->inventory.refresh(task->progress);
            });
        };
        outcome = workers_.run({job}, deadline).front();
    }
    if (inventory_->settle(outcome))
        list_ = inventory_->result;
    else
        errors.push_back(inventory_->why_unfinished(outcome));
    departures_->update(list_, settings_->extras.now());
}

std::vector<std::shared_ptr<Collector::DeviceTask>> Collector::tasks_for_list() {
    std::vector<std::shared_ptr<DeviceTask>> tasks;
    decltype(devices_) kept;
    for (const Device& device : list_->devices) {
        // The key is the series where there is one, so that a hung device is not asked again under a new
        // name.
        const std::pair key(device.series, device.series == Series() ? device.name : "");
        auto known = devices_.extract(key);
        tasks.push_back(known ? std::move(known.mapped()) : std::make_shared<DeviceTask>());
        kept.emplace(key, tasks.back());
    }
    for (auto& [key, task] : devices_)
        if (task->busy)
            kept.emplace(key, std::move(task));
    devices_ = std::move(kept);
    return tasks;
}

std::vector<PortName> Collector::ports() {
    std::vector<Problem> reported_by_snapshots;
    refresh_list(Clock::now() + settings_->timeout, reported_by_snapshots);
    std::vector<PortName> names;
    for (const Device& device : list_->devices)
        for (const unsigned port : device.ports)
            names.push_back({device.name, port});
    return names;
}

std::vector<std::string> Collector::planes() const {
    std::vector<std::string> labels;
    for (const Device& device : list_->devices)
        if (device.plane_of)
            for (const unsigned port : device.ports)
                labels.push_back(port_label(blank_record(device, port)));
    return labels;
}

Record Collector::read(const Reading& reading) {
    const Clock::time_point start = Clock::now();
    const Clock::duration timeout = std::min(settings_->timeout, reading.timeout);
    Record record{std::chrono::system_clock::now()};
    const NetlinkAwake awake(*settings_->netlink);
    // The listing gets half of the time, so that the known devices are still read if it hangs.
    refresh_list(start + timeout / 2, record.errors);
    for (const auto* problems : {&list_->errors, &list_->portless, &list_->unmatched})
        record.errors.insert(record.errors.end(), problems->begin(), problems->end());

    const std::vector<std::shared_ptr<DeviceTask>> tasks = tasks_for_list();
    std::vector<std::function<void()>> jobs;
    std::vector<std::optional<size_t>> job_of(tasks.size());
    for (size_t place = 0; place < tasks.size(); ++place) {
        if (tasks[place]->busy.exchange(true))
            continue;
        job_of[place] = jobs.size();
        jobs.emplace_back([task = tasks[place], settings = settings_, list = list_, place] {
            task->run([&] {
                if (!task->reader || task->short_of_descriptors ||
                    task->reader->device() != list->devices[place])
                    task->reader.emplace(settings, list->devices[place]);
                task->result = task->reader->read(*list, task->progress);
            });
        });
    }
    const std::vector<Outcome> outcomes = workers_.run(std::move(jobs), start + timeout);

    record.ports.reserve(tasks.size());
    for (size_t place = 0; place < tasks.size(); ++place) {
        DeviceTask& task = *tasks[place];
        const Outcome outcome = job_of[place] ? outcomes[*job_of[place]] : Outcome::abandoned;
        if (task.settle(outcome)) {
            std::ranges::move(std::exchange(task.result, {}), std::back_inserter(record.ports));
            continue;
        }
        for (const unsigned number : list_->devices[place].ports) {
            PortRecord& port = record.ports.emplace_back(blank_record(list_->devices[place], number));
            port.errors.push_back(task.why_unfinished(outcome));
            port.unreadable = true;
            port.unasked = outcome == Outcome::not_started ||
                           (outcome == Outcome::finished && task.short_of_descriptors);
            port.device_time = timeout;
        }
    }
    add_gone(record);
    record.failed = failed(record);
    return record;
}

void Collector::add_gone(Record& record) const {
    for (const Departures::Departure& departure : departures_->gone()) {
        const Device& device = departure.device;
        if (settings_->extras.gone_as_errors) {
            record.errors.push_back({device.name, kGone});
            continue;
        }
        auto place = std::ranges::find_if(record.ports, [&](const PortRecord& port) {
            return !port.plane_of && natural_less(device.name, port.device);
        });
        for (const unsigned number : device.ports) {
            place = record.ports.insert(place, blank_record(device, number));
            place->errors.push_back({"device", kGone});
            place->unreadable = place->gone = true;
            ++place;
        }
    }
}

bool Collector::failed(const Record& record) const {
    if (record.ports.empty())
        return !record.errors.empty();
    if (chosen_by_name_)
        return !list_->unmatched.empty() || std::ranges::any_of(record.ports, &PortRecord::unreadable);
    return std::ranges::all_of(record.ports, &PortRecord::unreadable);
}

bool Collector::has_abandoned_read() const {
    return inventory_->busy ||
           std::ranges::any_of(devices_, [](const auto& entry) { return entry.second->busy.load(); });
}

} // namespace ibpma::local

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/collector.hpp"

#include <algorithm>
#include <thread>

#include "local/device_reader.hpp"
#include "local/guarded_call.hpp"
#include "local/users.hpp"
#include "model/match.hpp"
#include "model/words.hpp"

namespace ibpma::local {

using JobState = Workers::JobState;

namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxDepartures = 256;
constexpr std::chrono::minutes kAdapterIsMissedFor = 24h;
// Virtual functions and planes are removed on purpose, so they are forgotten before any alert would fire.
constexpr std::chrono::minutes kVirtualIsMissedFor = 1min;

Record blank_record(const DeviceList& list) {
    Record record;
    for (const Device& device : list.devices)
        std::ranges::move(blank_records(device), std::back_inserter(record.ports));
    return record;
}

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
    bool settle(JobState state) {
        if (state == JobState::not_started)
            busy = false;
        return state == JobState::finished && failure.empty();
    }

    Fault why_unfinished(JobState state) const {
        if (state == JobState::not_started)
            return {Cause::not_asked, "device", "timed out before its turn came"};
        return {state == JobState::finished && short_of_descriptors ? Cause::not_asked : Cause::unread,
                progress.current(), state == JobState::finished ? failure : std::string(kStillWaiting)};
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

struct Collector::UsersTask : Task {
    Users result;
};

Collector::Collector(const Options& options, Extras extras)
    : settings_(std::make_shared<Settings>(options, std::move(extras))),
      scope_{.named = options.ports, .exclude = options.exclude, .counters = options.counters},
      inventory_(
          std::make_shared<InventoryTask>(settings_, PortFilter(options, settings_->extras.device_index))),
      users_(std::make_shared<UsersTask>()),
      list_(std::make_shared<DeviceList>()),
      last_whole_list_(list_) {
    refresh_list(Clock::now() + settings_->timeout);
}

void Collector::require_named_ports() const {
    if (!list_->unmatched.empty())
        throw Error(std::errc::no_such_device,
                    (list_->faults.empty() ? list_->unmatched : list_->faults)[0].text());
}

std::optional<Fault> Collector::refresh_list(Clock::time_point deadline) {
    sysfs::refresh_budget(settings_->extras.descriptors_elsewhere);
    JobState state = JobState::abandoned;
    if (!inventory_->busy.exchange(true)) {
        const auto job = [task = inventory_] {
            task->run([&] {
                if (task->short_of_descriptors)
                    task->inventory.forget();
                task->result = task->inventory.refresh(task->progress);
            });
        };
        state = workers_.run({job}, deadline).front();
    }
    std::erase_if(departures_,
                  [now = settings_->extras.now()](const Departure& old) { return now >= old.forget_at; });
    if (!inventory_->settle(state))
        return inventory_->why_unfinished(state);
    if (std::exchange(list_, inventory_->result) != inventory_->result)
        note_departures();
    return std::nullopt;
}

/// Remembers the ports that have gone, so that an adapter that falls off its bus does not just disappear.
void Collector::note_departures() {
    if (departures_.empty() && last_whole_list_->devices == list_->devices)
        return;
    // An incomplete list shows what has come back, but not that anything has gone.
    if (list_->faults.empty()) {
        const auto earlier = std::exchange(last_whole_list_, list_);
        for (const Device& device : earlier->devices) {
            const auto time =
                device.is_vf_or_sf || device.plane_of ? kVirtualIsMissedFor : kAdapterIsMissedFor;
            for (PortRecord& port : blank_records(device)) {
                port.faults = {{Cause::gone, "device", "it has gone from this host"}};
                departures_.push_back({std::move(port), settings_->extras.now() + time});
            }
        }
    }
    std::deque<Departure> gone;
    const Record present = blank_record(*list_);
    for (const Pair& pair : match(ports_of(departures_, &Departure::port), ports_of(present.ports))) {
        if (pair.change != Change::gone)
            continue;
        const Node& node = *pair.before->node;
        const std::uint64_t inode = node.adapter->registration.folder_inode;
        if (std::ranges::count(list_->devices, node.name, &Device::name) == 0 &&
            (inode == 0 || std::ranges::count(list_->excluded_inodes, inode) == 0))
            gone.push_back(departures_[pair.before_index]);
    }
    while (gone.size() > kMaxDepartures)
        gone.pop_front();
    departures_ = std::move(gone);
}

std::vector<std::shared_ptr<Collector::DeviceTask>> Collector::tasks_for_list() {
    std::vector<std::shared_ptr<DeviceTask>> tasks;
    decltype(devices_) kept;
    for (const Device& device : list_->devices) {
        // The key leaves the name out if it can, so that a hung device is not asked again under a new one.
        const std::pair key(device.registration, device.registration == Registration() ? device.name : "");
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

std::vector<PortRecord> Collector::ports() {
    refresh_list(Clock::now() + settings_->timeout);
    return blank_record(*list_).ports;
}

Record Collector::read(const ReadOptions& options) {
    const Clock::time_point start = Clock::now();
    const Clock::duration timeout = std::min(settings_->timeout, options.timeout);
    Moment moment = Moment::now(settings_->root == "/sys");
    moment.monotonic = floor<std::chrono::microseconds>(settings_->extras.now().time_since_epoch());
    Record record{.scope = scope_};
    const NetlinkAwake awake(*settings_->netlink);
    // The listing gets half of the time, so that the known devices are still read if it hangs.
    if (auto fault = refresh_list(start + timeout / 2))
        record.faults.push_back(std::move(*fault));
    record.scope.others.assign(list_->others.begin(), list_->others.end());
    for (const auto* faults : {&list_->faults, &list_->portless, &list_->unmatched})
        record.faults.insert(record.faults.end(), faults->begin(), faults->end());
    // A name may be that of a device which an incomplete list lacks.
    for (Fault& fault : record.faults)
        if (!list_->faults.empty())
            fault.cause = Cause::unread;

    const std::vector<std::shared_ptr<DeviceTask>> tasks = tasks_for_list();
    std::vector<std::function<void()>> jobs;
    std::vector<std::optional<size_t>> job_of(tasks.size());
    for (size_t index = 0; index < tasks.size(); ++index) {
        if (tasks[index]->busy.exchange(true))
            continue;
        job_of[index] = jobs.size();
        jobs.emplace_back([task = tasks[index], settings = settings_, list = list_, index] {
            task->run([&] {
                if (!task->reader || task->short_of_descriptors ||
                    task->reader->device() != list->devices[index])
                    task->reader.emplace(settings, list->devices[index]);
                task->result = task->reader->read(*list, task->progress);
            });
        });
    }
    const std::vector<JobState> states = workers_.run(std::move(jobs), start + timeout);

    record.ports.reserve(tasks.size());
    for (size_t index = 0; index < tasks.size(); ++index) {
        DeviceTask& task = *tasks[index];
        const JobState state = job_of[index] ? states[*job_of[index]] : JobState::abandoned;
        if (task.settle(state)) {
            std::ranges::move(std::exchange(task.result, {}), std::back_inserter(record.ports));
            continue;
        }
        for (PortRecord& port : blank_records(list_->devices[index])) {
            port.faults.push_back(task.why_unfinished(state));
            port.node.edit().adapter.edit().read_time = floor<std::chrono::microseconds>(timeout);
            record.ports.push_back(std::move(port));
        }
    }
    for (const Departure& departure : departures_) {
        const auto comes_later = [&](const PortRecord& port) {
            return !port.plane_of() && natural_less(departure.port.node->name, port.node->name);
        };
        record.ports.insert(std::ranges::find_if(record.ports, comes_later), departure.port);
    }
    moment.length =
        floor<std::chrono::microseconds>(settings_->extras.now().time_since_epoch()) - moment.monotonic;
    record.stamp(std::move(moment));
    record.failed = failed(record);

    cache_end_ = Clock::now() + std::min<Clock::duration>(record.cache_time(), 1s);
    return record;
}

Users Collector::users() {
    std::vector<std::string> names;
    for (const Device& device : list_->devices)
        if (!device.plane_of)
            names.push_back(device.name);
    if (names.empty() || settings_->root != "/sys")
        return {};
    JobState state = JobState::abandoned;
    if (!users_->busy.exchange(true)) {
        const auto job = [task = users_, kernel = settings_->netlink, names] {
            task->run([&] { task->result = list_users(*kernel, Processes(""), names); });
        };
        const NetlinkAwake awake(*settings_->netlink);
        state = workers_.run({job}, Clock::now() + settings_->timeout).front();
    }
    if (users_->settle(state))
        return std::move(users_->result);
    return {.faults = {{Cause::incomplete, "users", users_->why_unfinished(state).message}}};
}

Record Collector::read_last() {
    std::this_thread::sleep_until(cache_end());
    return read();
}

Record Collector::read_first() {
    const Clock::time_point start = std::max(Clock::now(), cache_end());
    Record record = read_last();
    return Clock::now() - start > kPromptRead ? read_last() : std::move(record);
}

std::vector<Problem> Collector::passed_over(const PortRecord& port) const {
    for (const auto& [key, task] : devices_)
        if (!task->busy && task->reader && task->reader->device().name == port.node->name)
            for (PortReader& reader : task->reader->ports())
                if (reader.number() == port.number)
                    return reader.chooser().passed_over(list_->netlink_failure);
    return {};
}

bool Collector::failed(const Record& record) const {
    if (record.ports.empty())
        return !record.faults.empty();
    if (!scope_.named.empty())
        return !list_->unmatched.empty() || std::ranges::any_of(record.ports, &PortRecord::unreadable);
    return std::ranges::all_of(record.ports, &PortRecord::unreadable);
}

bool Collector::has_abandoned_read() const {
    return inventory_->busy || users_->busy || settings_->calls_in_flight.use_count() > 1 ||
           std::ranges::any_of(devices_, [](const auto& entry) { return entry.second->busy.load(); });
}

} // namespace ibpma::local

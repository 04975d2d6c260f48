// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/device_reader.hpp"

#include <algorithm>

#include "model/link.hpp"

namespace ibpma::local {

using Kind = sysfs::File::Kind;
using netlink::Ask;

namespace {

/// Keeps a driver's counter from hiding a PMA counter of the same name.
void order_and_rename(std::vector<Counter>& counters) {
    const auto is_pma = [](const Counter& counter) { return !from_driver(counter.source); };
    if (!std::ranges::is_partitioned(counters, is_pma))
        std::stable_partition(counters.begin(), counters.end(), is_pma);
    const auto drivers = std::ranges::partition_point(counters, is_pma);
    for (auto counter = drivers; counter != counters.end(); ++counter)
        if (std::ranges::find(counters.begin(), drivers, counter->name, &Counter::name) != drivers)
            counter->name.insert(0, "driver_");
}

} // namespace

PortReader::PortReader(const Settings& settings, const Device& device, unsigned port)
    : settings_(&settings),
      device_(&device),
      port_(port),
      folder_(device.folder + "/ports/" + std::to_string(port)),
      link_(settings, device, port, folder_),
      netlink_(settings.counters),
      hw_(folder_, settings.counters),
      stock_(folder_),
      mad_(settings, device, port, folder_),
      lifespan_(folder_, "hw_counters/lifespan", sysfs::File::Kind::attribute) {
    if (port <= 1)
        device_hw_.emplace(device.folder, settings.counters);
}

/// Most uevents are about other things, and a few inodes show whether this one was. Files come one by one, so
/// a listing is trusted only if it was made well after the last change.
bool PortReader::changed_with_uevent(const DeviceList& list, Clock::time_point now) {
    const decltype(landmarks_) landmarks{list.module_inode, sysfs::identify(folder_ + "/counters").inode,
                                         sysfs::identify(folder_ + "/hw_counters").inode,
                                         sysfs::identify(folder_ + "/hw_counters/" IBPMA_NAME_RESETS).inode};
    if (std::exchange(landmarks_, landmarks) != landmarks) {
        settles_at_ = now + std::chrono::seconds(1);
        settled_ = false;
    }
    return !std::exchange(settled_, now >= settles_at_);
}

void PortReader::refresh(const DeviceList& list, bool device_changed, bool after_uevent,
                         Clock::time_point now) {
    live_ = list.events.has_value();
    if (after_uevent)
        link_.recheck_netdev();
    const bool changed = live_ ? after_uevent && changed_with_uevent(list, now) : folders_.changed();
    if (!std::exchange(probed_since_listing_, false) && !device_changed && !changed)
        return;
    folders_.clear();
    folders_.add(folder_);
    link_.reopen();
    lifespan_.reopen();
    hw_.list(folders_);
    if (device_hw_)
        device_hw_->list(folders_);
    stock_.list(folders_);
    module_inode_ = sysfs::identify(settings_->root + "/module/ibpma").inode;
    planned_ = false;
}

void PortReader::plan() {
    std::vector<std::string> names = hw_.listing().names;
    names.insert(names.end(), netlink_.names().begin(), netlink_.names().end());
    driver_ = recognise(*device_, names, sysfs::read_quietly(folder_, "link_layer") == kEthernet, live_);
    hw_.plan(netlink_.names());
    if (device_hw_)
        device_hw_->plan({});
    stock_.plan(settings_->counters, driver_);
    if (settings_->route == Route::mad)
        clear_policy_ =
            hw_.has_module() ? sysfs::read_quietly(settings_->root, "module/ibpma/parameters/clear") : "";
    planned_ = true;
}

void PortReader::read_device_counters(const Attempt& attempt, PortRecord& record) {
    if (!device_hw_ || !device_hw_->reads_any() || !settings_->may_use(Route::sysfs) || record.unreadable)
        return;
    PortRecord whole;
    device_hw_->read(attempt, whole);
    for (Counter& counter : whole.counters) {
        if (record.find(counter.name) || std::ranges::count(record.unread, counter.name) != 0)
            counter.name.insert(0, "device_");
        record.counters.push_back(std::move(counter));
    }
    record.unread.insert(record.unread.end(), whole.unread.begin(), whole.unread.end());
}

void PortReader::read_counters(const Attempt& attempt, Span netlink_span, PortRecord& record) {
    const bool use_files = settings_->may_use(Route::sysfs);
    const bool use_stock = use_files && (!has_module() || settings_->extras.stock_too);
    const auto timed = [&](auto read) {
        const Clock::time_point begin = settings_->extras.now();
        read();
        return Span{begin, settings_->extras.now()};
    };

    Span span = netlink_span;
    if (use_files && (hw_.reads_any() || hw_.reads_unprobed() || netlink_.names().empty())) {
        const Span hw_span = timed([&] { hw_.read(attempt, record); });
        if (netlink_.names().empty() || (hw_.reads_module() && !netlink_.has_module()))
            span = hw_span;
    }
    if (use_stock) {
        const Span stock_span = timed([&] { stock_.read_traffic(attempt, record); });
        stock_.read_rest(attempt, record);
        if (stock_.has_traffic())
            span = stock_span;
    } else {
        stock_.copy_legacy(record);
    }
    record.set_taken(span.begin, span.end);

    const bool module_in_reach = use_files ? has_module() : netlink_.has_module();
    record.traffic_from_driver = !module_in_reach && !(use_stock && stock_.has_traffic());
    pma_in_reach_ =
        module_in_reach || (use_stock && (stock_.has_pma() || driver_.filled != Driver::kEveryCounter));
}

void PortReader::read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply,
                      Span netlink_span, PortRecord& record) {
    if (netlink_.names_changed() || !planned_)
        plan();
    record.data_unit = driver_.data_unit;
    // Only a module that serves files can be reloaded. While netlink shows its counters, it cannot be
    // unloaded.
    if (hw_.reads_module() && !netlink_.has_module())
        record.series.module_inode = module_inode_;

    const size_t earlier_errors = attempt.errors.size();
    read_counters(attempt, netlink_span, record);
    probed_since_listing_ = std::exchange(unprobed_, record.unprobed) != record.unprobed;
    const bool files_stand_in = settings_->may_use(Route::sysfs) && hw_.reads_any();
    if (!netlink_.failure().empty() && !files_stand_in)
        attempt.errors.push_back({"netlink", netlink_.failure()});
    record.unreadable = record.counters.empty() && attempt.errors.size() > earlier_errors;
    order_and_rename(record.counters);
    read_device_counters(attempt, record);

    if (hw_.reads_any() || settings_->counters.all())
        if (const auto lifespan = lifespan_.read(attempt, sysfs::parse_counter);
            lifespan && *lifespan <= INT32_MAX)
            record.lifespan = std::chrono::milliseconds(*lifespan);
    link_.read(attempt, reply, record);
    // An Ethernet port has no PMA in firmware, so nothing makes its narrow counters stick.
    record.wrapping = driver_.wrapping | (record.link_layer == kEthernet ? stock_.narrow_traffic() : 0);
}

bool PortReader::read_by_mad(const Attempt& attempt, Clock::time_point deadline, PortRecord& record) {
    const size_t had = record.counters.size();
    mad_.read(attempt, deadline, pma_in_reach_, record);
    if (record.counters.size() != had) {
        driver_.drop_unfilled(record);
        order_and_rename(record.counters);
    }
    if (clear_policy_ == "all")
        record.cleared |= kErrorMask | mask_of({IBPMA_XMIT_WAIT, IBPMA_QP1_DROPPED});
    if ((clear_policy_ == "all" || clear_policy_ == "traffic") && !mad_.wide_traffic())
        record.cleared |= kTrafficMask;
    return !mad_.lagged();
}

void PortReader::explain(const std::string& netlink_failure, PortRecord& record) const {
    const std::string not_chosen = "not tried, since another source was chosen";
    const bool use_files = settings_->may_use(Route::sysfs);
    const std::string no_module =
        module_inode_ == 0 ? "the ibpma module is not loaded" : "the ibpma module does not serve this port";

    std::string not_by_netlink = no_module;
    if (!settings_->may_use(Route::netlink))
        not_by_netlink = not_chosen;
    else if (!device_->index)
        not_by_netlink =
            netlink_failure.empty() ? "netlink does not list this device" : "netlink: " + netlink_failure;
    else if (!netlink_.failure().empty())
        not_by_netlink = "netlink: " + netlink_.failure();
    else if (hw_.has_module())
        not_by_netlink = "the device was registered before the module was loaded";

    const std::string no_counters =
        stock_.has_plain()
            ? (stock_.has_pma() ? "its files cannot be read" : "its files say that there is no PMA")
            : "the port has no counters/ folder";
    const std::array<std::pair<Source, std::string>, 4> reasons{{
        {Source::module_netlink, not_by_netlink},
        {Source::module_sysfs, !use_files         ? not_chosen
                               : hw_.has_module() ? "its files cannot be read"
                                                  : no_module},
        {Source::counters_ext, !use_files              ? not_chosen
                               : stock_.has_extended() ? "its files give nothing"
                                                       : "only some vendor kernels have this folder"},
        {Source::counters, use_files ? no_counters : not_chosen},
    }};
    const Source used = best_source(record).value_or(Source::driver_sysfs);
    for (const auto& [source, reason] : reasons)
        if (source < used)
            record.passed_over.push_back({std::string(to_string(source)), reason});
    if (!mad_.failure().empty())
        record.passed_over.push_back({std::string(to_string(Source::mad)), mad_.failure()});
}

PortRecord blank_record(const Device& device, unsigned port) {
    PortRecord record;
    record.device = device.name;
    record.port = port;
    record.bus_address = device.bus_address;
    record.series = device.series;
    record.plane_of = device.plane_of;
    if (device.node_guid != 0U)
        record.node_guid = device.node_guid;
    return record;
}

DeviceReader::DeviceReader(std::shared_ptr<const Settings> settings, Device device)
    : settings_(std::move(settings)),
      device_(std::move(device)),
      node_guid_(device_.folder, "node_guid", Kind::attribute),
      board_id_(device_.folder, "board_id", Kind::constant),
      firmware_version_(device_.folder, "fw_ver", Kind::constant),
      hca_type_(device_.folder, "hca_type", Kind::constant) {
    for (const unsigned port : device_.ports)
        ports_.emplace_back(*settings_, device_, port);
}

void DeviceReader::refresh(const DeviceList& list, Clock::time_point now) {
    const bool changed = !listed_at_ || (!list.events && folder_.changed());
    const bool after_uevent = !listed_at_ || *listed_at_ != list.events;
    listed_at_ = list.events;
    if (changed) {
        folder_.clear();
        folder_.add(device_.folder);
        for (sysfs::File* file : {&node_guid_, &board_id_, &firmware_version_, &hca_type_})
            file->reopen();
    }
    for (PortReader& port : ports_)
        port.refresh(list, changed, after_uevent, now);
}

void DeviceReader::read_identity(const Attempt& attempt, std::vector<PortRecord>& records) {
    const auto node_guid =
        device_.node_guid ? device_.node_guid : node_guid_.read(attempt, sysfs::parse_guid);
    const auto board_id = board_id_.read(attempt, sysfs::parse_text);
    const auto firmware_version = firmware_version_.read(attempt, sysfs::parse_text);
    const auto hca_type = hca_type_.read(attempt, sysfs::parse_text);
    for (PortRecord& record : records) {
        record.node_guid = node_guid != 0U ? node_guid : std::nullopt;
        record.board_id = board_id.value_or("");
        record.firmware_version = firmware_version.value_or("");
        record.hca_type = hca_type.value_or("");
        record.errors = attempt.errors;
    }
}

// A batch never covers two devices. The kernel serves it in one call, so a hung device would hold up the
// other.
std::vector<netlink::Reply> DeviceReader::exchange(const std::vector<netlink::Request>& requests) const {
    try {
        return settings_->ask_netlink([&](netlink::Kernel& kernel) { return kernel.exchange(requests); });
    } catch (const std::system_error& error) {
        return std::vector<netlink::Reply>(requests.size(), {error.code().value()});
    }
}

Span DeviceReader::read_netlink(Clock::time_point now, std::vector<PortRecord>& records, LinkReplies& links) {
    std::vector<netlink::Request> requests;
    std::vector<size_t> places;
    for (const Ask ask : {Ask::statistics, Ask::port}) {
        for (size_t place = 0; place < ports_.size(); ++place) {
            if (ask == Ask::statistics ? !ports_[place].netlink().due(now) : !link_backoff_.due(now))
                continue;
            requests.push_back({ask, *device_.index, ports_[place].number()});
            places.push_back(place);
        }
    }
    Span span{settings_->extras.now(), {}};
    const std::vector<netlink::Reply> replies = exchange(requests);
    span.end = settings_->extras.now();

    for (size_t i = 0; i < replies.size(); ++i) {
        NetlinkCounters& counters = ports_[places[i]].netlink();
        if (requests[i].ask == Ask::port) {
            links[places[i]] = netlink::parse_port(replies[i].payload);
        } else if (!counters.take(replies[i], records[places[i]])) {
            // EINVAL is the answer both for a port with no statistics and for a driver's failure.
            const int error = replies[i].error != 0 ? replies[i].error : EBADMSG;
            const netlink::Request names{Ask::statistic_names, *device_.index, requests[i].port};
            counters.fail(error, error != EINVAL || exchange({names}).front().error != EINVAL, now);
        }
    }
    if (std::ranges::any_of(links, [](const auto& link) { return link.has_value(); }))
        link_backoff_.succeed();
    else if (link_backoff_.due(now))
        link_backoff_.fail(now);
    return span;
}

std::vector<PortRecord> DeviceReader::read(const DeviceList& list, Progress& progress) {
    // MADs end before the collector's deadline, so that their silence does not cost the other counters.
    const Clock::time_point start = Clock::now();
    const Clock::time_point mad_deadline = start + Clock::duration(settings_->timeout) * 3 / 4;
    std::vector<PortRecord> records;
    // The first read by MAD probes for lanes, which can make it lag. A second read does not.
    if (!read_once(list, progress, mad_deadline, records) && Clock::now() < start + settings_->timeout / 2)
        read_once(list, progress, mad_deadline, records);
    for (PortReader& port : ports_)
        port.rest();
    return records;
}

/// Returns false if the counters that came by MAD lagged behind the rest.
bool DeviceReader::read_once(const DeviceList& list, Progress& progress, Clock::time_point mad_deadline,
                             std::vector<PortRecord>& records) {
    const Clock::time_point start = settings_->extras.now();
    progress.begin("ports");
    refresh(list, start);

    records.clear();
    records.reserve(ports_.size());
    for (const PortReader& port : ports_)
        records.emplace_back(blank_record(device_, port.number())).counters.reserve(expected_counters_);
    std::vector<Problem> device_errors;
    read_identity({progress, start, device_errors}, records);

    LinkReplies links(ports_.size());
    Span netlink_span{start, start};
    if (device_.index) {
        progress.begin("netlink");
        netlink_span = read_netlink(start, records, links);
    }

    bool in_step = true;
    for (size_t place = 0; place < ports_.size(); ++place) {
        PortRecord& record = records[place];
        ports_[place].read({progress, start, record.errors}, links[place], netlink_span, record);
        in_step =
            ports_[place].read_by_mad({progress, start, record.errors}, mad_deadline, record) && in_step;
        if (settings_->extras.explain)
            ports_[place].explain(list.netlink_failure, record);
        report_traffic_overflow(record);
        expected_counters_ = std::max(expected_counters_, record.counters.size());
    }
    const Clock::duration device_time = settings_->extras.now() - start;
    for (PortRecord& record : records)
        record.device_time = device_time;
    return in_step;
}

} // namespace ibpma::local

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/device_reader.hpp"

#include <algorithm>

#include "sysfs/parse.hpp"

namespace ibpma::local {

using Kind = sysfs::File::Kind;
using netlink::Ask;

PortReader::PortReader(const Settings& settings, const Device& device, unsigned number)
    : context_{settings, device, number, device.folder + "/ports/" + std::to_string(number)},
      link_(context_),
      chooser_(context_) {}

/// Most uevents are about other things, and a few inodes show whether this one was. Files come one by one, so
/// a listing is trusted only if it was made well after the last change.
bool PortReader::changed_with_uevent(const DeviceList& list, Clock::time_point now) {
    const std::string& folder = context_.folder;
    const decltype(watched_inodes_) inodes{list.module_inode, sysfs::identify(folder + "/counters").inode,
                                           sysfs::identify(folder + "/hw_counters").inode,
                                           sysfs::identify(folder + "/hw_counters/" IBPMA_NAME_RESETS).inode};
    if (std::exchange(watched_inodes_, inodes) != inodes) {
        settles_at_ = now + std::chrono::seconds(1);
        settled_ = false;
    }
    return !std::exchange(settled_, now >= settles_at_);
}

void PortReader::refresh(const DeviceList& list, bool device_changed, bool after_uevent,
                         Clock::time_point now) {
    const bool live = list.events.has_value();
    if (after_uevent)
        link_.recheck_netdev();
    const bool changed = live ? after_uevent && changed_with_uevent(list, now) : folders_.changed();
    if (!std::exchange(probed_since_listing_, false) && !device_changed && !changed)
        return;
    folders_.clear();
    folders_.add(context_.folder);
    link_.reopen();
    chooser_.list(folders_, live);
}

void PortReader::read(const ProbeCall& call, Probed by_netlink,
                      const std::optional<netlink::PortReply>& reply, PortRecord& record) {
    LinkFacts facts = link_.read(call, reply);
    record.link = facts.link;
    record.guid = facts.guid;
    record.lid = facts.lid;
    chooser_.read({call.progress, call.now, call.deadline, std::move(facts.netdevs)}, std::move(by_netlink),
                  record, std::move(facts.host));
    record.add({.faults = std::move(facts.faults)});
    const auto unprobed = record.host->module.unprobed;
    probed_since_listing_ = std::exchange(unprobed_, unprobed) != unprobed;
    report_traffic_overflow(record);
}

std::vector<PortRecord> blank_records(const Device& device) {
    const Shared<Node> node = Node{.name = device.name,
                                   .guid = device.node_guid != 0U ? device.node_guid : std::nullopt,
                                   .adapter = Adapter{.registration = device.registration,
                                                      .bus_address = device.bus_address,
                                                      .plane_of = device.plane_of,
                                                      .is_virtual = device.is_virtual}};
    std::vector<PortRecord> records;
    records.reserve(device.ports.size());
    for (const unsigned number : device.ports)
        records.push_back({{.node = node, .number = number}});
    return records;
}

DeviceReader::DeviceReader(std::shared_ptr<const Settings> settings, Device device)
    : settings_(std::move(settings)),
      device_(std::move(device)),
      node_guid_(device_.folder, "node_guid", Kind::attribute),
      board_id_(device_.folder, "board_id", Kind::constant),
      firmware_(device_.folder, "fw_ver", Kind::constant),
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
        for (sysfs::File* file : {&node_guid_, &board_id_, &firmware_, &hca_type_})
            file->reopen();
    }
    for (PortReader& port : ports_)
        port.refresh(list, changed, after_uevent, now);
}

// A batch has only one device, since the kernel serves it in one call and a hung one would hold up the rest.
std::vector<netlink::Reply> DeviceReader::exchange(const std::vector<netlink::Request>& requests) const {
    try {
        return settings_->ask_netlink([&](netlink::Kernel& kernel) { return kernel.exchange(requests); });
    } catch (const std::system_error& error) {
        return std::vector<netlink::Reply>(requests.size(), {error.code().value()});
    }
}

std::vector<DeviceReader::NetlinkAnswer> DeviceReader::read_netlink(const ProbeCall& call) {
    std::vector<NetlinkAnswer> answers(ports_.size());
    if (!device_.index)
        return answers;
    call.progress.begin("netlink");
    std::vector<netlink::Request> requests;
    std::vector<size_t> askers;
    for (const Ask ask : {Ask::statistics, Ask::port}) {
        for (size_t index = 0; index < ports_.size(); ++index) {
            if (ask == Ask::port ? link_backoff_.due(call.now)
                                 : ports_[index].chooser().netlink().due(call.now)) {
                requests.push_back({ask, *device_.index, ports_[index].number()});
                askers.push_back(index);
            }
        }
    }
    const Clock::time_point begin = settings_->extras.now();
    const std::vector<netlink::Reply> replies = exchange(requests);
    const Span taken = Span::between(begin, settings_->extras.now());

    for (size_t i = 0; i < replies.size(); ++i) {
        NetlinkCounters& counters = ports_[askers[i]].chooser().netlink();
        if (requests[i].ask == Ask::port) {
            answers[askers[i]].link = netlink::parse_port(replies[i].payload);
        } else if (auto probed = counters.take(replies[i], taken)) {
            answers[askers[i]].counters = std::move(*probed);
        } else {
            // EINVAL is the answer both for a port with no statistics and for a driver's failure.
            const int error = replies[i].error != 0 ? replies[i].error : EBADMSG;
            const netlink::Request names{Ask::statistic_names, *device_.index, requests[i].port};
            counters.fail(error, error != EINVAL || exchange({names}).front().error != EINVAL, call.now);
        }
    }
    if (std::ranges::any_of(answers, [](const NetlinkAnswer& answer) { return answer.link.has_value(); }))
        link_backoff_.succeed();
    else if (link_backoff_.due(call.now))
        link_backoff_.fail(call.now);
    return answers;
}

std::vector<PortRecord> DeviceReader::read(const DeviceList& list, Progress& progress) {
    // MADs end before the collector's deadline, so that their silence does not cost the other counters.
    const ProbeCall call{progress, settings_->extras.now(),
                         Clock::now() + Clock::duration(settings_->timeout) * 3 / 4};
    progress.begin("ports");
    refresh(list, call.now);
    std::vector<PortRecord> records = blank_records(device_);
    if (records.empty())
        return records;

    Node node = *records.front().node;
    Adapter& adapter = node.adapter.edit();
    std::vector<Fault> faults;
    const Attempt attempt = call.attempt(faults);
    if (const auto guid = device_.node_guid ? node.guid : node_guid_.read(attempt, sysfs::parse_guid);
        guid != 0U)
        node.guid = guid;
    adapter.board_id = board_id_.read(attempt, sysfs::parse_text).value_or("");
    adapter.firmware = firmware_.read(attempt, sysfs::parse_text).value_or("");
    adapter.hca_type = hca_type_.read(attempt, sysfs::parse_text).value_or("");

    std::vector<NetlinkAnswer> answers = read_netlink(call);
    for (size_t index = 0; index < ports_.size(); ++index) {
        records[index].faults = faults;
        ports_[index].read(call, std::move(answers[index].counters), answers[index].link, records[index]);
    }
    adapter.read_time = floor<std::chrono::microseconds>(settings_->extras.now() - call.now);
    const Shared<Node> shared = std::move(node);
    for (PortRecord& record : records)
        record.node = shared;
    return records;
}

} // namespace ibpma::local

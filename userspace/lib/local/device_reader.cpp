// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/device_reader.hpp"

#include <algorithm>

#include "model/traffic.hpp"

namespace ibpma::local {

using Kind = sysfs::File::Kind;
using netlink::Ask;

PortRecord blank_record(const Device& device, unsigned port) {
    PortRecord record;
    record.device = device.name;
    record.port = port;
    record.bus_address = device.bus_address;
    record.instance = device.instance;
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

void DeviceReader::refresh(const EventCount& events) {
    const bool changed = !listed_at_ || *listed_at_ != events || (!events && folder_.changed());
    listed_at_ = events;
    if (changed) {
        folder_.clear();
        folder_.add(device_.folder);
        for (sysfs::File* file : {&node_guid_, &board_id_, &firmware_version_, &hca_type_})
            file->reopen();
    }
    for (PortReader& port : ports_)
        port.refresh(changed, !events);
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

// A batch never holds two devices: the kernel serves it in one call, so one that hangs would hold up both.
std::vector<netlink::Reply> DeviceReader::exchange(const std::vector<netlink::Request>& requests) const {
    try {
        return settings_->sockets.with_socket(
            [&](netlink::Socket& socket) { return socket.exchange(requests); });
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
    // Short of the collector's deadline, so that silence by MAD does not cost the device its other counters.
    const Clock::time_point start = Clock::now();
    const Clock::time_point mad_deadline = start + Clock::duration(settings_->timeout) * 3 / 4;
    std::vector<PortRecord> records;
    // Finding out which lanes a port has can take a while, but only the first time.
    if (!read_once(list, progress, mad_deadline, records) && Clock::now() < start + settings_->timeout / 2)
        read_once(list, progress, mad_deadline, records);
    return records;
}

/// False if what came by MAD lagged behind the rest.
bool DeviceReader::read_once(const DeviceList& list, Progress& progress, Clock::time_point mad_deadline,
                             std::vector<PortRecord>& records) {
    const Clock::time_point start = settings_->extras.now();
    progress.begin("ports");
    refresh(list.events);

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

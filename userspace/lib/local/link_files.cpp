// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/link_files.hpp"

#include "model/link.hpp"

namespace ibpma::local {

using Kind = sysfs::File::Kind;

LinkFiles::LinkFiles(const Device& device, unsigned port, std::string port_folder)
    : device_(&device),
      port_(port),
      folder_(std::move(port_folder)),
      state_(folder_, "state", Kind::attribute),
      physical_state_(folder_, "phys_state", Kind::attribute),
      rate_(folder_, "rate", Kind::attribute),
      link_layer_(folder_, "link_layer", Kind::constant),
      gid_(folder_, "gids/0", Kind::constant) {}

void LinkFiles::reopen() {
    for (sysfs::File* file : {&state_, &physical_state_, &rate_, &link_layer_, &gid_})
        file->reopen();
    netdev_.reset();
}

std::string LinkFiles::find_netdev(const Attempt& attempt) const {
    // This file gives EINVAL on InfiniBand, where the netdev is IPoIB's, a child of the same bus device.
    std::string roce = sysfs::read_quietly(folder_, "gid_attrs/ndevs/0", attempt);
    if (!roce.empty())
        return roce;
    const std::string net = device_->folder + "/device/net";
    for (const std::string& name : sysfs::list_folder(net).names)
        if (sysfs::read_quietly(net, name + "/dev_port", attempt) == std::to_string(port_ - 1))
            return name;
    return {};
}

void LinkFiles::read_rate(const Attempt& attempt, bool by_netlink, PortRecord& record) {
    using namespace std::chrono_literals;
    // Reading the rate costs another port query. A link needs over 500 ms to go down and train to a new rate.
    const bool unchanged =
        by_netlink && last_rate_ && state_at_rate_ == record.state && attempt.now - rate_read_at_ < 500ms;
    if (!unchanged) {
        last_rate_ = rate_.read(attempt, sysfs::parse_rate);
        state_at_rate_ = record.state;
        rate_read_at_ = attempt.now;
    }
    if (!last_rate_ || last_rate_->bits_per_second == 0)
        return;
    record.rate_bits_per_second = last_rate_->bits_per_second;
    // Ethernet borrows InfiniBand's speed names, but its rate is the data rate.
    record.data_bits_per_second =
        data_rate(last_rate_->bits_per_second, record.link_layer == kEthernet ? "" : last_rate_->speed);
}

void LinkFiles::read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply,
                     PortRecord& record) {
    record.state = reply ? reply->state : state_.read(attempt, sysfs::parse_state);
    record.physical_state =
        reply ? reply->physical_state : physical_state_.read(attempt, sysfs::parse_physical_state);

    record.link_layer = link_layer_.read(attempt, sysfs::parse_text).value_or("");
    if (record.link_layer.empty() && port_ == 1 && !device_->protocol.empty())
        record.link_layer = device_->protocol == "ib" || device_->protocol == "opa" ? kInfiniBand : kEthernet;
    read_rate(attempt, reply.has_value(), record);

    if (const auto guid = gid_.read(attempt, sysfs::parse_guid); guid != 0U)
        record.guid = guid;
    if (reply && !reply->netdev.empty()) {
        record.netdev = reply->netdev;
        return;
    }
    if (!netdev_)
        netdev_ = find_netdev(attempt);
    record.netdev = *netdev_;
}

} // namespace ibpma::local

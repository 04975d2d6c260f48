// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/link_files.hpp"

#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma::local {

using Kind = sysfs::File::Kind;

LinkFiles::LinkFiles(const Settings& settings, const Device& device, unsigned port, const std::string& folder)
    : settings_(&settings),
      device_(&device),
      port_(port),
      state_(folder, "state", Kind::attribute),
      physical_state_(folder, "phys_state", Kind::attribute),
      rate_(folder, "rate", Kind::attribute),
      link_layer_(folder, "link_layer", Kind::constant),
      gid_(folder, "gids/0", Kind::constant) {}

void LinkFiles::reopen() {
    for (sysfs::File* file : {&state_, &physical_state_, &rate_, &link_layer_, &gid_})
        file->reopen();
    netdev_.reset();
}

void LinkFiles::recheck_netdev() {
    if (netdev_ && (netdev_->empty() || !sysfs::exists(device_->folder + "/device/net/" + *netdev_)))
        netdev_.reset();
}

LinkFiles::Speeds LinkFiles::read_rate(const Attempt& attempt, const PortRecord& record) {
    const auto rate = rate_.read(attempt, sysfs::parse_rate);
    if (!rate || rate->bits_per_second == 0)
        return {};
    // Other link layers borrow InfiniBand's names of speeds, but their rate is the data rate.
    if (!is_infiniband(record.link_layer))
        return {rate->bits_per_second, rate->bits_per_second};
    return {rate->bits_per_second,
            data_rate(rate->bits_per_second, rate->speed),
            {rate->width, speed_named(rate->speed)}};
}

// On Ethernet, `rate` is only the InfiniBand mode that the kernel found nearest to the netdev's speed.
LinkFiles::Speeds LinkFiles::read_ethernet_speed(const Attempt& attempt, bool netdev_in_sight,
                                                 const PortRecord& record) {
    const std::string folder = settings_->root + "/class/net/" + record.netdev;
    if (!netdev_in_sight || !sysfs::exists(folder))
        return {read_rate(attempt, record).nominal};
    // An unknown speed is written as -1, signed or not, or refused.
    const auto megabits = parse_digits(sysfs::read_quietly(folder, "speed", attempt)).value_or(0);
    if (megabits == 0 || megabits > INT32_MAX)
        return {};
    const std::uint64_t bits = megabits * 1'000'000;
    // Nothing says whether a bonded port counts the traffic of one member or of them all.
    if (sysfs::exists(folder + "/bonding") || sysfs::exists(folder + "/master/bonding"))
        return {bits};
    return {bits, bits};
}

void LinkFiles::read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply,
                     PortRecord& record) {
    using namespace std::chrono_literals;
    record.state = reply ? reply->state : state_.read(attempt, sysfs::parse_state);
    record.physical_state =
        reply ? reply->physical_state : physical_state_.read(attempt, sysfs::parse_physical_state);

    record.link_layer = link_layer_.read(attempt, sysfs::parse_text).value_or("");
    if (record.link_layer.empty() && port_ == 1 && !device_->protocol.empty())
        record.link_layer = device_->protocol == "ib" || device_->protocol == "opa" ? kInfiniBand : kEthernet;

    const bool named_by_netlink = reply && !reply->netdev.empty();
    if (!named_by_netlink && !netdev_) {
        const std::vector<std::string> names = netdevs_of(*device_, port_);
        netdev_ = names.empty() ? "" : names.front();
    }
    record.netdev = named_by_netlink ? reply->netdev : *netdev_;

    // Reading the speed costs another query. A link needs over 500 ms to go down and train to a new one.
    const bool recent = reply && state_at_speeds_ == record.state && attempt.now - speeds_read_at_ < 500ms;
    if (!recent || speeds_failed_) {
        const size_t earlier_errors = attempt.errors.size();
        if (record.state == kStateDown)
            speeds_ = {}; // The kernel gives a placeholder.
        else if (record.link_layer == kEthernet && !record.netdev.empty())
            // Netlink names only a netdev of our own namespace, where that name could be another interface's.
            speeds_ = read_ethernet_speed(attempt, named_by_netlink || !reply, record);
        else
            speeds_ = read_rate(attempt, record);
        speeds_failed_ = attempt.errors.size() > earlier_errors;
        state_at_speeds_ = record.state;
        speeds_read_at_ = attempt.now;
    }
    record.rate_bits_per_second = speeds_.nominal;
    record.data_bits_per_second = speeds_.data;
    record.mode = speeds_.mode;

    if (const auto guid = gid_.read(attempt, sysfs::parse_guid); guid != 0U)
        record.guid = guid;
}

} // namespace ibpma::local

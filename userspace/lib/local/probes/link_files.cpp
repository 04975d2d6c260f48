// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/probes/link_files.hpp"

#include "model/words.hpp"
#include "sysfs/parse.hpp"

namespace ibpma::local {

using Kind = sysfs::File::Kind;

namespace {

/// An unknown speed is written as -1, signed or not, or refused.
std::optional<std::uint64_t> netdev_speed(const std::string& folder, const Attempt& attempt) {
    const auto megabits = parse_digits(sysfs::read_quietly(folder, "speed", attempt)).value_or(0);
    return megabits == 0 || megabits > INT32_MAX ? std::nullopt : std::optional(megabits * 1'000'000);
}

} // namespace

LinkFiles::LinkFiles(const PortContext& port)
    : port_(port),
      state_(port.folder, "state", Kind::attribute),
      physical_state_(port.folder, "phys_state", Kind::attribute),
      rate_(port.folder, "rate", Kind::attribute),
      link_layer_(port.folder, "link_layer", Kind::constant),
      gid_(port.folder, "gids/0", Kind::constant),
      lid_(port.folder, "lid", Kind::attribute) {}

void LinkFiles::reopen() {
    for (sysfs::File* file : {&state_, &physical_state_, &rate_, &link_layer_, &gid_, &lid_})
        file->reopen();
    netdev_.reset();
}

void LinkFiles::recheck_netdev() {
    if (netdev_ && (netdev_->empty() || !sysfs::exists(port_.device.folder + "/device/net/" + *netdev_)))
        netdev_.reset();
}

Link LinkFiles::read_rate(const Attempt& attempt, const HostPort& host) {
    const auto rate = rate_.read(attempt, sysfs::parse_rate);
    if (!rate || rate->bits_per_second == 0)
        return {};
    // Other link layers borrow InfiniBand's names of speeds, but their rate is the data rate.
    if (!is_infiniband(host.link_layer))
        return {.rate = rate->bits_per_second, .data_rate = rate->bits_per_second};
    return {.rate = rate->bits_per_second,
            .data_rate = data_rate(rate->bits_per_second, rate->mode.speed),
            .mode = rate->mode};
}

// On Ethernet, `rate` is only the InfiniBand mode that the kernel found nearest to the netdev's speed.
Link LinkFiles::read_ethernet_speed(const Attempt& attempt, const LinkFacts& facts) {
    if (facts.netdevs.empty())
        return {.rate = read_rate(attempt, facts.host).rate};
    const std::string folder = netdev_folder(facts.host.netdev);
    const auto bits = netdev_speed(folder, attempt);
    // Nothing says whether a bonded port counts the traffic of one member or of them all.
    const bool bonded = sysfs::exists(folder + "/bonding") || sysfs::exists(folder + "/master/bonding");
    return {.rate = bits, .data_rate = bonded ? std::nullopt : bits};
}

/// sysfs names a bond as the port's netdev, and netlink one of its members.
void LinkFiles::add_netdevs(const Attempt& attempt, LinkFacts& facts) const {
    const std::string folder = netdev_folder(facts.host.netdev);
    if (!sysfs::exists(folder))
        return;
    std::string members = sysfs::read_quietly(folder, "bonding/slaves", attempt);
    if (members.empty())
        members = sysfs::read_quietly(folder, "master/bonding/slaves", attempt);
    for (const std::string_view word : split(members, ' ')) {
        const std::string name(word);
        const std::string member = netdev_folder(name);
        // A member that has an RDMA device of its own is that device's cable.
        if (const sysfs::Listing devices = sysfs::list_folder(member + "/device/infiniband");
            name.empty() || (!devices.names.empty() && !devices.has(port_.device.name)))
            continue;
        const bool up = sysfs::read_quietly(member, "carrier", attempt) == "1";
        facts.host.members.push_back({name, up, up ? netdev_speed(member, attempt) : std::nullopt});
    }
    std::ranges::sort(facts.host.members, {}, &BondMember::name);
    for (const BondMember& member : facts.host.members)
        facts.netdevs.push_back(member.name);
    if (facts.netdevs.empty())
        facts.netdevs = {facts.host.netdev};
}

LinkFacts LinkFiles::read(const ProbeCall& call, const std::optional<netlink::PortReply>& reply) {
    using namespace std::chrono_literals;
    LinkFacts facts;
    HostPort& host = facts.host;
    const Attempt attempt = call.attempt(facts.faults);
    const auto state = reply ? reply->state : state_.read(attempt, sysfs::parse_state);
    const auto physical_state =
        reply ? reply->physical_state : physical_state_.read(attempt, sysfs::parse_physical_state);

    host.link_layer = link_layer_.read(attempt, sysfs::parse_text).value_or("");
    if (const std::string& protocol = port_.device.protocol;
        host.link_layer.empty() && port_.number == 1 && !protocol.empty())
        host.link_layer = protocol == "ib" || protocol == "opa" ? kInfiniBand : kEthernet;

    const bool named_by_netlink = reply && !reply->netdev.empty();
    if (!named_by_netlink && !netdev_) {
        const std::vector<std::string> names = netdevs_of(port_.device, port_.number);
        netdev_ = names.empty() ? "" : names.front();
    }
    host.netdev = named_by_netlink ? reply->netdev : *netdev_;
    // Netlink names only a netdev of our own namespace, where that name could be another interface's.
    if (host.link_layer == kEthernet && !host.netdev.empty() && (named_by_netlink || !reply))
        add_netdevs(attempt, facts);

    // Reading the rate costs another query. A link needs over 500 ms to go down and train to a new one.
    const bool recent = reply && link_.state == state && attempt.now - rate_read_at_ < 500ms;
    if (!recent || rate_failed_) {
        const size_t earlier_faults = facts.faults.size();
        if (state == kStateDown)
            link_ = {}; // The kernel gives a placeholder.
        else if (host.link_layer == kEthernet && !host.netdev.empty())
            link_ = read_ethernet_speed(attempt, facts);
        else
            link_ = read_rate(attempt, host);
        rate_failed_ = facts.faults.size() > earlier_faults;
        link_.state = state;
        rate_read_at_ = attempt.now;
    }
    facts.link = link_;
    facts.link.physical_state = physical_state;

    if (const auto guid = gid_.read(attempt, sysfs::parse_guid); guid != 0U)
        facts.guid = guid;
    if (facts.link.up() && is_infiniband(host.link_layer))
        facts.lid = unicast_lid(
            reply && reply->lid ? *reply->lid : lid_.peek(call.progress, call.now, parse_number).value_or(0));
    return facts;
}

} // namespace ibpma::local

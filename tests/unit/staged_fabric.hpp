// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A made-up fabric of HDR links, whose ports have done what a test says in the last second.
#pragma once

#include "host.hpp"
#include "store/checker.hpp"

namespace ibpma::test {

class StagedFabric {
public:
    static constexpr double kBytesPerSecond = 25e9;

    StagedFabric() { now.stamp(Moment{.boot_id = "boot", .monotonic = 1000h}); }

    /// A node whose name has a space is an adapter. Of the others, the tick is known.
    void connect(const std::string& a, const std::string& b) {
        const size_t near = add(a), far = add(b);
        now.ports[near].peer = now.ports[far];
        now.ports[far].peer = now.ports[near];
    }

    PortRecord& at(const std::string& label) { return now.ports[indexes_.at(label)]; }
    Value& counter(const std::string& label, std::string_view name) {
        return const_cast<Value&>(*at(label).find(name));
    }

    /// Both are shares of the link's capacity.
    void load(const std::string& label, double sent, double waited) {
        counter(label, "port_xmit_data").number = static_cast<std::uint64_t>(sent * kBytesPerSecond / 4);
        counter(label, kXmitWait).number = static_cast<std::uint64_t>(waited * kBytesPerSecond / 8);
    }

    /// Its wait has been stuck since before the second began.
    void stick(const std::string& label) {
        counter(label, kXmitWait) = {CounterId(kXmitWait), UINT32_MAX, true};
    }

    Record before() const {
        Record record = moved(now, now.moment->time - 1s, -1s);
        for (PortRecord& port : record.ports)
            for (Value& value : port.blocks[0].values)
                value.number = value.saturated ? value.number : 0;
        return record;
    }

    std::vector<health::Finding> findings() const {
        const Record earlier = before();
        return store::Checker().judge(std::array<const Record*, 2>{&earlier, &now}, policy).findings;
    }

    std::vector<std::string> lines() const {
        std::vector<std::string> all;
        for (const health::Finding& found : findings())
            all.push_back(std::string(to_string(found.severity)) + " " + std::string(to_string(found.kind)) +
                          " " + found.port + ": " + found.message);
        return all;
    }

    Record now{.scope = {.fabric = true}};
    health::Policy policy;

private:
    size_t add(const std::string& label) {
        const std::string name = label.substr(0, label.rfind('/'));
        const bool is_switch = name.find(' ') == std::string::npos;
        const Shared<Node>& node =
            nodes_.try_emplace(name, Node{name, {}, nodes_.size() + 1, is_switch}).first->second;
        PortRecord port{{node, node->guid, static_cast<unsigned>(std::stoul(label.substr(name.size() + 1)))},
                        now.moment};
        port.taken = port.block(Source::mad).taken = {1000h};
        for (const char* counter : {"port_xmit_data", "port_xmit_wait", "symbol_error"})
            port.blocks[0].values.push_back({CounterId(counter)});
        port.link = {kStateActive, kPhysicalLinkUp, 200'000'000'000, 200'000'000'000, {4, Speed::hdr}};
        port.link.bytes_per_wait_tick = is_switch ? std::optional(8U) : none;
        now.ports.push_back(std::move(port));
        return indexes_[label] = now.ports.size() - 1;
    }

    std::map<std::string, Shared<Node>> nodes_;
    std::map<std::string, size_t> indexes_;
};

} // namespace ibpma::test

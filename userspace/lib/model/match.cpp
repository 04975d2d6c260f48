// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/match.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace ibpma {
namespace {

/// Whether the ports' own GUIDs and addresses say that they are not one.
bool contradict(const PortRecord& a, const PortRecord& b) {
    if (a.summed_ports != b.summed_ports || a.remote() != b.remote() ||
        (a.remote() && a.node->guid != b.node->guid))
        return true;
    const std::string& a_address = a.node->adapter->bus_address;
    const std::string& b_address = b.node->adapter->bus_address;
    const bool guids = a.guid && b.guid;
    const bool addresses = !a_address.empty() && !b_address.empty();
    return (guids || addresses) && !(guids && a.guid == b.guid) && !(addresses && a_address == b_address);
}

bool registered_again(const Registration& a, const Registration& b) {
    if (a.core_inode != 0 && b.core_inode != 0)
        return a.core_inode != b.core_inode || a.index != b.index;
    return a != Registration() && b != Registration() &&
           (a.folder_inode != b.folder_inode || a.folder_birth != b.folder_birth);
}

class Matcher {
public:
    Matcher(const PortPointers& before, const PortPointers& after) : before_(before), taken_(before.size()) {
        pairs_.reserve(after.size());
        for (const PortRecord* port : after)
            pairs_.push_back({nullptr, port, Change::added, 0});
    }

    /// Pairs those ports, not yet paired, whose key each side has exactly once. `key_of` may give no key.
    template <class KeyOf>
    void pair_by(KeyOf key_of, bool even_replaced = false) {
        if (paired_ == std::min(before_.size(), pairs_.size()))
            return;
        struct Holders {
            std::array<size_t, 2> count{};
            std::array<size_t, 2> index{};
        };
        using Key = typename std::invoke_result_t<KeyOf, const PortRecord&>::value_type;
        std::map<std::pair<Key, unsigned>, Holders> holders;
        const auto note = [&](size_t side, size_t index, const PortRecord& port) {
            if (auto key = key_of(port)) {
                Holders& found = holders[{std::move(*key), port.number}];
                ++found.count[side];
                found.index[side] = index;
            }
        };
        for (size_t index = 0; index < before_.size(); ++index)
            if (!taken_[index])
                note(0, index, *before_[index]);
        for (size_t index = 0; index < pairs_.size(); ++index)
            if (!pairs_[index].before)
                note(1, index, *pairs_[index].after);

        for (const auto& [key, found] : holders) {
            if (found.count[0] != 1 || found.count[1] != 1)
                continue;
            const PortRecord* before = before_[found.index[0]];
            Pair& pair = pairs_[found.index[1]];
            if (const Change change = change_between(*before, *pair.after);
                even_replaced || change != Change::replaced) {
                pair = {before, pair.after, change, found.index[0]};
                taken_[found.index[0]] = true;
                ++paired_;
            }
        }
    }

    std::vector<Pair> result() && {
        for (size_t index = 0; index < before_.size(); ++index)
            if (!taken_[index])
                pairs_.push_back({before_[index], nullptr, Change::gone, index});
        return std::move(pairs_);
    }

private:
    const PortPointers& before_;
    std::vector<Pair> pairs_;
    std::vector<bool> taken_;
    size_t paired_ = 0;
};

template <class... Parts>
std::optional<std::tuple<Parts...>> key_if(bool known, Parts... parts) {
    return known ? std::optional(std::tuple(std::move(parts)...)) : std::nullopt;
}

} // namespace

bool rebooted(const Moment& before, const Moment& after) {
    if (!before.boot_id.empty() && !after.boot_id.empty())
        return before.boot_id != after.boot_id;
    return after.booted && before.time < *after.booted;
}

Change change_between(const PortRecord& before, const PortRecord& after) {
    if (contradict(before, after))
        return Change::replaced;
    // A subnet manager may give a LID to another node at any time, so a LID alone is not trusted for long.
    if (after.remote())
        return after.node->guid || before.moment->boot_id == after.moment->boot_id ? Change::same
                                                                                   : Change::replaced;
    const Node &was = *before.node, &is = *after.node;
    return rebooted(*before.moment, *after.moment) || (was.guid && is.guid && was.guid != is.guid) ||
                   registered_again(was.adapter->registration, is.adapter->registration)
               ? Change::restarted
               : Change::same;
}

std::vector<Pair> match(const PortPointers& before, const PortPointers& after) {
    using Port = const PortRecord&;
    using Text = std::string_view;
    const auto address = [](Port port) { return Text(port.node->adapter->bus_address); };
    Matcher matcher(before, after);
    matcher.pair_by([](Port port) { return port.remote() ? port.node->guid : std::nullopt; });
    // A port's planes share its GUID and its bus address, so the most exact keys go first.
    matcher.pair_by([](Port port) {
        const Registration& own = port.node->adapter->registration;
        return key_if(own.core_inode != 0, Text(port.moment->boot_id), own.core_inode, own.index);
    });
    matcher.pair_by([](Port port) {
        const Registration& own = port.node->adapter->registration;
        return key_if(own.folder_inode != 0, Text(port.moment->boot_id), own.folder_inode, own.folder_birth);
    });
    matcher.pair_by(
        [&](Port port) { return key_if(!port.remote(), port.guid, address(port), Text(port.node->name)); });
    matcher.pair_by([](Port port) {
        return key_if(!port.remote() && port.guid, port.guid, port.plane_of().has_value());
    });
    matcher.pair_by([&](Port port) {
        return key_if(!address(port).empty(), address(port), port.plane_of().has_value());
    });
    matcher.pair_by([](Port port) { return key_if(true, port.remote(), node_label(port)); }, true);
    return std::move(matcher).result();
}

std::vector<Pair> match(const Record& before, const Record& after) {
    return match(ports_of(before.ports), ports_of(after.ports));
}

} // namespace ibpma

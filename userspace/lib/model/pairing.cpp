// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/pairing.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace ibpma {
namespace {

class Pairing {
public:
    Pairing(const Record& before, const Record& after)
        : before_(before.ports), after_(after.ports), pairs_(after_.size()), taken_(before_.size()) {}

    /// Pairs those ports, not yet paired, whose key each record has exactly once. `key_of` may give no key.
    template <class KeyOf>
    void pair_by(KeyOf key_of) {
        struct Holders {
            std::array<size_t, 2> count{};
            std::array<size_t, 2> place{};
        };
        using Key = typename std::invoke_result_t<KeyOf, const PortRecord&>::value_type;
        std::map<std::pair<Key, unsigned>, Holders> holders;
        for (const size_t side : {0U, 1U}) {
            const std::vector<PortRecord>& ports = side == 0 ? before_ : after_;
            for (size_t place = 0; place < ports.size(); ++place) {
                const bool paired = side == 0 ? taken_[place] : pairs_[place] != nullptr;
                if (const auto key = paired ? std::nullopt : key_of(ports[place])) {
                    Holders& found = holders[{*key, ports[place].port}];
                    ++found.count[side];
                    found.place[side] = place;
                }
            }
        }
        for (const auto& [key, found] : holders) {
            if (found.count[0] == 1 && found.count[1] == 1 &&
                !contradict(before_[found.place[0]], after_[found.place[1]])) {
                taken_[found.place[0]] = true;
                pairs_[found.place[1]] = &before_[found.place[0]];
            }
        }
    }

    std::vector<const PortRecord*> result() && { return std::move(pairs_); }

private:
    /// A name that passes from one adapter to another must not pair them.
    static bool contradict(const PortRecord& a, const PortRecord& b) {
        const bool guids = a.guid && b.guid;
        const bool addresses = !a.bus_address.empty() && !b.bus_address.empty();
        const bool agree = (guids && a.guid == b.guid) || (addresses && a.bus_address == b.bus_address);
        return a.summed_ports != b.summed_ports || ((guids || addresses) && !agree);
    }

    const std::vector<PortRecord>& before_;
    const std::vector<PortRecord>& after_;
    std::vector<const PortRecord*> pairs_;
    std::vector<bool> taken_;
};

template <class Key>
std::optional<Key> key_if(bool known, Key key) {
    return known ? std::optional(std::move(key)) : std::nullopt;
}

} // namespace

std::vector<const PortRecord*> counterparts(const Record& before, const Record& after) {
    using Port = const PortRecord&;
    using Text = std::string_view;
    Pairing pairing(before, after);
    pairing.pair_by([](Port port) { return port.remote() ? port.node_guid : std::nullopt; });
    // A port's planes share its GUID and its bus address, so the most exact keys go first.
    pairing.pair_by([](Port port) { return key_if(!port.remote() && port.series != Series(), port.series); });
    pairing.pair_by([](Port port) {
        return key_if(!port.remote(), std::tuple(port.guid, Text(port.bus_address), Text(port.device)));
    });
    pairing.pair_by([](Port port) {
        return key_if(!port.remote() && port.guid, std::pair(port.guid, port.plane_of.has_value()));
    });
    pairing.pair_by([](Port port) {
        return key_if(!port.bus_address.empty(),
                      std::pair(Text(port.bus_address), port.plane_of.has_value()));
    });
    pairing.pair_by([](Port port) { return key_if(!port.remote(), Text(port.device)); });
    return std::move(pairing).result();
}

} // namespace ibpma

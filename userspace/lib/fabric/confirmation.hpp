// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Checks a topology against the fabric, node by node as their counters come in.
#pragma once

#include <unordered_set>

#include "fabric/layout.hpp"

namespace ibpma::fabric {

struct ConfirmationPlan {
    bool links_known = false; // The record has the links of a discovery that has only just ended.
    bool must_walk = false;   // Subnet management is not to be routed by LID, or cables are in doubt.
    bool swap_ends = false;   // A link between two switches is asked first at its second end.
};

/// Takes the counters from every port whose node is not seen to hold its LID, and gives each port the present
/// state of its link, or none. Duplicates, and cables that the topology has wrong, go into the record's
/// faults.
class Confirmation {
public:
    Confirmation(Layout& layout, ConfirmationPlan plan, mad::Exchange& exchange, Record& record);

    /// Submits the questions to an endport whose counters are in.
    void follow_counters(size_t endport);
    /// Whether so many do not say who they are that the rest are not worth a timeout each.
    bool many_are_silent() const;

    /// Asks the rest, once the exchange has run. Only a walk shows two cables that were swapped.
    /// If most nodes are there and their PMAs are silent, returns how many. Otherwise returns 0.
    size_t finish(bool cables_in_doubt, const std::function<bool()>& stop);

private:
    bool confirmed(size_t endport) const { return owners_[endport] == layout_.endports[endport].port_guid; }
    bool is_most(size_t endports) const { return endports > owners_.size() / 2; }
    size_t count_silent(bool only_confirmed) const;
    Fault why_unconfirmed(size_t endport, const std::unordered_set<std::uint16_t>& shared_lids) const;

    bool goes_first(size_t port) const;
    void ask_first_end(size_t endport);
    void ask_port(
        size_t port, std::function<void()> then = [] {});
    void set_link(size_t port, const Link& link);
    bool ask_other_ends(const std::function<bool()>& stop);

    void forget_links();
    void forget_quick_answers();
    void walk(const std::function<bool()>& stop);
    void note_new_lid(const Layout::Endport& endport, std::uint16_t lid);
    void take_link(size_t index, const Topology& now, const Topology::Node& node);

    Layout& layout_;
    ConfirmationPlan plan_;
    mad::Exchange& exchange_;
    Record& record_;
    std::vector<bool> answered_;                       // Whether each endport gave counters.
    std::vector<std::optional<std::uint64_t>> owners_; // The port GUID that holds each endport's LID.
    std::vector<unsigned> next_ports_; // For ask_first_end(), counted from each endport's first.
    size_t silent_nodes_ = 0;
    std::unordered_set<size_t> still_has_lid_; // The endports that a walk found with it.
};

} // namespace ibpma::fabric

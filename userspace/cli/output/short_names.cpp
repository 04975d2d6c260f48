// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/short_names.hpp"

#include <utility>

#include "model/names.hpp"
#include "model/words.hpp"

namespace ibpma::cli {

ShortNames::ShortNames(const Record& record) {
    const Node* last = nullptr;
    for (const PortRecord& port : record.ports) {
        if (std::exchange(last, &*port.node) != &*port.node)
            meet(port.node->name);
        if (port.peer)
            meet(port.peer->node->name);
    }
}

void ShortNames::meet(const std::string& name) {
    names_[lower_case(short_name(name))].insert(name);
}

std::string ShortNames::operator()(std::string_view text) const {
    std::string shortened;
    for (size_t start = 0; (start = text.find("MF")) != text.npos;) {
        shortened += text.substr(0, start);
        text.remove_prefix(start);
        constexpr size_t longest_description = 64;
        const std::string_view brief = short_name(text.substr(0, longest_description));
        const auto known = names_.find(lower_case(brief));
        const std::string whole =
            known != names_.end() && known->second.size() == 1 ? *known->second.begin() : "";
        // A number would be taken for a LID if it were typed again.
        const bool fits = whole.starts_with("MF") && whole.find(';') != whole.npos &&
                          text.starts_with(whole) && !brief.empty() && !parse_number(brief);
        shortened += fits ? brief : "MF";
        text.remove_prefix(fits ? whole.size() : 2);
    }
    return shortened += text;
}

void shorten_labels(Record& record) {
    const ShortNames shorten(record);
    std::map<const Node*, std::pair<Shared<Node>, Shared<Node>>> done; // The old one is kept for its address.
    const auto relabel = [&](Shared<Node>& node) {
        if (node->adapter || (node->label.empty() ? !node->name.starts_with("MF")
                                                  : node->label.find('@') == std::string::npos))
            return;
        const auto [entry, is_new] = done.try_emplace(&*node, node, node);
        if (is_new)
            entry->second.second.edit().label =
                node->label.empty()
                    ? shorten(node->name)
                    : std::string(short_name(node->name)) + "@" + guid_text(node->guid.value_or(0));
        node = entry->second.second;
    };
    for (PortRecord& port : record.ports) {
        relabel(port.node);
        if (port.peer)
            relabel(port.peer->node);
    }
    for (Fault& fault : record.faults) {
        fault.what = shorten(fault.what);
        fault.message = shorten(fault.message);
    }
}

} // namespace ibpma::cli

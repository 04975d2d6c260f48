// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/pseudonyms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/names.hpp"
#include "model/words.hpp"
#include "report/page.hpp"

namespace ibpma::cli::report {
namespace {

bool is_in_word(unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 || letter == '_' || letter == '-' || letter == '.';
}

/// Calls visit(word, rest of the text) for each word, without a full stop at its end.
void each_word(std::string_view text, const auto& visit) {
    while (!text.empty()) {
        text.remove_prefix(std::ranges::find_if(text, is_in_word) - text.begin());
        std::string_view word(text.begin(), std::ranges::find_if_not(text, is_in_word));
        text.remove_prefix(word.size());
        if (word = word.substr(0, word.find_last_not_of('.') + 1); !word.empty())
            visit(word, text);
    }
}

/// The words of a description that only say what the thing is.
bool is_harmless(std::string_view word) {
    static const std::vector<NamePattern> kinds = [] {
        std::vector<NamePattern> all;
        for (const char* pattern :
             {"mlx[45]_*", "hca-*", "ibp[0-9]s*", "ibp[0-9][0-9]*s*", "mf0", "mqm[89][0-9][0-9][0-9]",
              "mt4[0-9][0-9][0-9]", "connectx*", "mellanox", "technologies", "aggregation", "node",
              "quantum*", "switchib", "localhost"})
            all.emplace_back(pattern);
        return all;
    }();
    const bool is_chip =
        word.size() == 2 && word[0] == 'u' && std::isdigit(static_cast<unsigned char>(word[1])) != 0;
    return is_chip || (word.size() <= 3 && parse_digits(word)) ||
           std::ranges::any_of(kinds, [&](const NamePattern& kind) { return kind.fits(word); });
}

} // namespace

Pseudonyms::Pseudonyms(const Case& page, const health::Policy& policy, std::vector<std::string> paths)
    : paths_(std::move(paths)) {
    std::erase(paths_, "");
    const Record& record = *page.report.record;
    learn(record.moment->host, "host");
    const auto learn_port = [this](const PortRecord& port) {
        learn(port);
        if (port.peer)
            learn(*port.peer);
        learn(port.physical->cable.serial, "serial");
    };
    std::ranges::for_each(record.ports, learn_port);
    for (const health::KnownPort& known : page.known_ports()) {
        learn_port(known.port);
        for (const health::Event& event : known.events)
            learn_labels_in(event.message);
    }
    for (const std::string& host : policy.hosts)
        learn(host, "host");
    for (const health::PlannedCable& cable : policy.plan->cables)
        for (const health::PlannedEnd& end : cable.ends)
            learn(end.node, "node");
    // A stored verdict may speak of nodes that its record lacks.
    for (const health::Finding& finding : page.verdict.findings) {
        for (const std::string* label : {&finding.port, &finding.peer, &finding.from, &finding.to})
            if (record.scope.fabric)
                learn(*label, "node");
        if (!finding.message.starts_with(health::kBadRow))
            learn_labels_in(finding.message);
    }
}

void Pseudonyms::learn(std::string_view name, std::string_view kind) {
    each_word(name, [&](std::string_view word, std::string_view /*rest*/) {
        const std::string key = host_name(word);
        if (!words_.contains(key) && !is_harmless(key))
            words_.emplace(key, fmt::format("{}-{}", kind, ++counts_[kind]));
    });
}

void Pseudonyms::learn(const PortId& port) {
    if (port.node->adapter)
        return;
    learn(port.node->name, port.node->is_switch ? "switch" : "host");
    learn(port.node->description, port.node->is_switch ? "switch" : "host");
}

/// A word before a port's number or an adapter's name is a node's, and one after "cable" may be a serial.
void Pseudonyms::learn_labels_in(std::string_view text) {
    std::string_view last;
    each_word(text, [&](std::string_view word, std::string_view rest) {
        const bool before_number =
            rest.size() > 1 && rest[0] == '/' && std::isdigit(static_cast<unsigned char>(rest[1])) != 0;
        const bool before_adapter =
            rest.starts_with(" mlx") || rest.starts_with(" HCA-") || rest.starts_with(" ibp");
        const bool has_digit = word.find_first_of("0123456789") != word.npos;
        if (rest.starts_with(":M") || before_number ||
            (before_adapter && last != "ibpma" && (has_digit || word.size() > 3) && !word.starts_with('-')))
            learn(word, "node");
        else if ((last == "cable" || last == "was") && word.size() >= 8 && has_digit)
            learn(word, "serial");
        last = word;
    });
}

std::string Pseudonyms::replaced(std::string_view word) {
    if (const auto known = words_.find(host_name(word)); known != words_.end())
        return known->second;
    // A GUID or a MAC address, by itself after "0x" or at the end of a device's name.
    const size_t x = word.find_last_of("xX");
    const std::string digits = x == word.npos ? "" : lower_case(word.substr(x + 1));
    if (digits.size() < 12 || !parse_digits(digits, 16))
        return std::string(word);
    return fmt::format("{}{:0{}x}", word.substr(0, x + 1),
                       guids_.try_emplace(digits, guids_.size() + 1).first->second, digits.size());
}

std::string Pseudonyms::operator()(std::string_view text) {
    std::string plain(text);
    for (const std::string& path : paths_)
        if (const size_t at = plain.find(path + ":"); at != plain.npos)
            plain.replace(at, path.size(), "FILE");
    // A bad row may have anything in its cells.
    if (const size_t first = plain.find('\''), last = plain.rfind("' ");
        plain.starts_with(health::kBadRow) && last != plain.npos && first < last)
        plain.replace(first, last - first + 1, "a cell");

    std::string safe;
    const char* copied = plain.data();
    each_word(plain, [&](std::string_view word, std::string_view /*rest*/) {
        safe.append(copied, word.data()).append(replaced(word));
        copied = word.data() + word.size();
    });
    return safe.append(copied, std::as_const(plain).data() + plain.size());
}

} // namespace ibpma::cli::report

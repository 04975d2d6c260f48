// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/pseudonyms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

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

/// The words of a description that only say what the thing is, and those that our own messages need.
bool is_harmless(const std::string& word) {
    static const std::regex kinds(
        R"(mlx[45]_(bond_)?\d\d?|hca-\d\d?|(ib|roce)p\d{1,3}s\d\d?(f\d)?|mf0|mqm[89]\d{3}|mt4\d{3}|u\d|\d{1,3}|)"
        R"((connectx|quantum|switchib)-?\d?|mellanox|technologies|aggregation|localhost|)"
        R"([a-z]|an|and|at|in|is|of|on|the|to|adapter|cable|core|host|leaf|link|node|port|rack|row|spine|switch)");
    constexpr size_t longest = 16;
    return word.size() <= longest && std::regex_match(word, kinds);
}

/// These go on with a file's name, or with what was wrong in it.
constexpr std::array<std::string_view, 5> kAboutFiles{"the state cannot be used", "the state was not saved",
                                                      "the earlier reading cannot be used",
                                                      health::kNothingRead, "the second reading failed"};

/// These go on with a name or a serial that the record may no longer have.
constexpr std::array<std::string_view, 3> kBeforeOldNames{" taken the place of ", " led to ", " leads to "};

/// Replaces each path from the root, up to the colon or the semicolon that ends it.
std::string without_paths(std::string text) {
    for (const std::string_view head : kAboutFiles)
        if (text.starts_with(head))
            return std::string(head);
    for (size_t at = 0; (at = text.find('/', at)) != text.npos; ++at)
        if ((at == 0 || text[at - 1] == ' ' || text[at - 1] == '\'') &&
            !std::string_view(text).substr(at).starts_with("/dev/"))
            text.replace(at, std::min(text.find_first_of(":;'", at), text.size()) - at, "FILE");
    return text;
}

} // namespace

Pseudonyms::Pseudonyms(const Case& page, const health::Policy& policy) {
    const Record& record = *page.report.record;
    device_ = lower_case(split(record.scope.via, '/').front());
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
        learn_labels_in(without_paths(finding.message));
    }
}

void Pseudonyms::learn(std::string_view name, std::string_view kind) {
    each_word(name, [&](std::string_view word, std::string_view /*rest*/) {
        const std::string whole = lower_case(word), host = host_name(word);
        if (words_.contains(whole) || whole == device_ || is_harmless(whole))
            return;
        // One host may be known with and without its domain, but two domains are two hosts.
        const bool is_other = whole != host && !with_domain_.insert(host).second;
        const auto known = is_other ? words_.end() : words_.find(host);
        const std::string pseudonym =
            known != words_.end() ? known->second : fmt::format("{}-{}", kind, ++counts_[kind]);
        words_.emplace(whole, pseudonym);
        if (!is_harmless(host))
            words_.emplace(host, pseudonym);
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
    learn_phrases_in(text);
    std::string_view last;
    each_word(text, [&](std::string_view word, std::string_view rest) {
        const bool before_number =
            rest.size() > 1 && rest[0] == '/' && std::isdigit(static_cast<unsigned char>(rest[1])) != 0;
        const bool before_adapter = rest.starts_with(" mlx") || rest.starts_with(" HCA-") ||
                                    (rest.starts_with(" ibp") && !rest.starts_with(" ibpma"));
        const bool has_digit = word.find_first_of("0123456789") != word.npos;
        if (rest.starts_with(":M") || before_number ||
            (before_adapter && last != "ibpma" && (has_digit || word.size() > 3) && !word.starts_with('-')))
            learn(word, "node");
        else if ((last == "cable" || last == "was") && word.size() >= 8 && has_digit)
            learn(word, "serial");
        last = word;
    });
}

/// What is in quotes is a plan's cell, which may hold anything.
void Pseudonyms::learn_phrases_in(std::string_view text) {
    for (const std::string_view before : kBeforeOldNames)
        for (size_t at = 0; (at = text.find(before, at)) != text.npos;) {
            const std::string_view rest = text.substr(at += before.size());
            learn(rest.substr(0, std::min({rest.find(" (0x"), rest.find("; "), rest.find(", ")})),
                  text.starts_with("cable ") ? "serial" : "node");
        }
    for (size_t at = 0; (at = text.find(" '", at)) != text.npos;) {
        const std::string_view rest = text.substr(at += 2);
        learn(rest.substr(0, std::min(rest.find("' "), rest.find("';"))), "name");
    }
}

std::string Pseudonyms::replaced(std::string_view word) {
    for (const std::string& key : {lower_case(word), host_name(word)})
        if (const auto known = words_.find(key); known != words_.end())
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
    const std::string plain = without_paths(std::string(text));
    std::string safe;
    const char* copied = plain.data();
    each_word(plain, [&](std::string_view word, std::string_view /*rest*/) {
        safe.append(copied, word.data()).append(replaced(word));
        copied = word.data() + word.size();
    });
    return safe.append(copied, plain.data() + plain.size());
}

} // namespace ibpma::cli::report

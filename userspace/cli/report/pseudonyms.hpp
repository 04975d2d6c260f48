// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes out of a report whatever says whose cluster it is.
#pragma once

#include <map>
#include <set>

#include "health/policy.hpp"

namespace ibpma::cli::report {

struct Case;

class Pseudonyms {
public:
    /// Learns every name that the case and the policy have.
    Pseudonyms(const Case& page, const health::Policy& policy);

    /// Replaces each word of a name, each serial and each GUID, always by the same.
    std::string operator()(std::string_view text);

private:
    void learn(std::string_view name, std::string_view kind);
    void learn(const PortId& port);
    void learn_labels_in(std::string_view text);
    void learn_phrases_in(std::string_view text);
    std::string replaced(std::string_view word);

    std::unordered_map<std::string, std::string> words_; // By the word in lower case.
    std::unordered_map<std::string, size_t> guids_;
    std::map<std::string_view, size_t> counts_;
    std::set<std::string> with_domain_; // Hosts whose own pseudonym has gone to one of their domains.
    std::string device_;                // The local one that asked.
};

} // namespace ibpma::cli::report

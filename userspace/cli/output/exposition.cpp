// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/exposition.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "output/text.hpp"

namespace ibpma::cli {

void add_label(std::string& labels, std::string_view name, std::string_view value) {
    if (!labels.empty())
        labels += ',';
    labels.append(name).append("=\"");
    for (const char letter : valid_utf8(value)) {
        if (letter == '\\' || letter == '"' || letter == '\n')
            labels += '\\';
        labels += letter == '\n' ? 'n' : letter;
    }
    labels += '"';
}

std::string& Exposition::begin_sample(std::string_view prefix, const Family& family,
                                      std::string_view labels) {
    // Each port gives its families in much the same order, so the search starts where the last one ended.
    size_t tried = 0;
    for (; tried < sections_.size() && sections_[next_].name != family.name.data(); ++tried)
        next_ = next_ + 1 == sections_.size() ? 0 : next_ + 1;
    if (tried == sections_.size()) {
        constexpr std::array<std::string_view, 3> types{"counter", "gauge", "untyped"};
        next_ = sections_.size();
        sections_.push_back(
            {family.name.data(),
             fmt::format("# HELP {0}{1} {2}{3}\n# TYPE {0}{1} {4}\n", prefix, family.name, family.help,
                         family.help_suffix, types[static_cast<size_t>(family.type)])});
    }
    std::string& text = sections_[next_].text;
    text.append(prefix).append(family.name);
    if (labels.empty())
        return text += ' ';
    text += '{';
    return text.append(labels).append("} ");
}

void Exposition::add(std::string_view prefix, const Family& family, std::string_view labels, Wide value,
                     std::int64_t timestamp) {
    std::string& text = begin_sample(prefix, family, labels);
    std::array<char, 64> digits; // 39 for the value, 20 for the time
    char* end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
    if (timestamp != 0)
        end = fmt::format_to(end, FMT_COMPILE(" {}"), timestamp);
    *end++ = '\n';
    text.append(digits.data(), static_cast<size_t>(end - digits.data()));
}

void Exposition::add_real(std::string_view prefix, const Family& family, std::string_view labels,
                          double value) {
    fmt::format_to(std::back_inserter(begin_sample(prefix, family, labels)), "{}\n", value);
}

std::string Exposition::text() && {
    size_t size = 0;
    for (const Section& section : sections_)
        size += section.text.size();
    std::string text;
    text.reserve(size);
    for (Section& section : sections_)
        text += std::string(std::move(section.text));
    return text;
}

} // namespace ibpma::cli

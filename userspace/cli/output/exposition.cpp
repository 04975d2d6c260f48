// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/exposition.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "output/text.hpp"

namespace ibpma::cli {

void add_label(std::string& labels, std::string_view name, std::string_view value) {
    if (!labels.empty())
        labels += ',';
    labels.append(name).append("=\"");
    for (const char letter : printable(value, true)) {
        if (letter == '\\' || letter == '"' || letter == '\n')
            labels += '\\';
        labels += letter == '\n' ? 'n' : letter;
    }
    labels += '"';
}

Exposition::Section& Exposition::section_for(std::string_view prefix, const Family& family) {
    // Each port gives its families in much the same order, so the search starts where the last one ended.
    for (size_t tried = 0; tried < sections_.size(); ++tried) {
        if (sections_[next_].key == family.name.data())
            return sections_[next_];
        next_ = next_ + 1 == sections_.size() ? 0 : next_ + 1;
    }
    constexpr std::array<std::string_view, 3> types{"counter", "gauge", "untyped"};
    const std::string name = std::string(prefix).append(family.name);
    next_ = sections_.size();
    sections_.push_back({family.name.data(),
                         fmt::format("# HELP {0} {1}{2}\n# TYPE {0} {3}\n", name, family.help,
                                     family.help_suffix, types[static_cast<size_t>(family.type)]),
                         name});
    size_ += sections_.back().heading.size();
    return sections_.back();
}

void Exposition::add_line(std::string_view prefix, const Family& family, std::string_view labels,
                          std::string_view value) {
    Section& section = section_for(prefix, family);
    const auto shared =
        static_cast<std::uint32_t>(labels.starts_with(shared_.back()) ? shared_.size() - 1 : 0);
    const std::string_view close = labels.empty() ? " " : "} ";
    section.samples.append(reinterpret_cast<const char*>(&shared), sizeof shared)
        .append(labels.substr(shared_[shared].size()))
        .append(close)
        .append(value);
    size_ += section.name.size() + (labels.empty() ? 0 : 1) + labels.size() + close.size() + value.size();
}

void Exposition::add(std::string_view prefix, const Family& family, std::string_view labels, Wide value,
                     std::int64_t timestamp) {
    std::array<char, 64> digits; // The value takes up to 39, and the time up to 20.
    char* end = value <= UINT64_MAX
                    ? fmt::format_to(digits.data(), FMT_COMPILE("{}"), static_cast<std::uint64_t>(value))
                    : fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
    if (timestamp != 0)
        end = fmt::format_to(end, FMT_COMPILE(" {}"), timestamp);
    *end++ = '\n';
    add_line(prefix, family, labels, {digits.data(), end});
}

void Exposition::add_real(std::string_view prefix, const Family& family, std::string_view labels,
                          double value) {
    add_line(prefix, family, labels, fmt::format(FMT_COMPILE("{}\n"), value));
}

void Exposition::append_text(std::string& text, Cursor& cursor, size_t minimum) const {
    const size_t goal = text.size() + minimum;
    while (cursor.section < sections_.size() && text.size() < goal) {
        const Section& section = sections_[cursor.section];
        if (cursor.offset == 0)
            text += section.heading;
        std::uint32_t shared = 0;
        std::memcpy(&shared, &section.samples[cursor.offset], sizeof shared);
        std::string_view rest = std::string_view(section.samples).substr(cursor.offset + sizeof shared);
        rest = rest.substr(0, rest.find('\n') + 1);
        text += section.name;
        if (shared != 0 || !rest.starts_with(' '))
            text += '{';
        text.append(shared_[shared]).append(rest);
        cursor.offset += sizeof shared + rest.size();
        if (cursor.offset == section.samples.size())
            cursor = {cursor.section + 1, 0};
    }
}

std::string Exposition::text() const {
    std::string text;
    text.reserve(size_);
    Cursor cursor;
    append_text(text, cursor, size_);
    return text;
}

} // namespace ibpma::cli

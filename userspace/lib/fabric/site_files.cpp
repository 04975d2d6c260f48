// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/site_files.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <ibpma/error.hpp>

#include "fabric/target.hpp"
#include "io/files.hpp"
#include "mad/exchange.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

constexpr const char* kUsualNameMap = "/etc/rdma/ib-node-name-map";
constexpr const char* kUsualConfig = "/etc/infiniband-diags/ibdiag.conf";
constexpr size_t kLargestSiteMib = 16; // A subnet has fewer than 50,000 nodes.
constexpr size_t kMaxWarnings = 10;

/// A file that the user did not name must not stop a command.
std::string site_text(const std::string& path, bool named, std::string_view kind, const Warn& warn) {
    std::string reason = "it is not UTF-8 text";
    try {
        if (std::string text = io::read_file(path, kLargestSiteMib); text.find('\0') == std::string::npos)
            return text;
    } catch (const Error& error) {
        if (!named && error.code() == std::errc::no_such_file_or_directory)
            return {};
        reason = error.what();
    }
    const std::string message = fmt::format("cannot read the {} {}: {}", kind, path, reason);
    if (named)
        refuse(message);
    warn(message);
    return {};
}

/// Calls `handle` with the number and the text of each line that is neither blank nor a comment.
template <class Handle>
void for_each_entry(std::string_view text, Handle handle) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    for (size_t number = 1; !text.empty(); ++number) {
        // Files that were joined have a mark in the middle too.
        if (text.starts_with(byte_order_mark))
            text.remove_prefix(byte_order_mark.size());
        const size_t end = std::min(text.find_first_of("\r\n"), text.size());
        if (const std::string_view line = trim(text.substr(0, end)); !line.empty() && !line.starts_with('#'))
            handle(number, line);
        text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    }
}

/// rdma-core takes bare digits for decimal. Sixteen of them are surely a GUID that lacks its 0x.
std::optional<std::uint64_t> parse_map_guid(std::string_view word) {
    if (word.find(':') != word.npos)
        return parse_guid_groups(word);
    if (lower_case(word).starts_with("0x"))
        return parse_number(word);
    if (word.size() == 16 && word.starts_with('0'))
        return parse_digits(word, 16);
    return word.starts_with('0') ? std::nullopt : parse_digits(word);
}

/// Returns what is wrong with the line, or nothing.
std::string_view add_name(NameMap& names, std::string_view line) {
    const size_t gap = std::min(line.find_first_of(" \t"), line.size());
    const auto guid = parse_map_guid(line.substr(0, gap));
    if (!guid)
        return R"(it is not a GUID and a name, such as 0x0002c90300a1b2c3 "leaf3")";
    std::string_view name = trim(line.substr(gap));
    const bool quoted = name.starts_with('"');
    name.remove_prefix(quoted ? 1 : 0);
    const size_t end = name.find(quoted ? '"' : '#');
    if (quoted && end == name.npos)
        return "its name has no closing quote";
    name = trim(name.substr(0, end));
    if (name.empty())
        return "it has no name";
    return names.emplace(*guid, name).first->second == name ? ""
                                                            : "an earlier line gives this GUID another name";
}

} // namespace

NameMap parse_name_map(std::string_view text, const std::string& file, const Warn& warn) {
    NameMap names;
    size_t bad_lines = 0;
    for_each_entry(text, [&](size_t number, std::string_view line) {
        if (const std::string_view fault = add_name(names, line);
            !fault.empty() && ++bad_lines <= kMaxWarnings)
            warn(fmt::format("{}: line {} is left out: {}", file, number, fault));
    });
    if (bad_lines > kMaxWarnings)
        warn(fmt::format("{}: {} lines are left out in all{}", file, bad_lines,
                         names.empty() ? "; it is not a node name map" : ""));
    return names;
}

NameMap load_name_map(const Connection& connection) {
    const bool named = !connection.name_map.empty();
    const std::string path = named ? connection.name_map : kUsualNameMap;
    return parse_name_map(site_text(path, named, "node name map", connection.warn), path, connection.warn);
}

std::optional<std::uint64_t> parse_m_key(std::string_view text) {
    text = trim(text);
    return text.starts_with('0') && !lower_case(text).starts_with("0x") ? parse_digits(text, 8)
                                                                        : parse_number(text);
}

Connection with_config(Connection connection) {
    const bool named = !connection.config.empty();
    const std::string path = named ? connection.config : kUsualConfig;
    // A port's number means nothing on another device than the file's.
    const bool takes_port = connection.device.empty();
    Connection file;
    const auto take = [&](size_t number, std::string_view line) {
        const size_t equals = std::min(line.find('='), line.size());
        const std::string name = lower_case(trim(line.substr(0, equals)));
        const std::string_view text =
            trim(split(line.substr(std::min(equals + 1, line.size())), '#').front());
        const auto value = parse_m_key(text);
        const auto leave_out = [&](std::string_view cause) {
            connection.warn(fmt::format("{}: line {} is left out: {}", path, number, cause));
        };
        // To pass over these two could send a reset to another fabric.
        if (takes_port &&
            ((name == "ca" && text.empty()) || (name == "port" && value.value_or(kAllPorts) >= kAllPorts)))
            throw Error(
                std::errc::no_such_device,
                fmt::format("{}: line {} names no device or port, as CA=mlx5_0 and Port=1 do", path, number));
        if (name == "ca")
            file.device = text;
        else if (name == "port")
            file.port = static_cast<unsigned>(value.value_or(0));
        else if (name == "m_key" && value)
            file.m_key = value;
        else if (name == "m_key" && !connection.m_key)
            leave_out("its m_key is not a 64-bit number");
        else if (name == "timeout" && value && *value <= 60'000)
            file.timeout = *value == 0 ? std::nullopt
                                       : std::optional(std::chrono::milliseconds(*value) * mad::kAttempts);
        else if (name == "timeout")
            leave_out("its timeout is not a number of milliseconds up to 60000");
    };
    for_each_entry(site_text(path, named, "configuration", connection.warn), take);

    if (takes_port && (!file.device.empty() || (file.port != 0 && connection.port == 0))) {
        connection.device = file.device;
        connection.port = connection.port != 0 ? connection.port : file.port;
        connection.chosen_by = "; the choice is that of " + path;
    }
    connection.timeout = connection.timeout ? connection.timeout : file.timeout;
    connection.m_key = connection.m_key ? connection.m_key : file.m_key;
    return connection;
}

} // namespace ibpma::fabric

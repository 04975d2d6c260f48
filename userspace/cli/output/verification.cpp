// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/verification.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "health/advice.hpp"
#include "model/words.hpp"
#include "output/link.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

/// udev can name a device after its GUID, and a message can quote either.
std::string without_guids(std::string text) {
    constexpr std::ptrdiff_t kShortestAddress = 12;
    const auto is_digit = [](unsigned char letter) { return std::isxdigit(letter) != 0; };
    for (auto start = text.begin(); (start = std::find_if(start, text.end(), is_digit)) != text.end();) {
        const auto end = std::find_if_not(start, text.end(), is_digit);
        if (end - start >= kShortestAddress)
            std::fill(start, end, '#');
        start = end;
    }
    return text;
}

std::string report_line(const std::string& text) {
    return printable(without_guids(text)) + "\n";
}

std::string host_text(const HostSetup& setup) {
    std::vector<std::string> parameters;
    for (const auto& [name, value] : setup.module_parameters)
        if (name != "exclude" && name != "reprobe")
            parameters.push_back(fmt::format("{}={}", name, value));
    const bool live = !setup.kernel_release.empty();
    return report_line(
               join_known({live ? "Linux " + setup.kernel_release : "A sysfs tree",
                           live && setup.rdma_stack.empty() ? "its own RDMA stack" : setup.rdma_stack})) +
           report_line(setup.module_loaded
                           ? fmt::format("Module {}: {}", setup.module_version, join(parameters, " "))
                           : "The module is not loaded");
}

bool is_zero_everywhere(const CounterVerdict& counter) {
    return counter.stock.value_or(0) == 0 && counter.worst().value_or(Agreement::equal) == Agreement::equal &&
           std::ranges::all_of(counter.paths, [](const auto& path) { return !path || path->value == 0; });
}

std::string counters_text(const std::vector<CounterVerdict>& counters) {
    Table table({"COUNTER", ">COUNTERS/", ">NETLINK", ">HW_COUNTERS", ">MAD", "RESULT"});
    std::vector<std::string_view> zeros;
    for (const CounterVerdict& counter : counters) {
        if (is_zero_everywhere(counter)) {
            zeros.push_back(counter.name);
            continue;
        }
        std::vector<std::string> cells{std::string(counter.name),
                                       counter.stock ? std::to_string(*counter.stock) : "-"};
        for (const auto& path : counter.paths)
            cells.push_back(path ? std::to_string(path->value) : "-");
        const auto worst = counter.worst();
        cells.emplace_back(worst ? to_string(*worst) : "nothing to compare with");
        table.add(std::move(cells));
    }
    return (table.empty() ? "" : table.text()) +
           (zeros.empty() ? "" : "0 by every path: " + join(zeros) + "\n");
}

/// A report may be made public, so it leaves out the cable's serial.
std::string link_report(PortRecord port) {
    port.physical.edit().cable.serial.clear();
    std::string text;
    for (const LinkLine& line : link_lines(LinkReport(port, nullptr)))
        text += report_line(fmt::format("{:<10} {}", line.label, line.text));
    for (const CrossCheck& check : port.physical->checks)
        text += report_line(
            fmt::format("{:<10} {}: {}", check.holds ? "adds up" : "DIFFERS", check.what, check.detail));
    if (port.find(kPhyMilliseconds) || !port.physical->checks.empty())
        text += report_line("Compare with: sudo mstlink -d " + port.node->name + " -m -c");
    return text;
}

std::string port_text(const PortVerdict& verdict) {
    const PortRecord& port = verdict.port;
    std::string text = report_line(
        port_label(port) + ": " +
        join_known({verdict.setup.driver(), port.node->adapter->hca_type, port.node->adapter->board_id,
                    port.node->adapter->firmware.empty() ? "" : "firmware " + port.node->adapter->firmware,
                    port.link_layer(), verdict.setup.physical_function ? "" : "not a physical function"}));
    if (const std::string origin = wait_and_errors_origin(port, verdict.setup); !origin.empty())
        text += report_line("Wait and errors come from " + origin);
    for (const Fault& fault : verdict.unread)
        text += report_line("Not read: " + fault.text());
    return text + (verdict.counters.empty() ? "No PMA counter was read\n" : counters_text(verdict.counters)) +
           (verdict.link ? link_report(*verdict.link) : "");
}

} // namespace

std::string verification_text(const Verification& found) {
    std::string text = host_text(found.ports.front().setup);
    for (const PortVerdict& port : found.ports)
        text += "\n" + port_text(port);
    return text + fmt::format("\n{} compared, {}\n", counted(found.compared(), "counter"),
                              counted(found.disagreements(), "disagreement"));
}

} // namespace ibpma::cli

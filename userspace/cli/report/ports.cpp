// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The inventory and the map as data, a column at a time, since a fabric's would be slow to open as markup.
#include <algorithm>
#include <cmath>

#include "model/graph.hpp"
#include "model/names.hpp"
#include "model/words.hpp"
#include "output/tables.hpp"
#include "report/page.hpp"

namespace ibpma::cli::report {
namespace {

using Row = Report::Row;
using Measure = std::function<Amount<double>(const Row&)>;

/// The marks of the map, from the least to the most telling. The script knows them too.
constexpr std::string_view kMapMarks = "0?123!";

class PortData {
public:
    explicit PortData(Case& page) : page_(page), rows_(page.report.rows), graph_(page.report.record->ports) {
        for (const health::Finding& finding : page.verdict.findings)
            for (const std::string* label : {&finding.port, &finding.peer, &finding.to})
                findings_.try_emplace(*label, &finding);
    }

    Figures figures() && {
        add_columns();
        std::vector<double> listed;
        for (size_t index = 0; index < rows_.size(); ++index)
            if (!is_left_out(*rows_[index].port))
                listed.push_back(static_cast<double>(index));
        std::stable_partition(listed.begin(), listed.end(), [&](double index) {
            return finding_of(*rows_[static_cast<size_t>(index)].port);
        });
        Figures all{{"columns", std::move(columns_)}, {"listed", std::move(listed)}};
        if (page_.report.record->scope.fabric)
            all.insert(all.end(), {{"switches", switches()}, {"layers", layers()}});
        return all;
    }

private:
    const health::Finding* finding_of(const PortRecord& port) const {
        const auto found = findings_.find(port_label(port));
        return found == findings_.end() ? nullptr : found->second;
    }

    bool is_left_out(const PortRecord& port) const {
        return port.remote() && is_unused(port) && !finding_of(port);
    }

    static Amount<double> new_errors(const Row& row) {
        return row.interval ? score(row, RankBy::errors) : Amount<double>();
    }
    static Amount<double> all_errors(const Row& row) { return total(*row.port, Group::error).real(); }
    static Amount<double> wait(const Row& row) { return score(row, RankBy::wait); }
    static Amount<double> load(const Row& row) { return score(row, RankBy::utilization); }

    /// A column in which nothing is known is left out. With `order`, it is sorted by number.
    void add(const std::string& heading, const std::function<std::string(const Row&)>& text_of,
             const Measure& order = {}) {
        std::vector<std::string> cells;
        std::vector<double> numbers;
        for (const Row& row : rows_) {
            cells.push_back(printable(text_of(row)));
            if (order)
                numbers.push_back(static_cast<float>(order(row).value.value_or(-1)));
        }
        if (std::ranges::any_of(cells, [](const std::string& cell) { return !cell.empty() && cell != "-"; }))
            columns_.push_back({{"heading", heading},
                                {"cells", std::move(cells)},
                                {"order", order ? std::move(numbers) : Figure::Value()}});
    }

    void add_name(const std::string& heading, const std::function<std::string(const PortRecord&)>& text_of) {
        add(heading, [&](const Row& row) { return page_.shown(text_of(*row.port)); });
    }

    void add_measure(const std::string& heading, const Measure& measure) {
        add(
            heading,
            [&](const Row& row) {
                return measure(row).stuck && !measure(row).value ? "stuck" : cell(measure(row));
            },
            measure);
    }

    void add_columns() {
        add_name("Port", [](const PortRecord& port) { return port_label(port); });
        add_name("Peer", peer_label);
        add(
            "Finding",
            [&](const Row& row) {
                const health::Finding* found = finding_of(*row.port);
                return found ? std::string(to_string(found->severity)) + " " +
                                   std::string(to_string(found->kind))
                             : "";
            },
            [&](const Row& row) {
                const health::Finding* found = finding_of(*row.port);
                return Amount<double>{found ? static_cast<double>(found->severity) : 0};
            });
        add("State", [](const Row& row) { return state_text(*row.port); });
        add(
            "Rate", [](const Row& row) { return link_rate_text(*row.port); },
            [](const Row& row) {
                return Amount<double>{static_cast<double>(row.port->link.rate.value_or(0)) / 1e9};
            });
        add_measure("Errors", all_errors);
        add_measure("Errors in the last " + page_.interval, new_errors);
        add_measure(page_.report.with_rates ? "Wait/s" : "Wait", wait);
        add(
            "Load", [](const Row& row) { return percent(load(row).value); }, load);
        add("LID", [](const Row& row) { return row.port->lid ? std::to_string(*row.port->lid) : ""; });
        add_name("GUID", [](const PortRecord& port) { return guid_text(port.guid); });
        add("Bus address", [](const Row& row) { return row.port->node->adapter->bus_address; });
        add("Board", [](const Row& row) { return row.port->node->adapter->board_id; });
        add("Firmware", [](const Row& row) { return firmware_of(*row.port); });
        add_name("Cable's serial", [](const PortRecord& port) { return port.physical->cable.serial; });
    }

    /// A mark for each port, which stands for the worse end of its cable.
    std::string marks(const Measure& measure, const std::array<double, 3>& steps) const {
        const auto rank = [&](size_t index) {
            const Amount<double> amount = measure(rows_[index]);
            const auto level = std::ranges::upper_bound(steps, amount.value.value_or(0)) - steps.begin();
            return amount.stuck ? kMapMarks.find('!')
                   : level > 0  ? kMapMarks.find('1') + level - 1
                                : kMapMarks.find(amount.exact() ? '0' : '?');
        };
        std::string all;
        for (size_t index = 0; index < rows_.size(); ++index) {
            const PortRecord& port = *rows_[index].port;
            all += is_left_out(port) ? ' '
                   : port.link.down()
                       ? 'x'
                       : kMapMarks[std::max(rank(index), rank(graph_.peer(index).value_or(index)))];
        }
        return all;
    }

    std::vector<Figures> layers() const {
        const bool rates = page_.report.with_rates;
        const auto layer = [&](const char* name, const char* what, const Measure& measure,
                               std::array<double, 3> steps, bool is_share) {
            std::vector<std::string> words;
            words.reserve(steps.size());
            for (const double step : steps)
                words.push_back((is_share ? percent(step) : human(step)) + " or more");
            return Figures{{"name", std::string(name)},
                           {"what", std::string(what)},
                           {"steps", std::move(words)},
                           {"marks", marks(measure, steps)}};
        };
        std::vector<Figures> all{
            layer("Errors", "errors since the counters were last reset", all_errors, {1, 10, 1000}, false),
            layer("Wait",
                  rates ? "ticks of waiting to send, each second"
                        : "ticks of waiting to send, since the last reset",
                  wait, {1e3, 1e6, 1e8}, false)};
        if (rates)
            all.push_back(layer("Load", "the share of the link's rate in use", load, {0.01, 0.5, 0.9}, true));
        return all;
    }

    /// Each with its ports by number, of which one that the record lacks is NaN.
    std::vector<Figures> switches() {
        std::vector<Figures> all;
        for (const std::vector<size_t>& node : graph_.nodes()) {
            if (!rows_[node.front()].port->node->is_switch)
                continue;
            std::vector<double> ports;
            bool is_leaf = false;
            for (const size_t index : node) {
                const PortRecord& port = *rows_[index].port;
                if (port.number == 0 || port.number >= kAllPorts)
                    continue;
                ports.resize(std::max<size_t>(ports.size(), port.number), NAN);
                ports[port.number - 1] = static_cast<double>(index);
                is_leaf = is_leaf || (port.peer && !port.peer->node->is_switch &&
                                      !is_aggregation_node(port.peer->node->own_name()));
            }
            all.push_back({{"name", printable(page_.shown(node_label(*rows_[node.front()].port)))},
                           {"leaf", is_leaf},
                           {"ports", std::move(ports)}});
        }
        return all;
    }

    Case& page_;
    const std::vector<Row>& rows_;
    const Graph graph_;
    std::unordered_map<std::string, const health::Finding*> findings_; // The worst, by label.
    std::vector<Figures> columns_;
};

} // namespace

Figures port_data(Case& page) {
    return PortData(page).figures();
}

} // namespace ibpma::cli::report

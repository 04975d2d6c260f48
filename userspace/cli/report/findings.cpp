// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each finding, with what is known of the two ends of its link.
#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"
#include "output/tables.hpp"
#include "report/page.hpp"

namespace ibpma::cli::report {
namespace {

constexpr size_t kMaxEvents = 6;

class FindingWriter {
public:
    explicit FindingWriter(Case& page) : page_(page) {
        for (const Report::Row& row : page.report.rows)
            ends_[port_label(*row.port)].row = &row;
        for (const health::KnownPort& known : page.known_ports())
            ends_[port_label(known.port)].known = &known;
    }

    std::string in_full(const health::Finding& finding, size_t index) {
        std::vector<End> ends;
        for (const std::string* label : {&finding.port, &finding.peer})
            // A plan need not give the number of an adapter's port.
            if (const auto found =
                    ends_.find(ends_.contains(*label) || finding.action.empty() ? *label : *label + "/1");
                found != ends_.end())
                ends.push_back(found->second);
        return fmt::format(
            "<article id=\"finding-{0}\" class=\"{1}\"><h3><b>{1}</b> {2} "
            "<span>{3}</span></h3>\n<p>{4}</p>\n{5}{6}</article>\n",
            index, to_string(finding.severity), to_string(finding.kind),
            html_text(page_.shown(finding.link_label())), html_text(page_.shown(finding.message)),
            ends_html(ends, finding.counter), events_html(ends));
    }

private:
    struct End {
        const Report::Row* row = nullptr; // Null if only the state has the port.
        const health::KnownPort* known = nullptr;

        const PortRecord& port() const { return row ? *row->port : known->port; }
    };

    std::string counter_text(const End& end, const std::string& name) const {
        const Value* value = end.port().find(name);
        if (!value)
            return {};
        const Step* step = end.row->interval ? end.row->interval->find(name) : nullptr;
        const Count rise = step ? step->rise() : Count();
        return exact_cell(total(*value)) + (value->stale ? "?" : "") + (value->saturated ? ", stuck" : "") +
               (rise.value > 0U ? ", of which " + exact_cell(rise) + " in the last " + page_.interval : "");
    }

    std::string ends_html(const std::vector<End>& ends, const std::string& named) {
        if (ends.empty())
            return {};
        std::vector<std::string> headings{"Port"};
        for (const End& end : ends)
            headings.push_back("<" + page_.shown(port_label(end.port())));
        Table table(headings);
        const auto add = [&](const std::string& name, const auto& text_of) {
            std::vector<std::string> cells{name};
            for (const End& end : ends)
                cells.push_back(text_of(end));
            if (std::ranges::count(cells, "") == std::ssize(ends))
                return;
            std::ranges::replace(cells, std::string(), "-");
            table.add(std::move(cells));
        };
        const auto add_fact = [&](const std::string& name, const auto& text_of) {
            add(name, [&](const End& end) { return page_.shown(text_of(end.port())); });
        };
        add("State", [](const End& end) { return end.row ? state_text(end.port()) : "not seen"; });
        add("Rate",
            [](const End& end) { return end.row && end.port().link.rate ? link_rate_text(end.port()) : ""; });
        add_fact("GUID", [](const PortRecord& port) { return guid_text(port.guid); });
        add("LID", [](const End& end) { return end.port().lid ? std::to_string(*end.port().lid) : ""; });
        add("Bus address", [](const End& end) { return end.port().node->adapter->bus_address; });
        add("Board", [](const End& end) { return end.port().node->adapter->board_id; });
        add("Firmware", [](const End& end) { return firmware_of(end.port()); });
        add("Cable", [](const End& end) {
            const CableModule& cable = end.port().physical->cable;
            return std::string(trim(cable.vendor + " " + cable.part));
        });
        add_fact("Cable's serial", [](const PortRecord& port) { return port.physical->cable.serial; });

        std::vector<std::string> counters;
        for (const End& end : ends)
            for (const Value* value : end.port().values())
                if (const std::string& name = value->id->name;
                    (name == named || (health::is_trouble(value->id->group) && value->number != 0)) &&
                    std::ranges::count(counters, name) == 0)
                    counters.push_back(name);
        for (const std::string& name : counters)
            add(name, [&](const End& end) { return counter_text(end, name); });
        return table.html();
    }

    std::string events_html(const std::vector<End>& ends) {
        std::vector<std::pair<const health::Event*, const End*>> events;
        for (const End& end : ends)
            for (const health::Event& event :
                 end.known ? end.known->events : std::span<const health::Event>())
                events.emplace_back(&event, &end);
        std::ranges::stable_sort(events, std::greater(), [](const auto& each) { return each.first->time; });
        Table table(
            {"Time (UTC)", "Port",
             fmt::format("Event{}", events.size() > kMaxEvents
                                        ? fmt::format(" (the last {} of {})", kMaxEvents, events.size())
                                        : "")});
        events.resize(std::min(events.size(), kMaxEvents));
        for (const auto& [event, end] : events)
            table.add(
                {time_text(event->date), page_.shown(port_label(end->port())), page_.shown(event->text())});
        return table.empty() ? "" : table.html();
    }

    Case& page_;
    std::unordered_map<std::string, End> ends_; // By label.
};

} // namespace

std::string findings_html(Case& page) {
    const std::vector<health::Finding>& findings = page.verdict.findings;
    if (findings.empty())
        return {};
    FindingWriter writer(page);
    std::string html =
        fmt::format("<section id=\"findings\"><h2>{}</h2>\n", counted(findings.size(), "finding"));
    Table rest({"Severity", "Kind", "Port", "Message"});
    for (size_t index = 0; index < findings.size(); ++index) {
        const health::Finding& finding = findings[index];
        if (index < kMaxInFull)
            html += writer.in_full(finding, index);
        else
            rest.add({std::string(to_string(finding.severity)), std::string(to_string(finding.kind)),
                      page.shown(finding.link_label()), page.shown(finding.message)});
    }
    if (!rest.empty())
        html +=
            fmt::format("<details id=\"finding-{}\"><summary>The other {}, in brief</summary>{}</details>",
                        kMaxInFull, findings.size() - kMaxInFull, rest.html());
    return html + "</section>";
}

} // namespace ibpma::cli::report

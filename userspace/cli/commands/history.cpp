// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>

#include "command.hpp"
#include "console.hpp"
#include "health/hosts.hpp"
#include "output/short_names.hpp"
#include "output/text.hpp"
#include "store/json.hpp"
#include "store/state.hpp"

namespace ibpma::cli {
namespace {

struct History {
    std::string state_path;
    std::vector<std::string> words;
    bool json = false;

    struct Entry {
        const health::Memory* memory;
        const PortRecord* port;
        const health::Event* event;

        std::string kind() const {
            return std::string(health::Event::kKindNames[static_cast<size_t>(event->kind)]);
        }
        std::string host() const { return memory->of_fabric ? "" : memory->last->host; }
    };

    /// The oldest comes first.
    std::vector<Entry> chosen_from(const std::vector<health::Memory>& memories) const {
        PortPointers ports;
        for (const health::Memory& memory : memories)
            for (const health::KnownPort& known : memory.ports)
                ports.push_back(&known.port);
        const std::vector<std::string> names = health::join_labels(words, ports);
        std::vector<Entry> entries;
        const std::vector<NamePattern> patterns(names.begin(), names.end());
        std::vector<bool> found(names.size());
        for (const health::Memory& memory : memories) {
            for (const health::KnownPort& known : memory.ports) {
                bool chosen = names.empty();
                for (size_t index = 0; index < names.size(); ++index)
                    if (health::is_called(known.port, patterns[index]) ||
                        (!memory.of_fabric && patterns[index].fits(memory.last->host)) ||
                        (known.port.peer && health::is_called(*known.port.peer, patterns[index])))
                        found[index] = chosen = true;
                for (const health::Event& event : known.events)
                    if (chosen)
                        entries.push_back({&memory, &known.port, &event});
            }
        }
        if (const auto lost = std::ranges::find(found, false); lost != found.end())
            refuse_value("", names[lost - found.begin()],
                         "is no port, device, node or host that the state knows");
        std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.event->date; });
        return entries;
    }

    static std::string as_json(const std::vector<Entry>& entries) {
        std::vector<Figures> events;
        events.reserve(entries.size());
        for (const Entry& entry : entries)
            events.push_back({{"time", utc_text(entry.event->date)},
                              {"host", known_text(entry.host())},
                              {"port", port_label(*entry.port)},
                              {"peer", known_text(peer_label(*entry.port))},
                              {"kind", entry.kind()},
                              {"counter", known_text(entry.event->counter)},
                              {"message", entry.event->text()}});
        return store::json_object(
                   {{"version", std::uint64_t{store::kJsonVersion}}, {"events", std::move(events)}}) +
               "\n";
    }

    static std::string as_table(const std::vector<Entry>& entries,
                                const std::vector<health::Memory>& memories) {
        const bool with_hosts = std::ranges::count(memories, false, &health::Memory::of_fabric) > 1;
        ShortNames shorten;
        for (const health::Memory& memory : memories)
            for (const health::KnownPort& known : memory.ports)
                shorten.meet(known.port.node->name);
        Table table({"TIME", "PORT", "KIND", "EVENT"});
        for (const Entry& entry : entries)
            table.add({utc_text(entry.event->date),
                       (with_hosts && !entry.host().empty() ? entry.host() + " " : "") +
                           shorten(port_label(*entry.port) +
                                   (entry.port->peer ? " - " + peer_label(*entry.port) : "")),
                       entry.kind(), shorten(entry.event->text())});
        return table.empty() ? "No events.\n" : table.text();
    }

    int run() const {
        std::vector<health::Memory> memories;
        try {
            memories = store::State::read_all(state_path);
        } catch (const Error& error) {
            throw std::runtime_error("--state " + state_path + ": " + error.what());
        }
        const std::vector<Entry> entries = chosen_from(memories);
        print(json ? as_json(entries) : as_table(entries, memories));
        return kSuccess;
    }
};

} // namespace

Command history_command() {
    const auto history = std::make_shared<History>();
    Command command{"history", "The flaps, errors and changes that a state has recorded",
                    "  ibpma history --state /var/lib/ibpma/state\n"
                    "  ibpma history --state fabric.state gpu040 --json"};
    Flag state = file_flag("--state", "The state of check, serve or metrics", history->state_path);
    state.required = true;
    command.add({std::move(state),
                 list_flag("NAMES", "NAME", "Only these ports, devices, nodes or hosts", history->words),
                 switch_flag("--json", "Print JSON", history->json)});
    command.run = [history] { return history->run(); };
    return command;
}

} // namespace ibpma::cli

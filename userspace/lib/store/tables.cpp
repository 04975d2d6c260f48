// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <ibpma/error.hpp>

#include "health/site.hpp"
#include "model/words.hpp"
#include "store/json.hpp"

namespace ibpma::store {
namespace {

using health::Baseline;
using health::Event;
using health::KnownPort;
using health::Memory;

constexpr std::int64_t kApplicationId = 0x4942504d; // "IBPM"
constexpr std::int64_t kStateVersion = 2;

constexpr const char* kTables = R"(
CREATE TABLE sites (id INTEGER PRIMARY KEY, fabric INTEGER, host TEXT, boot_id TEXT, time_ns INTEGER,
    monotonic_us INTEGER, clock_us INTEGER, others TEXT);
CREATE TABLE ports (id INTEGER PRIMARY KEY, site INTEGER, guid INTEGER, expected TEXT);
CREATE INDEX ports_by_site ON ports (site, guid);
CREATE TABLE readings (port INTEGER PRIMARY KEY, boot_id TEXT, time_ns INTEGER, clock_us INTEGER,
    interval_us INTEGER, state INTEGER, rate INTEGER, losses INTEGER, absent INTEGER, settled INTEGER,
    errors INTEGER);
CREATE TABLE counters (port INTEGER, run INTEGER, names TEXT, numbers TEXT, source TEXT, epoch INTEGER,
    narrow INTEGER, marks INTEGER, lag_us INTEGER, since_us INTEGER, PRIMARY KEY (port, run)) WITHOUT ROWID;
CREATE TABLE events (id INTEGER PRIMARY KEY, port INTEGER, kind TEXT, clock_us INTEGER, time_ns INTEGER,
    message TEXT, weight INTEGER, counter TEXT, count INTEGER, at_least INTEGER, span_us INTEGER,
    role INTEGER, percent INTEGER);
CREATE TABLE windows (port INTEGER, position INTEGER, source TEXT, epoch INTEGER, clock_us INTEGER, counts TEXT,
    PRIMARY KEY (port, position)) WITHOUT ROWID;
CREATE TABLE days (port INTEGER, day INTEGER, errors INTEGER, megabits INTEGER, PRIMARY KEY (port, day)) WITHOUT ROWID;
)";

void require_sound(bool holds) {
    if (!holds)
        throw Error(std::errc::io_error, "it is damaged; move it aside to begin a new one");
}

/// Within this range, no difference of two times overflows.
template <class Duration>
Duration next_duration(Statement& row) {
    constexpr Duration longest = std::chrono::years(140);
    const Duration time(row.number());
    require_sound(time >= -longest && time <= longest);
    return time;
}

health::Time next_time(Statement& row) {
    return next_duration<health::Time>(row);
}

WallClock::time_point next_date(Statement& row) {
    return WallClock::time_point(next_duration<std::chrono::nanoseconds>(row));
}

void load_identities(const Database& database, Memory& memory) {
    std::vector<std::int64_t> ids;
    std::string text = R"({"version":1,"time":"1970-01-01T00:00:00.000Z","time_ns":0,"ports":[)";
    bool ended = false;
    Statement row = database.prepare("SELECT id, expected FROM ports WHERE +site = ? ORDER BY id");
    row.with(memory.id);
    // The rows are parsed as they come, since a fabric's would take more memory than its ports do.
    const auto input = [&](std::span<char> buffer) {
        while (text.size() < buffer.size() && !ended) {
            ended = !row.step();
            text += ended ? "]}" : ids.empty() ? "" : ",";
            if (!ended) {
                ids.push_back(row.number());
                text += row.text();
            }
        }
        const size_t size = text.copy(buffer.data(), buffer.size());
        text.erase(0, size);
        return size;
    };
    Record record;
    try {
        record = parse_record(input);
    } catch (const Error& error) {
        require_sound(error.code() != std::errc::invalid_argument);
        throw;
    }
    require_sound(record.ports.size() == ids.size());
    memory.ports.reserve(ids.size());
    for (size_t index = 0; index < ids.size(); ++index)
        memory.ports.push_back({.port = std::move(record.ports[index]), .id = ids[index]});
}

/// Calls take(port, row) for the rows of the memory's ports, which the query must give in their order.
void each_row(const Database& database, Memory& memory, const char* query, const auto& take) {
    auto known = memory.ports.begin();
    Statement row = database.prepare(query);
    for (row.with(known->id, memory.ports.back().id); row.step();) {
        const std::int64_t id = row.number();
        while (known->id < id && known + 1 != memory.ports.end())
            ++known;
        if (known->id == id)
            take(*known, row);
    }
}

void load_readings(const Database& database, Memory& memory) {
    Shared<Moment> shared;
    size_t rows = 0;
    each_row(database, memory, "SELECT * FROM readings WHERE port BETWEEN ? AND ? ORDER BY port",
             [&](KnownPort& known, Statement& row) {
                 const std::string_view boot_id = row.text();
                 if (const auto time = next_date(row); time != shared->time || boot_id != shared->boot_id)
                     shared = Moment{.time = time, .boot_id = std::string(boot_id)};
                 known.port.moment = shared;
                 known.seen = next_time(row);
                 known.interval = next_time(row);
                 known.state = row.optional();
                 known.rate = row.optional();
                 known.losses = row.optional();
                 known.absent = row.number() != 0;
                 known.settled = row.number() != 0;
                 known.errors = row.has_more() ? row.number() : 0;
                 ++rows;
             });
    require_sound(rows == memory.ports.size());
}

/// A row has one run of Baselines. Its names are those of files, so a slash can part them.
void load_counters(const Database& database, Memory& memory) {
    // One port has much the same counters as the last, and looking up each name is slow.
    std::string names;
    std::vector<CounterId> ids;
    each_row(database, memory, "SELECT * FROM counters WHERE port BETWEEN ? AND ? ORDER BY port, run",
             [&](KnownPort& known, Statement& row) {
                 require_sound(static_cast<size_t>(row.number()) == known.counters.runs().size());
                 if (const std::string_view own = row.text(); own != names) {
                     ids.clear();
                     for (const std::string_view name : split(names = own, '/'))
                         ids.emplace_back(name);
                 }
                 const std::vector<std::string_view> words = split(row.text(), ' ');
                 require_sound(!ids.empty() && words.size() == ids.size());
                 health::Baselines::Numbers numbers;
                 numbers.reserve(ids.size());
                 for (const std::string_view word : words) {
                     const auto number = parse_digits(word);
                     require_sound(number.has_value());
                     numbers.emplace_back(ids[numbers.size()], *number);
                 }
                 const auto source = source_named(row.text());
                 require_sound(source.has_value());
                 Baseline first{ids.front(), *source, row.optional(), numbers.front().second, row.optional()};
                 const std::int64_t marks = row.number();
                 first.saturated = (marks & 1) != 0;
                 first.restarted = (marks & 2) != 0;
                 first.limited = (marks & 4) != 0;
                 first.excused = (marks & 8) != 0;
                 first.lag = next_time(row);
                 first.since = next_time(row);
                 known.counters.add_run(std::move(first), numbers);
             });
}

void load_events(const Database& database, Memory& memory) {
    each_row(database, memory,
             "SELECT port, id, kind, clock_us, time_ns, message, weight, counter, count, at_least, span_us, "
             "role, percent FROM events WHERE port BETWEEN ? AND ? ORDER BY port, clock_us, id",
             [](KnownPort& known, Statement& row) {
                 Event& event = known.events.emplace_back(Event{.id = row.number()});
                 const auto* kind = std::ranges::find(Event::kKindNames, row.text());
                 require_sound(kind != Event::kKindNames.end());
                 event.kind = static_cast<Event::Kind>(kind - Event::kKindNames.begin());
                 event.time = next_time(row);
                 event.date = next_date(row);
                 event.message = row.text();
                 const std::uint64_t weight = row.number();
                 require_sound(weight <= static_cast<unsigned>(Event::Weight::forgiven));
                 event.weight = static_cast<Event::Weight>(weight);
                 event.counter = row.text();
                 event.count = row.number();
                 event.at_least = row.number() != 0;
                 event.span = next_time(row);
                 const std::uint64_t role = row.number();
                 require_sound(role <= static_cast<unsigned>(health::Role::cause));
                 event.role = static_cast<health::Role>(role);
                 event.percent = static_cast<unsigned>(row.number());
             });
}

void load_link_history(const Database& database, Memory& memory) {
    each_row(database, memory, "SELECT * FROM windows WHERE port BETWEEN ? AND ? ORDER BY port",
             [](KnownPort& known, Statement& row) {
                 const std::uint64_t position = row.number();
                 const auto source = source_named(row.text());
                 require_sound(position < known.link->windows.size() && source);
                 LinkSample sample{*source, row.optional(), next_time(row)};
                 const std::vector<std::string_view> words = split(row.text(), ' ');
                 for (size_t word = 0; word + 1 < words.size(); word += 2) {
                     const auto number = parse_digits(words[word + 1]);
                     require_sound(number.has_value());
                     sample.counts.emplace(words[word], *number);
                 }
                 known.link.edit().windows[position] = std::move(sample);
             });
    each_row(database, memory, "SELECT * FROM days WHERE port BETWEEN ? AND ? ORDER BY port, day",
             [](KnownPort& known, Statement& row) {
                 const health::Day day{row.number(), static_cast<std::uint64_t>(row.number()),
                                       static_cast<std::uint64_t>(row.number())};
                 require_sound(day.megabits != 0 && std::abs(day.number / 2) < 50'000);
                 known.link.edit().days.push_back(day);
             });
}

/// Null makes SQLite choose a new id.
std::optional<std::int64_t> stored_id(std::int64_t id) {
    return id == 0 ? std::nullopt : std::optional(id);
}

class RowWriter {
public:
    RowWriter(const Database& database, std::int64_t site) : database_(database), site_(site) {}

    void save(const KnownPort& known, const KnownPort& loaded) {
        const std::int64_t id = save_identity(known, loaded);
        const Moment& moment = *known.port.moment;
        reading_
            .with(id, moment.boot_id, moment.time.time_since_epoch(), known.seen, known.interval, known.state,
                  known.rate, known.losses, known.absent, known.settled, known.errors)
            .step();
        if (known.counters != loaded.counters)
            save_counters(id, known.counters, loaded.counters);
        if (known.events != loaded.events)
            save_events(id, known.events, loaded.events);
        if (known.link != loaded.link)
            save_link_history(id, *known.link);
    }

    void remove(const KnownPort& loaded) {
        save_events(loaded.id, {}, loaded.events);
        save_link_history(loaded.id, {});
        for (const char* sql : {"DELETE FROM ports WHERE id = ?", "DELETE FROM readings WHERE port = ?",
                                "DELETE FROM counters WHERE port = ?"})
            database_.prepare(sql).with(loaded.id).step();
    }

private:
    std::int64_t save_identity(const KnownPort& known, const KnownPort& loaded) {
        PortRecord port = known.port;
        port.moment = loaded.port.moment;
        if (known.id != 0 && port == loaded.port)
            return known.id;
        const std::string text = json_object(known.port);
        port_.with(stored_id(known.id), site_, port.guid, text).step();
        return database_.last_id();
    }

    void save_counters(std::int64_t port, const health::Baselines& counters,
                       const health::Baselines& loaded) {
        size_t run = 0, index = 0;
        for (const auto& [first, end] : counters.runs()) {
            std::string names, numbers;
            for (; index < end; ++index) {
                const auto& [id, number] = counters.numbers()[index];
                names.append(numbers.empty() ? "" : "/").append(id->name);
                numbers.append(numbers.empty() ? "" : " ").append(fmt::format_int(number).c_str());
            }
            counter_
                .with(port, run++, names, numbers, to_string(first.source), first.epoch, first.narrow,
                      (first.saturated ? 1 : 0) | (first.restarted ? 2 : 0) | (first.limited ? 4 : 0) |
                          (first.excused ? 8 : 0),
                      first.lag, first.since)
                .step();
        }
        if (run < loaded.runs().size())
            old_counters_.with(port, run).step();
    }

    void save_events(std::int64_t port, const std::vector<Event>& events, const std::vector<Event>& loaded) {
        std::unordered_map<std::int64_t, const Event*> stored;
        for (const Event& event : loaded)
            stored.emplace(event.id, &event);
        for (const Event& event : events)
            if (const auto old = stored.extract(event.id); !old || *old.mapped() != event)
                event_
                    .with(stored_id(event.id), port, Event::kKindNames[static_cast<size_t>(event.kind)],
                          event.time, event.date.time_since_epoch(), event.message,
                          static_cast<int>(event.weight), event.counter, event.count, event.at_least,
                          event.span, static_cast<int>(event.role), event.percent)
                    .step();
        for (const auto& [id, event] : stored)
            old_event_.with(id).step();
    }

    void save_link_history(std::int64_t port, const health::LinkHistory& link) {
        for (const char* sql : {"DELETE FROM windows WHERE port = ?", "DELETE FROM days WHERE port = ?"})
            database_.prepare(sql).with(port).step();
        for (size_t position = 0; position < link.windows.size(); ++position) {
            const std::optional<LinkSample>& sample = link.windows[position];
            if (!sample)
                continue;
            std::string counts;
            for (const auto& [name, number] : sample->counts)
                counts += name.find(' ') == std::string::npos ? fmt::format("{} {} ", name, number) : "";
            database_.prepare("INSERT INTO windows VALUES (?, ?, ?, ?, ?, ?)")
                .with(port, position, to_string(sample->source), sample->epoch, sample->time, counts)
                .step();
        }
        Statement insert = database_.prepare("REPLACE INTO days VALUES (?, ?, ?, ?)");
        for (const health::Day& day : link.days)
            insert.with(port, day.number, day.errors, day.megabits).step();
    }

    const Database& database_;
    std::int64_t site_;
    Statement port_ = database_.prepare("REPLACE INTO ports VALUES (?, ?, ?, ?)");
    Statement reading_ = database_.prepare("REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    Statement counter_ = database_.prepare("REPLACE INTO counters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    Statement old_counters_ = database_.prepare("DELETE FROM counters WHERE port = ? AND run >= ?");
    Statement event_ =
        database_.prepare("REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    Statement old_event_ = database_.prepare("DELETE FROM events WHERE id = ?");
};

} // namespace

bool has_tables(const Database& database) {
    Statement row = database.prepare(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version");
    row.step();
    const std::int64_t application = row.number(), version = row.number(), tables = row.number();
    if (application == 0 && tables == 0)
        return false;
    if (application != kApplicationId)
        throw Error(std::errc::io_error, "it is another program's database");
    if (version < 1 || version > kStateVersion)
        throw Error(
            std::errc::io_error,
            fmt::format("it has version {}, and this release knows only up to {}", version, kStateVersion));
    return true;
}

void create_tables(const Database& database) {
    database.run(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};{}", kApplicationId,
                             kStateVersion, kTables)
                     .c_str());
}

std::vector<Memory> load_sites(const Database& database) {
    std::vector<Memory> sites;
    for (Statement row = database.prepare("SELECT * FROM sites ORDER BY id"); row.step();) {
        Memory& memory = sites.emplace_back(Memory{.id = row.number()});
        memory.of_fabric = row.number() != 0;
        Moment& last = memory.last.emplace();
        last.host = row.text();
        last.boot_id = row.text();
        last.time = next_date(row);
        last.monotonic = next_time(row);
        memory.clock = next_time(row);
        for (const std::string_view address : split(row.text(), '/'))
            if (!address.empty())
                memory.others.emplace_back(address);
    }
    return sites;
}

Memory load_memory(const Database& database, const Record& now) {
    Memory best;
    health::SiteMatcher matcher(now);
    Statement guids = database.prepare("SELECT guid FROM ports WHERE site = ?");
    for (Memory& site : load_sites(database)) {
        for (guids.with(site.id); site.of_fabric == now.scope.fabric && guids.step();)
            matcher.see(guids.optional());
        if (matcher.fits_best(site.of_fabric, *site.last))
            best = std::move(site);
    }
    load_ports(database, best);
    return best;
}

void load_ports(const Database& database, Memory& memory) {
    load_identities(database, memory);
    if (memory.ports.empty())
        return;
    load_readings(database, memory);
    load_counters(database, memory);
    load_events(database, memory);
    load_link_history(database, memory);
}

void save_memory(const Database& database, const Memory& memory, const Memory& loaded) {
    if (memory.id == 0 && memory.ports.empty())
        return;
    if (database.prepare("SELECT 1 FROM pragma_user_version WHERE user_version = 1").step())
        database.run("ALTER TABLE readings ADD errors INTEGER DEFAULT 0; PRAGMA user_version = 2");
    const Moment& last = memory.last.value();
    database.prepare("REPLACE INTO sites VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
        .with(stored_id(memory.id), memory.of_fabric, last.host, last.boot_id, last.time.time_since_epoch(),
              last.monotonic, memory.clock, join(memory.others, "/"))
        .step();

    // Ports keep their order, and new ones come last.
    RowWriter writer(database, database.last_id());
    auto known = memory.ports.begin();
    for (const KnownPort& old : loaded.ports)
        known != memory.ports.end() && known->id == old.id ? writer.save(*known++, old) : writer.remove(old);
    for (const KnownPort nothing; known != memory.ports.end(); ++known)
        writer.save(*known, nothing);
}

} // namespace ibpma::store

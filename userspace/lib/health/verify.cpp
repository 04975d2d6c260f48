// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/verify.hpp"

#include <algorithm>

#include "health/advice.hpp"

namespace ibpma {
namespace {

using namespace std::chrono_literals;

constexpr auto kBetweenRounds = 1s;
/// The kernel rounds the lifespan of hw_counters up to its ticks, which last up to 10 ms.
constexpr auto kLifespanMargin = 25ms;

// Places in kVerifiedPaths.
constexpr size_t kNetlink = 0, kFiles = 1, kMad = 2;

struct Round {
    Record before;
    std::array<Record, kVerifiedPaths.size()> paths;
    Record after;
};

Round take_round(const Paths& paths) {
    Round round{.before = paths.files.read()};
    std::chrono::milliseconds lifespan{};
    for (const PortRecord& port : round.before.ports)
        lifespan = std::max(lifespan, port.lifespan.value_or(0ms));
    paths.sleep(lifespan + kLifespanMargin);

    // The files come first, since a netlink request would fill their cache.
    round.paths[kFiles] = paths.files.read();
    if (paths.netlink)
        round.paths[kNetlink] = paths.netlink->read();
    if (paths.mad)
        round.paths[kMad] = paths.mad->read();
    round.after = paths.files.read();
    return round;
}

const PortRecord* same_port(const Record& record, const PortRecord& wanted) {
    const auto found = std::ranges::find_if(record.ports, [&](const PortRecord& port) {
        return port.device == wanted.device && port.port == wanted.port;
    });
    return found == record.ports.end() ? nullptr : &*found;
}

const Counter* counter_by(const Record& record, const PortRecord& wanted, std::string_view name,
                          Source source) {
    const PortRecord* port = same_port(record, wanted);
    if (!port)
        return nullptr;
    const auto found = std::ranges::find_if(port->counters, [&](const Counter& counter) {
        const Source its = counter.source == Source::counters_ext ? Source::counters : counter.source;
        return counter.name == name && its == source;
    });
    return found == port->counters.end() ? nullptr : &*found;
}

/// One path's value, between two of counters/.
struct Bracket {
    const Counter* low;
    const Counter* middle;
    const Counter* high;

    bool is_sound() const { return low && middle && high && !middle->stale && low->value <= high->value; }
    bool is_equal() const { return low->value <= middle->value && middle->value <= high->value; }
};

/// `narrow_max` is the most that counters/ can show, if the module could be clearing it.
Agreement compare_brackets(const Bracket& first, const Bracket& second,
                           std::optional<std::uint64_t> narrow_max) {
    if (!first.is_sound() || !second.is_sound() || second.low->value < first.high->value)
        return Agreement::disturbed;
    if (first.is_equal() && second.is_equal())
        return Agreement::equal;
    if (first.middle->value < first.low->value || second.middle->value < second.low->value ||
        second.middle->value < first.middle->value)
        return Agreement::differs;

    const std::uint64_t growth = second.middle->value - first.middle->value;
    if (growth < second.low->value - first.high->value)
        return Agreement::differs;
    if (second.high->saturated)
        return Agreement::beyond;
    if (growth > second.high->value - first.low->value) {
        const bool cleared_and_grown_back = narrow_max && first.high->value + growth > *narrow_max / 2;
        return cleared_and_grown_back ? Agreement::disturbed : Agreement::differs;
    }
    // A 64-bit counter is never cleared by the module, so only a reset that it marked puts it ahead.
    if (!narrow_max && from_module(second.middle->source) && !second.middle->lossy)
        return Agreement::differs;
    return growth != 0 ? Agreement::grows_alike : Agreement::ahead;
}

CounterVerdict judge_counter(const std::array<Round, 2>& rounds, const PortRecord& port,
                             const PmaCounter& kind, bool mlx5) {
    const auto stock = [&](const Record& record) {
        return counter_by(record, port, kind.name, Source::counters);
    };
    const bool wide_traffic = counter_by(rounds[1].after, port, kPmaCounters[IBPMA_UNICAST_RCV_PACKETS].name,
                                         Source::counters) != nullptr;
    std::optional<std::uint64_t> narrow_max;
    if (!kind.is_traffic() || !wide_traffic)
        narrow_max = all_ones(kind.width);

    CounterVerdict verdict{kind.name};
    if (const Counter* last = stock(rounds[1].after))
        verdict.stock = last->value;
    for (size_t path = 0; path < kVerifiedPaths.size(); ++path) {
        const auto bracket = [&](const Round& round) {
            return Bracket{stock(round.before),
                           counter_by(round.paths[path], port, kind.name, kVerifiedPaths[path]),
                           stock(round.after)};
        };
        const Bracket second = bracket(rounds[1]);
        if (!second.middle)
            continue;
        PathReading& reading = verdict.paths[path].emplace(PathReading{second.middle->value});
        if (!verdict.stock)
            continue;
        reading.agreement = compare_brackets(bracket(rounds[0]), second, narrow_max);
        if (mlx5 && kind.is_traffic() && kVerifiedPaths[path] == Source::mad &&
            reading.agreement != Agreement::equal)
            reading.agreement = Agreement::whole_port;
    }
    return verdict;
}

} // namespace

std::string_view to_string(Agreement agreement) {
    constexpr std::array<std::string_view, 7> words{
        "equal",           "ahead, and grew alike",         "beyond the stuck counters/",
        "ahead, and idle", "the MAD counts the whole port", "reset or unread meanwhile",
        "DIFFERS",
    };
    return words[static_cast<size_t>(agreement)];
}

std::optional<Agreement> CounterVerdict::worst() const {
    std::optional<Agreement> worst;
    for (const auto& path : paths)
        if (path)
            worst = std::max(worst, path->agreement);
    return worst;
}

size_t Verification::compared() const {
    size_t count = 0;
    for (const PortVerdict& port : ports)
        for (const CounterVerdict& counter : port.counters)
            count += counter.worst().value_or(Agreement::disturbed) != Agreement::disturbed ? 1 : 0;
    return count;
}

size_t Verification::disagreements() const {
    size_t count = 0;
    for (const PortVerdict& port : ports) {
        count += port.port.error_source == IBPMA_SOURCE_DISAGREES ? 1 : 0;
        for (const CounterVerdict& counter : port.counters)
            count += counter.worst() == Agreement::differs ? 1 : 0;
    }
    return count;
}

Verification verify(const Paths& paths, const std::function<Surroundings(const PortRecord&)>& look_around) {
    std::array<Round, 2> rounds{take_round(paths)};
    paths.sleep(kBetweenRounds);
    rounds[1] = take_round(paths);

    std::vector<PortVerdict> verdicts;
    verdicts.reserve(rounds[1].after.ports.size());
    for (const PortRecord& port : rounds[1].after.ports) {
        PortVerdict& verdict = verdicts.emplace_back(PortVerdict{port, look_around(port), {}, port.errors});
        // A container gets the module's entries only by netlink.
        if (const PortRecord* by_netlink = same_port(rounds[1].paths[kNetlink], port);
            by_netlink && !port.error_source)
            verdict.port.error_source = by_netlink->error_source;
        for (const size_t path : {kNetlink, kMad})
            if (const PortRecord* read = same_port(rounds[1].paths[path], port))
                verdict.unread.insert(verdict.unread.end(), read->errors.begin(), read->errors.end());

        const bool mlx5 = is_mlx5(verdict.port, verdict.around);
        for (const PmaCounter& kind : kPmaCounters) {
            const CounterVerdict counter = judge_counter(rounds, port, kind, mlx5);
            if (counter.stock ||
                std::ranges::any_of(counter.paths, [](const auto& path) { return path.has_value(); }))
                verdict.counters.push_back(counter);
        }
    }
    const bool failed =
        std::ranges::all_of(verdicts, [](const PortVerdict& port) { return port.counters.empty(); });
    return {std::move(verdicts), failed};
}

} // namespace ibpma

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/verify.hpp"

#include <algorithm>

#include "health/advice.hpp"
#include "model/match.hpp"

namespace ibpma {
namespace {

using namespace std::chrono_literals;

constexpr auto kBetweenRounds = 1s;
/// The kernel rounds the lifespan of hw_counters up to its ticks, which last up to 10 ms.
constexpr auto kLifespanMargin = 25ms;

// Indexes in kVerifiedPaths.
constexpr size_t kNetlink = 0, kFiles = 1, kMad = 2;

/// A record, and which of its ports stands for each port of the last reading of counters/.
struct Path {
    Record record;
    PortPointers ports{};

    /// The counter, if this path has it from that source.
    const Value* find(size_t port, std::string_view name, Source source) const {
        const Value* value = ports[port] ? ports[port]->find(name) : nullptr;
        const auto its = value ? std::optional(ports[port]->block_of(*value).source) : std::nullopt;
        return (its == Source::counters_ext ? Source::counters : its) == source ? value : nullptr;
    }
};

struct Round {
    Path before;
    std::array<Path, kVerifiedPaths.size()> paths;
    Path after;
};

Round take_round(const Paths& paths) {
    Round round{.before = {paths.stock.read()}};
    std::chrono::milliseconds lifespan{};
    for (const PortRecord& port : round.before.record.ports)
        lifespan = std::max(lifespan, port.host->lifespan.value_or(0ms));
    paths.sleep(lifespan + kLifespanMargin);

    // The files come first, since a netlink request would fill their cache.
    round.paths[kFiles] = {paths.files.read()};
    if (paths.netlink)
        round.paths[kNetlink] = {paths.netlink->read()};
    if (paths.mad)
        round.paths[kMad] = {paths.mad->read()};
    round.after = {paths.stock.read()};
    return round;
}

/// One path's value, between two of counters/.
struct Bracket {
    const Value* low;
    const Value* middle;
    const Value* high;

    bool is_sound() const { return low && middle && high && !middle->stale && low->number <= high->number; }
    bool is_equal() const { return low->number <= middle->number && middle->number <= high->number; }
};

/// `narrow_max` is the most that counters/ can show, if the module could be clearing it.
Agreement compare_brackets(const Bracket& first, const Bracket& second,
                           std::optional<std::uint64_t> narrow_max, Source source) {
    if (!first.is_sound() || !second.is_sound() || second.low->number < first.high->number)
        return Agreement::disturbed;
    if (first.is_equal() && second.is_equal())
        return Agreement::equal;
    if (first.middle->number < first.low->number || second.middle->number < second.low->number ||
        second.middle->number < first.middle->number)
        return Agreement::differs;

    const std::uint64_t growth = second.middle->number - first.middle->number;
    if (growth < second.low->number - first.high->number)
        return Agreement::differs;
    if (second.high->saturated)
        return Agreement::beyond;
    if (growth > second.high->number - first.low->number) {
        const bool cleared_and_grown_back = narrow_max && first.high->number + growth > *narrow_max / 2;
        return cleared_and_grown_back ? Agreement::disturbed : Agreement::differs;
    }
    // A 64-bit counter is never cleared by the module, so only a reset that it marked puts it ahead.
    if (!narrow_max && from_module(source) && !second.middle->lossy)
        return Agreement::differs;
    return growth != 0 ? Agreement::grows_alike : Agreement::ahead;
}

CounterVerdict judge_counter(const std::array<Round, 2>& rounds, size_t port, const PmaCounter& kind,
                             bool mlx5) {
    const auto stock = [&](const Path& path) { return path.find(port, kind.name, Source::counters); };
    const bool wide_traffic =
        rounds[1].after.find(port, kPmaCounters[IBPMA_UNICAST_RCV_PACKETS].name, Source::counters) != nullptr;
    std::optional<std::uint64_t> narrow_max;
    if (!kind.is_traffic() || !wide_traffic)
        narrow_max = all_ones(kind.width);

    CounterVerdict verdict{kind.name};
    if (const Value* last = stock(rounds[1].after))
        verdict.stock = last->number;
    for (size_t path = 0; path < kVerifiedPaths.size(); ++path) {
        const auto bracket = [&](const Round& round) {
            return Bracket{stock(round.before), round.paths[path].find(port, kind.name, kVerifiedPaths[path]),
                           stock(round.after)};
        };
        const Bracket second = bracket(rounds[1]);
        if (!second.middle)
            continue;
        PathReading& reading = verdict.paths[path].emplace(PathReading{second.middle->number});
        if (!verdict.stock)
            continue;
        reading.agreement = compare_brackets(bracket(rounds[0]), second, narrow_max, kVerifiedPaths[path]);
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
        count += port.port.host->module.error_source == IBPMA_SOURCE_DISAGREES ? 1 : 0;
        count += port.link ? std::ranges::count(port.link->physical->checks, false, &CrossCheck::holds) : 0;
        for (const CounterVerdict& counter : port.counters)
            count += counter.worst() == Agreement::differs ? 1 : 0;
    }
    return count;
}

Verification verify(const Paths& paths, const std::function<HostSetup(const PortRecord&)>& setup_of) {
    std::array<Round, 2> rounds{take_round(paths)};
    paths.sleep(kBetweenRounds);
    rounds[1] = take_round(paths);

    const Record& last = rounds[1].after.record;
    for (Round& round : rounds)
        for (Path* path :
             {&round.before, &round.paths[kNetlink], &round.paths[kFiles], &round.paths[kMad], &round.after})
            for (const Pair& pair : match(path->record, last))
                path->ports.push_back(pair.before);

    std::vector<PortVerdict> verdicts;
    verdicts.reserve(last.ports.size());
    for (size_t port = 0; port < last.ports.size(); ++port) {
        const PortRecord* by_files = rounds[1].paths[kFiles].ports[port];
        const PortRecord& shown = by_files ? *by_files : last.ports[port];
        PortVerdict& verdict =
            verdicts.emplace_back(PortVerdict{shown, setup_of(shown), {}, last.ports[port].errors()});
        // A container gets the module's entries only by netlink.
        for (const size_t path : {kFiles, kNetlink, kMad}) {
            const PortRecord* read = rounds[1].paths[path].ports[port];
            if (read && !verdict.port.host->module.error_source)
                verdict.port.host.edit().module = read->host->module;
            for (const Fault& fault : read ? read->errors() : std::vector<Fault>())
                if (std::ranges::count(verdict.unread, fault) == 0)
                    verdict.unread.push_back(fault);
        }

        const bool mlx5 = is_mlx5(verdict.port, verdict.setup);
        for (const PmaCounter& kind : kPmaCounters) {
            const CounterVerdict counter = judge_counter(rounds, port, kind, mlx5);
            if (counter.stock ||
                std::ranges::any_of(counter.paths, [](const auto& path) { return path.has_value(); }))
                verdict.counters.push_back(counter);
        }
    }
    const Record links = paths.link ? paths.link->read() : Record();
    for (const Pair& pair : match(links, last))
        if (pair.before && pair.after)
            verdicts[pair.after - last.ports.data()].link = *pair.before;
    const bool failed =
        std::ranges::all_of(verdicts, [](const PortVerdict& port) { return port.counters.empty(); });
    return {std::move(verdicts), failed};
}

} // namespace ibpma

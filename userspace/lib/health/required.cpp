// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/required.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "health/rules.hpp"
#include "model/names.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// A host's physical port, or a fabric's link.
struct Candidate {
    const PortHistory* end;
    std::string_view link_layer; // Empty if it has never been read.
    std::optional<std::uint64_t> rate{};
    std::optional<std::uint64_t> best_rate{};
    bool was_up = false;
    bool active = false;
    bool lost = false;   // It is not active, or has gone.
    bool unread = false; // It may be anything.
    Demand demand{};

    bool reaches(std::uint64_t least) const { return std::max(rate, best_rate) >= least; }
    bool may_be(std::string_view layer) const {
        return layer.empty() || link_layer.empty() || link_layer == layer;
    }
    const std::string& board() const { return end->known->port.node->adapter->board_id; }
};

Candidate candidate_at(const PortHistory& near) {
    Candidate candidate{&near, near.known->port.link_layer()};
    for (const PortHistory* end : {&near, near.far}) {
        if (!end)
            continue;
        candidate.rate = std::max(candidate.rate, end->active() ? end->now->link.rate : std::nullopt);
        candidate.best_rate = std::max(candidate.best_rate, end->best() ? end->best()->rate : std::nullopt);
        candidate.was_up = candidate.was_up || end->known->was_up();
        candidate.active = candidate.active || end->active();
        candidate.lost = candidate.lost || !end->now || end->inactive();
    }
    candidate.unread = !candidate.lost && !candidate.rate;
    return candidate;
}

class DemandFinder {
public:
    DemandFinder(const Histories& histories, const Scope& scope, const std::vector<Fault>& faults,
                 const Policy& policy)
        : histories_(histories),
          scope_(scope),
          faults_(faults),
          policy_(policy),
          named_(policy.ports_named && !scope.fabric) {
        candidates_.reserve(histories.ports.size());
        for (const PortHistory& end : histories.ports)
            if (is_candidate(end))
                candidates_.push_back(candidate_at(end));
    }

    Demands choose() && {
        const std::vector<Expectation>& all = policy_.expectations;
        std::vector<Expectation> counted;
        std::ranges::copy_if(all, std::back_inserter(counted),
                             [](const Expectation& each) { return each.count.has_value(); });
        for (Candidate& candidate : candidates_)
            candidate.demand.required = named_ || (counted.empty() && is_in_use(candidate));
        if (counted.empty() && !scope_.fabric &&
            std::ranges::none_of(candidates_, &Demand::required, &Candidate::demand))
            for (Candidate& candidate : candidates_)
                candidate.demand.required = candidate.end->now != nullptr;

        std::ranges::stable_sort(counted, std::greater(), &Expectation::rate);
        for (const Expectation& expectation : counted)
            count(expectation);
        for (const Expectation& expectation : all)
            if (!expectation.count)
                require_of_all(expectation);

        demands_.ports.resize(histories_.ports.size());
        for (const Candidate& candidate : candidates_)
            for (const PortHistory* end : {candidate.end, candidate.end->far})
                if (end)
                    demands_.ports[histories_.index_of(*end)] = candidate.demand;
        return std::move(demands_);
    }

private:
    bool is_candidate(const PortHistory& end) const {
        if (scope_.fabric)
            return end.far ? &end < end.far
                           : end.known->was_up() || (end.now && !end.inactive() && end.answers());
        if (!end.now && !end.known->was_up())
            return false;
        // A virtual function counts only if it was asked for by its own name, or nothing else was.
        const auto is_wild = [&](const std::string& name) {
            return is_pattern(name) &&
                   NamePattern(name.substr(0, name.find_first_of("/:"))).fits(end.latest().node->name);
        };
        const auto is_virtual = [](const PortHistory& port) {
            return port.known->port.node->adapter->is_virtual;
        };
        return !is_virtual(end) || (named_ && end.now && !scope_.named.empty() &&
                                    (std::ranges::none_of(scope_.named, is_wild) ||
                                     std::ranges::all_of(histories_.ports, is_virtual)));
    }

    static bool is_in_use(const Candidate& candidate) {
        return candidate.was_up || candidate.active || candidate.unread;
    }

    static void require(Candidate& candidate, std::uint64_t rate) {
        candidate.demand = {true, std::max<std::optional<std::uint64_t>>(candidate.demand.rate, rate)};
    }

    void require_of_all(const Expectation& expectation) {
        bool fits = expectation.link_layer.empty();
        for (Candidate& candidate : candidates_) {
            fits = fits || candidate.may_be(expectation.link_layer);
            if (candidate.may_be(expectation.link_layer) && is_in_use(candidate))
                require(candidate, expectation.rate);
        }
        if (!fits)
            demands_.findings.push_back(
                {.kind = Kind::missing,
                 .severity = Severity::warn,
                 .message =
                     fmt::format("there is no {} port, so --expect has no effect", expectation.link_layer)});
    }

    /// The link layer that has the most ports at the rate which no faster expectation has taken, or else the
    /// most ports.
    std::string_view likeliest_layer(std::uint64_t rate) const {
        std::map<std::string_view, std::tuple<std::int64_t, bool, size_t>> scores;
        for (const Candidate& candidate : candidates_) {
            auto& [fast, infiniband, ports] = scores[candidate.link_layer];
            fast += candidate.reaches(rate) ? 1 : 0;
            infiniband = candidate.link_layer == kInfiniBand;
            ++ports;
        }
        scores.erase("");
        for (auto& [layer, score] : scores)
            if (const auto taken = taken_.find(layer); taken != taken_.end())
                std::get<0>(score) -= static_cast<std::int64_t>(taken->second);
        const auto best =
            std::ranges::max_element(scores, {}, [](const auto& entry) { return entry.second; });
        return best == scores.end() ? "" : best->first;
    }

    void count(const Expectation& expectation) {
        const bool guessed = expectation.link_layer.empty();
        const std::string_view layer = guessed ? likeliest_layer(expectation.rate) : expectation.link_layer;
        const std::uint64_t wanted = taken_[layer] += *expectation.count;

        // A name that fits nothing has its own finding.
        std::uint64_t found = std::ranges::count_if(faults_, [&](const Fault& fault) {
            return !scope_.fabric && !is_pattern(fault.what) &&
                   (fault.cause == Cause::not_found || fault.cause == Cause::gone);
        });
        std::set<std::string_view> boards;
        std::vector<Candidate*> others;
        for (Candidate& candidate : candidates_) {
            if (!candidate.may_be(layer))
                continue;
            if (!candidate.reaches(expectation.rate) && !candidate.demand.rate) {
                others.push_back(&candidate);
                continue;
            }
            require(candidate, expectation.rate);
            boards.insert(candidate.board());
            ++found;
        }
        if (found >= wanted && guessed)
            doubt_layer(layer, expectation);
        if (found >= wanted || (guessed && take_mixed(expectation)))
            return;

        // Ports that tie are all blamed, since nothing says which of them was meant.
        boards.erase("");
        const auto likelihood = [&](const Candidate* port) {
            return std::tuple(port->unread, boards.contains(port->board()), port->lost,
                              port->lost && port->was_up, port->rate);
        };
        std::ranges::stable_sort(others, std::greater(), likelihood);
        for (auto tie = others.begin(); tie != others.end() && found < wanted;) {
            const auto next = std::find_if(tie, others.end(), [&](const Candidate* port) {
                return likelihood(port) != likelihood(*tie);
            });
            // More healthy ports of one kind than are lacking are there for something else.
            if ((*tie)->rate && !(*tie)->lost && found + (next - tie) > wanted)
                break;
            for (; tie != next; ++tie, ++found)
                require(**tie, expectation.rate);
        }
        std::vector<std::string> slower;
        for (const Candidate* port : others)
            if (!port->demand.rate && port->rate)
                slower.push_back(port_label(port->end->latest()) + " at " +
                                 mode_text(port->end->latest().link));
        // What could not be listed may be there.
        if (found < wanted && std::ranges::count(faults_, Cause::unread, &Fault::cause) == 0)
            demands_.findings.push_back(
                {.kind = Kind::missing,
                 .severity = Severity::fail,
                 .message = fmt::format("{} of the {} expected at {}{}", counted(found, noun(expectation)),
                                        wanted, rate_text(expectation.rate),
                                        slower.empty() ? "" : "; slower: " + join_some(slower, 4))});
    }

    /// Warns if the count would also fit another link layer, but for a port that is down there.
    void doubt_layer(std::string_view chosen, const Expectation& expectation) {
        const std::string_view other = chosen == kEthernet ? kInfiniBand : kEthernet;
        std::uint64_t fast = 0, lost = 0;
        for (const Candidate& candidate : candidates_) {
            fast += candidate.link_layer == other && !candidate.lost && candidate.reaches(expectation.rate)
                        ? 1
                        : 0;
            lost += candidate.link_layer == other && candidate.lost ? 1 : 0;
        }
        if (fast != 0 && fast < expectation.count && fast + lost >= expectation.count)
            demands_.findings.push_back(
                {.kind = Kind::down,
                 .severity = Severity::warn,
                 .message = fmt::format(
                     "an {} port is down; put ib: or eth: before --expect's count to say which are meant",
                     other)});
    }

    std::string noun(const Expectation& expectation) const {
        return scope_.fabric                    ? "link"
               : expectation.link_layer.empty() ? "port"
                                                : std::string(expectation.link_layer) + " port";
    }

    /// Lets ports of several link layers make up the count, unless one may stand in for a port that is down.
    bool take_mixed(const Expectation& expectation) {
        std::map<std::string_view, std::uint64_t> layers;
        std::uint64_t found = 0;
        for (const Candidate& candidate : candidates_) {
            if (candidate.lost || candidate.unread)
                return false;
            layers[candidate.link_layer] += candidate.reaches(expectation.rate) ? 1 : 0;
            found += candidate.reaches(expectation.rate) ? 1 : 0;
        }
        if (found != *expectation.count)
            return false;
        for (Candidate& candidate : candidates_)
            if (candidate.reaches(expectation.rate))
                require(candidate, expectation.rate);
        demands_.findings.push_back(
            {.kind = Kind::missing,
             .severity = Severity::warn,
             .message = fmt::format("no one link layer has {0} ports at {1:g}G; if that is meant, give "
                                    "--expect ib:{2}x{1:g}G --expect eth:{3}x{1:g}G",
                                    *expectation.count, static_cast<double>(expectation.rate) / 1e9,
                                    layers[kInfiniBand], layers[kEthernet])});
        return true;
    }

    const Histories& histories_;
    const Scope& scope_;
    const std::vector<Fault>& faults_;
    const Policy& policy_;
    const bool named_;
    std::vector<Candidate> candidates_;
    std::map<std::string_view, std::uint64_t>
        taken_; // How many ports of each link layer are expected so far.
    Demands demands_;
};

} // namespace

Demands demands_on(const Histories& histories, const Scope& scope, const std::vector<Fault>& faults,
                   const Policy& policy) {
    return DemandFinder(histories, scope, faults, policy).choose();
}

} // namespace ibpma::health

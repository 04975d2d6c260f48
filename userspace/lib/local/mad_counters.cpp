// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/mad_counters.hpp"

#include <algorithm>

#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma::local {
namespace {

using namespace std::chrono_literals;

constexpr auto kMostLag = 50ms;

/// One read is up to three exchanges in a row: capabilities, what is optional, and the counters.
constexpr unsigned kTimeoutsPerRead = 4;

Wanted allowed_by(const Settings& settings) {
    if (!settings.may_use(Route::mad))
        return {false, false, false};
    const CounterFilter& filter = settings.counters;
    return {filter.wants_any(Origin::standard), settings.extras.lanes && filter.wants_any(Origin::lane),
            settings.extras.details && filter.wants_any(Origin::detail)};
}

/// Why the port cannot be sent a MAD; empty if it can.
std::string obstacle(const PortRecord& record) {
    if (!is_infiniband(record.link_layer))
        return "only an InfiniBand port takes MADs";
    if (record.state != kStateActive)
        return "only an active port takes MADs";
    return {};
}

} // namespace

MadCounters::MadCounters(const Settings& settings, const Device& device, unsigned port,
                         const std::string& folder)
    : settings_(&settings),
      device_(&device),
      port_(port),
      lid_(folder, "lid", sysfs::File::Kind::attribute),
      allowed_(allowed_by(settings)) {}

Wanted MadCounters::wanted_for(const PortRecord& record, bool pma_in_reach) const {
    Wanted wanted = allowed_;
    if (wanted.standard && settings_->route != Route::mad) {
        const bool no_pma = !pma_in_reach && !total(record, Traffic::rx_bytes).value;
        wanted.standard = is_infiniband(record.link_layer) && (no_pma || record.unreadable);
    }
    wanted.details = wanted.details && !record.plane_of;
    wanted.lanes =
        wanted.lanes && !record.plane_of && std::ranges::none_of(record.counters, [](const Counter& counter) {
            return kind_of(counter.name).origin == Origin::lane;
        });
    return wanted;
}

std::optional<PortRecord> MadCounters::query(const Attempt& attempt, Clock::time_point deadline,
                                             Wanted wanted) {
    const auto lid = lid_.read(attempt, parse_number).value_or(0);
    if (!mad::is_unicast(lid)) {
        failure_ = "the port has no LID";
        return std::nullopt;
    }
    if (lid != pma_.address.lid)
        pma_ = {{static_cast<std::uint16_t>(lid)}};

    attempt.progress.begin("mad");
    PortRecord answer{.port = port_};
    try {
        if (!exchange_)
            exchange_.emplace(
                settings_->extras.open_mad ? settings_->extras.open_mad()
                                           : mad::open_umad(device_->name, port_),
                mad::Limits{Clock::duration(settings_->timeout) / kTimeoutsPerRead, mad::kWindowPerAgent});
        mad::read_ports(*exchange_, pma_, {&answer, 1}, wanted);
        exchange_->run({.deadline = deadline});
    } catch (const Error& error) {
        exchange_.reset();
        failure_ = error.what();
        return std::nullopt;
    }
    if (answer.counters.empty() && !answer.errors.empty()) {
        exchange_.reset(); // The device may have been replaced.
        failure_ = answer.errors.front().what + ": " + answer.errors.front().message;
        return std::nullopt;
    }
    failure_.clear();
    return answer;
}

void MadCounters::merge(PortRecord answer, bool standard, PortRecord& record) {
    if (standard) {
        record.taken = answer.taken;
        record.taken_width = answer.taken_width;
        record.traffic_from_driver = false;
        record.unreadable = false;
        record.unread.clear();
    } else if (const auto lag = answer.taken - record.taken; !answer.counters.empty() && lag > kMostLag) {
        lagged_ = true;
        record.taken_width += 2 * lag;
    }
    for (Counter& counter : answer.counters)
        if (settings_->counters.wants(counter.name))
            record.counters.push_back(std::move(counter));
    record.errors.insert(record.errors.end(), answer.errors.begin(), answer.errors.end());
    record.unread.insert(record.unread.end(), answer.unread.begin(), answer.unread.end());
    record.unsupported = std::move(answer.unsupported);
}

void MadCounters::read(const Attempt& attempt, Clock::time_point deadline, bool pma_in_reach,
                       PortRecord& record) {
    lagged_ = false;
    const Wanted wanted = wanted_for(record, pma_in_reach);
    if (!wanted.standard && !wanted.lanes && !wanted.details) {
        failure_.clear();
        return;
    }
    if (std::string reason = obstacle(record); !reason.empty()) {
        failure_ = std::move(reason);
        backoff_.succeed();
    } else if (backoff_.due(attempt.now)) {
        if (auto answer = query(attempt, deadline, wanted)) {
            backoff_.succeed();
            return merge(std::move(*answer), wanted.standard, record);
        }
        backoff_.fail(attempt.now);
    }
    const bool only_source = settings_->route == Route::mad;
    if (only_source || wanted.lanes || wanted.details)
        record.errors.push_back({"mad", failure_});
    record.unreadable = record.unreadable || only_source;
}

} // namespace ibpma::local

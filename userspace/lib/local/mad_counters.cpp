// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/mad_counters.hpp"

#include <algorithm>

#include "model/counter_table.hpp"
#include "model/link.hpp"
#include "model/traffic.hpp"
#include "model/words.hpp"

namespace ibpma::local {
namespace {

using namespace std::chrono_literals;

constexpr auto kMostLag = 50ms;

/// One read is up to three exchanges in a row: capabilities, what is optional, and the counters.
constexpr unsigned kTimeoutsPerRead = 4;

mad::Wanted allowed_by(const Settings& settings) {
    if (!settings.may_use(Route::mad))
        return {false, false, false};
    const auto named = [&](const auto& counter) { return settings.counters.wants(counter.name); };
    const auto any_named = [&](mad::Group group) {
        return std::ranges::any_of(mad::optional_attributes(), [&](const mad::Attribute& attribute) {
            return attribute.group == group && std::ranges::any_of(attribute.fields, named);
        });
    };
    return {std::ranges::any_of(kPmaCounters, named), settings.extras.lanes && any_named(mad::Group::lanes),
            settings.extras.details && any_named(mad::Group::details)};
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

mad::Wanted MadCounters::wanted_for(const PortRecord& record) const {
    mad::Wanted wanted = allowed_;
    if (wanted.standard && settings_->route != Route::mad) {
        const bool no_pma = record.traffic_from_driver && !traffic_terms(record, Traffic::rx_bytes);
        wanted.standard = is_infiniband(record.link_layer) && (no_pma || record.unreadable);
    }
    wanted.lanes = wanted.lanes && std::ranges::none_of(record.counters, [](const Counter& counter) {
                       return parse_lane(counter.name).has_value();
                   });
    return wanted;
}

std::optional<PortRecord> MadCounters::query(const Attempt& attempt, Clock::time_point deadline,
                                             mad::Wanted wanted) {
    const auto lid = lid_.read(attempt, parse_number).value_or(0);
    if (lid == 0 || lid > mad::kLastUnicastLid) {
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
                mad::open_umad(device_->name, port_),
                mad::Limits{Clock::duration(settings_->timeout) / kTimeoutsPerRead, mad::kWindowPerAgent});
        mad::read_ports(*exchange_, pma_, {&answer, 1}, wanted);
        exchange_->run({.deadline = deadline});
    } catch (const Error& error) {
        exchange_.reset();
        failure_ = error.what();
        return std::nullopt;
    }
    if (answer.counters.empty() && !answer.errors.empty()) {
        exchange_.reset(); // its device may have been replaced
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
    } else if (const auto lag = answer.taken - record.taken; !answer.counters.empty() && lag > kMostLag) {
        lagged_ = true;
        record.taken_width += 2 * lag;
    }
    for (Counter& counter : answer.counters)
        if (settings_->counters.wants(counter.name))
            record.counters.push_back(std::move(counter));
    record.errors.insert(record.errors.end(), answer.errors.begin(), answer.errors.end());
    record.unsupported = std::move(answer.unsupported);
}

void MadCounters::read(const Attempt& attempt, Clock::time_point deadline, PortRecord& record) {
    lagged_ = false;
    const mad::Wanted wanted = wanted_for(record);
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

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "examination.hpp"

#include <algorithm>
#include <thread>

#include "console.hpp"
#include "process.hpp"
#include "readings.hpp"

namespace ibpma::cli {

using namespace std::chrono_literals;

std::vector<Flag> Examination::fabric_flags() {
    return request.fabric_flags(
        "Judge the whole fabric, by MAD",
        {nodes_flag(judging.policy.hosts), judging.plan_flag(),
         switch_flag("--routes", "Also follow the switches' tables from host to host", routes)});
}

std::vector<Flag> Examination::flags() {
    Command all;
    all.add(judging.flags());
    all.add({list_flag("--accept", "NAMES", "Forget the past of these ports, nodes or hosts, or of all",
                       judging.accepted),
             interval_flag("Read twice, this far apart (default: 1s)", interval), since_flag(since_path)});
    all.add(request.port_flags());
    all.add(fabric_flags());
    return std::move(all.flags);
}

void Examination::check(bool reads_ports) const {
    if (!since_path.empty() && !judging.state_path.empty())
        refuse("give --since or --state, not both");
    if (!judging.accepted.empty() && judging.state_path.empty())
        refuse("--accept needs --state");
    if (request.whole_fabric && !judging.accepted.empty() && !request.options.ports.empty())
        refuse("--accept: put a name that has a space in quotes");
    if (reads_ports)
        request.check_fabric_flags();
}

OutputFile Examination::open_output(const std::string& path, const std::string& other_input) const {
    if (path.empty() || path == "-")
        return OutputFile(path);
    const auto whole = [](const std::string& name) {
        std::error_code ignored;
        return std::filesystem::weakly_canonical(std::filesystem::absolute(name, ignored), ignored);
    };
    for (const std::string* input :
         {&judging.state_path, &judging.plan_path, &since_path, &request.cache, &other_input})
        if (std::error_code ignored; !input->empty() && !std::filesystem::is_other(*input, ignored) &&
                                     !whole(path).empty() && whole(*input) == whole(path))
            refuse("-o " + path + ": it would replace a file that this command reads");
    return OutputFile(path);
}

int Examination::run(const std::function<int()>& work) const {
    return request.whole_fabric
               ? work()
               : run_detached(OnStop::die, {}, [&]() -> int { leave(report_failure(work)); });
}

Record Examination::read() try {
    if (fabric)
        return fabric->read();
    return collector_ ? collector_->read() : collector_.emplace(request.options, request.extras).read();
} catch (const Error& error) {
    if (error.code() == std::errc::invalid_argument)
        throw;
    return failed_reading({.fabric = request.whole_fabric}, health::kNothingRead, error);
}

health::Verdict Examination::judge(const Record* earlier) {
    return fabric ? judging.judge_sweep(now, fabric->names(), earlier) : judging.judge(now, earlier);
}

void Examination::add_routes(Record& sweep) try {
    if (routes && std::ranges::any_of(sweep.ports, &Link::active, &PortRecord::link))
        fabric->add_routes(sweep, judging.ports_to_judge(sweep));
} catch (const Error& error) {
    sweep.faults.push_back({Cause::incomplete, "routes", error.what()});
}

/// A file that cannot serve must not hide what the ports themselves show.
void Examination::try_since(const std::function<void()>& work) try { work(); } catch (const Error& error) {
    judging.policy.doubts.push_back({"the earlier reading cannot be used", error.what()});
}

health::Verdict Examination::read_and_judge() {
    judging.prepare(request);
    if (request.whole_fabric)
        fabric.emplace(request.connection, request.cache, Wanted(), true);
    std::optional<Since> since;
    try_since([&] { since = open_since(since_path); });
    now = read();
    try_since([&] { before = since ? std::optional(since->whole(now)) : std::nullopt; });

    const bool may_read_once = (!since_path.empty() || !judging.state_path.empty()) && interval.count() == 0;
    if (may_read_once)
        add_routes(now);
    if (health::Verdict verdict = judge(before ? &*before : nullptr);
        now.ports.empty() || (may_read_once && !verdict.wants_reading))
        return verdict;
    std::this_thread::sleep_for(
        std::max<Clock::duration>(interval.count() != 0 ? interval : 1s, now.cache_time() + 1ms));
    Record second = read();
    add_routes(second);
    // What the first reading showed still stands.
    if (second.ports.empty() && !second.faults.empty())
        judging.policy.doubts.push_back({"the second reading failed", second.faults.front().text()});
    else if (Record first = std::exchange(now, std::move(second)); keeps_before && !before)
        before = std::move(first);
    return judge();
}

} // namespace ibpma::cli

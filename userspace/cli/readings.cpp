// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "readings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "console.hpp"
#include "progress.hpp"
#include "store/earlier.hpp"
#include "store/json.hpp"

namespace ibpma::cli {

Flag since_flag(std::string& path) {
    return file_flag("--since", "Compare with what --json printed earlier; - is standard input", path);
}

void Since::reject(const Error& error) const {
    refuse(fmt::format("--since {}: {}", path_ == "-" ? "(standard input)" : path_, error.what()));
}

Since::Since(std::string path) : path_(std::move(path)) {
    try {
        io::UniqueFd file = open_input(path_);
        const io::Input input = io::file_input(file.get(), store::kLargestJsonMib);
        if (struct stat status{}; fstat(file.get(), &status) == 0 && status.st_size > 4 << 20) {
            stored_ = std::async(std::launch::async | std::launch::deferred,
                                 [input, file = std::move(file)] { return store::parse_record(input); });
            return;
        }
        // A small file is parsed now, so that its fault is told at once.
        std::promise<Record> parsed;
        parsed.set_value(store::parse_record(input));
        stored_ = parsed.get_future();
    } catch (const Error& error) {
        reject(error);
    }
}

Record Since::whole(const Record& now) try {
    Record earlier = stored_.get();
    store::keep_comparable(earlier, now);
    for (const std::string& note : store::comparison_notes(earlier, now))
        tell(fmt::format("--since {}: {}", path_, note));
    return earlier;
} catch (const Error& error) {
    reject(error);
}

Record Since::compared_with(const Record& now) {
    Record earlier = whole(now);
    store::narrow_to_scope(earlier, now);
    return earlier;
}

std::optional<Since> open_since(const std::string& path) {
    return path.empty() ? std::nullopt : std::optional<Since>(path);
}

std::vector<Flag> Readings::flags(std::string interval_help) {
    return {interval_flag(std::move(interval_help), interval), since_flag(since_path)};
}

void Readings::check() const {
    if (interval.count() != 0 && !since_path.empty())
        refuse("give -i or --since, not both");
}

void Readings::take(const std::function<Record()>& read) {
    using namespace std::chrono_literals;
    check();
    std::optional<Since> since = open_since(since_path);
    now = read();
    if (since)
        before = since->compared_with(now);
    if (interval.count() == 0 || std::ranges::all_of(now.ports, &PortRecord::unreadable))
        return;

    if (now.scope.fabric) {
        // A sweep is long, so the time runs from its start.
        show_progress("Waiting for the second reading");
        std::this_thread::sleep_until(Clock::time_point(now.moment->monotonic) + interval);
        end_progress();
    } else {
        const bool cached = std::ranges::any_of(
            now.ports, [](const PortRecord& port) { return port.find(kPhyMilliseconds); });
        std::this_thread::sleep_for(
            std::max<Clock::duration>(interval, cached ? kRegisterCache + 20ms : 0ms));
    }
    before = std::exchange(now, read());
    if (now.scope.fabric)
        inherit_faults(before, now);
}

} // namespace ibpma::cli

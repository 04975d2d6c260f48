// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "earlier.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "console.hpp"
#include "store/earlier.hpp"
#include "store/json.hpp"

namespace ibpma::cli {

Flag since_flag(std::string& path) {
    return file_flag("--since", "Compare with what --json printed earlier; - is standard input", path);
}

void Since::refuse(const Error& error) const {
    throw Error(std::errc::invalid_argument,
                fmt::format("--since {}: {}", path_ == "-" ? "(standard input)" : path_, error.what()));
}

Since::Since(std::string path) : path_(std::move(path)) {
    try {
        io::UniqueFd file = path_ == "-" ? io::UniqueFd(dup(STDIN_FILENO)) : io::open_file(path_, O_RDONLY);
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
        refuse(error);
    }
}

Record Since::whole(const Record& now) try {
    Record earlier = stored_.get();
    store::keep_comparable(earlier, now);
    for (const std::string& note : store::comparison_notes(earlier, now))
        tell(fmt::format("--since {}: {}", path_, note));
    return earlier;
} catch (const Error& error) {
    refuse(error);
}

Record Since::compared_with(const Record& now) {
    Record earlier = whole(now);
    store::narrow_to_scope(earlier, now);
    return earlier;
}

std::optional<Since> open_since(const std::string& path) {
    return path.empty() ? std::nullopt : std::optional<Since>(path);
}

void check_one_earlier_reading(std::chrono::nanoseconds interval, const std::string& since) {
    if (interval.count() != 0 && !since.empty())
        throw Error(std::errc::invalid_argument, "give -i or --since, not both");
}

} // namespace ibpma::cli

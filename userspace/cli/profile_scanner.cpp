// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile_scanner.hpp"

#include <stdexcept>
#include <utility>

#include "model/words.hpp"

namespace ibpma::cli {
namespace {

constexpr size_t kDeepestNesting = 1000;
constexpr size_t kLongestToken = 64;

} // namespace

void ProfileScanner::scan(std::string_view piece) {
    for (const char byte : piece) {
        if (in_string_) {
            in_string_ = escaped_ || byte != '"';
            escaped_ = !escaped_ && byte == '\\';
            if (in_string_ && closers_.size() == 1 && token_.size() < kLongestToken)
                token_ += byte;
        } else if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') {
            take(byte);
        }
        ++offset_;
    }
}

/// Takes a byte that is neither white space nor in a string.
void ProfileScanner::take(char byte) {
    const bool opens = byte == '{' || byte == '[';
    if (closers_.empty() && (!opens || std::exchange(begun_, true)))
        throw std::runtime_error("it is not one JSON object or array");
    if (!in_events_ && closers_ == "}")
        take_outer(byte);

    if (byte == '}' || byte == ']') {
        if (closers_.back() != byte)
            throw std::runtime_error("its brackets do not match at byte " + std::to_string(offset_));
        closers_.pop_back();
        if (in_events_ && (closers_.empty() || closers_ == "}")) {
            in_events_ = false;
            events_end_ = offset_;
        }
        return;
    }
    has_events_ = has_events_ || in_events_;
    in_string_ = byte == '"';
    if (byte == '[' && (closers_.empty() || (closers_ == "}" && key_ == "traceEvents"))) {
        in_events_ = true;
        has_events_ = false;
    }
    if (opens)
        closers_ += byte == '{' ? '}' : ']';
    if (closers_.size() > kDeepestNesting)
        throw std::runtime_error("it is nested over " + std::to_string(kDeepestNesting) + " deep");
}

void ProfileScanner::take_outer(char byte) {
    if (byte == ':') {
        key_ = std::exchange(token_, {});
    } else if (byte == ',' || byte == '}') {
        if (key_ == "baseTimeNanoseconds") {
            const std::uint64_t base = parse_digits(token_).value_or(UINT64_MAX);
            if (base > INT64_MAX)
                throw std::runtime_error("its baseTimeNanoseconds is not a time in whole nanoseconds");
            base_ = std::chrono::nanoseconds(base);
        }
        key_.clear();
        token_.clear();
    } else if (byte != '"' && token_.size() < kLongestToken) {
        token_ += byte;
    }
}

ProfileLayout ProfileScanner::finish() const {
    if (!begun_ || !closers_.empty())
        throw std::runtime_error(begun_ ? "it is cut short" : "it is empty");
    if (!events_end_)
        throw std::runtime_error("it has no traceEvents list, so it is not a Chrome trace");
    return {*events_end_, has_events_, base_};
}

} // namespace ibpma::cli

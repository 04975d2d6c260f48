// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <mutex>
#include <string>

namespace ibpma::cli {

/// A finished response body that any number of requests share, and that is compressed at most once.
class Page {
public:
    explicit Page(std::string text) : text_(std::move(text)) {}

    const std::string& text() const { return text_; }
    const std::string& gzipped() const;

private:
    std::string text_;
    mutable std::once_flag compressed_;
    mutable std::string gzipped_;
};

} // namespace ibpma::cli

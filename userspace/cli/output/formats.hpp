// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The formats for programs. Each has a flag of its own name, and a file that defines NAME_writer().
#pragma once

#include <array>
#include <functional>
#include <string>

#include "model/report.hpp"

#define IBPMA_FORMATS(X)  \
    X(json, "Print JSON") \
    X(csv, "Print CSV")

namespace ibpma::cli {

/// Turns each report of one run into text. A writer may remember what it has written, such as a heading.
using Writer = std::function<std::string(const Report&)>;

struct Format {
    const char* flag;
    const char* help;
    /// `filter` says which counters later reports may have.
    Writer (*open)(const CounterFilter& filter, const Spill& spill);
};

#define IBPMA_DECLARE_WRITER(name, help) \
    Writer name##_writer(const CounterFilter& filter, const Spill& spill = {});
IBPMA_FORMATS(IBPMA_DECLARE_WRITER)

/// CSV for what is not a record. Each row has the figures of `columns`, in their order.
std::string csv_table(const Figures& columns, const std::vector<Figures>& rows);

#define IBPMA_FORMAT_ROW(name, help) Format{"--" #name, help, name##_writer},
inline constexpr std::array kFormats{IBPMA_FORMATS(IBPMA_FORMAT_ROW)};

} // namespace ibpma::cli

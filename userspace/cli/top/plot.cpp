// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/plot.hpp"

#include <algorithm>
#include <cmath>

namespace ibpma::cli::top {
namespace {

constexpr long kSteps = 8;
constexpr std::array<std::string_view, kSteps + 1> kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr std::array<std::string_view, kSteps + 1> kAscii{" ", "_", "_", ".", "-", "-", "=", "=", "#"};

} // namespace

std::vector<std::string> plot(const Series& series, double top, size_t width, size_t height, bool unicode) {
    const size_t shown = std::min(width, series.size());
    std::vector<std::string> rows(height, std::string(width - shown, ' '));
    for (size_t place = series.size() - shown; place < series.size(); ++place) {
        const double value = series[place].value_or(0);
        const double full = static_cast<double>(height) * kSteps;
        const long steps = value > 0 ? std::max(std::lround(std::min(value / top, 1.0) * full), 1L) : 0;
        for (size_t row = 0; row < height; ++row) {
            const auto below = static_cast<long>(height - 1 - row);
            const auto level = static_cast<size_t>(std::clamp(steps - below * kSteps, 0L, kSteps));
            rows[row] += !series[place] && below == 0 ? "?" : (unicode ? kBlocks : kAscii)[level];
        }
    }
    return rows;
}

double recent_peak(const Series& series, size_t width) {
    double peak = 0;
    for (size_t place = series.size() - std::min(width, series.size()); place < series.size(); ++place)
        peak = std::max(peak, series[place].value_or(0));
    return peak;
}

} // namespace ibpma::cli::top

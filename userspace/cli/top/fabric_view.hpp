// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The live view of a fabric: the causes of congestion, and then the links, the worst first.
#pragma once

#include "model/ranking.hpp"
#include "top/view.hpp"

namespace ibpma::cli::top {

/// What the last two sweeps showed.
struct FabricPicture {
    Report report;
    std::string causes; // Lines of text.
    std::string trouble;
};

struct FabricView {
    RankBy order = RankBy::wait;
    size_t first_row = 0;
    size_t page = 1;
    bool paused = false;
    bool help = false;

    void press(Key key);
};

/// Sorts the picture's rows, and keeps the view within them.
Screen render(FabricPicture& picture, FabricView& view, const Canvas& canvas);

} // namespace ibpma::cli::top

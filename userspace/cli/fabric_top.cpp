// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric_top.hpp"

#include <algorithm>
#include <utility>

#include "health/hosts.hpp"
#include "judging.hpp"
#include "output/short_names.hpp"
#include "output/verdict.hpp"
#include "process.hpp"
#include "progress.hpp"
#include "top/fabric_view.hpp"
#include "top/terminal.hpp"

namespace ibpma::cli {
namespace {

/// The last two sweeps, and the picture that points into them.
class Sweeps {
public:
    Sweeps(fabric::Fabric& fabric, const health::Policy& policy)
        : fabric_(fabric), policy_(policy), now_(fabric.read()), picture_(draw()) {}

    void sweep() {
        picture_.reset();
        before_ = std::exchange(now_, {});
        try {
            // Links that were not active when they were found have had no LID.
            if (std::ranges::count(before_.faults, Cause::inactive, &Fault::cause) != 0)
                fabric_.discover();
            now_ = fabric_.read({.stop = stop_is_pending});
        } catch (const Error& error) {
            now_ = failed_reading({.fabric = true}, health::kNothingRead, error);
        }
        end_progress();
        picture_ = draw();
    }

    top::FabricPicture& picture() { return picture_.value(); }

private:
    top::FabricPicture draw() {
        std::vector<health::Finding> congestion;
        if (!before_.ports.empty())
            congestion = congestion_between(before_, now_, policy_);
        const std::vector<bool> chosen = health::choose_ports(now_, policy_);
        shorten_labels(congestion, now_);
        shorten_labels(now_);
        top::FabricPicture picture{Report(before_, now_), causes_text(congestion), {}};
        picture.report.keep_rows(chosen);
        std::vector<std::string> faults;
        std::ranges::transform(now_.faults, std::back_inserter(faults), &Fault::text);
        picture.trouble = join_some(std::move(faults), 1);
        return picture;
    }

    fabric::Fabric& fabric_;
    const health::Policy& policy_;
    Record before_;
    Record now_;
    std::optional<top::FabricPicture> picture_;
};

} // namespace

void watch_fabric(fabric::Fabric& fabric, const health::Policy& policy, Clock::duration interval) {
    Sweeps sweeps(fabric, policy);
    const sigset_t stop = stop_signals();
    sigprocmask(SIG_BLOCK, &stop, nullptr);
    const top::Terminal terminal(stop);
    top::FabricView view;
    top::Screen screen;
    // There is no picture during a sweep, since it would keep a third record in memory.
    const ProgressElsewhere in_title([&](const std::string& progress) {
        top::Screen with_progress = screen;
        if (!with_progress.empty())
            with_progress.front().add(progress);
        terminal.paint(with_progress);
    });
    for (Ticker ticker(Clock::now(), interval);;) {
        terminal.paint(screen = render(sweeps.picture(), view, terminal.canvas()));
        const std::optional<top::Key> key = terminal.wait_for_key(ticker.due());
        if (key == top::Key::quit)
            return;
        if (key)
            view.press(*key);
        if (Clock::now() >= ticker.due()) {
            if (!view.paused)
                sweeps.sweep();
            ticker.advance(Clock::now());
        }
    }
}

} // namespace ibpma::cli

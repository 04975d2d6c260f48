// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a state adds to a check, on made-up sweeps of more ports than ibsim can hold.
#include <cstdio>
#include <utility>

#include "bench/timing.hpp"
#include "store/checker.hpp"
#include "support/files.hpp"

namespace ibpma::test {
namespace {

/// Switches of 64 ports, with an adapter on each.
Record made_up_sweep(unsigned ports) {
    Record record{.scope = {.fabric = true}};
    const auto add = [&](const PortId& near, const PortId& far) {
        PortRecord& port = record.ports.emplace_back(PortRecord{near});
        port.link = {kStateActive, kPhysicalLinkUp, 400'000'000'000, 400'000'000'000, {4, Speed::ndr}, {}, 8};
        port.peer = far;
        for (const PmaCounter& counter : kPmaCounters)
            port.block(Source::mad).values.push_back({CounterId(counter.name)});
    };
    for (unsigned link = 0; link < ports / 2; ++link) {
        const std::uint64_t leaf = 1'000'000 + link / 64, host = 1 + link;
        const PortId near{Node{"leaf" + std::to_string(leaf), {}, leaf, true}, leaf, 1 + link % 64};
        const PortId far{Node{"gpu" + std::to_string(host) + " mlx5_0", {}, host}, host, 1};
        add(near, far);
        add(far, near);
    }
    return record;
}

void time_state(unsigned ports) {
    const TempDir folder;
    const std::string path = folder.path() / "state";
    Record record = made_up_sweep(ports);
    std::vector<double> times(6);
    for (double& time : times) {
        for (PortRecord& port : record.ports)
            for (const auto counter : {IBPMA_XMIT_PACKETS, IBPMA_XMIT_DATA})
                port.blocks[0].values[counter].number += 1000;
        record.stamp(Moment::now());
        time = milliseconds_of([&] { store::Checker(path).judge(std::array{&std::as_const(record)}, {}); });
    }
    const double first = times.front();
    times.erase(times.begin());
    std::printf("%6u made-up ports: first run %.2f s, later ones %.2f s, file %.0f MiB\n", ports,
                first / 1000, median(times) / 1000,
                static_cast<double>(std::filesystem::file_size(path)) / (1 << 20));
}

} // namespace
} // namespace ibpma::test

int main() {
    ibpma::test::time_state(25'600);
    ibpma::test::time_state(256'000);
}

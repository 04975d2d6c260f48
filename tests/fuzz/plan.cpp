// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <cstdlib>

#include <ibpma/error.hpp>

#include "health/plan.hpp"
#include "plan/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) try {
    using namespace ibpma;
    static const std::vector<PortRecord> ports{{{Node{"MF0;a:MQM9700/U1", {}, 1, true}, 1, 64}},
                                               {{Node{"b", {}, 2, true}, 2, 40}},
                                               {{Node{"c mlx5_0", {}, 3}, 3, 1}},
                                               {{Node{"c HCA-2", {}, 4}, 4, 2}}};
    static const health::PlanIndex index({ports.data(), &ports[1], &ports[2], &ports[3]});
    for (const health::PlannedCable& cable : cli::parse_plan({data, data + size}).plan.cables)
        for (const health::PlannedEnd& end : cable.ends)
            if (const health::LocatedEnd located = index.locate(end, cable.counts_adapters);
                located.port.has_value() != located.why_not.empty())
                std::abort();
    return 0;
} catch (const ibpma::Error&) {
    return 0;
}

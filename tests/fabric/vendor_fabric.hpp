// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/on_fabric.hpp"
#include "support/link_firmware.hpp"

namespace ibpma::test {

/// A switch and two adapters of NVIDIA's, whose vendor MADs an agent answers, and another maker's adapter.
class VendorFabric : public testing::Test {
protected:
    static constexpr const char* kTopology = R"(vendid=0x2c9
Ca 1 "gpu1" # "gpu1 mlx5_0"
[1] "leaf"[1] # lid 11 lmc 0 "" lid 0 4xHDR

vendid=0x2c9
Ca 1 "gpu2" # "gpu2 mlx5_0"
[1] "leaf"[2] # lid 12 lmc 0 "" lid 0 4xHDR

vendid=0x1175
Ca 1 "other" # "other mlx5_0"
[1] "leaf"[3] # lid 13 lmc 0 "" lid 0 4xHDR

vendid=0x2c9
Switch 4 "leaf" # "leaf" base port 0 lid 7 lmc 0
[1] "gpu1"[1] # "" lid 0 4xHDR
[2] "gpu2"[1] # "" lid 0 4xHDR
[3] "other"[1] # "" lid 0 4xHDR
)";

    void plant(unsigned lid, const std::string& request, const std::string& reply) const {
        std::filesystem::create_directories(agent.path() / std::to_string(lid));
        write_file(agent.path() / std::to_string(lid) / request, reply);
    }

    void plant(unsigned lid, const LinkFirmware& firmware, unsigned local_port = 1) const {
        for (const LinkFirmware::Register& each : firmware.registers(local_port))
            plant(lid, each.id + "-" + each.request, each.reply);
    }

    Outcome ibpma(const std::string& arguments) const {
        return fabric.run("bash -c 'VENDOR_AGENT=" + agent.path().string() +
                          " LD_PRELOAD=\"" VENDOR_AGENT " $LD_PRELOAD\" exec \"$@\"' - " IBPMA_PROGRAM " " +
                          arguments);
    }

    SimFabric fabric{std::string(kTopology)};
    TempDir agent;
};

} // namespace ibpma::test

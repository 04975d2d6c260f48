// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/on_fabric.hpp"
#include "support/link_firmware.hpp"

namespace ibpma::test {

/// NVIDIA's switch "leaf" has LID 7. Its adapters "gpu1" and "gpu2" have LIDs 11 and 12 and are on ports 1
/// and 2, and another maker's "other" has LID 13 and is on port 3.
class VendorFabric : public testing::Test {
protected:
    static std::string topology() {
        std::string hosts, ports;
        for (const auto& [name, port] :
             {std::pair<std::string, std::string>("gpu1", "1"), {"gpu2", "2"}, {"other", "3"}}) {
            hosts += (port == "3" ? "vendid=0x1175\n" : "vendid=0x2c9\n") + ("Ca 1 \"" + name) + "\" # \"" +
                     name + " mlx5_0\"\n[1] \"leaf\"[" + port + "] # lid 1" + port +
                     " lmc 0 \"\" lid 0 4xHDR\n\n";
            ports += "[" + port + "] \"" + name + "\"[1] # \"\" lid 0 4xHDR\n";
        }
        return hosts + "vendid=0x2c9\nSwitch 4 \"leaf\" # \"leaf\" base port 0 lid 7 lmc 0\n" + ports;
    }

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

    SimFabric fabric{topology()};
    TempDir agent;
};

} // namespace ibpma::test

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>

#include "health/link_limits.hpp"
#include "model/registers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
    using namespace ibpma;
    Registers registers;
    for (size_t index = 0, start = 0; index < registers.size() && start < size;
         ++index, start += kRegisterBytes)
        std::copy_n(data + start, std::min(kRegisterBytes, size - start),
                    registers[index].bytes.emplace().begin());
    PortRecord port{.link = {.state = size % 2 == 0 ? kStateActive : kStateDown, .rate = 400'000'000'000}};
    port.add(decode_registers(registers, port, {}));
    const LinkReport report(port, nullptr);
    report.figures();
    health::signal_complaints(report.signal, {});
    health::cable_complaints(port);
    return 0;
}

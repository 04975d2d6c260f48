// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <cstdlib>

#include "local/probes/hw_counters.hpp"

namespace {

void parse_as_each_reply(ibpma::netlink::Bytes payload) {
    using namespace ibpma;
    if (const auto device = netlink::parse_device(payload); device && device->name.empty())
        std::abort();
    netlink::parse_port(payload);
    netlink::parse_resources(payload);

    const CounterFilter all;
    const auto probed = local::NetlinkCounters(all).take({0, {payload.begin(), payload.end()}}, {});
    if (probed.has_value() != netlink::parse_statistics(payload).has_value())
        std::abort();
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    ibpma::netlink::Bytes datagram(data, size);
    parse_as_each_reply(datagram);
    while (const auto message = ibpma::netlink::take_message(datagram))
        parse_as_each_reply(message->payload);
    return 0;
}

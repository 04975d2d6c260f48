// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A node whose every reply is the fuzzer's.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <deque>

#include "fabric/remote_node.hpp"
#include "store/json.hpp"

namespace {

using namespace ibpma;

class FuzzedNode final : public mad::Transport {
public:
    explicit FuzzedNode(FuzzedDataProvider& input) : input_(input) {}

    /// Each reply starts as a valid one, or hardly any would get past the transaction id.
    std::error_code send(const mad::Address&, const mad::Packet& request, Clock::duration) override {
        for (int copies = input_.ConsumeIntegralInRange(0, 2); copies > 0; --copies) {
            mad::Arrival& reply = replies_.emplace_back(mad::Arrival{request});
            reply.packet.set(mad::kMethod, UMAD_METHOD_GET_RESP);
            for (int changes = input_.ConsumeIntegralInRange(0, 15); changes > 0; --changes) {
                const auto place = input_.ConsumeIntegral<std::uint8_t>();
                reply.packet.bytes[place] = input_.ConsumeIntegral<std::uint8_t>();
            }
        }
        return {};
    }

    std::optional<mad::Arrival> receive(Clock::time_point until) override {
        if (replies_.empty()) {
            now_ = until;
            return std::nullopt;
        }
        const mad::Arrival reply = replies_.front();
        replies_.pop_front();
        return reply;
    }

    Clock::time_point now() override { return now_; }

private:
    FuzzedDataProvider& input_;
    std::deque<mad::Arrival> replies_;
    Clock::time_point now_;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) try {
    FuzzedDataProvider input(data, size);
    const int action = input.ConsumeIntegralInRange(0, 2);
    const Wanted wanted{true, input.ConsumeBool(), input.ConsumeBool()};
    const fabric::PortList ports = input.ConsumeBool() ? fabric::PortList{{1}} : fabric::PortList{};

    mad::Exchange exchange(std::make_unique<FuzzedNode>(input), {});
    fabric::RemoteNode node(exchange, {7}, {.lid = 7}, ports);
    node.find_peers();
    const Record record = action == 0   ? node.read(wanted)
                          : action == 1 ? node.read_sum(wanted)
                                        : node.reset(fabric::Selection({}, wanted)).last;
    for (const PortRecord& port : record.ports)
        if (!port.has_values() && port.faults.empty())
            std::abort();
    store::json_text(Report(record));
    return 0;
} catch (const Error&) {
    return 0;
}

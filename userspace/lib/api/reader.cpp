// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ibpma/reader.hpp>

#include <infiniband/verbs.h>

#include <mutex>

#include "api/access.hpp"
#include "local/collector.hpp"

namespace ibpma {

struct Reader::State {
    State(const Options& options, local::Extras extras) : collector(options, std::move(extras)) {}

    std::mutex mutex;
    local::Collector collector;
};

Reader::Reader(const Options& options) : state_(std::make_unique<State>(options, local::Extras())) {}

Reader::Reader(ibv_context* context, unsigned port, const Options& options) {
    if (!context)
        throw Error(std::errc::invalid_argument, "the verbs context is null");
    Options one_port = options;
    one_port.ports = {std::string(ibv_get_device_name(context->device)) + "/" + std::to_string(port)};
    local::Extras extras;
    if (const int index = ibv_get_device_index(context->device); index >= 0)
        extras.device_index = index;
    state_ = std::make_unique<State>(one_port, std::move(extras));
}

Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

std::vector<PortName> Reader::ports() {
    const std::lock_guard lock(state_->mutex);
    return state_->collector.ports();
}

Snapshot Reader::snapshot() {
    const std::lock_guard lock(state_->mutex);
    return Access::snapshot(state_->collector.snapshot());
}

} // namespace ibpma

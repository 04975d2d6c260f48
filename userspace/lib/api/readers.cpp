// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public C++ classes that are handles on sources.
#include <infiniband/verbs.h>

#include <ibpma/fabric.hpp>
#include <ibpma/reader.hpp>

#include "api/access.hpp"
#include "api/shared_source.hpp"
#include "fabric/fabric.hpp"
#include "local/collector.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

fabric::Connection connection_by(std::string_view via) {
    const std::string_view name = trim(via);
    const size_t mark = name.find_last_of("/:");
    fabric::Connection connection;
    connection.device = name.substr(0, mark);
    if (mark == std::string_view::npos)
        return connection;
    const std::uint64_t port = parse_digits(name.substr(mark + 1)).value_or(0);
    if (port == 0 || port >= kAllPorts)
        throw Error(std::errc::invalid_argument,
                    "'" + std::string(via) + "' is not a device or a port, such as mlx5_0 or mlx5_0/1");
    connection.port = static_cast<unsigned>(port);
    return connection;
}

} // namespace

struct Reader::State {
    State(const Options& options, const local::Extras& extras)
        : collector([options, extras] {
              local::Extras own = extras;
              own.gone_as_errors =
                  true; // Otherwise a caller's sum over the ports would be unknown for a day.
              return std::make_unique<local::Collector>(options, own);
          }) {}

    SharedSource collector;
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
    state_ = std::make_unique<State>(one_port, extras);
}

Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

std::vector<PortName> Reader::ports() {
    std::vector<PortName> names;
    state_->collector.use(
        [&](RecordSource& source) { names = static_cast<local::Collector&>(source).ports(); });
    return names;
}

Snapshot Reader::snapshot() {
    return Access::snapshot(state_->collector.read());
}

struct Fabric::State {
    State(const fabric::Connection& connection, const std::string& cache)
        : sweeps([connection, cache] {
              auto whole = std::make_unique<fabric::Fabric>(connection, cache, Wanted());
              whole->discover();
              return whole;
          }) {}

    SharedSource sweeps;
};

Fabric::Fabric(const std::string& via, const std::string& cache)
    : state_(std::make_unique<State>(connection_by(via), cache)) {}

Fabric::Fabric(Fabric&& other) noexcept = default;
Fabric& Fabric::operator=(Fabric&& other) noexcept = default;
Fabric::~Fabric() = default;

Snapshot Fabric::snapshot() {
    return Access::snapshot(state_->sweeps.read());
}

} // namespace ibpma

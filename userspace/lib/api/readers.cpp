// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public C++ classes that are handles on readers.
#include <infiniband/verbs.h>

#include <ibpma/fabric.hpp>
#include <ibpma/reader.hpp>

#include "api/access.hpp"
#include "api/shared_reader.hpp"
#include "fabric/fabric.hpp"
#include "local/collector.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

local::Collector& as_collector(RecordReader& reader) {
    return static_cast<local::Collector&>(reader);
}

} // namespace

struct Reader::State {
    State(const Options& options, const local::Extras& extras)
        : collector({.named = options.ports, .exclude = options.exclude, .counters = options.counters},
                    [options, extras] {
                        auto opened = std::make_unique<local::Collector>(options, extras);
                        opened->require_named_ports();
                        return opened;
                    }) {}

    SharedReader collector;
};

Reader::Reader(const Options& options) : state_(std::make_unique<State>(options, local::Extras())) {}

Reader::Reader(ibv_context* context, unsigned port, const Options& options) {
    if (!context)
        refuse("the verbs context is null");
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
    state_->collector.use([&](RecordReader& reader) {
        for (const PortRecord& port : as_collector(reader).ports())
            names.push_back({port.node->name, port.number});
    });
    return names;
}

Snapshot Reader::snapshot() {
    return Access::snapshot(state_->collector.read());
}

Snapshot Reader::first_snapshot() {
    return Access::snapshot(
        state_->collector.read([](RecordReader& reader) { return as_collector(reader).read_first(); }));
}

Snapshot Reader::last_snapshot() {
    return Access::snapshot(
        state_->collector.read([](RecordReader& reader) { return as_collector(reader).read_last(); }));
}

struct Fabric::State {
    State(const std::string& via, const std::string& cache)
        : sweeps({.fabric = true}, [via, cache] {
              fabric::Connection connection;
              connection.send_from(via);
              auto whole = std::make_unique<fabric::Fabric>(connection, cache, Wanted(), true);
              whole->discover();
              return whole;
          }) {}

    SharedReader sweeps;
};

Fabric::Fabric(const std::string& via, const std::string& cache)
    : state_(std::make_unique<State>(via, cache)) {}

Fabric::Fabric(Fabric&& other) noexcept = default;
Fabric& Fabric::operator=(Fabric&& other) noexcept = default;
Fabric::~Fabric() = default;

Snapshot Fabric::snapshot() {
    return Access::snapshot(state_->sweeps.read());
}

} // namespace ibpma

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fabric/link_registers.hpp"
#include "fabric/locate.hpp"
#include "fabric/remote_node.hpp"
#include "fabric/sweeper.hpp"
#include "local/collector.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

/// A RemoteNode with an exchange of its own.
class OpenNode final : public RecordReader {
public:
    explicit OpenNode(const NodeRequest& request)
        : request_(request),
          naming_(load_name_map(request.connection)),
          local_(choose_local_port(request.connection)),
          exchange_(open_exchange(local_)),
          node_(open()) {}

    Record read(const ReadOptions& /*options*/) override {
        const Selection& selection = request_.selection;
        Record record = request_.sum ? node_.read_sum(selection.wanted) : node_.read(selection.wanted);
        record.keep_only(selection.filter);
        finish(record);
        return record;
    }

    void finish(Record& record) const {
        record.failed = std::ranges::any_of(record.ports, &PortRecord::has_read_errors);
        record.scope.via = local_.name();
    }

    RemoteNode& node() { return node_; }
    std::string via() const { return local_.name(); }

private:
    RemoteNode open() {
        const Location found = locate(request_.target, request_.ports, naming_, local_, exchange_);
        return {exchange_, found.address, {.guid = found.guid}, request_.ports, naming_, local_.directed};
    }

    NodeRequest request_;
    Naming naming_;
    LocalPort local_;
    mad::Exchange exchange_;
    RemoteNode node_;
};

/// Reads the far end of a local port, or throws Error. Either way, it names it in `near` if it can.
PortRecord read_far_end(PortRecord& near, Connection connection, Naming& naming, Wanted wanted) {
    connection.device = near.node->name;
    connection.port = near.number;
    const LocalPort local = choose_local_port(connection);
    mad::Exchange exchange = open_exchange(local);
    const auto exit = static_cast<std::uint8_t>(local.endpoint.plane.value_or(local.endpoint.general).number);
    const auto ends = mad::ports_at(exchange, {{}, {exit}});
    const std::optional<mad::FarEnd>& own_end = ends[0];
    const std::optional<mad::FarEnd>& far_end = ends[1];
    if (!far_end)
        throw Error(std::errc::timed_out, "the far end does not answer subnet management");
    naming.meet(far_end->node.guid, far_end->description);
    near.peer = naming.peer(*far_end);
    if (!far_end->lid)
        throw Error(std::errc::no_such_device,
                    port_label(*near.peer) + " has no LID; is a subnet manager running?");

    RemoteNode node(exchange, {*far_end->lid}, {.guid = far_end->node.port_guid},
                    {{far_end->node.local_port}}, naming, local.directed);
    PortRecord far = std::move(node.read(wanted).ports.front());
    if (own_end)
        far.peer = naming.peer(*own_end);
    return far;
}

} // namespace

Selection::Selection(std::vector<std::string> words, Wanted wanted)
    : words(std::move(words)), filter(this->words), wanted(wanted) {
    for (const std::string& word : this->words) {
        const CounterFilter one({word});
        if (one.wants_any(Origin::standard))
            continue;
        const bool lanes = one.wants_any(Origin::lane);
        const bool details = one.wants_any(Origin::detail);
        if (!lanes && !details)
            throw Error(std::errc::invalid_argument,
                        fmt::format("--counters: '{}' is not a counter that MADs can read; names are like "
                                    "symbol_error, PortXmitWait or 'vl*_data'",
                                    word));
        this->wanted.lanes |= lanes;
        this->wanted.details |= details;
    }
}

Fabric::Fabric(Connection connection, std::string cache, Wanted wanted, bool check_cache)
    : connection_(std::move(connection)),
      cache_(std::move(cache)),
      wanted_(wanted),
      check_cache_(check_cache) {}

Fabric::~Fabric() = default;

void Fabric::discover() {
    const auto walk = [&] {
        mad::Exchange exchange = open_exchange(choose_local_port(connection_));
        return discover_topology(exchange);
    };
    NameMap names = load_name_map(connection_);
    sweeper_ = std::make_unique<Sweeper>(cache_.empty() ? walk() : load_topology(cache_), wanted_, names,
                                         sweeper_.get());
    names_ = std::move(names);
    if (check_cache_ && !cache_.empty())
        sweeper_->doubt_cables();
}

Record Fabric::read(const ReadOptions& options) {
    if (!sweeper_)
        discover();
    const LocalPort local = choose_local_port(connection_);
    mad::Exchange exchange = open_exchange(local);
    Record record = sweeper_->sweep(exchange, options, local.directed);
    record.scope.via = local.name();
    return record;
}

void Fabric::add_link_health(Record& record, const std::vector<bool>& chosen) const {
    mad::Exchange exchange = open_exchange(choose_local_port(connection_));
    read_link_registers(exchange, sweeper_->layout(), chosen, record);
}

std::unique_ptr<RecordReader> open_node(const NodeRequest& request) {
    auto open = std::make_unique<OpenNode>(request);
    if (!request.sum)
        open->node().find_peers();
    return open;
}

ResetReport reset_counters(const NodeRequest& request) {
    OpenNode open(request);
    for (const PortRecord& port : local::Collector({}).ports())
        if (port.plane_of() && port_label(port) == open.via())
            throw Error(
                std::errc::invalid_argument,
                open.via() + " is a plane, which takes no reset; name its adapter's own device instead");
    ResetReport report = open.node().reset(request.selection);
    open.finish(report.last);
    return report;
}

void add_peers(Record& record, const Options& options, const Connection& connection, Wanted wanted) {
    Naming naming(load_name_map(connection));
    Record far_ends;
    std::vector<size_t> near_ends;
    std::vector<std::string> senders;
    bool failed = false;
    for (size_t index = 0; index < record.ports.size(); ++index) {
        PortRecord& near = record.ports[index];
        if (near.plane_of())
            continue;
        if (!is_infiniband(near.link_layer()) || !near.link.active()) {
            near.faults.push_back(
                {Cause::incomplete, "peer", "only an active InfiniBand port has one to ask"});
            failed = failed || !options.ports.empty();
            continue;
        }
        try {
            far_ends.ports.push_back(read_far_end(near, connection, naming, wanted));
            near_ends.push_back(index);
            senders.push_back(port_label(near));
            failed = failed || far_ends.ports.back().has_read_errors();
        } catch (const Error& error) {
            near.faults.push_back({Cause::incomplete, "peer", error.what()});
            failed = true;
        }
    }
    far_ends.keep_only(CounterFilter(options.counters));
    record.failed = record.failed || failed || (!record.ports.empty() && near_ends.empty());
    record.scope.via = join(senders);
    for (size_t i = near_ends.size(); i-- > 0;) {
        // Only now is it known which names are shared.
        PortRecord& far = far_ends.ports[i];
        const std::string label = naming.label(far.node->guid.value_or(0), far.node->name);
        far.node.edit().label = label;
        far.moment = record.moment;
        if (std::optional<PortId>& peer = record.ports[near_ends[i]].peer)
            peer->node.edit().label = label;
        record.ports.insert(record.ports.begin() + static_cast<std::ptrdiff_t>(near_ends[i]) + 1,
                            std::move(far));
    }
}

} // namespace ibpma::fabric

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "fabric/identity.hpp"
#include "fabric/link_registers.hpp"
#include "fabric/locate.hpp"
#include "fabric/managers.hpp"
#include "fabric/remote_node.hpp"
#include "fabric/routes.hpp"
#include "fabric/sweeper.hpp"
#include "local/collector.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

void finish(Record& record, const LocalPort& local) {
    record.failed = std::ranges::any_of(record.ports, &PortRecord::has_read_errors);
    record.scope.via = local.name();
}

void refuse_plane(const LocalPort& local) {
    for (const PortRecord& port : local::Collector({}).ports())
        if (port.plane_of() && port_label(port) == local.name())
            refuse(local.name() + " is a plane, which takes no reset; name its adapter's own device instead");
}

ResetReport reset_port(const PortRecord& port, mad::Exchange& exchange, const LocalPort& local) {
    std::vector<std::string> names;
    for (const Value* value : port.values())
        names.push_back(value->id->name);
    Fault why = identity_unknown();
    try {
        RemoteNode node(exchange, {port.lid.value_or(0)}, {.guid = port.guid.value_or(0)}, {{port.number}},
                        Naming(), local.directed);
        if (node.is_known())
            return node.reset(Selection(names));
    } catch (const Error& error) {
        why = {Cause::not_reset, "reset", error.what()};
    }
    ResetReport report{{.ports = {port}}, {{}}};
    discard_counters(report.last.ports, why);
    return report;
}

/// A name of one of this host's devices stands for its own ports, which are asked from itself.
NodeRequest with_own_device(NodeRequest request, bool is_reset) {
    const std::string name = request.target.name;
    const std::vector<unsigned> numbers = name.empty() ? std::vector<unsigned>() : ports_of_device(name);
    if (numbers.empty())
        return request;
    request.ports = ports_for(request.target, request.ports);
    if (!request.ports.all && request.ports.numbers.empty() && numbers.size() > 1) {
        if (is_reset)
            refuse_value("", name,
                         fmt::format("has several ports; name one, as in {}/{}", name, numbers.front()));
        request.ports.all = true;
    }
    request.connection.device = name;
    request.connection.port = request.ports.numbers.size() == 1 ? request.ports.numbers.front() : 0;
    request.target = {.guid = choose_local_port(request.connection).guid};
    return request;
}

/// What a request names, with an exchange of its own.
class OpenNodes final : public RecordReader {
public:
    OpenNodes(const NodeRequest& request, bool is_reset)
        : request_(with_own_device(request, is_reset)),
          local_(choose_local_port(request_.connection)),
          exchange_(open_exchange(local_)) {
        Naming naming(load_name_map(request_.connection));
        const std::vector<Location> locations =
            locate(request_.target, request_.ports, naming, local_, exchange_);
        for (const Location& found : locations) {
            try {
                nodes_.emplace_back(exchange_, found.address, Target{.guid = found.guid}, found.ports, naming,
                                    local_.directed);
            } catch (const Error& error) {
                // One of a host's adapters does not hide the others.
                if (locations.size() == 1 || is_reset)
                    throw;
                unread_.emplace_back(PortRecord{found.port}).faults = {{Cause::unread, "node", error.what()}};
            }
            has_ports_ = found.ports.all || !found.ports.numbers.empty();
        }
    }

    Record read(const ReadOptions& /*options*/) override {
        const Selection& selection = request_.selection;
        Record record{.moment = Moment::now(), .scope = {.fabric = true}};
        for (RemoteNode& node : nodes_) {
            Record own = request_.sum ? node.read_sum(selection.wanted) : node.read(selection.wanted);
            if (record.ports.empty())
                record = std::move(own);
            else
                std::ranges::move(own.ports, std::back_inserter(record.ports));
        }
        record.ports.insert(record.ports.end(), unread_.begin(), unread_.end());
        record.stamp(record.moment);
        record.keep_only(selection.filter);
        finish(record, local_);
        return record;
    }

    void find_peers() {
        for (RemoteNode& node : nodes_)
            node.find_peers();
    }

    ResetReport reset() {
        refuse_plane(local_);
        if (nodes_.size() > 1) {
            std::vector<std::string> labels;
            for (const RemoteNode& node : nodes_)
                labels.push_back("'" + node.label() + "'");
            refuse_value("", request_.target.name,
                         fmt::format("has {} ports; give one of {}", nodes_.size(), join_some(labels, 4)));
        }
        if (!has_ports_ && nodes_.front().is_switch())
            refuse("name the switch's ports, such as 3 or all; nothing was reset");
        ResetReport report = nodes_.front().reset(request_.selection);
        finish(report.last, local_);
        return report;
    }

private:
    NodeRequest request_;
    LocalPort local_;
    mad::Exchange exchange_;
    std::deque<RemoteNode> nodes_;
    std::vector<PortRecord> unread_;
    bool has_ports_ = false;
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
            refuse(
                fmt::format("--counters: '{}' is not a counter that MADs can read; names are like "
                            "symbol_error, PortXmitWait or 'vl*_data'",
                            word));
        this->wanted.lanes |= lanes;
        this->wanted.details |= details;
    }
}

Fabric::Fabric(Connection connection, std::string cache, Wanted wanted, bool for_verdict)
    : connection_(std::move(connection)),
      cache_(std::move(cache)),
      wanted_(wanted),
      for_verdict_(for_verdict),
      pace_(std::make_shared<mad::SubnetPace>()) {}

Fabric::~Fabric() = default;

mad::Exchange Fabric::open(LocalPort local) const {
    local.limits.pace = pace_;
    return open_exchange(local);
}

void Fabric::discover(const std::function<bool()>& stop) {
    const auto walk = [&] {
        mad::Exchange exchange = open(choose_port_for_sweep(connection_));
        return discover_topology(exchange, stop);
    };
    NameMap names = load_name_map(connection_);
    Topology topology = cache_.empty() ? walk() : load_topology(cache_);
    if (stop && stop())
        return;
    if (sweeper_)
        sweeper_->layout().lend_descriptions(topology);
    sweeper_ = std::make_unique<Sweeper>(topology, wanted_, names, sweeper_.get());
    names_ = std::move(names);
    if (for_verdict_ && !cache_.empty())
        sweeper_->doubt_cables();
}

Record Fabric::read(const ReadOptions& options) {
    if (!sweeper_)
        discover();
    const LocalPort local = choose_port_for_sweep(connection_);
    mad::Exchange exchange = open(local);
    Record record =
        local.state >= kStateActive
            ? sweeper_->sweep(exchange, options, local.directed)
            : sweeper_->list_links(
                  exchange, options,
                  {Cause::inactive, local.name(),
                   fmt::format("it is {}; is a subnet manager running?", state_name(local.state))});
    record.scope.via = local.name();
    if (for_verdict_ && !(options.stop && options.stop()))
        record.managers = find_managers(exchange, sweeper_->layout(), record, local);
    return record;
}

void Fabric::add_routes(Record& record, const std::vector<bool>& chosen) const {
    const LocalPort local = choose_port_for_sweep(connection_);
    mad::Exchange exchange = open(local);
    walk_routes(exchange, sweeper_->layout(), chosen, local, record);
}

void Fabric::add_link_health(Record& record, const std::vector<bool>& chosen) const {
    mad::Exchange exchange = open(choose_local_port(connection_));
    read_link_registers(exchange, sweeper_->layout(), chosen, record);
}

std::unique_ptr<RecordReader> open_node(const NodeRequest& request) {
    auto open = std::make_unique<OpenNodes>(request, false);
    if (!request.sum)
        open->find_peers();
    return open;
}

ResetReport reset_counters(const NodeRequest& request) {
    return OpenNodes(request, true).reset();
}

ResetReport reset_counters(const Connection& connection, const std::vector<PortRecord>& ports) {
    const LocalPort local = choose_local_port(connection);
    refuse_plane(local);
    mad::Exchange exchange = open_exchange(local);
    ResetReport all{{.scope = {.fabric = true}}, {}};
    const Moment began = Moment::now();
    for (const PortRecord& port : ports) {
        exchange.stage = {"Resetting", "ports", all.clearings.size(), ports.size()};
        ResetReport report = reset_port(port, exchange, local);
        PortRecord& last = all.last.ports.emplace_back(std::move(report.last.ports.front()));
        last.node = port.node;
        last.peer = port.peer;
        all.clearings.push_back(std::move(report.clearings.front()));
    }
    all.last.stamp(began);
    finish(all.last, local);
    return all;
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

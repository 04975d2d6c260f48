// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// <ibpma/ibpma.h>, whose handles wrap those of C++.
#include <strings.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <variant>

#include <ibpma/ibpma.h>
#include <ibpma/ibpma.hpp>

#include "api/access.hpp"
#include "model/words.hpp"

struct ibpma_options : ibpma::Options {};

struct ibpma_reader {
    std::variant<ibpma::Reader, ibpma::Fabric> handle;
};

struct ibpma_port : ibpma::Port {
    const ibpma_snapshot* owner;
    std::string label = name();
    std::string peer_label = peer();
};

struct ibpma_snapshot {
    explicit ibpma_snapshot(ibpma::Snapshot taken) : handle(std::move(taken)) {
        for (ibpma::Port& port : handle.ports())
            ports.push_back({std::move(port), this});
    }

    ibpma::Snapshot handle;
    std::vector<ibpma_port> ports;
    mutable std::once_flag json_made;
    mutable std::string json;
};

struct ibpma_rates {
    ibpma::Snapshot before;
    ibpma::Snapshot after;
    std::vector<ibpma::Rates> ports = rates(before, after);
    mutable std::once_flag sum_made{};
    mutable ibpma::Sum sum{};
};

struct ibpma_link : ibpma::LinkHealth {};

struct ibpma_job {
    ibpma::Job handle;
};

struct ibpma_check {
    ibpma::Check handle;
};

struct ibpma_result : ibpma::Check::Result {};

namespace ibpma::c {
namespace {

/// A fixed buffer, so that running out of memory can be reported too.
thread_local std::array<char, 1024> last_error;

void fail(int number, const char* message) {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    errno = number;
}

/// Returns what `work` makes, or null if it throws.
template <class Work>
auto or_null(Work work) noexcept -> decltype(work()) {
    try {
        return work();
    } catch (const Error& error) {
        fail(static_cast<int>(error.code()), error.what());
    } catch (const std::bad_alloc&) {
        fail(ENOMEM, "out of memory");
    } catch (const std::system_error& error) {
        fail(error.code().value(), error.what());
    } catch (const std::exception& error) {
        fail(EIO, error.what());
    }
    return {};
}

/// Returns 0, or -1 if `work` throws.
template <class Work>
int status_of(Work work) noexcept {
    const bool succeeded = or_null([&] {
        work();
        return true;
    });
    return succeeded ? 0 : -1;
}

template <class T>
T* not_null(T* argument, const char* name) {
    if (!argument)
        refuse(std::string(name) + " is NULL");
    return argument;
}

template <class T, class Result>
bool give(const std::optional<T>& value, Result* result) {
    if (value)
        *result = *value;
    return value.has_value();
}

/// The view must be of a whole string or literal.
const char* known(std::string_view text) {
    return text.empty() ? nullptr : text.data();
}

template <class Items>
auto item(const Items& list, size_t index) {
    return index < list.size() ? &list[index] : nullptr;
}

template <class Owner>
bool give_problem(const Owner& owner, size_t index, const char** what, const char** message) {
    const Problem* problem = or_null([&] { return item(owner.errors(), index); });
    if (problem) {
        *what = problem->what.c_str();
        *message = problem->message.c_str();
    }
    return problem != nullptr;
}

bool is_traffic(ibpma_traffic which) {
    return static_cast<size_t>(which) < kTraffic.size();
}

bool is_bytes(ibpma_traffic which) {
    return which == IBPMA_RX_BYTES || which == IBPMA_TX_BYTES;
}

/// ibpma_counter is never defined: a pointer to one is a pointer to a Counter.
const ibpma_counter* wrap(const Counter* counter) {
    return reinterpret_cast<const ibpma_counter*>(counter);
}

const Counter& unwrap(const ibpma_counter* counter) {
    return *reinterpret_cast<const Counter*>(counter);
}

/// Null unless the port is one of the later snapshot's.
const Rates* rates_of(const ibpma_rates* rates, const ibpma_port* port) {
    const Rates* found = rates && port ? item(rates->ports, port - port->owner->ports.data()) : nullptr;
    return found && &Access::interval(*found).port() == &Access::record(*port) ? found : nullptr;
}

const Sum* sum_of(const ibpma_rates* rates) {
    return !rates ? nullptr : or_null([&] {
        std::call_once(rates->sum_made, [&] { rates->sum = sum(rates->before, rates->after); });
        return &rates->sum;
    });
}

/// A fabric has no cache to wait for, so all of its snapshots are of one kind.
ibpma_snapshot* take(ibpma_reader* reader, Snapshot (Reader::*of_host)()) {
    return or_null([&] {
        Reader* host = std::get_if<Reader>(&not_null(reader, "reader")->handle);
        return new ibpma_snapshot(host ? (host->*of_host)() : std::get<Fabric>(reader->handle).snapshot());
    });
}

} // namespace

// C linkage ignores the namespace, so these define the header's functions.
#pragma GCC visibility push(default)
extern "C" {

const char* ibpma_last_error() {
    return last_error.data();
}

ibpma_options* ibpma_options_new() {
    return or_null([] { return new ibpma_options; });
}

void ibpma_options_free(ibpma_options* options) {
    delete options;
}

int ibpma_options_add_port(ibpma_options* options, const char* port) {
    return status_of([&] { not_null(options, "options")->ports.emplace_back(not_null(port, "port")); });
}

int ibpma_options_add_counter(ibpma_options* options, const char* counter) {
    return status_of(
        [&] { not_null(options, "options")->counters.emplace_back(not_null(counter, "counter")); });
}

int ibpma_options_set_exclude(ibpma_options* options, const char* expression) {
    return status_of([&] { not_null(options, "options")->exclude = not_null(expression, "expression"); });
}

int ibpma_options_set_sysfs_root(ibpma_options* options, const char* folder) {
    return status_of([&] { not_null(options, "options")->sysfs_root = not_null(folder, "folder"); });
}

int ibpma_options_set_timeout_ms(ibpma_options* options, uint32_t milliseconds) {
    return status_of(
        [&] { not_null(options, "options")->timeout = std::chrono::milliseconds(milliseconds); });
}

int ibpma_options_set_link(ibpma_options* options, bool wanted) {
    return status_of([&] { not_null(options, "options")->link = wanted; });
}

int ibpma_options_set_route(ibpma_options* options, ibpma_route route) {
    return status_of([&] {
        if (static_cast<unsigned>(route) > IBPMA_ROUTE_MAD)
            refuse("route is not an ibpma_route");
        not_null(options, "options")->route = static_cast<Route>(route);
    });
}

ibpma_reader* ibpma_reader_new(const ibpma_options* options) {
    return or_null([&] { return new ibpma_reader{options ? Reader(*options) : Reader()}; });
}

ibpma_reader* ibpma_reader_new_verbs(ibv_context* context, unsigned port, const ibpma_options* options) {
    return or_null(
        [&] { return new ibpma_reader{options ? Reader(context, port, *options) : Reader(context, port)}; });
}

ibpma_reader* ibpma_reader_new_fabric(const char* via, const char* cache) {
    return or_null([&] { return new ibpma_reader{Fabric(via ? via : "", cache ? cache : "")}; });
}

void ibpma_reader_free(ibpma_reader* reader) {
    delete reader;
}

ibpma_snapshot* ibpma_reader_snapshot(ibpma_reader* reader) {
    return take(reader, &Reader::snapshot);
}

ibpma_snapshot* ibpma_reader_first_snapshot(ibpma_reader* reader) {
    return take(reader, &Reader::first_snapshot);
}

ibpma_snapshot* ibpma_reader_last_snapshot(ibpma_reader* reader) {
    return take(reader, &Reader::last_snapshot);
}

ibpma_snapshot* ibpma_snapshot_from_json(const char* text) {
    return or_null([&] { return new ibpma_snapshot(Snapshot::from_json(not_null(text, "text"))); });
}

const char* ibpma_snapshot_to_json(const ibpma_snapshot* snapshot) {
    return or_null([&] {
        std::call_once(not_null(snapshot, "snapshot")->json_made,
                       [&] { snapshot->json = snapshot->handle.to_json(); });
        return snapshot->json.c_str();
    });
}

void ibpma_snapshot_free(ibpma_snapshot* snapshot) {
    delete snapshot;
}

bool ibpma_snapshot_time(const ibpma_snapshot* snapshot, int64_t* nanoseconds) {
    if (snapshot)
        *nanoseconds = std::chrono::nanoseconds(snapshot->handle.time().time_since_epoch()).count();
    return snapshot != nullptr;
}

const ibpma_port* ibpma_snapshot_port(const ibpma_snapshot* snapshot, size_t index) {
    return snapshot ? item(snapshot->ports, index) : nullptr;
}

const ibpma_port* ibpma_snapshot_find(const ibpma_snapshot* snapshot, const char* name) {
    if (!snapshot || !name)
        return nullptr;
    const ibpma_port* in_other_case = nullptr;
    for (const ibpma_port& port : snapshot->ports) {
        if (port.label == name)
            return &port;
        if (!in_other_case && strcasecmp(port.label.c_str(), name) == 0)
            in_other_case = &port;
    }
    return in_other_case;
}

bool ibpma_snapshot_problem(const ibpma_snapshot* snapshot, size_t index, const char** what,
                            const char** message) {
    return snapshot && give_problem(snapshot->handle, index, what, message);
}

const char* ibpma_port_text(const ibpma_port* port, ibpma_text which) {
    if (!port)
        return nullptr;
    const std::array<std::string_view, 9> texts{port->label,    port->device(),         port->peer_label,
                                                port->state(),  port->link_layer(),     port->bus_address(),
                                                port->netdev(), port->physical_state(), port->speed()};
    return static_cast<size_t>(which) < texts.size() ? known(texts[which]) : nullptr;
}

bool ibpma_port_number(const ibpma_port* port, ibpma_number which, uint64_t* value) {
    if (!port)
        return false;
    const std::array<std::optional<uint64_t>, 8> numbers{
        port->number(), port->guid(),         port->rate_bits_per_second(),
        port->resets(), port->query_errors(), port->is_plane() ? 1 : 0,
        port->width(),  port->lid()};
    return static_cast<size_t>(which) < numbers.size() && give(numbers[which], value);
}

bool ibpma_port_traffic(const ibpma_port* port, ibpma_traffic which, uint64_t* value, unsigned* marks) {
    const Count count = port && is_traffic(which) ? total(Access::record(*port), kTraffic[which]) : Count();
    if (!give(narrowed(count.current()), value))
        return false;
    *marks = count.at_least ? IBPMA_MARK_LOSSY : 0;
    return true;
}

const ibpma_counter* ibpma_port_counter(const ibpma_port* port, size_t index) {
    return port ? or_null([&] { return wrap(item(port->counters(), index)); }) : nullptr;
}

const ibpma_counter* ibpma_port_find(const ibpma_port* port, const char* name) {
    const auto index = port && name ? Access::index_of(*port, name) : std::nullopt;
    return index ? ibpma_port_counter(port, *index) : nullptr;
}

const char* ibpma_port_unit(const ibpma_port* port, const char* counter) {
    return port && counter ? known(port->unit(counter)) : nullptr;
}

bool ibpma_port_problem(const ibpma_port* port, size_t index, const char** what, const char** message) {
    return port && give_problem(*port, index, what, message);
}

const char* ibpma_counter_name(const ibpma_counter* counter) {
    return counter ? unwrap(counter).name.c_str() : nullptr;
}

const char* ibpma_counter_source(const ibpma_counter* counter) {
    return counter ? known(to_string(unwrap(counter).source)) : nullptr;
}

bool ibpma_counter_value(const ibpma_counter* counter, uint64_t* value, unsigned* marks) {
    if (!counter)
        return false;
    const Counter& read = unwrap(counter);
    *value = read.value;
    *marks = (read.saturated ? IBPMA_MARK_SATURATED : 0) | (read.stale ? IBPMA_MARK_STALE : 0) |
             (read.lossy ? IBPMA_MARK_LOSSY : 0);
    return true;
}

ibpma_rates* ibpma_rates_new(const ibpma_snapshot* before, const ibpma_snapshot* after) {
    return or_null([&] {
        return new ibpma_rates{not_null(before, "before")->handle, not_null(after, "after")->handle};
    });
}

void ibpma_rates_free(ibpma_rates* rates) {
    delete rates;
}

bool ibpma_rates_seconds(const ibpma_rates* rates, const ibpma_port* port, double* seconds) {
    const Rates* own = rates_of(rates, port);
    return own && give(own->seconds(), seconds);
}

bool ibpma_rates_traffic(const ibpma_rates* rates, const ibpma_port* port, ibpma_traffic which,
                         uint64_t* moved) {
    const Rates* own = rates_of(rates, port);
    return own && is_traffic(which) &&
           give(narrowed(Access::interval(*own).increase(kTraffic[which])), moved);
}

bool ibpma_rates_utilization(const ibpma_rates* rates, const ibpma_port* port, ibpma_traffic which,
                             double* share) {
    const Rates* own = rates_of(rates, port);
    return own && is_bytes(which) &&
           give(which == IBPMA_RX_BYTES ? own->rx_utilization() : own->tx_utilization(), share);
}

bool ibpma_rates_increase(const ibpma_rates* rates, const ibpma_port* port, const char* counter,
                          uint64_t* increase) {
    const Rates* own = rates_of(rates, port);
    return own && counter && give(own->increase(counter), increase);
}

const char* ibpma_rates_why_not(const ibpma_rates* rates, const ibpma_port* port, const char* counter) {
    const Rates* own = rates_of(rates, port);
    return own ? known(own->why_not(counter ? counter : "")) : "not a port of the later snapshot";
}

bool ibpma_rates_sum(const ibpma_rates* rates, ibpma_traffic which, uint64_t* moved) {
    const Sum* all = sum_of(rates);
    return all && is_bytes(which) && give(which == IBPMA_RX_BYTES ? all->rx_bytes : all->tx_bytes, moved);
}

bool ibpma_rates_sum_seconds(const ibpma_rates* rates, double* seconds) {
    const Sum* all = sum_of(rates);
    return all && give(all->seconds, seconds);
}

ibpma_link* ibpma_link_new(const ibpma_port* port, const ibpma_rates* rates) {
    return or_null([&] {
        const Rates* own = rates_of(rates, not_null(port, "port"));
        if (rates && !own)
            refuse("port is not a port of the later snapshot");
        return new ibpma_link{own ? LinkHealth(*own) : LinkHealth(*port)};
    });
}

void ibpma_link_free(ibpma_link* link) {
    delete link;
}

bool ibpma_link_number(const ibpma_link* link, const char* key, double* value) {
    return link && key && give(link->number(key), value);
}

bool ibpma_link_item(const ibpma_link* link, const char* key, size_t index, double* value) {
    return link && key && or_null([&] {
               const auto list = link->numbers(key);
               return index < list.size() && give(list[index], value);
           });
}

const char* ibpma_link_text(const ibpma_link* link, const char* key) {
    return link && key ? known(link->text(key)) : nullptr;
}

const char* ibpma_link_to_json(const ibpma_link* link) {
    return link ? link->to_json().c_str() : nullptr;
}

ibpma_job* ibpma_job_new() {
    return or_null([] { return new ibpma_job; });
}

void ibpma_job_free(ibpma_job* job) {
    delete job;
}

int ibpma_job_add(ibpma_job* job, const ibpma_snapshot* snapshot) {
    return status_of([&] { not_null(job, "job")->handle.add(not_null(snapshot, "snapshot")->handle); });
}

ibpma_snapshot* ibpma_job_totals(const ibpma_job* job) {
    return or_null([&] { return new ibpma_snapshot(not_null(job, "job")->handle.totals()); });
}

ibpma_check* ibpma_check_new() {
    return or_null([] { return new ibpma_check; });
}

void ibpma_check_free(ibpma_check* check) {
    delete check;
}

int ibpma_check_expect(ibpma_check* check, const char* rate) {
    return status_of([&] { not_null(check, "check")->handle.expect(not_null(rate, "rate")); });
}

int ibpma_check_limit(ibpma_check* check, const char* limit) {
    return status_of([&] { not_null(check, "check")->handle.limit(not_null(limit, "limit")); });
}

int ibpma_check_require_active(ibpma_check* check) {
    return status_of([&] { not_null(check, "check")->handle.require_active(); });
}

int ibpma_check_state(ibpma_check* check, const char* path) {
    return status_of([&] { not_null(check, "check")->handle.state(not_null(path, "path")); });
}

ibpma_result* ibpma_check_judge(const ibpma_check* check, ibpma_snapshot* const* snapshots, size_t count) {
    return or_null([&] {
        std::vector<Snapshot> handles;
        handles.reserve(count);
        for (size_t index = 0; index < count; ++index)
            handles.push_back(not_null(not_null(snapshots, "snapshots")[index], "a snapshot")->handle);
        return new ibpma_result{not_null(check, "check")->handle.judge(handles)};
    });
}

void ibpma_result_free(ibpma_result* result) {
    delete result;
}

const char* ibpma_result_verdict(const ibpma_result* result) {
    return result ? result->verdict.c_str() : nullptr;
}

const char* ibpma_result_summary(const ibpma_result* result) {
    return result ? result->summary.c_str() : nullptr;
}

size_t ibpma_result_checked(const ibpma_result* result) {
    return result ? result->checked : 0;
}

size_t ibpma_result_active(const ibpma_result* result) {
    return result ? result->active : 0;
}

bool ibpma_result_covered_seconds(const ibpma_result* result, double* seconds) {
    return result && give(result->covered_seconds, seconds);
}

const char* ibpma_result_finding(const ibpma_result* result, size_t index, ibpma_finding which) {
    const Check::Finding* finding = result ? item(result->findings, index) : nullptr;
    if (!finding)
        return nullptr;
    const std::array<std::string_view, 7> texts{finding->kind, finding->severity, finding->port,
                                                finding->peer, finding->counter,  finding->message,
                                                finding->role};
    return static_cast<size_t>(which) < texts.size() ? known(texts[which]) : nullptr;
}

bool ibpma_result_behind(const ibpma_result* result, size_t index, uint64_t* links) {
    const Check::Finding* finding = result ? item(result->findings, index) : nullptr;
    return finding && !finding->role.empty() && give(std::optional<uint64_t>(finding->behind), links);
}

} // extern "C"
#pragma GCC visibility pop

} // namespace ibpma::c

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
#include "api/answers.hpp"
#include "model/link.hpp"

struct ibpma_options : ibpma::Options {};

struct ibpma_reader {
    std::variant<ibpma::Reader, ibpma::Fabric> source;
};

struct ibpma_port {
    const ibpma::PortRecord& record;
    size_t place;
    std::string name;
    std::string peer;
};

struct ibpma_snapshot {
    explicit ibpma_snapshot(ibpma::Snapshot taken) : handle(std::move(taken)) {
        ports.reserve(record().ports.size());
        for (const ibpma::PortRecord& port : record().ports)
            ports.push_back({port, ports.size(), port_label(port), port.peer ? peer_label(*port.peer) : ""});
    }

    const ibpma::Record& record() const { return ibpma::Access::record(handle); }

    ibpma::Snapshot handle;
    std::vector<ibpma_port> ports;
};

struct ibpma_rates {
    ibpma::Snapshot before;
    ibpma::Snapshot after;
    std::vector<ibpma::Interval> intervals;
};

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
auto made(Work work) noexcept -> decltype(work()) {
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
int done(Work work) noexcept {
    const bool succeeded = made([&] {
        work();
        return true;
    });
    return succeeded ? 0 : -1;
}

template <class T>
T* given(T* argument, const char* name) {
    if (!argument)
        throw Error(std::errc::invalid_argument, std::string(name) + " is NULL");
    return argument;
}

template <class T>
bool store(const std::optional<T>& value, T* result) {
    if (value)
        *result = *value;
    return value.has_value();
}

/// The view must be of a whole string or literal.
const char* known(std::string_view text) {
    return text.empty() ? nullptr : text.data();
}

template <class T>
const T* item(const std::vector<T>& list, size_t index) {
    return index < list.size() ? &list[index] : nullptr;
}

bool store(const Problem* problem, const char** what, const char** message) {
    if (problem) {
        *what = problem->what.c_str();
        *message = problem->message.c_str();
    }
    return problem != nullptr;
}

bool is_traffic(ibpma_traffic which) {
    return static_cast<size_t>(which) < kTraffic.size();
}

/// ibpma_counter is never defined: a pointer to one is a pointer to a Counter.
const ibpma_counter* wrap(const Counter* counter) {
    return reinterpret_cast<const ibpma_counter*>(counter);
}

const Counter& unwrap(const ibpma_counter* counter) {
    return *reinterpret_cast<const Counter*>(counter);
}

/// Null unless the port is one of the later snapshot's.
const Interval* interval_of(const ibpma_rates* rates, const ibpma_port* port) {
    const Interval* interval = rates && port ? item(rates->intervals, port->place) : nullptr;
    return interval && &interval->port() == &port->record ? interval : nullptr;
}

} // namespace

// C linkage ignores the namespace, so these define the header's functions.
#pragma GCC visibility push(default)
extern "C" {

const char* ibpma_last_error() {
    return last_error.data();
}

ibpma_options* ibpma_options_new() {
    return made([] { return new ibpma_options; });
}

void ibpma_options_free(ibpma_options* options) {
    delete options;
}

int ibpma_options_add_port(ibpma_options* options, const char* port) {
    return done([&] { given(options, "options")->ports.emplace_back(given(port, "port")); });
}

int ibpma_options_add_counter(ibpma_options* options, const char* counter) {
    return done([&] { given(options, "options")->counters.emplace_back(given(counter, "counter")); });
}

int ibpma_options_set_exclude(ibpma_options* options, const char* expression) {
    return done([&] { given(options, "options")->exclude = given(expression, "expression"); });
}

int ibpma_options_set_sysfs_root(ibpma_options* options, const char* folder) {
    return done([&] { given(options, "options")->sysfs_root = given(folder, "folder"); });
}

int ibpma_options_set_timeout_ms(ibpma_options* options, uint32_t milliseconds) {
    return done([&] { given(options, "options")->timeout = std::chrono::milliseconds(milliseconds); });
}

int ibpma_options_set_route(ibpma_options* options, ibpma_route route) {
    return done([&] {
        if (static_cast<unsigned>(route) > IBPMA_ROUTE_MAD)
            throw Error(std::errc::invalid_argument, "route is not an ibpma_route");
        given(options, "options")->route = static_cast<Route>(route);
    });
}

ibpma_reader* ibpma_reader_new(const ibpma_options* options) {
    return made([&] { return new ibpma_reader{options ? Reader(*options) : Reader()}; });
}

ibpma_reader* ibpma_reader_new_verbs(ibv_context* context, unsigned port, const ibpma_options* options) {
    return made(
        [&] { return new ibpma_reader{options ? Reader(context, port, *options) : Reader(context, port)}; });
}

ibpma_reader* ibpma_reader_new_fabric(const char* via, const char* cache) {
    return made([&] { return new ibpma_reader{Fabric(via ? via : "", cache ? cache : "")}; });
}

void ibpma_reader_free(ibpma_reader* reader) {
    delete reader;
}

ibpma_snapshot* ibpma_reader_snapshot(ibpma_reader* reader) {
    const auto take = [](auto& source) { return new ibpma_snapshot(source.snapshot()); };
    return made([&] { return std::visit(take, given(reader, "reader")->source); });
}

void ibpma_snapshot_free(ibpma_snapshot* snapshot) {
    delete snapshot;
}

bool ibpma_snapshot_time(const ibpma_snapshot* snapshot, int64_t* nanoseconds) {
    if (snapshot)
        *nanoseconds = std::chrono::nanoseconds(snapshot->record().time.time_since_epoch()).count();
    return snapshot != nullptr;
}

const ibpma_port* ibpma_snapshot_port(const ibpma_snapshot* snapshot, size_t index) {
    return snapshot ? item(snapshot->ports, index) : nullptr;
}

const ibpma_port* ibpma_snapshot_find(const ibpma_snapshot* snapshot, const char* name) {
    if (!snapshot || !name)
        return nullptr;
    const ibpma_port* alike = nullptr;
    for (const ibpma_port& port : snapshot->ports) {
        if (port.name == name)
            return &port;
        if (!alike && strcasecmp(port.name.c_str(), name) == 0)
            alike = &port;
    }
    return alike;
}

bool ibpma_snapshot_problem(const ibpma_snapshot* snapshot, size_t index, const char** what,
                            const char** message) {
    return snapshot && store(item(snapshot->record().errors, index), what, message);
}

const char* ibpma_port_text(const ibpma_port* port, ibpma_text which) {
    if (!port)
        return nullptr;
    const PortRecord& record = port->record;
    const std::array<std::string_view, 7> texts{
        port->name,        record.device,      port->peer,   state_name(record.state),
        record.link_layer, record.bus_address, record.netdev};
    return static_cast<size_t>(which) < texts.size() ? known(texts[which]) : nullptr;
}

bool ibpma_port_number(const ibpma_port* port, ibpma_number which, uint64_t* value) {
    if (!port)
        return false;
    const PortRecord& record = port->record;
    const std::array<std::optional<uint64_t>, 6> numbers{
        record.port,   record.guid,         record.rate_bits_per_second,
        record.resets, record.query_errors, record.plane_of ? 1 : 0};
    return static_cast<size_t>(which) < numbers.size() && store(numbers[which], value);
}

bool ibpma_port_traffic(const ibpma_port* port, ibpma_traffic which, uint64_t* value, unsigned* marks) {
    if (!port || !is_traffic(which) || !store(traffic_total(port->record, kTraffic[which]), value))
        return false;
    *marks = total(port->record, kTraffic[which]).at_least ? IBPMA_MARK_LOSSY : 0;
    return true;
}

const ibpma_counter* ibpma_port_counter(const ibpma_port* port, size_t index) {
    return port ? wrap(item(port->record.counters, index)) : nullptr;
}

const ibpma_counter* ibpma_port_find(const ibpma_port* port, const char* name) {
    return port && name ? wrap(port->record.find(name)) : nullptr;
}

const char* ibpma_port_unit(const ibpma_port* port, const char* counter) {
    return port && counter ? known(unit_of(port->record, counter)) : nullptr;
}

bool ibpma_port_problem(const ibpma_port* port, size_t index, const char** what, const char** message) {
    return port && store(item(port->record.errors, index), what, message);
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
    return made([&] {
        return new ibpma_rates{given(before, "before")->handle, given(after, "after")->handle,
                               intervals(before->record(), after->record())};
    });
}

void ibpma_rates_free(ibpma_rates* rates) {
    delete rates;
}

bool ibpma_rates_seconds(const ibpma_rates* rates, const ibpma_port* port, double* seconds) {
    const Interval* interval = interval_of(rates, port);
    return interval && store(interval->seconds(), seconds);
}

bool ibpma_rates_traffic(const ibpma_rates* rates, const ibpma_port* port, ibpma_traffic which,
                         uint64_t* moved) {
    const Interval* interval = interval_of(rates, port);
    return interval && is_traffic(which) && store(traffic_moved(*interval, kTraffic[which]), moved);
}

bool ibpma_rates_utilization(const ibpma_rates* rates, const ibpma_port* port, ibpma_traffic which,
                             double* share) {
    const Interval* interval = interval_of(rates, port);
    return interval && is_traffic(which) && counts_bytes(kTraffic[which]) &&
           store(interval->utilization(kTraffic[which]), share);
}

bool ibpma_rates_increase(const ibpma_rates* rates, const ibpma_port* port, const char* counter,
                          uint64_t* increase) {
    const Interval* interval = interval_of(rates, port);
    return interval && counter && store(interval->increase(std::string_view(counter)), increase);
}

const char* ibpma_rates_why_not(const ibpma_rates* rates, const ibpma_port* port, const char* counter) {
    const Interval* interval = interval_of(rates, port);
    if (!interval)
        return "not a port of the later snapshot";
    return known(reason_for_no_rate(*interval, counter ? counter : ""));
}

ibpma_job* ibpma_job_new() {
    return made([] { return new ibpma_job; });
}

void ibpma_job_free(ibpma_job* job) {
    delete job;
}

int ibpma_job_add(ibpma_job* job, const ibpma_snapshot* snapshot) {
    return done([&] { given(job, "job")->handle.add(given(snapshot, "snapshot")->handle); });
}

ibpma_snapshot* ibpma_job_totals(const ibpma_job* job) {
    return made([&] { return new ibpma_snapshot(given(job, "job")->handle.totals()); });
}

ibpma_check* ibpma_check_new() {
    return made([] { return new ibpma_check; });
}

void ibpma_check_free(ibpma_check* check) {
    delete check;
}

int ibpma_check_expect(ibpma_check* check, const char* rate) {
    return done([&] { given(check, "check")->handle.expect(given(rate, "rate")); });
}

int ibpma_check_limit(ibpma_check* check, const char* limit) {
    return done([&] { given(check, "check")->handle.limit(given(limit, "limit")); });
}

int ibpma_check_require_active(ibpma_check* check) {
    return done([&] { given(check, "check")->handle.require_active(); });
}

ibpma_result* ibpma_check_judge(const ibpma_check* check, ibpma_snapshot* const* snapshots, size_t count) {
    return made([&] {
        std::vector<Snapshot> handles;
        handles.reserve(count);
        for (size_t place = 0; place < count; ++place)
            handles.push_back(given(given(snapshots, "snapshots")[place], "a snapshot")->handle);
        return new ibpma_result{given(check, "check")->handle.judge(handles)};
    });
}

void ibpma_result_free(ibpma_result* result) {
    delete result;
}

const char* ibpma_result_verdict(const ibpma_result* result) {
    return result ? result->verdict.c_str() : nullptr;
}

const char* ibpma_result_finding(const ibpma_result* result, size_t index, ibpma_finding which) {
    const Check::Finding* finding = result ? item(result->findings, index) : nullptr;
    if (!finding)
        return nullptr;
    const std::array<std::string_view, 6> texts{finding->kind, finding->severity, finding->port,
                                                finding->peer, finding->counter,  finding->message};
    return static_cast<size_t>(which) < texts.size() ? known(texts[which]) : nullptr;
}

} // extern "C"
#pragma GCC visibility pop

} // namespace ibpma::c

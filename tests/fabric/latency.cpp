// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Preloaded before ibsim's library, this gives MADs the timing of a fabric whose nodes answer in parallel.
//
// Each node serves one MAD at a time, in $LATENCY_US. Nothing sleeps: waiting for a reply advances a
// simulated clock, which is printed at exit. So the result leaves out the program's own CPU time and the
// machine's load. A MAD that ibsim drops costs its whole timeout. One thread must do all the sending and
// receiving.
//
// With $LATENCY_WIDE, switches claim 64-bit errors and wait, which read 0. $LATENCY_LOG gets each MAD sent.
#include <dlfcn.h>
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <string>

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

namespace {

using Microseconds = std::int64_t;

constexpr Microseconds kWire = 20; // The rest of a round trip, which overlaps freely.
constexpr Microseconds kHop = 20;  // For each hop of a directed route, which firmware forwards.
constexpr Microseconds kHost = 5;  // To send one MAD and to receive its reply.

constexpr int kPacketSize = 256;

struct Reply {
    int agent = 0;
    int length = kPacketSize;
    alignas(ib_user_mad) std::array<std::uint8_t, sizeof(ib_user_mad) + kPacketSize> umad{};

    bool is_lost() { return umad_status(umad.data()) != 0; }
};

Microseconds real_time() {
    timespec time{};
    REAL(clock_gettime)(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

/// A node is known by its LID or by its route, so two routes to one node count as two nodes.
std::string node_of(void* umad) {
    const auto* mad = static_cast<const char*>(umad_get_mad(umad));
    if (static_cast<std::uint8_t>(mad[1]) == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
        return "/" + std::string(mad + 129, mad[7]);
    return std::to_string(be16toh(umad_get_mad_addr(umad)->lid));
}

void widen(std::uint8_t* mad) {
    const int attribute = mad[16] << 8 | mad[17];
    std::uint8_t* data = mad + 64;
    // In ibsim, only switches have AllPortSelect.
    if (attribute == UMAD_ATTR_CLASS_PORT_INFO && (data[2] & 1) != 0)
        data[7] |= 0x40;
    if (attribute == 0x1d)
        std::fill(data + 72, mad + kPacketSize, 0);
}

class Timing {
public:
    /// ibsim answers at once, so the reply is fetched now and held until it is due.
    int hold_reply(int fd, void* request, Microseconds patience) {
        if (log_)
            std::fwrite(request, sizeof(Reply::umad), 1, log_);
        Reply reply;
        if (reply.agent = REAL(umad_recv)(fd, reply.umad.data(), &reply.length, 20'000); reply.agent < 0)
            return reply.agent;
        const auto* mad = static_cast<const std::uint8_t*>(umad_get_mad(request));
        if (wide_ && mad[1] == UMAD_CLASS_PERF_MGMT)
            widen(static_cast<std::uint8_t*>(umad_get_mad(reply.umad.data())));
        ++sent_;
        now_ += kHost;
        if (reply.is_lost()) {
            pending_.emplace(now_ + patience, reply);
            return 0;
        }
        const Microseconds one_way =
            (kWire + (mad[1] == UMAD_CLASS_SUBN_DIRECTED_ROUTE ? kHop * mad[7] : 0)) / 2;
        Microseconds& free_at = free_at_[node_of(request)];
        free_at = std::max(free_at, now_ + one_way) + service_;
        pending_.emplace(free_at + one_way, reply);
        if (answers_due_++ == 0)
            paused_at_ = real_time();
        return 0;
    }

    /// Advances the clock to the next reply, or else by the timeout.
    bool await(int timeout_ms) {
        const Microseconds until = now_ + 1000LL * std::max(timeout_ms, 0);
        const bool comes = !pending_.empty() && (timeout_ms < 0 || pending_.begin()->first <= until);
        now_ = comes ? std::max(now_, pending_.begin()->first) : until;
        return comes;
    }

    Reply take() {
        Reply reply = pending_.extract(pending_.begin()).mapped();
        if (!reply.is_lost() && --answers_due_ == 0)
            paused_for_ += real_time() - paused_at_;
        return reply;
    }

    /// Real time stands still while any answer is due.
    Microseconds monotonic() const {
        return (answers_due_ != 0 ? paused_at_ : real_time()) - paused_for_ + now_;
    }

    void report() const {
        if (sent_ != 0)
            std::fprintf(stderr, "latency: %.1f ms, %zu MADs\n", static_cast<double>(now_) / 1e3, sent_);
    }

private:
    const Microseconds service_ = getenv("LATENCY_US") ? std::strtol(getenv("LATENCY_US"), nullptr, 10) : 200;
    const bool wide_ = getenv("LATENCY_WIDE") != nullptr;
    std::FILE* const log_ = getenv("LATENCY_LOG") ? std::fopen(getenv("LATENCY_LOG"), "we") : nullptr;

    Microseconds now_ = 0;
    std::multimap<Microseconds, Reply> pending_;
    std::map<std::string, Microseconds> free_at_;
    size_t sent_ = 0;
    size_t answers_due_ = 0;
    Microseconds paused_at_ = 0;
    Microseconds paused_for_ = 0;
};

Timing& timing() {
    static Timing& only = *new Timing();
    return only;
}

[[gnu::destructor]] void report_at_exit() {
    timing().report();
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int umad_send(int fd, int agent, void* umad, int length, int timeout_ms, int retries) {
    const int result = REAL(umad_send)(fd, agent, umad, length, timeout_ms, retries);
    return result < 0 || timeout_ms == 0 ? result
                                         : timing().hold_reply(fd, umad, 1000LL * timeout_ms * (retries + 1));
}

extern "C" int umad_poll(int /*fd*/, int timeout_ms) {
    return timing().await(timeout_ms) ? 0 : -ETIMEDOUT;
}

extern "C" int umad_recv(int /*fd*/, void* umad, int* length, int timeout_ms) {
    if (!timing().await(timeout_ms)) {
        errno = timeout_ms == 0 ? EAGAIN : ETIMEDOUT;
        return -errno;
    }
    const Reply reply = timing().take();
    *length = std::min(*length, reply.length);
    std::memcpy(umad, reply.umad.data(), umad_size() + *length);
    return reply.agent;
}

/// The program's own timers must follow the simulated time.
extern "C" int clock_gettime(clockid_t clock, timespec* time) {
    if (clock != CLOCK_MONOTONIC)
        return REAL(clock_gettime)(clock, time);
    const Microseconds now = timing().monotonic();
    *time = {now / 1'000'000, now % 1'000'000 * 1000};
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

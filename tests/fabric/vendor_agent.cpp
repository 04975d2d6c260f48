// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Preloaded, this answers NVIDIA's vendor MADs, which ibsim lacks, and leaves other classes to libibumad.
//
// $VENDOR_AGENT/LID/ has a file REGISTER-REQUEST with the reply to each request, all in hexadecimal. A LID
// with no folder is silent. Each MAD is noted in $VENDOR_AGENT/log. With $VENDOR_AGENT_ALONE there is no
// fabric, and the agent also plays along with what mstlink does before it reads a register.
#include <dlfcn.h>
#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

namespace {

constexpr int kVendorClass = 0x0a;
constexpr int kAgent = 31;
constexpr size_t kMadSize = 256;

std::deque<std::vector<std::uint8_t>> replies;

bool alone() {
    return getenv("VENDOR_AGENT_ALONE") != nullptr;
}

template <class Function>
Function* next(Function* /*ours*/, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::uint32_t get(const std::uint8_t* bytes, size_t size) {
    std::uint32_t number = 0;
    for (size_t index = 0; index < size; ++index)
        number = number << 8 | bytes[index];
    return number;
}

void set(std::uint8_t* bytes, std::uint32_t number) {
    number = htobe32(number);
    std::memcpy(bytes, &number, sizeof number);
}

/// Returns false if no reply has been planted for this request.
bool read_register(const std::filesystem::path& node, unsigned id, std::uint8_t* data, size_t first,
                   size_t size) {
    std::array<char, 32> name{};
    std::snprintf(name.data(), name.size(), "%x-%08x%08x", id, get(data, 4), get(data + 4, 4));
    std::string text;
    if (!(std::ifstream(node / name.data()) >> text))
        return false;
    text.resize(2 * (first + size), '0');
    for (size_t index = 0; index < size; ++index)
        data[index] = static_cast<std::uint8_t>(std::stoul(text.substr(2 * (first + index), 2), nullptr, 16));
    return true;
}

/// Configuration space is memory, with a ConnectX-7's id and a mailbox that finishes at once.
void access_memory(std::uint8_t* mad) {
    static std::map<std::uint32_t, std::uint32_t> memory{{0xf0014, 0x218}, {0, 0x01100000}};
    const std::uint32_t modifier = get(mad + 20, 4), start = (modifier >> 24) << 16 | (modifier & 0xffff);
    for (size_t word = 0; word < (modifier >> 16 & 0x3f); ++word) {
        const auto address = static_cast<std::uint32_t>(start + 4 * word);
        if (mad[3] == 2)
            memory[address] = get(mad + 32 + 4 * word, 4);
        if (address == 0x1003fc && (memory[address] & 1) != 0) {
            memory[address] &= ~1U;
            memory[0x100000] = ~0U;
        }
        set(mad + 32 + 4 * word, memory[address]);
    }
}

/// Returns the status.
std::uint8_t answer(const std::filesystem::path& node, std::uint8_t* mad) {
    const std::uint32_t attribute = get(mad + 16, 2);
    if (attribute == 0x17) {
        set(mad + 160, std::filesystem::is_empty(node) ? 0 : 1U << 20);
        set(mad + 100, 28);
        set(mad + 104, 39);
        set(mad + 108, 1002);
    } else if (attribute == 0x51) {
        if (!read_register(node, get(mad + 20, 4), mad + 36, size_t{220} * get(mad + 32, 2), 220) && !alone())
            return 20;
    } else if (!alone()) {
        return 12;
    } else if (attribute == 0x50) {
        access_memory(mad);
    } else if (attribute == 0xff52) {
        std::uint8_t* data = mad + (mad[1] == kVendorClass ? 32 : 64);
        read_register(node, get(data + 4, 2), data + 20, 0, mad[1] == kVendorClass ? 204 : 44);
    }
    return 0;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int umad_open_port(const char* device, int port) {
    return alone() ? open("/dev/null", O_RDWR) : next(umad_open_port, "umad_open_port")(device, port);
}

int umad_register(int file, int management_class, int version, std::uint8_t rmpp, long* methods) {
    return alone() || management_class == kVendorClass
               ? kAgent
               : next(umad_register, "umad_register")(file, management_class, version, rmpp, methods);
}

int umad_send(int file, int agent, void* umad, int length, int timeout, int retries) {
    if (agent != kAgent)
        return next(umad_send, "umad_send")(file, agent, umad, length, timeout, retries);
    const auto* first = static_cast<const std::uint8_t*>(umad);
    std::vector<std::uint8_t> reply(first, first + umad_size() + kMadSize);
    auto* mad = static_cast<std::uint8_t*>(umad_get_mad(reply.data()));
    const char* given = getenv("VENDOR_AGENT");
    const std::filesystem::path folder = given ? given : ".";
    const std::string lid = std::to_string(be16toh(umad_get_mad_addr(umad)->lid));
    std::ofstream(folder / "log", std::ios::app)
        << lid << (mad[3] == 1 ? " get " : " set ") << std::hex << get(mad + 16, 2) << "\n";
    if (std::filesystem::exists(folder / lid)) {
        mad[5] = answer(folder / lid, mad);
        mad[3] = 0x81;
        replies.push_back(std::move(reply));
    }
    return 0;
}

int umad_poll(int file, int timeout) {
    return replies.empty() ? next(umad_poll, "umad_poll")(file, timeout) : 0;
}

int umad_recv(int file, void* umad, int* length, int timeout) {
    if (replies.empty())
        return alone() ? -(errno = ETIMEDOUT) : next(umad_recv, "umad_recv")(file, umad, length, timeout);
    std::memcpy(umad, replies.front().data(), replies.front().size());
    replies.pop_front();
    *length = kMadSize;
    return kAgent;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reading the same sysfs files again and again, and noticing when their folders change.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <ibpma/error.hpp>

#include "model/attempt.hpp"
#include "sysfs/descriptor.hpp"

namespace ibpma::sysfs {

/// One sysfs file, read again and again. A failure is named in every sample, but retried only after back-off.
class File {
public:
    enum class Kind : std::uint8_t {
        counter,     // The file was listed, so its absence is a fault.
        pma_counter, // Likewise, but a file that has always been empty is a counter that the port lacks.
        attribute,   // The file is optional.
        constant,    // The file is optional, and is read only once.
    };

    /// `what` is the path below `folder`, and names the file in errors.
    File(const std::string& folder, std::string_view what, Kind kind);

    template <class Value>
    std::optional<Value> read(const Attempt& attempt, std::optional<Value> (*parse)(std::string_view)) {
        Buffer buffer;
        const auto text = fetch(attempt, buffer);
        if (!text)
            return std::nullopt;
        std::optional<Value> value = parse(*text);
        if (value)
            accept(*text);
        else
            reject(attempt, *text);
        return value;
    }

    /// Reads without reporting a failure.
    template <class Value>
    std::optional<Value> peek(Progress& progress, Clock::time_point now,
                              std::optional<Value> (*parse)(std::string_view)) {
        std::vector<Fault> unreported;
        return read({progress, now, unreported}, parse);
    }

    /// Whether the file has turned out not to exist, or to stand for no counter.
    bool absent() const { return absent_ || blank_; }

    /// Whether the device refused the last read.
    bool refused() const { return refused_; }
    /// Puts off every read until retry().
    void hold() { backoff_.hold(); }
    void retry() {
        backoff_.succeed();
        refused_ = false;
    }

    /// Makes the next read open the file again, because its folder has changed. The back-off is kept.
    void reopen();

private:
    using Buffer = std::array<char, 256>;

    std::string_view what() const { return std::string_view(path_).substr(what_start_); }
    std::optional<std::string_view> fetch(const Attempt& attempt, Buffer& buffer);
    void accept(std::string_view text);
    void reject(const Attempt& attempt, std::string_view text);
    void fail(const Attempt& attempt, std::string message);
    void report(const Attempt& attempt) const;

    std::string path_;
    std::string remembered_; // A constant's text, or the reason for backing off.
    Backoff backoff_;
    Descriptor descriptor_;
    std::uint16_t what_start_;
    Kind kind_;
    bool absent_ = false;
    bool blank_ = false;
    bool refused_ = false;
    bool had_value_ = false;
    bool have_constant_ = false;
};

/// Reads a file once. A failure gives an empty string and is not reported.
std::string read_quietly(const std::string& folder, std::string_view what, const Attempt& attempt);
/// The same for a file that the kernel answers from memory, so that it cannot hang.
std::string read_quietly(const std::string& folder, std::string_view what);

struct Listing {
    std::vector<std::string> names; // In natural order, without hidden names.
    int error = 0;

    bool has(std::string_view name) const;
    /// Adds a fault unless the folder was listed or is simply not there.
    void report(const std::string& what, std::vector<Fault>& faults) const;
};

Listing list_folder(const std::string& path);

/// The last part of a symbolic link's target, which need not exist. Empty if the path is no link.
std::string link_name(const std::string& path);

/// Distinguishes a folder from a later one of the same name. Both members are 0 if there is no folder.
struct Identity {
    std::uint64_t inode = 0;
    std::uint64_t birth = 0;

    bool operator==(const Identity&) const = default;
};

Identity identify(const std::string& path);

inline bool exists(const std::string& path) {
    return identify(path).inode != 0;
}

/// Notices from modification times that entries came or went. A real sysfs keeps no such times.
class FolderWatch {
public:
    /// Call before listing the folder.
    void add(std::string path);
    void clear() { folders_.clear(); }
    bool changed() const;

private:
    struct Folder {
        std::string path;
        Identity identity;
        std::uint64_t modified;
        bool settled;
    };
    std::vector<Folder> folders_;
};

/// The counter files of one folder of a port. Each keeps its back-off when the folder is listed again.
class FileSet {
public:
    FileSet(std::string port_folder, std::string folder, File::Kind kind)
        : port_folder_(std::move(port_folder)), folder_(std::move(folder)), kind_(kind) {}

    /// Lists the folder and closes every file, since any may have been replaced. A file that has gone stays
    /// listed, so that it is reported as missing, unless `may_go` accepts its name.
    void list(FolderWatch& watch, const std::function<bool(std::string_view)>& may_go = {});

    const Listing& listing() const { return listing_; }
    void report(std::vector<Fault>& faults) const { listing_.report(folder_, faults); }

    /// Call before reading the files again after a failure. Firmware logs each read that it refuses, so one
    /// refused file, a different one each time, is tried on behalf of them all.
    void try_one_refused(const Attempt& attempt);

    /// The pointer is valid until the next list().
    File* file(const std::string& name);

private:
    std::string port_folder_;
    std::string folder_;
    File::Kind kind_;
    Listing listing_;
    std::map<std::string, File> files_;
    Backoff probe_backoff_;
    size_t probes_ = 0;
};

} // namespace ibpma::sysfs

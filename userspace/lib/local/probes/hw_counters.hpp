// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port's hw_counters, which hold the module's counters and the driver's, by netlink and as files.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "local/probe.hpp"

namespace ibpma::local {

/// The module's entries that say how far to trust its counters. An older module has only the first five.
enum TrustEntry : std::uint8_t {
    kSaturated,
    kLossy,
    kStale,
    kResets,
    kQueryErrors,
    kLosses,
    kErrorSource,
    kClears,
    kUnprobed, // A port that has never answered has this entry alone.
    kTrustEntries
};

using Trust = std::array<std::optional<std::uint64_t>, kTrustEntries>;

/// What the names in one port's hw_counters mean, by netlink or in sysfs.
struct HwLayout {
    struct Item {
        size_t index; // Among the names.
        CounterId id; // Without the module's prefix.
        bool from_module;

        /// Null for a lane or a driver's counter.
        const PmaCounter* standard() const { return from_module ? id->standard : nullptr; }
    };

    HwLayout() = default;
    /// With `in_kernel_order`, a standard name before the module's entries is known to be the driver's own.
    HwLayout(const std::vector<std::string>& names, bool in_kernel_order);

    bool has_module() const;

    std::vector<Item> items; // The module's come first, in reading_order().
    std::array<std::optional<size_t>, kTrustEntries> trust_indexes;
};

/// A key that sorts traffic first, then the other standard counters, then the rest.
size_t reading_order(const PmaCounter* standard);

/// One port's hw_counters by netlink.
class NetlinkCounters {
public:
    explicit NetlinkCounters(const CounterFilter& filter) : filter_(&filter) {}

    /// False while backing off, and once it is known that the reply holds nothing that is wanted.
    bool due(Clock::time_point now) const { return worth_asking_ && backoff_.due(now); }

    /// Gives nothing if the reply is a failure; then call fail().
    std::optional<Probed> take(const netlink::Reply& reply, Span taken);

    /// `has_statistics` tells a driver's fault from a port that simply has none.
    void fail(int error, bool has_statistics, Clock::time_point now);

    /// Every name in the last reply; none after a failure.
    const std::vector<std::string>& names() const { return names_; }
    /// Whether `names` has changed since this was last called.
    bool names_changed() { return std::exchange(names_changed_, false); }
    bool has_module() const { return layout_.has_module(); }
    /// Empty unless the last request failed.
    const std::string& failure() const { return failure_; }

private:
    void set_names(std::vector<std::string> names);

    const CounterFilter* filter_;
    std::vector<std::string> names_;
    HwLayout layout_;
    Backoff backoff_;
    std::string failure_;
    bool worth_asking_ = true;
    bool names_changed_ = false;
};

/// The hw_counters/ folder of a port, or of a device.
class HwFiles : public Probe {
public:
    HwFiles(const std::string& folder, const Settings& settings)
        : settings_(&settings), files_(folder, "hw_counters", sysfs::File::Kind::counter) {}

    /// Call plan() before the next read().
    void list(sysfs::FolderWatch& watch) override;
    /// Chooses the files that are wanted and that netlink did not bring.
    void plan(const std::vector<std::string>& by_netlink);
    Probed read(const ProbeCall& call) override;

    const sysfs::Listing& listing() const { return files_.listing(); }
    bool has_module() const { return has_module_; }
    bool module_is_loaded() const { return module_inode_ != 0; }
    bool reads_any() const { return !chosen_.empty(); }
    bool reads_unprobed() const { return trust_files_[kUnprobed] != nullptr; }

private:
    Trust read_trust(const Attempt& attempt);
    bool read_values(const Attempt& attempt, Trust& trust);

    const Settings* settings_;
    sysfs::FileSet files_;
    std::uint64_t module_inode_ = 0; // A module that is loaded again starts its totals again.
    std::vector<std::pair<HwLayout::Item, sysfs::File*>> chosen_; // In the order of reading.
    std::vector<std::optional<std::uint64_t>> values_;            // One for each of `chosen_`.
    std::array<sysfs::File*, kTrustEntries> trust_files_{};
    sysfs::File* unwanted_first_ = nullptr; // Read only because it starts the kernel's cache period.
    bool has_module_ = false;

    bool failing_ = false;
};

} // namespace ibpma::local

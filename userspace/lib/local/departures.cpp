// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/departures.hpp"

#include <algorithm>

namespace ibpma::local {
namespace {

constexpr size_t kMostGone = 64;
constexpr std::chrono::minutes kAdapterIsMissedFor = std::chrono::hours(24);
// Virtual functions and planes are removed on purpose, so they are forgotten before any alert would fire.
constexpr std::chrono::minutes kVirtualIsMissedFor{1};

/// Whether the list has the device, perhaps renamed or registered anew.
bool accounts_for(const DeviceList& list, const Device& device) {
    const std::uint64_t inode = device.series.folder_inode;
    return std::ranges::any_of(list.devices,
                               [&](const Device& other) {
                                   return other.name == device.name ||
                                          (other.series == device.series && other.series != Series()) ||
                                          (!device.bus_address.empty() &&
                                           other.bus_address == device.bus_address &&
                                           other.plane_of.has_value() == device.plane_of.has_value());
                               }) ||
           (inode != 0 && std::ranges::count(list.excluded_inodes, inode) != 0);
}

} // namespace

void Departures::update(const std::shared_ptr<const DeviceList>& list, Clock::time_point now) {
    const bool is_news = list != last_;
    std::erase_if(gone_, [&](const Departure& departure) {
        return now >= departure.forget_at || (is_news && accounts_for(*list, departure.device));
    });
    // An incomplete list does not show that anything has gone.
    if (!is_news || !list->errors.empty())
        return;
    if (last_ && last_->devices != list->devices)
        for (const Device& device : last_->devices)
            if (!accounts_for(*list, device))
                gone_.push_back({device, now + (device.is_virtual || device.plane_of ? kVirtualIsMissedFor
                                                                                     : kAdapterIsMissedFor)});
    while (gone_.size() > kMostGone)
        gone_.pop_front();
    last_ = list;
}

} // namespace ibpma::local

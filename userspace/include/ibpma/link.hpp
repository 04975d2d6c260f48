// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ibpma/rates.hpp>

namespace ibpma {

/// A link's bit error rates, cable, PCIe and pause, from a Reader that has Options::link. A key is as in
/// `ibpma link --json`, such as "signal.raw_ber" or "cable.serial". What is unknown is empty.
///
/// It never changes and is cheap to copy, and any number of threads may read it at once.
class IBPMA_API LinkHealth {
public:
    /// The ratios are those since the counters were last cleared.
    explicit LinkHealth(const Port& port);
    /// The ratios are those between the two snapshots.
    explicit LinkHealth(const Rates& rates);

    /// With no error there is no "signal.raw_ber", but a "signal.raw_ber_below". True is 1.
    std::optional<double> number(std::string_view key) const noexcept;
    /// A list, such as "cable.rx_dbm" by lane.
    std::vector<std::optional<double>> numbers(std::string_view key) const;
    /// It may hold any bytes from a device, and lasts as long as any copy of this object.
    std::string_view text(std::string_view key) const noexcept;
    /// Every key that is known, and why others are absent, as one JSON object.
    const std::string& to_json() const noexcept;

private:
    struct Data;
    std::shared_ptr<const Data> data_;
};

} // namespace ibpma

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Who holds a device, for people and for programs.
#pragma once

#include "model/report.hpp"
#include "model/users.hpp"

namespace ibpma::cli {

Figures user_figures(const User& user);

/// Such as "python (pid 4711, alice, job 42)". It may hold any bytes.
std::string user_text(const User& user);

/// A line for each process, and then one for each device that the kernel uses too.
std::string users_table(const Users& users);

/// A line for each device, such as "mlx5_0 was also held by ...".
std::string sharing_text(const OtherUsers& others);

} // namespace ibpma::cli

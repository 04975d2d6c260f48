// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <ibpma/check.hpp>
#include <ibpma/counter.hpp>
#include <ibpma/error.hpp>
#include <ibpma/fabric.hpp>
#include <ibpma/job.hpp>
#include <ibpma/link.hpp>
#include <ibpma/rates.hpp>
#include <ibpma/reader.hpp>
#include <ibpma/snapshot.hpp>

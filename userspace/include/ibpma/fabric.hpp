// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>
#include <string>

#include <ibpma/snapshot.hpp>

namespace ibpma {

/// Reads every port of the fabric by MAD, as `ibpma fabric` does. It needs access to /dev/infiniband/umad*,
/// and never resets a counter. Threads, fork() and moves are as for a Reader.
class IBPMA_API Fabric {
public:
    /// Discovers the fabric; make a new Fabric to discover it again. `via` is the local device or port to
    /// send from, such as "mlx5_0/1"; by default it is the first active InfiniBand port. `cache` names a file
    /// from `ibnetdiscover --cache`, which takes the place of discovery. Throws Error, naming the cause.
    explicit Fabric(const std::string& via = {}, const std::string& cache = {});
    Fabric(Fabric&& other) noexcept;
    Fabric& operator=(Fabric&& other) noexcept;
    ~Fabric();

    /// Sweeps the fabric on the calling thread. Whatever did not answer is in the snapshot's errors(). It
    /// throws only std::bad_alloc.
    Snapshot snapshot();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace ibpma

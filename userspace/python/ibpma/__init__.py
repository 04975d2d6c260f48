# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""RDMA port counters that are right, or marked, or absent.

    with ibpma.measure(ports=["mlx5_0"]) as m:
        train_step()
    print(m.tx_bytes, m.rx_bytes, m.seconds)

Integers are exact, and what is unknown is None, never 0.
"""

from ._check import Finding, Result, check
from ._library import Error, Problem
from ._rates import Job, Measurement, Rates, measure, rates
from ._readers import Fabric, Reader
from ._snapshot import Counter, Port, Snapshot

__all__ = [
    "Counter",
    "Error",
    "Fabric",
    "Finding",
    "Job",
    "Measurement",
    "Port",
    "Problem",
    "Rates",
    "Reader",
    "Result",
    "Snapshot",
    "check",
    "measure",
    "rates",
]

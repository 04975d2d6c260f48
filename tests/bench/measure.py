# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""measure.py BENCH_PAIR: ibpma.measure() beside the two C++ snapshots that it takes, on a made-up host."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ibpma

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from host import add_port

ROUNDS = 9
CALLS = 500


def python_microseconds(root):
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        with ibpma.measure(sysfs_root=root):
            pass
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def compare(ports):
    with tempfile.TemporaryDirectory() as root:
        for number in range(ports):
            add_port(root, f"mlx5_{number}")
        time.sleep(2)  # A reader lists a folder again for as long as it is newly changed.
        # The two take turns, so that a change in the machine's load falls on both.
        rounds = [
            (float(subprocess.check_output([sys.argv[1], root, str(CALLS)])), python_microseconds(root))
            for _ in range(ROUNDS)
        ]
    native, python = map(statistics.median, zip(*rounds))
    print(f"{ports:5} {native:17.1f} {python:13.1f} {1.2 * native + 50:9.1f}")


print("ports  2 snapshots (us) measure (us) limit (us)")
compare(1)
compare(8)

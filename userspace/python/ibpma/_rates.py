# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What ports did between snapshots."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import _library as c
from ._library import Handle, Path, lib
from ._readers import Reader, words
from ._snapshot import Port, Snapshot, handle_of, link_of


class Rates:
    """What one port did between two snapshots.

    A result is None, and never 0 or a spike, if its counter is missing, saturated or stale, was reset or lost
    counts, or belongs to a device that is new or was replaced.
    """

    def __init__(self, pairs: Handle, port: Port) -> None:
        self._key = (pairs, port._address)
        self._port = port

    def __repr__(self) -> str:
        return f"<ibpma.Rates {self.port.name!r} {_summary(self)}>"

    @property
    def port(self) -> Port:
        """The port as the later snapshot has it."""
        return self._port

    @property
    def seconds(self) -> float | None:
        """The time between the port's two readings. None also if one read stalled for half of that time."""
        return c.real(lib.rates_seconds, *self._key)

    @property
    def rx_bytes(self) -> int | None:
        return c.integer(lib.rates_traffic, *self._key, c.RX_BYTES)

    @property
    def tx_bytes(self) -> int | None:
        return c.integer(lib.rates_traffic, *self._key, c.TX_BYTES)

    @property
    def rx_packets(self) -> int | None:
        return c.integer(lib.rates_traffic, *self._key, c.RX_PACKETS)

    @property
    def tx_packets(self) -> int | None:
        return c.integer(lib.rates_traffic, *self._key, c.TX_PACKETS)

    @property
    def rx_utilization(self) -> float | None:
        """The share of the link's data rate that was in use. 1 is the whole link."""
        return c.real(lib.rates_utilization, *self._key, c.RX_BYTES)

    @property
    def tx_utilization(self) -> float | None:
        return c.real(lib.rates_utilization, *self._key, c.TX_BYTES)

    @property
    def link(self) -> dict[str, Any]:
        """As Port.link, with the ratios and pauses between the two snapshots."""
        return link_of(self._key[1], self._key[0])

    def increase(self, counter: str) -> int | None:
        """How much the counter with exactly this name grew, in its own unit."""
        return c.integer(lib.rates_increase, *self._key, c.encode(counter))

    def why_not(self, counter: str) -> str | None:
        """Why the counter, or a total such as "tx_bytes", has no rate. None if it has one."""
        return c.text(lib.rates_why_not(*self._key, c.encode(counter)))


class Measurement(Mapping[str, Rates]):
    """The Rates of each port by name, and their sums. measure() and rates() make one."""

    def __init__(self, reader: Reader | None) -> None:
        self._reader = reader
        self._ends: tuple[Snapshot, Handle] | None = None

    def __enter__(self) -> Measurement:
        if self._reader is None:
            raise TypeError("only what measure() returns can measure a block")
        self._ends = None
        self._start = self._reader.first_snapshot()
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._reader is not None
        self._pair(self._start, self._reader.last_snapshot())

    def __repr__(self) -> str:
        return f"<ibpma.Measurement {_summary(self) if self._ends else 'not ended'}>"

    def _pair(self, before: Snapshot, after: Snapshot) -> None:
        self._ends = after, Handle(lib.rates_new(handle_of(before), handle_of(after)), lib.rates_free)

    def _ended(self) -> tuple[Snapshot, Handle]:
        if self._ends is None:
            raise RuntimeError("a measurement has its results only after its `with` block has ended")
        return self._ends

    def __getitem__(self, name: str) -> Rates:
        after, pairs = self._ended()
        return Rates(pairs, after[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._ended()[0])

    def __len__(self) -> int:
        return len(self._ended()[0])

    @property
    def rx_bytes(self) -> int | None:
        """The sum, with no plane counted twice. None if a port is unknown or has gone, or there is none."""
        return c.integer(lib.rates_sum, self._ended()[1], c.RX_BYTES)

    @property
    def tx_bytes(self) -> int | None:
        return c.integer(lib.rates_sum, self._ended()[1], c.TX_BYTES)

    @property
    def seconds(self) -> float | None:
        """The longest of the ports' times. None if any is unknown."""
        return c.real(lib.rates_sum_seconds, self._ended()[1])


def _summary(of: Rates | Measurement) -> str:
    return f"tx_bytes={of.tx_bytes} rx_bytes={of.rx_bytes} seconds={of.seconds}"


def rates(before: Snapshot, after: Snapshot) -> Measurement:
    """What each port of `after` did since `before`. The snapshots may come from different Readers."""
    measurement = Measurement(None)
    measurement._pair(before, after)
    return measurement


@functools.lru_cache(maxsize=16)
def _shared_reader(
    ports: str | tuple[str, ...],
    counters: tuple[str, ...],
    exclude: str | None,
    sysfs_root: str,
    timeout: float,
    route: str,
) -> Reader:
    reader = Reader(
        ports, counters=counters, exclude=exclude, sysfs_root=sysfs_root, timeout=timeout, route=route
    )
    reader.snapshot()  # The first read opens every file, and would look like a stall beside a short block.
    return reader


def measure(
    ports: str | Iterable[str] | None = None,
    *,
    counters: str | Iterable[str] | None = None,
    exclude: str | None = None,
    sysfs_root: Path | None = None,
    timeout: float = 2.0,
    route: str = "automatic",
) -> Measurement:
    """Measures a `with` block, even one that raises. The arguments are Reader's.

    Calls with the same arguments share a Reader, so each costs only its two snapshots.
    """
    root = os.fspath(sysfs_root or "")
    chosen = ports if isinstance(ports, str) else words(ports)
    return Measurement(_shared_reader(chosen, words(counters), exclude, root, timeout, route))


class Job:
    """Adds up many snapshots. A reset or a stuck counter costs only the interval that it falls in."""

    def __init__(self) -> None:
        self._handle = Handle(lib.job_new(), lib.job_free)

    def add(self, snapshot: Snapshot) -> None:
        """Takes snapshots in the order in which they were read. Memory does not grow with their number."""
        c.succeed(lib.job_add(self._handle, handle_of(snapshot)))

    def totals(self) -> Snapshot:
        """The increases since the first snapshot. An inexact one is lossy or absent, and `errors` say why."""
        return Snapshot(lib.job_totals(self._handle))

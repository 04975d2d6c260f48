# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Ports at one moment."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from ctypes import byref, c_uint, c_uint64
from typing import Any, NamedTuple

from . import _library as c
from ._library import Handle, Problem, lib


class Counter(NamedTuple):
    """One counter at one moment. Check the three marks before trusting the value."""

    name: str
    value: int
    unit: str | None  # Such as "bytes", "4-byte words", "packets", "ticks" or "events".
    source: str
    saturated: bool  # It is stuck at its hardware maximum now.
    stale: bool  # The last query failed, so this is the last value known.
    lossy: bool  # It has lost counts at some time, so the value is a lower bound.


class Port:
    """One port at one moment. No attribute asks the device again."""

    def __init__(self, snapshot: Handle, address: int) -> None:
        self._snapshot = snapshot  # It owns the address.
        self._address = address
        self._counters: dict[str, Counter] | None = None

    def __repr__(self) -> str:
        return f"<ibpma.Port {self.name!r} {self.state}>"

    def _text(self, which: int) -> str | None:
        return c.text(lib.port_text(self._address, which))

    def _number(self, which: int) -> int | None:
        return c.integer(lib.port_number, self._address, which)

    def _traffic(self, which: int) -> tuple[int | None, int]:
        value, marks = c_uint64(), c_uint()
        known = lib.port_traffic(self._address, which, byref(value), byref(marks))
        return value.value if known else None, marks.value

    def _counter(self, address: int) -> Counter:
        value, marks = c_uint64(), c_uint()
        lib.counter_value(address, byref(value), byref(marks))
        name = lib.counter_name(address)
        return Counter(
            c.decode(name),
            value.value,
            c.text(lib.port_unit(self._address, name)),
            c.decode(lib.counter_source(address)),
            *(bool(marks.value & mark) for mark in (c.SATURATED, c.STALE, c.LOSSY)),
        )

    @property
    def name(self) -> str:
        """Such as "mlx5_0/1", or "leaf3/25" in a fabric."""
        return self._text(0) or ""

    @property
    def device(self) -> str | None:
        return self._text(1)

    @property
    def peer(self) -> str | None:
        """The name of the port at the far end of the cable. Only a Fabric knows it."""
        return self._text(2)

    @property
    def state(self) -> str | None:
        return self._text(3)

    @property
    def link_layer(self) -> str | None:
        return self._text(4)

    @property
    def bus_address(self) -> str | None:
        return self._text(5)

    @property
    def netdev(self) -> str | None:
        return self._text(6)

    @property
    def physical_state(self) -> str | None:
        return self._text(7)

    @property
    def speed(self) -> str | None:
        """Such as "HDR", for an InfiniBand link that is up."""
        return self._text(8)

    @property
    def width(self) -> int | None:
        return self._number(6)

    @property
    def lid(self) -> int | None:
        return self._number(7)

    @property
    def number(self) -> int:
        return self._number(0) or 0

    @property
    def guid(self) -> int | None:
        return self._number(1)

    @property
    def rate_bits_per_second(self) -> int | None:
        return self._number(2)

    @property
    def resets(self) -> int | None:
        """How often the module saw another program reset the counters."""
        return self._number(3)

    @property
    def query_errors(self) -> int | None:
        """How many of the module's queries have failed."""
        return self._number(4)

    @property
    def is_plane(self) -> bool:
        """Whether this is one plane of a multi-plane port, whose own counters include the plane's."""
        return self._number(5) == 1

    @property
    def rx_bytes(self) -> int | None:
        return self._traffic(c.RX_BYTES)[0]

    @property
    def tx_bytes(self) -> int | None:
        return self._traffic(c.TX_BYTES)[0]

    @property
    def rx_packets(self) -> int | None:
        return self._traffic(c.RX_PACKETS)[0]

    @property
    def tx_packets(self) -> int | None:
        return self._traffic(c.TX_PACKETS)[0]

    @property
    def traffic_lossy(self) -> bool:
        """Whether any of the four totals is only a lower bound."""
        return any(self._traffic(which)[1] for which in (c.RX_BYTES, c.TX_BYTES, c.RX_PACKETS, c.TX_PACKETS))

    @property
    def counters(self) -> dict[str, Counter]:
        """Every counter that was asked for and read, by name."""
        if self._counters is None:
            found = map(self._counter, c.addresses(lib.port_counter, self._address))
            self._counters = {counter.name: counter for counter in found}
        return self._counters

    @property
    def link(self) -> dict[str, Any]:
        """What `ibpma link --json` has, since the last clear. It needs Reader(link=True)."""
        return link_of(self._address, None)

    @property
    def errors(self) -> list[Problem]:
        """What could not be read for this port."""
        return c.problems(lib.port_problem, self._address)


class Snapshot(Mapping[str, Port]):
    """Every chosen port at one moment, by name. It never changes, and outlives its Reader.

    A device that has one port can be looked up by its own name, as in snapshot["mlx5_0"].
    """

    def __init__(self, address: int | None) -> None:
        self._handle = Handle(address, lib.snapshot_free)
        self._listed: dict[str, Port] | None = None

    def __repr__(self) -> str:
        return f"<ibpma.Snapshot of {list(self)}>"

    def _ports(self) -> dict[str, Port]:
        if self._listed is None:
            found = (Port(self._handle, address) for address in c.addresses(lib.snapshot_port, self._handle))
            self._listed = {port.name: port for port in found}
        return self._listed

    def __getitem__(self, name: str) -> Port:
        if name in self._ports():
            return self._ports()[name]
        address = lib.snapshot_find(self._handle, c.encode(str(name)))
        if address is not None:
            return Port(self._handle, address)
        typed = str(name).strip().lower()
        found = [
            port
            for port in self._ports().values()
            if port.device and typed in (port.device.lower(), f"{port.device.lower()}:{port.number}")
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise KeyError(f"{name!r} has several ports; give one of {[port.name for port in found[:16]]}")
        raise KeyError(f"no port {name!r}; the first ports are {list(self)[:16]}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._ports())

    def __len__(self) -> int:
        return len(self._ports())

    def to_json(self) -> str:
        """The whole snapshot as one line, as `ibpma --json` prints it."""
        return c.text(lib.snapshot_to_json(self._handle)) or c.fail()

    @staticmethod
    def from_json(text: str | bytes) -> Snapshot:
        """Takes what to_json() or `ibpma --json` gave, in this release or an earlier one."""
        raw = text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text)
        return Snapshot(lib.snapshot_from_json(raw.replace(b"\0", b"\1")))  # C's text would end there.

    @property
    def time_ns(self) -> int:
        """When the reading began, on the clock of time.time_ns()."""
        return c.integer(lib.snapshot_time, self._handle) or 0

    @property
    def errors(self) -> list[Problem]:
        """Problems that belong to no port, such as a chosen device that has gone."""
        return c.problems(lib.snapshot_problem, self._handle)


def link_of(port: int, rates: Handle | None) -> dict[str, Any]:
    link = Handle(lib.link_new(port, rates), lib.link_free)
    objects: dict[str, Any] = json.loads(lib.link_to_json(link))
    return objects


def handle_of(snapshot: Snapshot) -> Handle:
    """Refuses anything else, since the library would take any address for a snapshot's."""
    if not isinstance(snapshot, Snapshot):
        raise TypeError(f"expected an ibpma.Snapshot, not {type(snapshot).__name__}")
    return snapshot._handle

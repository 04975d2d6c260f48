# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The sources of snapshots."""

from __future__ import annotations

import errno
import functools
from collections.abc import Callable, Iterable

from . import _library as c
from . import _nccl
from ._library import Error, Handle, Path, lib
from ._snapshot import Port, Snapshot

_ROUTES = ("automatic", "netlink", "sysfs", "mad")


def words(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def _open_text(
    text: str,
    open_reader: Callable[[tuple[str, ...]], Handle],
    every_port: Callable[[], Iterable[Port]],
) -> tuple[tuple[str, ...], Handle]:
    """A name that a device has means that device alone, where NCCL would take it for a prefix too."""
    if _nccl.is_only_nccl(text):
        ports = list(every_port())
        if not (names := _nccl.choose(text, ports)):
            raise Error(errno.ENODEV, f"ports: {text!r} chooses none of {[port.name for port in ports[:16]]}")
        return names, open_reader(names)
    try:
        return (text,), open_reader((text,))
    except Error as refusal:
        if not _nccl.is_item(text) or not (names := _nccl.choose(text, every_port())):
            raise refusal from None
        return names, open_reader(names)


class Reader:
    """Reads this host's ports, with no privilege. Keep one for as long as you poll.

    Threads take turns at it, and a forked child may go on using its parent's.

    ports: each is "mlx5_0", "mlx5_0/1" or a bus address, in any case. By default every port is read.
        A single string may be written as for NCCL_IB_HCA, such as "^mlx5_2" or "=mlx5_0:1,mlx5_1".
    counters: each is a name, a shell pattern, or rx_bytes, tx_bytes, rx_packets or tx_packets.
    exclude: a device is never opened if this regular expression is found in its name.
    sysfs_root: the folder that holds class/, in place of /sys.
    timeout: how many seconds a snapshot waits for a device.
    route: "netlink", "sysfs" or "mad", to use only that source.
    link: adds what Port.link and Rates.link show, and the counters behind it.
    """

    def __init__(
        self,
        ports: str | Iterable[str] | None = None,
        *,
        counters: str | Iterable[str] | None = None,
        exclude: str | None = None,
        sysfs_root: Path | None = None,
        timeout: float = 2.0,
        route: str = "automatic",
        link: bool = False,
    ) -> None:
        if not 0.001 <= timeout <= 86400:
            raise Error(errno.EINVAL, f"timeout: {timeout!r} is not from 0.001 to 86400 seconds")
        if route not in _ROUTES:
            raise Error(errno.EINVAL, f"route: {route!r} is not one of {', '.join(_ROUTES)}")
        counters = words(counters)

        def open_reader(names: tuple[str, ...]) -> Handle:
            options = Handle(lib.options_new(), lib.options_free)
            for name in names:
                c.succeed(lib.options_add_port(options, c.encode(name)))
            for counter in counters:
                c.succeed(lib.options_add_counter(options, c.encode(counter)))
            c.succeed(lib.options_set_exclude(options, c.encode(exclude or "")))
            c.succeed(lib.options_set_sysfs_root(options, c.encode(sysfs_root or "")))
            c.succeed(lib.options_set_timeout_ms(options, round(timeout * 1000)))
            c.succeed(lib.options_set_route(options, _ROUTES.index(route)))
            c.succeed(lib.options_set_link(options, link))
            return Handle(lib.reader_new(options), lib.reader_free)

        def every_port() -> Iterable[Port]:
            return Snapshot(lib.reader_snapshot(open_reader(()))).values()

        if isinstance(ports, str):
            ports, self._handle = _open_text(ports, open_reader, every_port)
        else:
            ports = words(ports)
            self._handle = open_reader(ports)
        self._again = functools.partial(
            Reader,
            ports,
            counters=counters,
            exclude=exclude,
            sysfs_root=sysfs_root,
            timeout=timeout,
            route=route,
            link=link,
        )

    def __reduce__(self) -> tuple[functools.partial[Reader], tuple[()]]:
        """Lets a Reader reach a worker that is spawned rather than forked."""
        return self._again, ()

    def snapshot(self) -> Snapshot:
        """Reads every chosen port within the timeout, without the GIL. A device's faults are in `errors`."""
        return Snapshot(lib.reader_snapshot(self._handle))

    def first_snapshot(self) -> Snapshot:
        """Begins a job. It is not from what sysfs cached for the last one, nor held up by a slow device."""
        return Snapshot(lib.reader_first_snapshot(self._handle))

    def last_snapshot(self) -> Snapshot:
        """Ends a job. It waits for up to a second until sysfs has stopped answering from its cache."""
        return Snapshot(lib.reader_last_snapshot(self._handle))


class Fabric:
    """Discovers the fabric, and reads all of its ports by MAD. It needs access to /dev/infiniband/umad*.

    via: the local device or port to send from. By default it is the first active InfiniBand port.
    cache: a file from `ibnetdiscover --cache`, which takes the place of discovery.
    """

    def __init__(self, via: str | None = None, *, cache: Path | None = None) -> None:
        self._handle = Handle(
            lib.reader_new_fabric(c.encode(via or ""), c.encode(cache or "")), lib.reader_free
        )

    def snapshot(self) -> Snapshot:
        """Sweeps the fabric, without the GIL. Whatever did not answer is in `errors`."""
        return Snapshot(lib.reader_snapshot(self._handle))

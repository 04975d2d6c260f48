# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The functions of <ibpma/ibpma.h>, and its conventions as Python's."""

from __future__ import annotations

import ctypes
import itertools
import os
from collections.abc import Callable, Iterator
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple, NoReturn, Union

Path = Union[str, "os.PathLike[str]"]

RX_BYTES, TX_BYTES, RX_PACKETS, TX_PACKETS = range(4)
SATURATED, STALE, LOSSY = 1, 2, 4

_FILE = os.path.join(os.path.dirname(__file__), "libibpma_python.so")
# Only calls that wait for a device or a lock release the GIL: regaining it from a busy thread takes 5 ms.
_waiting = ctypes.CDLL(_FILE, use_errno=True)
lib = ctypes.PyDLL(_FILE, use_errno=True)


class Error(OSError):
    """A request that cannot be met. errno is EINVAL for a bad argument, and ENODEV for an unknown port."""


class Problem(NamedTuple):
    """Something that could not be read. Both texts are for people."""

    what: str
    message: str


def _declare(name: str, result: Any, *arguments: Any, waits: bool = False) -> None:
    function = (_waiting if waits else lib)["ibpma_" + name]
    function.restype = result
    function.argtypes = arguments
    setattr(lib, name, function)


_declare("last_error", c_char_p)
_declare("options_new", c_void_p)
for _name in ("add_port", "add_counter", "set_exclude", "set_sysfs_root"):
    _declare("options_" + _name, c_int, c_void_p, c_char_p)
_declare("options_set_timeout_ms", c_int, c_void_p, c_uint32)
_declare("options_set_route", c_int, c_void_p, c_int)
_declare("options_set_link", c_int, c_void_p, c_bool)
_declare("reader_new", c_void_p, c_void_p, waits=True)
_declare("reader_new_fabric", c_void_p, c_char_p, c_char_p, waits=True)
for _name in ("snapshot", "first_snapshot", "last_snapshot"):
    _declare("reader_" + _name, c_void_p, c_void_p, waits=True)
_declare("snapshot_from_json", c_void_p, c_char_p)
_declare("snapshot_to_json", c_char_p, c_void_p)
_declare("snapshot_time", c_bool, c_void_p, c_void_p)
_declare("snapshot_port", c_void_p, c_void_p, c_size_t)
_declare("snapshot_find", c_void_p, c_void_p, c_char_p)
_declare("snapshot_problem", c_bool, c_void_p, c_size_t, c_void_p, c_void_p)
_declare("port_text", c_char_p, c_void_p, c_int)
_declare("port_number", c_bool, c_void_p, c_int, c_void_p)
_declare("port_traffic", c_bool, c_void_p, c_int, c_void_p, c_void_p)
_declare("port_counter", c_void_p, c_void_p, c_size_t)
_declare("port_unit", c_char_p, c_void_p, c_char_p)
_declare("port_problem", c_bool, c_void_p, c_size_t, c_void_p, c_void_p)
_declare("counter_name", c_char_p, c_void_p)
_declare("counter_source", c_char_p, c_void_p)
_declare("counter_value", c_bool, c_void_p, c_void_p, c_void_p)
_declare("rates_new", c_void_p, c_void_p, c_void_p)
_declare("rates_seconds", c_bool, c_void_p, c_void_p, c_void_p)
_declare("rates_traffic", c_bool, c_void_p, c_void_p, c_int, c_void_p)
_declare("rates_utilization", c_bool, c_void_p, c_void_p, c_int, c_void_p)
_declare("rates_increase", c_bool, c_void_p, c_void_p, c_char_p, c_void_p)
_declare("rates_why_not", c_char_p, c_void_p, c_void_p, c_char_p)
_declare("rates_sum", c_bool, c_void_p, c_int, c_void_p)
_declare("rates_sum_seconds", c_bool, c_void_p, c_void_p)
_declare("link_new", c_void_p, c_void_p, c_void_p)
_declare("link_to_json", c_char_p, c_void_p)
_declare("job_new", c_void_p)
_declare("job_add", c_int, c_void_p, c_void_p)
_declare("job_totals", c_void_p, c_void_p)
_declare("check_new", c_void_p)
for _name in ("expect", "limit", "state"):
    _declare("check_" + _name, c_int, c_void_p, c_char_p)
_declare("check_require_active", c_int, c_void_p)
_declare("check_judge", c_void_p, c_void_p, c_void_p, c_size_t, waits=True)
for _name in ("verdict", "summary"):
    _declare("result_" + _name, c_char_p, c_void_p)
for _name in ("checked", "active"):
    _declare("result_" + _name, c_size_t, c_void_p)
_declare("result_covered_seconds", c_bool, c_void_p, c_void_p)
_declare("result_behind", c_bool, c_void_p, c_size_t, c_void_p)
_declare("result_finding", c_char_p, c_void_p, c_size_t, c_int)
for _name in ("options", "reader", "snapshot", "rates", "link", "job", "check", "result"):
    _declare(_name + "_free", None, c_void_p)


def fail() -> NoReturn:
    raise Error(ctypes.get_errno(), decode(lib.last_error()))


def succeed(status: int) -> None:
    if status != 0:
        fail()


class Handle:
    """Owns an object of the library. It may be passed to a function in place of its address."""

    __slots__ = ("_as_parameter_", "_free")

    def __init__(self, address: int | None, free: Callable[[int | None], None]) -> None:
        self._as_parameter_ = address
        self._free = free
        if address is None:
            fail()

    def __del__(self) -> None:
        self._free(self._as_parameter_)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a snapshot, and what is made from one, cannot be pickled; pass on its to_json()")


def encode(text: Path) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a null character")
    return encoded


def decode(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def text(raw: bytes | None) -> str | None:
    return None if raw is None else decode(raw)


def integer(function: Callable[..., bool], *arguments: object) -> int | None:
    result = c_uint64()
    return result.value if function(*arguments, byref(result)) else None


def real(function: Callable[..., bool], *arguments: object) -> float | None:
    result = c_double()
    return result.value if function(*arguments, byref(result)) else None


def addresses(function: Callable[..., int | None], owner: object) -> Iterator[int]:
    for index in itertools.count():
        address = function(owner, index)
        if address is None:
            return
        yield address


def problems(function: Callable[..., bool], owner: object) -> list[Problem]:
    found: list[Problem] = []
    what, message = c_char_p(), c_char_p()
    while function(owner, len(found), byref(what), byref(message)):
        found.append(Problem(decode(what.value or b""), decode(message.value or b"")))
    return found

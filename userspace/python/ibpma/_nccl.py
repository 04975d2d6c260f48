# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A choice of ports, written as for NCCL_IB_HCA."""

from __future__ import annotations

import errno
import re
from collections.abc import Iterable

from ._library import Error
from ._snapshot import Port

# A name, and then perhaps its port, rail and plane.
_ITEM = re.compile(r"([\w.-]+)(?::(\d*)(?::-?\d*){0,2})?")


def is_only_nccl(text: str) -> bool:
    """Whether the text cannot be one name, address or pattern."""
    text = text.strip()
    return not text or text[0] in "^=" or ("," in text and "[" not in text)


def is_item(text: str) -> bool:
    return _ITEM.fullmatch(text.strip()) is not None


def choose(text: str, ports: Iterable[Port]) -> tuple[str, ...]:
    """The names of the ports that NCCL would take. An item that fits none of them is passed over."""
    rest = text.strip().lower()
    negated = rest.startswith("^")
    rest = rest.removeprefix("^")
    exact = rest.startswith("=")
    items = []
    for word in filter(None, map(str.strip, rest.removeprefix("=").split(","))):
        if not (item := _ITEM.fullmatch(word)):
            raise Error(errno.EINVAL, f"ports: {word!r} is not NAME or NAME:PORT, as in NCCL_IB_HCA")
        items.append((item[1], int(item[2]) if item[2] else None))

    def fits(port: Port, name: str, number: int | None) -> bool:
        device = (port.device or "").lower()
        if number not in (None, port.number) or not device.startswith(name):
            return False
        tail = device[len(name) :]
        # A name by itself may be that of an adapter which has failed, and mlx5_10 is not mlx5_1.
        return not tail or (not exact and (is_only_nccl(text) or not (name[-1] + tail[0]).isdigit()))

    return tuple(
        port.name
        for port in ports
        if not port.is_plane and (not items or any(fits(port, *item) for item in items) != negated)
    )

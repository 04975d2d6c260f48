# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The findings of `ibpma check`."""

from __future__ import annotations

from collections.abc import Iterable
from ctypes import c_void_p
from typing import NamedTuple

from . import _library as c
from ._library import Handle, Path, lib
from ._readers import words
from ._snapshot import Snapshot, handle_of


class _Fields(NamedTuple):
    kind: str  # Such as "down", "missing", "slow", "errors", "congested", "subnet" or "blind"
    severity: str  # "fail", "unknown" or "warn"
    port: str | None
    peer: str | None
    counter: str | None
    message: str


class Finding(_Fields):
    """The fields are as in JSON, and one that does not apply is None. It unpacks as its first six."""

    role: str | None = None  # In congestion: "cause" or "candidate".
    behind: int | None = None  # With a role, the links that wait on it.


class _Pair(NamedTuple):
    verdict: str  # The worst severity, or "ok".
    findings: list[Finding]  # The worst comes first.


class Result(_Pair):
    """Unpacks as its verdict and its findings."""

    summary: str  # The first line of `ibpma check`, after its first word.
    checked: int  # The ports, or the links of a fabric, that were judged.
    active: int  # Those of them that are required and active.
    covered_seconds: float | None  # For how long the errors of each of those were compared, if all were.


def check(
    *snapshots: Snapshot,
    expect: str | Iterable[str] | None = None,
    limits: str | Iterable[str] | None = None,
    require_active: bool = False,
    state: Path | None = None,
) -> Result:
    """Judges the last of two or more snapshots, and what changed since the others. The oldest comes first.

    expect: each is a least rate, and how many ports must have it, such as "400G" or "ib:8x400G".
    limits: each fails a counter that rises faster, such as "symbol_error=120/1h".
    require_active: fails every local port that is not active, even one with no cable.
    state: a file that keeps what is known from one call to the next. One snapshot is then enough.
    """
    rules = Handle(lib.check_new(), lib.check_free)
    for rate in words(expect if expect is None or isinstance(expect, Iterable) else str(expect)):
        c.succeed(lib.check_expect(rules, c.encode(rate)))
    for limit in words(limits):
        c.succeed(lib.check_limit(rules, c.encode(limit)))
    if require_active:
        c.succeed(lib.check_require_active(rules))
    if state is not None:
        c.succeed(lib.check_state(rules, c.encode(state)))
    addresses = (c_void_p * len(snapshots))(*(handle_of(snapshot)._as_parameter_ for snapshot in snapshots))
    result = Handle(lib.check_judge(rules, addresses, len(snapshots)), lib.result_free)

    findings: list[Finding] = []
    while True:
        kind, severity, port, peer, counter, message = (
            c.text(lib.result_finding(result, len(findings), field)) for field in range(len(Finding._fields))
        )
        if kind is None or severity is None:
            break
        finding = Finding(kind, severity, port, peer, counter, message or "")
        finding.role = c.text(lib.result_finding(result, len(findings), len(Finding._fields)))
        finding.behind = c.integer(lib.result_behind, result, len(findings))
        findings.append(finding)

    judged = Result(c.decode(lib.result_verdict(result)), findings)
    judged.summary = c.decode(lib.result_summary(result))
    judged.checked = lib.result_checked(result)
    judged.active = lib.result_active(result)
    judged.covered_seconds = c.real(lib.result_covered_seconds, result)
    return judged

"""Watching over a call: cancelling, its time limit, progress and the report."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypedDict

from fallway._native import (
    CData,
    Handle,
    callback,
    check,
    ffi,
    lib,
    options,
    pending,
    text,
    until_null,
)
from fallway.errors import BadArgumentError

# In seconds: a century, which still fits the library's clock.
_LONGEST_TIMEOUT = 3e9


@dataclass(frozen=True)
class ReportEntry:
    backend: str
    operation: str
    outcome: str  # such as "ran", "unavailable" or "failed"
    reason: str  # for "ran", the device
    work: int  # bytes of plain data, or alignment cells
    seconds: float


class Report(Handle):
    """Collects which backends served the calls that it is given to, and why others did not."""

    def __init__(self) -> None:
        self._open("fwy_report", lib.fwy_report_open, lib.fwy_report_close)

    @property
    def backend(self) -> str | None:
        """The one that did the latest work."""
        return text(lib.fwy_report_backend(self._handle)) or None

    def clear(self) -> None:
        lib.fwy_report_clear(self._handle)

    def __iter__(self) -> Iterator[ReportEntry]:
        entries = [
            ReportEntry(
                text(entry.backend),
                text(lib.fwy_operation_name(entry.operation)),
                text(lib.fwy_outcome_name(entry.outcome)),
                text(entry.reason),
                entry.work,
                entry.seconds,
            )
            for entry in until_null(lambda index: lib.fwy_report_get(self._handle, index))
        ]
        return iter(entries)


class Watch(TypedDict, total=False):
    """The callbacks run on the thread that runs the call, and must not call the engine."""

    cancelled: Callable[[], bool] | None
    progress: Callable[[int, int], object] | None
    report: Report | None
    timeout: float | None  # in seconds
    job_size: int | None  # the bytes of input in the whole job that this call is a part of


@callback("bool(void *)", on_error=True)
def _is_cancelled(context: CData) -> bool:
    # Running any Python here lets a pending Ctrl-C raise, which cancels the call.
    cancelled = ffi.from_handle(context).get("cancelled")
    return pending.error is not None or bool(cancelled and cancelled())


@callback("void(void *, uint64_t, uint64_t)")
def _show_progress(context: CData, done: int, total: int) -> None:
    ffi.from_handle(context)["progress"](done, total)


class _StartedTimeout(float):
    deadline: int


def start_clock(watch: Watch) -> Watch:
    """Make the timeout count from now, over all the calls that are given `watch`."""
    if (timeout := watch.get("timeout")) is not None:
        started = watch["timeout"] = _StartedTimeout(timeout)
        started.deadline = deadline_after(timeout)
    return watch


def deadline_after(timeout: float) -> int:
    """The time on the library's clock at which `timeout` seconds from now have passed."""
    if isinstance(timeout, _StartedTimeout):
        return timeout.deadline
    if math.isnan(timeout):
        raise BadArgumentError("timeout is not a number")
    return int(lib.fwy_now()) + int(min(max(timeout, 0), _LONGEST_TIMEOUT) * 1e9)


class WatchedCall:
    """One call's fwy_call, and what it points to."""

    _KEYWORDS: ClassVar[frozenset[str]] = Watch.__optional_keys__

    def __init__(self, given: Watch) -> None:
        for keyword in given.keys() - self._KEYWORDS:
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        self._given: dict[str, Any] = dict(given)
        self._context = ffi.new_handle(self._given)
        report, progress = given.get("report"), given.get("progress")
        self._report = report._handle if report else ffi.NULL
        # Only the main thread gets signals, so others need not keep taking the GIL.
        can_stop = (
            given.get("cancelled")
            or progress
            or threading.current_thread() is threading.main_thread()
        )
        self.struct = options(
            "fwy_call",
            cancelled=_is_cancelled if can_stop else ffi.NULL,
            progress=_show_progress if progress else ffi.NULL,
            context=self._context,
            report=self._report,
        )
        if (timeout := given.get("timeout")) is not None:
            self.struct.deadline = deadline_after(timeout)
        if job_size := given.get("job_size"):
            self.struct.job_size = job_size

    def run(self, function: CData, *arguments: object) -> None:
        check(function(*arguments, self.struct))

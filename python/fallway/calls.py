"""What every operation shares: its engine, cancelling, progress, the report and streams."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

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
from fallway.buffers import Buffer, Input, Source
from fallway.engine import Engine, default_engine

if TYPE_CHECKING:
    from typing_extensions import Unpack

Element = TypeVar("Element", bound=np.generic)
Arguments = ParamSpec("Arguments")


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
    """The callbacks run on the calling thread, and must not call the engine."""

    cancelled: Callable[[], bool] | None
    progress: Callable[[int, int], object] | None
    report: Report | None


class CallOptions(Watch, total=False):
    """The keywords that every operation takes."""

    engine: Engine | None


@callback("bool(void *)", on_error=True)
def _is_cancelled(context: CData) -> bool:
    # Running any Python here lets a pending Ctrl-C raise, which cancels the call.
    cancelled = ffi.from_handle(context).get("cancelled")
    return pending.error is not None or bool(cancelled and cancelled())


@callback("void(void *, uint64_t, uint64_t)")
def _show_progress(context: CData, done: int, total: int) -> None:
    ffi.from_handle(context)["progress"](done, total)


def engine_handle(engine: Engine | None) -> CData:
    return (engine or default_engine())._handle


class Call:
    """One call's fwy_call, and what it points to."""

    def __init__(self, given: CallOptions | Watch, allowed: Any = CallOptions) -> None:
        for keyword in given.keys() - allowed.__optional_keys__:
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

    @property
    def engine(self) -> CData:
        return engine_handle(self._given.get("engine"))

    def run(self, function: CData, *arguments: object) -> None:
        check(function(*arguments, self.struct))

    def produce(
        self, function: CData, *arguments: object, out: Buffer | None, dtype: DTypeLike
    ) -> Any:
        """Run a function that ends with an output. Return `out`, or without one an array."""
        if not isinstance(out, Buffer | None):
            raise TypeError("out is a Buffer; Buffer.over() makes one of your own memory")
        output = out or Buffer()
        self.run(function, *arguments, output._for_writing())
        return out or take_array(output, dtype)


def empties_out_on_failure(function: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
    """Do what the library does for a failed call, also where Python refuses it first."""

    @functools.wraps(function)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        try:
            return function(*arguments, **keywords)
        except Exception:
            out = keywords.get("out")
            uses = sum(value is out for value in (*arguments, *keywords.values()))
            if isinstance(out, Buffer) and uses == 1:
                with contextlib.suppress(Exception):  # a view of it may be the input
                    out.assign(b"")
            raise

    return guarded


def take_array(output: Buffer, dtype: DTypeLike) -> NDArray[Any]:
    """The contents of a buffer that has no other use, as a writable array that keeps it alive."""
    return output.resize(output.size).view(dtype)


class Stream(Handle, Generic[Element]):
    """An operation on data that arrives in chunks. One thread at a time.

    The outputs, joined, are the result for the chunks joined, wherever those were cut.
    """

    def __init__(
        self,
        dtype: type[Element],
        opener: CData,
        *arguments: object,
        keep: object = None,
        convert: Callable[[Any], Input] = lambda chunk: chunk,
        side: Buffer | None = None,
    ) -> None:
        """Not for users: each operation has a function that opens its stream."""
        self._side = side
        self._dtype = dtype
        self._convert = convert
        self._open("fwy_stream", opener, lib.fwy_stream_close, *arguments, keep=(arguments, keep))

    def expect(self, size: int) -> None:
        """Say how much input will come in all, so that a backend is chosen for the whole."""
        lib.fwy_stream_expect(self._handle, size)

    @overload
    def write(self, chunk: Input, *, out: Buffer, **watch: Unpack[Watch]) -> Buffer: ...
    @overload
    def write(self, chunk: Input, **watch: Unpack[Watch]) -> NDArray[Element]: ...
    @empties_out_on_failure
    def write(self, chunk: Input, *, out: Buffer | None = None, **watch: Unpack[Watch]) -> Any:
        """Take all of `chunk`, and give what is now certain."""
        source = Source(self._convert(chunk))
        call = Call(watch, Watch)
        return call.produce(
            lib.fwy_stream_write, self._handle, source.input, out=out, dtype=self._dtype
        )

    @overload
    def finish(self, *, out: Buffer, **watch: Unpack[Watch]) -> Buffer: ...
    @overload
    def finish(self, **watch: Unpack[Watch]) -> NDArray[Element]: ...
    @empties_out_on_failure
    def finish(self, *, out: Buffer | None = None, **watch: Unpack[Watch]) -> Any:
        """End the input, and give the rest of the result."""
        if self._side is not None:
            self._side._for_writing()
        return Call(watch, Watch).produce(
            lib.fwy_stream_finish, self._handle, out=out, dtype=self._dtype
        )

"""What every operation shares: its engine, its output and streams."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fallway._native import CData, Handle, check, ffi, lib
from fallway.buffers import Buffer, Input, Source
from fallway.engine import Engine, default_engine
from fallway.errors import BadArgumentError
from fallway.tensors import HOST, Borrowed, Device, Place, Tensor, place_of
from fallway.watching import Watch, WatchedCall

if TYPE_CHECKING:
    from typing_extensions import Unpack

Element = TypeVar("Element", bound=np.generic)
Arguments = ParamSpec("Arguments")


class CallOptions(Watch, total=False):
    """The keywords that every operation takes."""

    engine: Engine | None
    device: Device | None  # for a result that is an array: give it as a Tensor there


def engine_handle(engine: Engine | None) -> CData:
    return (engine or default_engine())._handle


class OutputCall(WatchedCall):
    """A call that has a result."""

    has_begun = False

    def produce(
        self, function: CData, *arguments: object, out: Buffer | None, dtype: DTypeLike
    ) -> Any:
        """Run a function that ends with an output. Return `out`, or without one an array."""
        if out is not None and not isinstance(out, Buffer):
            raise TypeError("out is a Buffer; Buffer.over() makes one of your own memory")
        output = out or Buffer()
        target = output._for_writing()
        self.has_begun = True
        self.run(function, *arguments, target)
        return out or take_array(output, dtype)


class Call(OutputCall):
    """A call that names its engine."""

    _KEYWORDS = CallOptions.__optional_keys__

    @property
    def engine(self) -> CData:
        return engine_handle(self._given.get("engine"))

    def run(self, function: CData, *arguments: object) -> None:
        if self._given.get("device") is not None:
            raise TypeError("this call has no array to give on a device")
        if Borrowed in map(type, arguments):
            arguments = tuple(map(self._imported, arguments))
        check(function(*arguments, self.struct))

    def _imported(self, argument: object) -> object:
        if not isinstance(argument, Borrowed):
            return argument
        return Source(Buffer._resident_for(self.engine)._import(self.engine, argument)).input

    def produce(
        self, function: CData, *arguments: object, out: Buffer | None, dtype: DTypeLike
    ) -> Any:
        """The same, or with the keyword `device`, a Tensor there."""
        if (device := self._given.pop("device", None)) is None:
            return OutputCall.produce(self, function, *arguments, out=out, dtype=dtype)
        if out is not None:
            raise BadArgumentError("give either out or device, not both")
        place = place_of(device)
        with output_for(place, self.engine) as output:
            self.run(function, *arguments, output._handle)
            return take_result(output, place, dtype, self.struct)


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


def output_for(place: Place, engine: CData) -> Buffer:
    return Buffer() if place == HOST else Buffer._resident_for(engine, place)


def take_result(output: Buffer, place: Place, dtype: DTypeLike, call: CData = ffi.NULL) -> Any:
    """The contents of an `output_for`. On a device, each record becomes a row of int32."""
    if place == HOST:
        return take_array(output, dtype)
    element = np.dtype(dtype)
    shape: tuple[int, ...] = (output.size // element.itemsize,)
    if element.names:
        element, shape = np.dtype(np.int32), (*shape, element.itemsize // 4)
    return Tensor(output._engine, Source(output).input, place, element, shape, call)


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
        self._engine = arguments[0]
        self._side = side
        self._dtype = dtype
        self._convert = convert
        self._has_failed = False
        self._open("fwy_stream", opener, lib.fwy_stream_close, *arguments, keep=(arguments, keep))

    def close(self) -> None:
        super().close()
        self._engine = None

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
        if isinstance(source.input, Borrowed):
            source = Source(Buffer()._import(self._engine, source.input))
        return self._push(lib.fwy_stream_write, source.input, out=out, watch=watch)

    @overload
    def finish(self, *, out: Buffer, **watch: Unpack[Watch]) -> Buffer: ...
    @overload
    def finish(self, **watch: Unpack[Watch]) -> NDArray[Element]: ...
    @empties_out_on_failure
    def finish(self, *, out: Buffer | None = None, **watch: Unpack[Watch]) -> Any:
        """End the input, and give the rest of the result."""
        if self._side is not None:
            self._side._for_writing()
        return self._push(lib.fwy_stream_finish, out=out, watch=watch)

    def _push(self, function: CData, *arguments: object, out: Buffer | None, watch: Watch) -> Any:
        """A callback or Ctrl-C can raise after the library has succeeded, and lose its output."""
        if self._has_failed:
            raise BadArgumentError("the stream has finished or failed")
        call = OutputCall(watch)
        try:
            return call.produce(function, self._handle, *arguments, out=out, dtype=self._dtype)
        except BaseException:
            self._has_failed = call.has_begun
            raise

"""Where results go, and how they become arrays without being copied."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fallway._native import Bytes, CData, Handle, borrow, callback, check, ffi, lib, require_bytes
from fallway.errors import BadArgumentError
from fallway.tensors import (
    HOST,
    Borrowed,
    Device,
    Place,
    SupportsDLPack,
    Tensor,
    is_on_device,
    place_of,
)

if TYPE_CHECKING:
    from typing_extensions import Buffer as SupportsBuffer

    from fallway.engine import Engine


@callback("fwy_sink_fn", on_error=False)
def _write_to_sink(context: CData, data: CData, size: int) -> bool:
    # A copy, since the library's memory is gone once this returns and `write` may keep it.
    ffi.from_handle(context)(ffi.buffer(data, size)[:])
    return True


class _Loan:
    """Lasts as long as a writable array. Large buffers are shared memory, but a forked child's
    writes to such an array must be its own."""

    def __init__(self, handle: CData) -> None:
        self.handle = handle
        lib.fwy_buffer_hold_loan(handle, True)

    def end(self, _: CData, hold: CData = lib.fwy_buffer_hold_loan) -> None:
        hold(self.handle, False)
        self.handle = None


class Buffer(Handle):
    """Give one to an operation as `out` to reuse its memory, or as input with no copy.

    A call replaces its contents. As with a bytearray, that is refused while an array still views
    the old ones. One that is being written belongs to one thread.
    """

    _engine: CData = None  # of a resident one
    _place = HOST  # where DLPack gives its contents
    _loan: _Loan | None = None  # the latest

    def __init__(self) -> None:
        self._start(lib.fwy_buffer_open)

    def _start(self, opener: CData, *arguments: object) -> None:
        self._views: list[weakref.ref[CData]] = []
        self._open("fwy_buffer", opener, lib.fwy_buffer_close, *arguments, keep=arguments)

    @classmethod
    def _of_kind(cls, opener: CData, *arguments: object) -> Buffer:
        self = cls.__new__(cls)
        self._start(opener, *arguments)
        return self

    @classmethod
    def over(cls, memory: SupportsBuffer | NDArray[Any]) -> Buffer:
        """The caller's own memory. A result that does not fit raises OutputFullError."""
        target = ffi.from_buffer(memory, require_writable=True)
        return cls._of_kind(lib.fwy_buffer_open_memory, target, len(target))

    @classmethod
    def sink(cls, write: Callable[[bytes], object]) -> Buffer:
        """Hand a result to `write` piece by piece, so that memory stays bounded. It must take
        all of each piece, as a buffered file does."""
        return cls._of_kind(lib.fwy_buffer_open_sink, _write_to_sink, ffi.new_handle(write))

    @classmethod
    def resident(cls, engine: Engine, device: Device = "cpu") -> Buffer:
        """Stay on the device that last worked on it. Use it with this engine only.

        `from_dlpack` gives its bytes on `device`: a view on the host, and elsewhere a copy.
        Naming a card also has results made there, and makes copies to its tensors quicker.
        """
        return cls._resident_for(engine._handle, place_of(device))

    @classmethod
    def _resident_for(cls, engine: CData, place: Place = HOST) -> Buffer:
        if place == HOST:
            self = cls._of_kind(lib.fwy_buffer_open_resident, engine)
        else:
            self = cls._of_kind(lib.fwy_buffer_open_on_device, engine, *place)
        self._engine, self._place = engine, place
        return self

    @property
    def size(self) -> int:
        """In bytes. It moves no data."""
        return int(lib.fwy_buffer_size(self._handle))

    def close(self) -> None:
        super().close()
        self._engine = None

    def _is_lent_for_writing(self) -> bool:
        return self._loan is not None and self._loan.handle is not None

    def _for_writing(self) -> CData:
        if self._views and (
            self._is_lent_for_writing() or any(view() is not None for view in self._views)
        ):
            raise BufferError("an array still views this buffer: delete or copy it first")
        return self._handle

    def _lend(
        self, data: CData, size: int, dtype: DTypeLike, *, is_writable: bool = False
    ) -> NDArray[Any]:
        if size == 0:
            return np.empty(0, dtype)
        if is_writable:
            self._loan = _Loan(self._handle)
            view = ffi.gc(ffi.cast("char *", data), self._loan.end)
        else:
            view = ffi.gc(ffi.cast("char *", data), lambda _, _keep=self._handle: None)
        self._views = [each for each in self._views if each() is not None] + [weakref.ref(view)]
        return np.frombuffer(ffi.buffer(view, size), dtype)

    def array(self, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """A read-only view of the contents. A resident buffer is fetched first."""
        data = ffi.new("void **")
        check(lib.fwy_buffer_view(self._handle, data, ffi.NULL))
        array = self._lend(data[0], self.size, dtype)
        array.flags.writeable = False
        return array

    def resize(self, size: int) -> NDArray[np.uint8]:
        """Set the size, keep what still fits, and lend the memory to be filled.

        While that array lives, calls read the buffer as they do any other array.
        """
        data = ffi.new("void **")
        check(lib.fwy_buffer_resize(self._for_writing(), size, data))
        return self._lend(data[0], size, np.uint8, is_writable=True)

    def assign(self, data: Input) -> Buffer:
        """Replace the contents with a copy of `data`, and return this buffer."""
        source = Source(data)
        if isinstance(source.input, Borrowed):
            return self._import(self._engine or _default_engine(), source.input)
        check(lib.fwy_buffer_assign(self._for_writing(), source.input, ffi.NULL))
        return self

    def _import(self, engine: CData, tensor: Borrowed) -> Buffer:
        target = self._for_writing()
        check(lib.fwy_tensor_import(engine, tensor.struct, tensor.stream, target, ffi.NULL))
        return self

    def __dlpack_device__(self) -> Place:
        return self._place

    def __dlpack__(self, **request: Any) -> Any:
        if self._place != HOST:
            tensor = Tensor(self._engine, Source(self).input, self._place, np.uint8, (self.size,))
            return tensor.__dlpack__(**request | {"copy": None})
        # Before version 1, DLPack could not say that a view is read-only.
        is_viewed = (request.get("max_version") or (0, 0)) >= (1, 0)
        return (self.array() if is_viewed else self.array().copy()).__dlpack__(**request)

    def __bytes__(self) -> bytes:
        return self.array().tobytes()


Input: TypeAlias = "Bytes | Buffer | SupportsDLPack"


def _default_engine() -> CData:
    from fallway.engine import default_engine  # That module needs this one.

    return default_engine()._handle


class Source:
    """A fwy_input, and what keeps its memory alive.

    For a tensor on a device, `input` is a Borrowed, which the call imports on its own engine.
    """

    input: Any

    def __init__(self, data: Input) -> None:
        # The library counts on a buffer staying as it is, in order to share it or to redo a step.
        if isinstance(data, Buffer) and data._is_lent_for_writing():
            data = data.array()
        if isinstance(data, Buffer):
            self._keep = data._handle
            self.size = data.size
            self.input = {"data": ffi.NULL, "size": 0, "buffer": self._keep}
        elif type(data) not in (bytes, str) and is_on_device(data):
            self.input = Borrowed(data)
            self.size = self.input.size
            require_bytes(self.input.itemsize)
        else:
            self._keep = borrow(data)  # type: ignore[arg-type]
            self.size = len(self._keep)
            self.input = {"data": self._keep, "size": self.size, "buffer": ffi.NULL}


def require_list(texts: object) -> None:
    """These can all be iterated, but give their characters, keys or the names of their columns."""
    if isinstance(texts, (str, bytes)):
        raise TypeError("expected a list of texts, not one text")
    if type(texts) is not list and (isinstance(texts, Mapping) or hasattr(texts, "columns")):
        raise TypeError(f"expected a list, not a whole {type(texts).__name__}")


def as_pair(pair: Any, meaning: str) -> tuple[Any, Any]:
    """A text or a record of length two would unpack too, into its characters or its keys."""
    if type(pair) is not tuple and isinstance(pair, (str, bytes, int, Mapping)):
        raise TypeError(f"{meaning}, not {type(pair).__name__}")
    first, second = pair
    return first, second


def join(pieces: Iterable[Bytes]) -> tuple[bytes, NDArray[np.uint64]]:
    """The pieces end to end, and the offset of each and of the end."""
    views = [each.encode() if type(each) is str else ffi.buffer(borrow(each)) for each in pieces]
    return b"".join(views), np.array([0, *itertools.accumulate(map(len, views))], np.uint64)


def download(tensor: object, engine: CData = None) -> NDArray[Any]:
    """A copy in host memory of a tensor on a device."""
    source = Borrowed(tensor)
    copy = Buffer()._import(engine or _default_engine(), source)
    return copy.resize(copy.size).view(source.dtype).reshape(source.shape)


def on_host(tensor: Any) -> NDArray[Any]:
    return download(tensor) if is_on_device(tensor) else np.from_dlpack(tensor)


def unsigned(values: ArrayLike, dtype: DTypeLike, least_size: int = 0) -> NDArray[Any]:
    """A contiguous list of `dtype`, converted only if it must be and never silently wrapped."""
    is_only_tensor = hasattr(values, "__dlpack__") and not hasattr(values, "__array__")
    given = on_host(values) if is_only_tensor or is_on_device(values) else np.asarray(values)
    if (
        given.ndim == 1
        and given.size >= least_size
        and (given.dtype.kind in "iu" or not given.size)
    ):
        converted = np.require(given, dtype, ["C", "A"])
        if given.dtype == dtype or np.array_equal(converted, given):
            return converted
    raise BadArgumentError(f"expected {least_size} or more integers that fit {np.dtype(dtype)}")

"""The C library, and the conventions that all of its functions share.

cffi releases the GIL for every call.
"""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from _fallway import ROOT
from _fallway.declarations import ffi as ffi
from fallway import errors

if TYPE_CHECKING:
    from typing_extensions import Buffer as SupportsBuffer
    from typing_extensions import Self

lib: Any = ffi.dlopen(os.path.join(ROOT, "lib", "libfallway.so.1"))

CData: TypeAlias = Any
Bytes: TypeAlias = "SupportsBuffer | NDArray[Any] | str"
Path: TypeAlias = "str | os.PathLike[str]"
Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

# The layout of fwy_piece.
PIECE = np.dtype([("data", "u8"), ("length", "u8"), ("width", "u8")])

capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

_ERRORS: dict[int, type[errors.Error]] = {
    lib.FWY_BAD_INPUT: errors.BadInputError,
    lib.FWY_BAD_ARGUMENT: errors.BadArgumentError,
    lib.FWY_BAD_CONFIG: errors.ConfigError,
    lib.FWY_IO_ERROR: errors.InputOutputError,
    lib.FWY_NO_MEMORY: errors.NoMemoryError,
    lib.FWY_OUTPUT_FULL: errors.OutputFullError,
    lib.FWY_NO_BACKEND: errors.NoBackendError,
    lib.FWY_CANCELLED: errors.CancelledError,
    lib.FWY_WRONG_ANSWER: errors.WrongAnswerError,
    lib.FWY_TIMED_OUT: errors.TimedOutError,
}


class _Pending(threading.local):
    """What a callback raised, kept until the C call that made it returns."""

    error: BaseException | None = None


pending = _Pending()


def callback(signature: str, on_error: bool | None = None) -> Callable[[Function], CData]:
    """A C callback for the calling thread. Its exception is raised by the next `check`."""

    def keep(_: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        pending.error = pending.error or error.with_traceback(trace)

    return lambda function: ffi.callback(signature, function, error=on_error, onerror=keep)


def check(status: int) -> None:
    error, pending.error = pending.error, None
    if error is not None:
        raise error
    if status != lib.FWY_OK:
        message = text(lib.fwy_error_message()) or text(lib.fwy_status_name(status))
        raise _ERRORS.get(status, errors.Error)(message)


def text(string: CData) -> str:
    return os.fsdecode(ffi.string(string)) if string else ""


def c_string(value: Path | None) -> CData:
    if value is None:
        return ffi.NULL
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise errors.BadArgumentError(f"{value!r} holds a zero byte")
    return ffi.new("char[]", encoded)


def borrow(data: Bytes) -> CData:
    """The bytes of any contiguous object, with no copy unless it is on a device.

    A string is taken as UTF-8.
    """
    if isinstance(data, np.ndarray) and (data.dtype.hasobject or data.dtype.kind == "U"):
        raise TypeError("an array of Python objects or of strings has no bytes to read")
    if isinstance(data, (np.number, np.bool_)):
        raise TypeError(f"expected a text or bytes, not the number {data}")
    try:
        return ffi.from_buffer(data.encode() if isinstance(data, str) else data)
    except TypeError:
        if not hasattr(data, "__dlpack__"):
            raise
    from fallway.buffers import on_host  # That module needs this one.

    array = on_host(data)
    require_bytes(array.itemsize)
    if not array.flags.c_contiguous:
        raise errors.BadArgumentError("the tensor is strided: make it contiguous first")
    return ffi.from_buffer(array)


def require_bytes(itemsize: int) -> None:
    """A tensor of wider elements is more often the wrong one than a way to hold bytes."""
    if itemsize != 1:
        raise TypeError("the tensor's elements are not bytes: convert it to uint8, or view it so")


def pointer_to(array: NDArray[Any], element: str) -> CData:
    return ffi.from_buffer(f"{element}[]", array)


def options(kind: str, **members: object) -> CData:
    """An options struct. The caller keeps alive what its members point to."""
    return ffi.new(f"{kind} *", {"struct_size": ffi.sizeof(kind), **members})


def choice(name: str, word: object, values: Mapping[Any, Value]) -> Value:
    if word not in values:
        raise errors.BadArgumentError(f"{name} is {word!r}, not one of {list(values)}")
    return values[word]


def until_null(get: Callable[[int], CData]) -> list[CData]:
    items: list[CData] = []
    while item := get(len(items)):
        items.append(item)
    return items


class Handle:
    """An object of the C library. It is freed once it is closed and no call or array uses it."""

    _pointer: CData = None

    def _open(
        self, kind: str, opener: CData, closer: CData, *arguments: object, keep: object = None
    ) -> None:
        """`keep` stays alive until the object has been freed."""

        def close(pointer: CData, _keep: object = keep) -> None:
            closer(pointer)

        result = ffi.new(f"{kind} **")
        status = opener(*arguments, result)
        if status == lib.FWY_OK:
            self._pointer = ffi.gc(result[0], close)
        check(status)

    @property
    def _handle(self) -> CData:
        """The C pointer, which keeps the object open for as long as it is held."""
        pointer = self._pointer
        if pointer is None:
            raise errors.BadArgumentError(f"this {type(self).__name__} is closed")
        return pointer

    def close(self) -> None:
        self._pointer = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

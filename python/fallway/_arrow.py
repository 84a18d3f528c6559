"""Reading columns of text through Arrow's C data interface, which needs no Arrow library."""

from __future__ import annotations

import ctypes
import weakref
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fallway._native import PIECE, capsule_pointer, ffi
from fallway.errors import BadInputError


class _ArrayColumn(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class _StreamColumn(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Column: TypeAlias = _ArrayColumn | _StreamColumn

_Release = ctypes.CFUNCTYPE(None, c_void_p)
_Get = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class _Schema(ctypes.Structure):
    _fields_ = (
        ("format", c_char_p),
        ("unused", c_int64 * 6),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Array(ctypes.Structure):
    _fields_ = (
        ("length", c_int64),
        ("null_count", c_int64),
        ("offset", c_int64),
        ("n_buffers", c_int64),
        ("n_children", c_int64),
        ("buffers", POINTER(c_void_p)),
        ("unused", c_void_p * 2),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", _Get),
        ("get_next", _Get),
        ("get_last_error", ctypes.CFUNCTYPE(c_char_p, c_void_p)),
    )


# Strings and binaries, by the type of their offsets. Views have none.
_OFFSET_TYPES = {b"u": "i4", b"z": "i4", b"U": "i8", b"Z": "i8", b"vu": "", b"vz": ""}

# A view of a short text holds the text itself, after the length.
_VIEW = np.dtype([("length", "i4"), ("prefix", "i4"), ("buffer", "i4"), ("offset", "i4")])
_LONGEST_INLINE = 12


class Chunk:
    """One array of a column. It takes the array over, and releases it when it is itself freed."""

    def __init__(self, array: _Array, kind: bytes) -> None:
        self._array = _Array.from_buffer_copy(array)
        self._offset_type = _OFFSET_TYPES[kind]
        self._is_binary = kind.endswith((b"z", b"Z"))
        array.release = _Release()
        weakref.finalize(self, self._array.release, byref(self._array))

    def _address(self, buffer: int) -> int:
        return self._array.buffers[buffer] or 0

    def _read(self, buffer: int, dtype: DTypeLike, start: int, end: int) -> NDArray[Any]:
        if start == end:
            return np.empty(0, dtype)
        size = end * np.dtype(dtype).itemsize
        memory = ffi.buffer(ffi.cast("char *", self._address(buffer)), size)
        return np.frombuffer(memory, dtype)[start:]

    def _nulls(self) -> NDArray[np.bool_]:
        start, length = self._array.offset, self._array.length
        if self._array.null_count == 0 or not self._address(0):
            return np.zeros(length, bool)
        bits = self._read(0, np.uint8, start // 8, (start + length + 7) // 8)
        nulls: NDArray[np.bool_] = np.unpackbits(bits, bitorder="little")[start % 8 :][:length] == 0
        return nulls

    def _offsets(self) -> NDArray[np.int64]:
        start, length = self._array.offset, self._array.length
        if length == 0:
            return np.zeros(1, np.int64)
        offsets = self._read(1, self._offset_type, start, start + length + 1).astype(np.int64)
        if offsets[0] < 0 or np.any(offsets[1:] < offsets[:-1]):
            raise BadInputError("the Arrow array's offsets are out of order")
        return offsets

    def in_place(self) -> tuple[NDArray[np.uint8], NDArray[np.uint64]] | None:
        """The text and its offsets, unless it is made of views or has bytes under a null."""
        if not self._offset_type:
            return None
        offsets = self._offsets()
        if np.any(np.diff(offsets)[self._nulls()]):
            return None
        text = self._read(2, np.uint8, int(offsets[0]), int(offsets[-1]))
        return text, (offsets - offsets[0]).astype(np.uint64)

    def pieces(self) -> NDArray[np.void]:
        start, length = self._array.offset, self._array.length
        pieces, nulls = np.zeros(length, PIECE), self._nulls()
        if self._offset_type:
            offsets = self._offsets()
            pieces["data"] = self._address(2) + offsets[:-1]
            pieces["length"] = np.where(nulls, 0, np.diff(offsets))
            return pieces
        views = self._read(1, _VIEW, start, start + length)
        pieces["length"] = np.where(nulls, 0, views["length"])
        pieces["data"] = self._address(1) + np.arange(start, start + length) * _VIEW.itemsize + 4
        is_long = pieces["length"] > _LONGEST_INLINE
        bases = np.array([self._address(i) for i in range(2, self._array.n_buffers - 1)], np.int64)
        pieces["data"][is_long] = bases[views["buffer"][is_long]] + views["offset"][is_long]
        return pieces

    def texts(self) -> list[bytes] | list[str]:
        places = self.pieces()[["data", "length"]].tolist()
        texts = [ctypes.string_at(data, length) for data, length in places]
        return texts if self._is_binary else [each.decode() for each in texts]


def is_column(data: object) -> bool:
    return hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")


def read_chunks(column: Any) -> list[Chunk] | None:
    """None unless the object offers itself as an Arrow column of strings or binaries."""
    try:
        if hasattr(column, "__arrow_c_array__"):
            return _read_array(*column.__arrow_c_array__())
        if hasattr(column, "__arrow_c_stream__"):
            return _read_stream(column.__arrow_c_stream__())
    except (ImportError, TypeError, ValueError):  # pandas converts with pyarrow, if it can
        pass
    return None


def _read_array(schema: object, array: object) -> list[Chunk] | None:
    kind = _Schema.from_address(capsule_pointer(schema, b"arrow_schema")).format
    if kind not in _OFFSET_TYPES:
        return None
    return [Chunk(_Array.from_address(capsule_pointer(array, b"arrow_array")), kind)]


def _read_stream(capsule: object) -> list[Chunk] | None:
    stream = _Stream.from_address(capsule_pointer(capsule, b"arrow_array_stream"))

    def get(function: Any, result: Any) -> Any:
        if code := function(byref(stream), byref(result)):
            message = stream.get_last_error(byref(stream)) or b""
            raise OSError(code, f"cannot read the Arrow stream: {message.decode(errors='replace')}")
        return result

    schema = get(stream.get_schema, _Schema())
    kind = schema.format
    schema.release(byref(schema))
    if kind not in _OFFSET_TYPES:
        return None
    chunks = []
    while (array := get(stream.get_next, _Array())).release:
        chunks.append(Chunk(array, kind))
    return chunks

"""Bringing many documents together as one text and their offsets."""

from __future__ import annotations

import functools
import operator
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fallway import _arrow
from fallway._native import PIECE, Bytes, ffi, lib, pointer_to
from fallway.buffers import Buffer, Input, join, require_list
from fallway.calls import engine_handle
from fallway.engine import Engine
from fallway.errors import BadInputError
from fallway.watching import Watch, WatchedCall, start_clock

Documents: TypeAlias = "Iterable[Bytes] | _arrow.Column"
Packed: TypeAlias = "tuple[Input, NDArray[np.uint64]]"

# With fewer characters than this, Python's own join is quicker.
_LEAST_CHARACTERS = 32 << 10
# Fresh pages cost more than the copy into them, so each thread keeps a buffer of up to this size.
_MOST_KEPT = 256 << 20

# CPython's header of a str, after that of every object. A bytes has its length in the same place.
_HEADER = np.dtype([("length", "u8"), ("hash", "i8"), ("state", "u1")])
_COMPACT, _ASCII = 0x20, 0x40


class _Idle(threading.local):
    buffer: Buffer | None = None


_idle = _Idle()


class _Gatherer(NamedTuple):
    """Gathering stops when the call that it is part of would, but shows no progress."""

    engine: Engine | None
    watch: Watch

    def gather(self, pieces: NDArray[np.void], text: Buffer, offsets: Any) -> None:
        stops: Watch = {
            "cancelled": self.watch.get("cancelled"),
            "timeout": self.watch.get("timeout"),
        }
        arguments = (ffi.cast("fwy_piece *", ffi.from_buffer(pieces)), len(pieces))
        WatchedCall(stops).run(
            lib.fwy_gather, engine_handle(self.engine), *arguments, text._for_writing(), offsets
        )


def gathered(
    documents: Documents, engine: Engine | None = None, watch: Watch | None = None
) -> AbstractContextManager[Packed]:
    """Lend the documents as one text, with the offset of each and of the end.

    They are strings, any objects with bytes, or an Arrow column of either, in which a null is an
    empty document. One Arrow array is used where it lies. The timeout in `watch` starts here.
    """
    require_list(documents)
    gatherer = _Gatherer(engine, start_clock(watch or {}))
    if type(documents) is not list and (chunks := _arrow.read_chunks(documents)) is not None:
        return _lend_column(chunks, gatherer)
    held: list[Any] = list(documents)  # type: ignore[arg-type]
    pieces = _pieces_of_objects(held, gatherer)
    return nullcontext(join(held)) if pieces is None else _lend_joined(pieces, held, gatherer)


@contextmanager
def _lend_column(chunks: list[_arrow.Chunk], gatherer: _Gatherer) -> Iterator[Packed]:
    if len(chunks) == 1 and (whole := chunks[0].in_place()):
        yield whole
        return
    pieces = np.concatenate([np.empty(0, PIECE), *(chunk.pieces() for chunk in chunks)])
    with _lend_joined(pieces, [], gatherer) as packed:
        yield packed


@contextmanager
def _lend_joined(
    pieces: NDArray[np.void], held: list[Any], gatherer: _Gatherer
) -> Iterator[Packed]:
    text, _idle.buffer = _idle.buffer or Buffer(), None
    offsets = np.empty(len(pieces) + 1, np.uint64)
    try:
        gatherer.gather(pieces, text, pointer_to(offsets, "uint64_t"))
    except BadInputError:
        join(held)  # This raises Python's own error for a surrogate, as a short list does.
        raise
    yield text, offsets
    if text.size <= _MOST_KEPT:
        _idle.buffer = text


def _pieces_of_objects(held: list[Any], gatherer: _Gatherer) -> NDArray[np.void] | None:
    """Where the characters of each string lie, or None if Python should join them.

    `str.encode` runs on one thread and copies twice, and CPython's stable interface has nothing
    better. So the strings' headers are read, and the library encodes straight from their storage.
    """
    step = len(held) // 16 + 1
    if sum(map(operator.length_hint, held[::step])) * step < _LEAST_CHARACTERS:
        return None
    kinds = set(map(type, held))
    if kinds not in ({str}, {bytes}) or not _is_layout_known():
        return None
    pieces = np.zeros(len(held), PIECE)
    addresses = np.fromiter(map(id, held), np.uint64, len(held))
    pieces["data"], pieces["length"] = addresses + object.__basicsize__, _HEADER.itemsize
    copies = Buffer()
    gatherer.gather(pieces, copies, ffi.NULL)
    headers = copies.array(_HEADER)
    pieces["length"], states = headers["length"], headers["state"]
    if kinds == {bytes}:
        pieces["data"] = addresses + _start_of(b"a")
    elif np.all(states & _COMPACT):
        is_ascii = states & _ASCII != 0
        pieces["data"] = addresses + np.where(is_ascii, _start_of("a"), _start_of("é")).astype("u8")
        pieces["width"] = np.where(is_ascii, 0, states >> 2 & 7)
    else:
        return None
    return pieces


def _start_of(character: str | bytes) -> int:
    """How far into such an object its one-byte characters begin. They end with a zero."""
    return sys.getsizeof(character * 2) - 3


@functools.cache
def _is_layout_known() -> bool:
    """Whether this Python stores strings as CPython has since 3.3."""
    if sys.implementation.name != "cpython" or ffi.sizeof("void *") != 8:
        return False
    for character, width in [("a", 1), ("é", 1), ("ж", 2), ("😀", 4)]:
        text = character * 5
        stored = ffi.buffer(ffi.cast("char *", id(text)), sys.getsizeof(text))[:]
        header = np.frombuffer(stored, _HEADER, 1, object.__basicsize__)[0]
        state = _COMPACT | (_ASCII if text.isascii() else 0) | width << 2
        characters = np.full(5, ord(character), f"u{width}").tobytes()
        start = _start_of("a" if text.isascii() else "é")
        if (header["length"], header["state"] & 0x7C) != (5, state):
            return False
        if not stored.startswith(characters, start):
            return False
    return True

"""The library's reader and output, so that Python treats files exactly as the command does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fallway._native import (
    Bytes,
    CData,
    Handle,
    Path,
    borrow,
    c_string,
    check,
    ffi,
    lib,
    options,
    text,
)
from fallway.buffers import Buffer
from fallway.calls import Call


def reader_flags(require_end_marker: bool) -> int:
    return 0 if require_end_marker else int(lib.FWY_READER_ALLOW_NO_END_MARKER)


class Reader(Handle):
    """A file's plain contents. Each piece is valid only until the next is asked for."""

    def __init__(self, path: Path, **settings: object) -> None:
        """`settings` are members of fwy_reader_options."""
        self._start(lib.fwy_reader_open, c_string(path), **settings)

    @classmethod
    def from_bytes(cls, data: Bytes) -> Reader:
        self, contents = cls.__new__(cls), borrow(data)
        self._start(lib.fwy_reader_open_memory, contents, len(contents))
        return self

    def _start(self, opener: CData, *arguments: object, **settings: object) -> None:
        struct = options("fwy_reader_options", **settings)
        self._open("fwy_reader", opener, lib.fwy_reader_close, *arguments, struct, keep=arguments)

    @property
    def compression(self) -> str | None:
        """The name of the outermost format, once there has been a piece."""
        found = ffi.new("fwy_container *")
        is_compressed = lib.fwy_reader_container(self._handle, found)
        return text(lib.fwy_container_name(found[0])).lower() if is_compressed else None

    @property
    def stored_size(self) -> int:
        """0 if it is not known."""
        return int(lib.fwy_reader_stored_size(self._handle))

    @property
    def stored_position(self) -> int:
        return int(lib.fwy_reader_stored_position(self._handle))

    def __iter__(self) -> Iterator[CData]:
        piece = ffi.new("fwy_input *")
        while True:
            Call({}).run(lib.fwy_reader_next, self._handle, piece)
            if piece.size == 0:
                return
            yield ffi.buffer(piece.data, piece.size)


class Output(Handle):
    """A file that appears when it is committed, no more readable than its `inputs`."""

    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        names = [c_string(each) for each in inputs]
        listed = ffi.new("char *[]", [*names, ffi.NULL])
        struct = options("fwy_output_options", inputs=listed)
        self._open("fwy_output", lib.fwy_output_open, lib.fwy_output_close, c_string(path), struct)

    @property
    def is_staged(self) -> bool:
        """False for a pipe or device, which is written directly."""
        return bool(lib.fwy_output_is_staged(self._handle))

    def fileno(self) -> int:
        return int(lib.fwy_output_descriptor(self._handle))

    def sink(self) -> Buffer:
        return Buffer._of_kind(lib.fwy_output_open_sink, self._handle)

    def commit(self) -> None:
        check(lib.fwy_output_commit([self._handle], 1))

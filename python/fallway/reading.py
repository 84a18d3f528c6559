"""A file object that reads any compression."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Literal, overload

from fallway._files import Reader, reader_flags
from fallway._native import Path, choice, lib
from fallway.calls import engine_handle
from fallway.engine import Engine

if TYPE_CHECKING:
    from typing_extensions import Buffer as SupportsBuffer

_BUFFER_SIZE = 256 * 1024
_IS_TEXT = {"r": False, "rb": False, "rt": True}


class PlainFile(io.RawIOBase):
    """The unbuffered layer of what `open` returns."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self.name = os.fspath(path)
        self._reader = reader
        self._pieces = iter(reader)
        self._unread = memoryview(b"")
        self._position = 0
        self._failure: BaseException | None = None

    @property
    def compression(self) -> str | None:
        """Such as "zstd", or None for a plain file. It is known once something has been read."""
        return self._reader.compression

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: SupportsBuffer) -> int:
        self._checkClosed()
        if not self._unread:
            self._unread = self._next_piece()
        target = memoryview(buffer).cast("B")
        size = min(len(target), len(self._unread))
        target[:size], self._unread = self._unread[:size], self._unread[size:]
        self._position += size
        return size

    def readall(self) -> bytes:
        self._checkClosed()
        whole = io.BytesIO()
        while piece := self._unread or self._next_piece():
            self._position += whole.write(piece)
            self._unread = memoryview(b"")
        return whole.getvalue()

    def close(self) -> None:
        self._unread, self._pieces = memoryview(b""), iter(())
        self._reader.close()
        super().close()

    def _next_piece(self) -> memoryview:
        # A caller that reads on after an error must not take it for the end of the file.
        if self._failure:
            raise self._failure
        try:
            return memoryview(next(self._pieces, b""))
        except BaseException as failure:
            self._failure = failure
            raise


@overload
def open(
    path: Path,
    mode: Literal["r", "rb"] = "rb",
    *,
    require_end_marker: bool = True,
    max_size: int = 0,
    engine: Engine | None = None,
) -> io.BufferedReader: ...
@overload
def open(
    path: Path,
    mode: Literal["rt"],
    *,
    encoding: str = "utf-8-sig",
    errors: str | None = None,
    newline: str | None = None,
    require_end_marker: bool = True,
    max_size: int = 0,
    engine: Engine | None = None,
) -> io.TextIOWrapper: ...
def open(
    path: Path,
    mode: str = "rb",
    *,
    encoding: str = "utf-8-sig",
    errors: str | None = None,
    newline: str | None = None,
    require_end_marker: bool = True,
    max_size: int = 0,
    engine: Engine | None = None,
) -> io.BufferedReader | io.TextIOWrapper:
    """Open a file or pipe to read its plain contents, as `gzip.open` does for gzip.

    The compression, if any, is told by content, and one layer of it is undone. Damage raises
    `BadInputError` from the read that meets it, as do contents of more than `max_size` bytes.
    """
    is_text = choice("mode", mode, _IS_TEXT)
    flags = lib.FWY_READER_BINARY | reader_flags(require_end_marker)
    reader = Reader(path, flags=flags, max_size=max_size, engine=engine_handle(engine))
    file: io.BufferedReader = io.BufferedReader(PlainFile(path, reader), _BUFFER_SIZE)
    return io.TextIOWrapper(file, encoding, errors, newline) if is_text else file

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, ClassVar

from fallway._files import Reader
from fallway._native import Bytes, CData, Handle, Path, borrow, c_string, ffi

if TYPE_CHECKING:
    from typing_extensions import Self


def unpacked(data: Bytes) -> CData:
    """A file's contents as the library would read that file: compressed or not."""
    contents = borrow(data)
    plain = bytearray()
    with Reader.from_bytes(ffi.buffer(contents)) as reader:
        for piece in reader:
            if borrow(piece) == contents:  # The reader lends plain bytes where they lie.
                return contents
            plain += piece
    return borrow(plain)


class Prepared(Handle):
    """Something read from a file or from memory. A pickle holds the contents, not the path, so it
    works on a machine that lacks the file."""

    _KIND: ClassVar[str]
    _OPEN: ClassVar[CData]
    _OPEN_MEMORY: ClassVar[CData]
    _CLOSE: ClassVar[CData]

    _source: bytes | None = None
    _settings: dict[str, Any]

    def _options(self) -> CData:
        """The struct that `_settings` makes for the opening function."""
        return ffi.NULL

    def _load_file(self, path: Path, **settings: object) -> None:
        self._settings = settings
        self._open(self._KIND, self._OPEN, self._CLOSE, c_string(path), self._options())
        if os.path.isfile(path):
            with open(path, "rb") as file:
                self._source = file.read()

    @classmethod
    def _load_memory(cls, data: Bytes, settings: dict[str, Any]) -> Self:
        self = cls.__new__(cls)
        self._settings = settings
        self._source = bytes(ffi.buffer(borrow(data)))
        plain = unpacked(self._source)
        self._open(cls._KIND, cls._OPEN_MEMORY, cls._CLOSE, plain, len(plain), self._options())
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source is None:
            raise TypeError(f"this {type(self).__name__} came from a pipe, so cannot be pickled")
        return type(self)._load_memory, (self._source, self._settings)

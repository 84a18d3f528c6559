"""Compressed data: whole, in a stream, as bare tiles, or a range of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from fallway._native import (
    Bytes,
    CData,
    Handle,
    Path,
    borrow,
    c_string,
    check,
    choice,
    ffi,
    lib,
    options,
    text,
)
from fallway.buffers import Buffer, Input, Source
from fallway.calls import Call, CallOptions, Stream, empties_out_on_failure, engine_handle
from fallway.engine import Engine

if TYPE_CHECKING:
    from typing_extensions import Unpack

Container: TypeAlias = Literal[
    "bgzf", "gdeflate", "cgpu", "zstd", "gzip", "lz4", "snappy", "xz", "bzip2"
]
TileFormat: TypeAlias = Literal[
    "crush-v1", "crush-v2", "gdeflate", "deflate", "zstd", "lz4", "snappy"
]

_CONTAINERS: dict[Container, int] = {
    "bgzf": lib.FWY_CONTAINER_BGZF,
    "gdeflate": lib.FWY_CONTAINER_GDEFLATE,
    "cgpu": lib.FWY_CONTAINER_CGPU,
    "zstd": lib.FWY_CONTAINER_ZSTD,
    "gzip": lib.FWY_CONTAINER_GZIP,
    "lz4": lib.FWY_CONTAINER_LZ4,
    "snappy": lib.FWY_CONTAINER_SNAPPY,
    "xz": lib.FWY_CONTAINER_XZ,
    "bzip2": lib.FWY_CONTAINER_BZIP2,
}
_TILE_FORMATS: dict[TileFormat, int] = {
    "crush-v1": lib.FWY_TILE_FORMAT_CRUSH_V1,
    "crush-v2": lib.FWY_TILE_FORMAT_CRUSH_V2,
    "gdeflate": lib.FWY_TILE_FORMAT_GDEFLATE,
    "deflate": lib.FWY_TILE_FORMAT_DEFLATE,
    "zstd": lib.FWY_TILE_FORMAT_ZSTD,
    "lz4": lib.FWY_TILE_FORMAT_LZ4,
    "snappy": lib.FWY_TILE_FORMAT_SNAPPY,
}
_COMPRESS_STORE = -1
_BEST_LEVEL = 12
_BEST_ZSTD_LEVEL = 22


class DecompressOptions(CallOptions, total=False):
    require_end_marker: bool  # False reads BGZF that was cut between two tiles


class WholeOptions(DecompressOptions, total=False):
    max_size: int  # data that holds more bytes than this is bad input
    raw_deflate: bool  # the data is DEFLATE with no gzip or zlib wrapper


def _decompress_options(
    require_end_marker: bool, max_size: int = 0, raw_deflate: bool = False
) -> CData:
    flags = 0 if require_end_marker else lib.FWY_DECOMPRESS_ALLOW_NO_END_MARKER
    flags |= lib.FWY_DECOMPRESS_RAW_DEFLATE if raw_deflate else 0
    return options("fwy_decompress_options", flags=flags, max_size=max_size)


@overload
def decompress(data: Input, *, out: Buffer, **_: Unpack[WholeOptions]) -> Buffer: ...
@overload
def decompress(data: Input, **_: Unpack[WholeOptions]) -> NDArray[np.uint8]: ...
@empties_out_on_failure
def decompress(
    data: Input,
    *,
    out: Buffer | None = None,
    require_end_marker: bool = True,
    max_size: int = 0,
    raw_deflate: bool = False,
    **how: Unpack[CallOptions],
) -> Any:
    """Decode a whole container, checking every size and checksum that it has."""
    call, source = Call(how), Source(data)
    struct = _decompress_options(require_end_marker, max_size, raw_deflate)
    arguments = (call.engine, source.input, struct)
    return call.produce(lib.fwy_decompress, *arguments, out=out, dtype=np.uint8)


def decompress_stream(
    *,
    require_end_marker: bool = True,
    max_size: int = 0,
    raw_deflate: bool = False,
    engine: Engine | None = None,
) -> Stream[np.uint8]:
    struct = _decompress_options(require_end_marker, max_size, raw_deflate)
    return Stream(np.uint8, lib.fwy_decompress_stream_open, engine_handle(engine), struct)


_SIZE_UNKNOWN = 2**64 - 1  # FWY_SIZE_UNKNOWN


class Tile(NamedTuple):
    offset: int  # of the compressed bytes
    size: int
    plain_size: int
    crc: int | None = None  # of the plain bytes: gzip's CRC-32, or for Snappy CRC-32C
    is_stored: bool = False
    sub_streams: int = 0  # crush v1; 0 is the usual 32


class TileOptions(CallOptions, total=False):
    damage: dict[int, str] | None


@overload
def decompress_tiles(
    format: TileFormat, data: Input, tiles: Iterable[Tile], *, out: Buffer, **_: Unpack[TileOptions]
) -> Buffer: ...
@overload
def decompress_tiles(
    format: TileFormat, data: Input, tiles: Iterable[Tile], **_: Unpack[TileOptions]
) -> NDArray[np.uint8]: ...
@empties_out_on_failure
def decompress_tiles(
    format: TileFormat,
    data: Input,
    tiles: Iterable[Tile],
    *,
    out: Buffer | None = None,
    damage: dict[int, str] | None = None,
    **how: Unpack[CallOptions],
) -> Any:
    """Decode bare tiles that lie in `data`, back to back.

    A damaged tile is bad input, unless `damage` is given. That then maps the place of each such
    tile to the cause, and the tile's output is zeros.
    """
    call, source = Call(how), Source(data)
    listed = ffi.new(
        "fwy_tile[]",
        [
            tile._asdict() | {"crc": tile.crc or 0, "has_crc": tile.crc is not None}
            for tile in tiles
        ],
    )
    statuses = ffi.new("fwy_tile_status[]", len(listed))
    struct = options("fwy_tiles_options", statuses=ffi.NULL if damage is None else statuses)
    kind = choice("format", format, _TILE_FORMATS)
    arguments = (call.engine, kind, source.input, listed, len(listed), struct)
    result = call.produce(lib.fwy_decompress_tiles, *arguments, out=out, dtype=np.uint8)
    if damage is not None:
        damage.clear()
        damage.update(
            (place, text(lib.fwy_tile_status_name(status)))
            for place, status in enumerate(statuses)
            if status != lib.FWY_TILE_OK
        )
    return result


class Archive(Handle):
    """A container for random access. Only the tiles that are asked for are read and checked.

    For BGZF, `index_file` is by default PATH.gzi if that exists; "" reads none.
    """

    def __init__(self, path: Path, *, index_file: Path | None = None) -> None:
        self._start(lib.fwy_archive_open, c_string(path), index_file=index_file)

    @classmethod
    def from_bytes(cls, data: Bytes, *, index_file: Path | None = None) -> Archive:
        """The memory is not copied, so it must not change."""
        self, contents = cls.__new__(cls), borrow(data)
        self._start(lib.fwy_archive_open_memory, contents, len(contents), index_file=index_file)
        return self

    def _start(self, opener: CData, *arguments: object, index_file: Path | None) -> None:
        index = c_string(index_file)
        struct = options("fwy_archive_options", index_file=index)
        self._open("fwy_archive", opener, lib.fwy_archive_close, *arguments, struct, keep=arguments)

    @property
    def container(self) -> str:
        return text(lib.fwy_container_name(lib.fwy_archive_container(self._handle))).lower()

    @property
    def tile_format(self) -> TileFormat:
        found = lib.fwy_archive_tile_format(self._handle)
        return next(name for name, value in _TILE_FORMATS.items() if value == found)

    @property
    def plain_size(self) -> int | None:
        """None if only decoding all of it would tell, as for gzip with no index."""
        size = int(lib.fwy_archive_plain_size(self._handle))
        return None if size == _SIZE_UNKNOWN else size

    @property
    def tile_count(self) -> int:
        return int(lib.fwy_archive_tile_count(self._handle))

    def tile(self, index: int) -> tuple[Tile, int]:
        """A tile as `decompress_tiles` takes it, and the offset of its plain bytes."""
        found, plain_offset = ffi.new("fwy_tile *"), ffi.new("uint64_t *")
        check(
            lib.fwy_archive_tile(self._handle, range(self.tile_count)[index], found, plain_offset)
        )
        tile = Tile(*(getattr(found, member) for member in Tile._fields))
        return tile if found.has_crc else tile._replace(crc=None), plain_offset[0]

    @overload
    def read(
        self, offset: int, length: int, *, out: Buffer, **_: Unpack[DecompressOptions]
    ) -> Buffer: ...
    @overload
    def read(
        self, offset: int, length: int, **_: Unpack[DecompressOptions]
    ) -> NDArray[np.uint8]: ...
    @empties_out_on_failure
    def read(
        self,
        offset: int,
        length: int,
        *,
        out: Buffer | None = None,
        require_end_marker: bool = True,
        **how: Unpack[CallOptions],
    ) -> Any:
        """The plain bytes from `offset`: `length` of them, or as many as there are."""
        call = Call(how)
        struct = _decompress_options(require_end_marker)
        arguments = (call.engine, self._handle, offset, length, struct)
        return call.produce(lib.fwy_decompress_range, *arguments, out=out, dtype=np.uint8)


class CompressOptions(CallOptions, total=False):
    level: int | None
    index: Buffer | None
    tile_size: int


def _compress_options(container: Container, level: int | None, **members: object) -> CData:
    levels = range(1, (_BEST_ZSTD_LEVEL if container == "zstd" else _BEST_LEVEL) + 1)
    return options(
        "fwy_compress_options",
        container=choice("container", container, _CONTAINERS),
        level=choice("level", level, {None: 0, 0: _COMPRESS_STORE, **{n: n for n in levels}}),
        **members,
    )


@overload
def compress(
    data: Input, container: Container = "bgzf", *, out: Buffer, **_: Unpack[CompressOptions]
) -> Buffer: ...
@overload
def compress(
    data: Input, container: Container = "bgzf", **_: Unpack[CompressOptions]
) -> NDArray[np.uint8]: ...
@empties_out_on_failure
def compress(
    data: Input,
    container: Container = "bgzf",
    *,
    out: Buffer | None = None,
    level: int | None = None,
    index: Buffer | None = None,
    tile_size: int = 0,
    **how: Unpack[CallOptions],
) -> Any:
    """Level 0 stores and 12 is the smallest, or 22 for zstd; the default is the format's usual.

    For BGZF, `index` gets a .gzi file's contents. `tile_size` is the plain size of a zstd frame or
    an LZ4 block.
    """
    call, source = Call(how), Source(data)
    index_handle = index._for_writing() if index else ffi.NULL
    struct = _compress_options(container, level, index=index_handle, tile_size=tile_size)
    arguments = (call.engine, source.input, struct)
    return call.produce(lib.fwy_compress, *arguments, out=out, dtype=np.uint8)


def compress_stream(
    container: Container = "bgzf",
    *,
    level: int | None = None,
    index: Buffer | None = None,
    tile_size: int = 0,
    plain_size: int = 0,
    engine: Engine | None = None,
) -> Stream[np.uint8]:
    """GDeflate, and CGPU without an exact `plain_size`, give nothing until they are finished."""
    index_handle = index._for_writing() if index else ffi.NULL
    struct = _compress_options(
        container, level, index=index_handle, tile_size=tile_size, plain_size=plain_size
    )
    opener = lib.fwy_compress_stream_open
    return Stream(np.uint8, opener, engine_handle(engine), struct, keep=index_handle, side=index)

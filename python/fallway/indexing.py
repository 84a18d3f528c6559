"""The index with which an `Archive` reads the middle of a plain gzip file."""

from __future__ import annotations

import os

import numpy as np

from fallway._native import Path, lib, options
from fallway.buffers import Buffer
from fallway.calls import Stream, engine_handle
from fallway.engine import Engine

_CHUNK_SIZE = 32 << 20


def gzip_index(path: Path, *, spacing: int = 0, engine: Engine | None = None) -> bytes:
    """Decode and check the whole file, and give the contents of its PATH.fwi.

    `spacing` is the most plain bytes between two points, by default 16 MiB.
    """
    struct = options("fwy_gzip_index_options", spacing=spacing)
    index, discard = Buffer(), Buffer.sink(len)
    arguments = (engine_handle(engine), struct, index._for_writing())
    with (
        open(path, "rb") as file,
        Stream(np.uint8, lib.fwy_gzip_index_stream_open, *arguments, side=index) as stream,
    ):
        stream.expect(os.fstat(file.fileno()).st_size)
        while chunk := file.read(_CHUNK_SIZE):
            stream.write(chunk, out=discard)
        stream.finish(out=discard)
    return bytes(index)

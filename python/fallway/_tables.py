"""Parquet and Arrow files as a fwy_table_reader. The library borrows pyarrow's own buffers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fallway._native import CData, ffi, options, text
from fallway.errors import BadInputError

_ROWS_AT_ONCE = 8192
_PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARRO", b"\xff\xff\xff\xff"


def _batches(path: str, signature: bytes, field: str) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet

    if signature == _PARQUET:
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as table:
            yield from table.iter_batches(_ROWS_AT_ONCE, columns=[field])
    elif signature == _ARROW_FILE:
        with pa.ipc.open_file(pa.OSFile(path)) as table:
            yield from map(table.get_batch, range(table.num_record_batches))
    else:
        with pa.ipc.open_stream(pa.OSFile(path)) as table:
            yield from table


def _find(columns: dict[str, Any], field: str) -> Any:
    """As in JSON Lines, "doc.body" is that column if there is one, or else "body" within "doc"."""
    if field in columns:
        return columns[field]
    for name, column in columns.items():
        if field.startswith(name + ".") and hasattr(column.type, "names"):
            members = dict(zip(column.type.names, column.flatten(), strict=True))
            if (found := _find(members, field[len(name) + 1 :])) is not None:
                return found
    return None


def _texts(batch: Any, field: str) -> Any:
    """The field with 64-bit offsets. The text is shared, unless it was not laid end to end."""
    import pyarrow as pa

    column = _find(dict(zip(batch.schema.names, batch.columns, strict=True)), field)
    if column is None:
        raise BadInputError(f'there is no column "{field}"')
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if not any(kind in str(column.type).split("<")[0] for kind in ["string", "binary", "null"]):
        raise BadInputError(f'the column "{field}" holds {column.type}, not text')
    column = column.cast(pa.large_binary())
    column.validate(full=True)
    return column


class _Table:
    """Reads a batch ahead, so that decoding it overlaps the tokenizing of the one before."""

    def __init__(self, reader: TableReader, batches: Iterator[Any]) -> None:
        self.reader = reader
        self.handle = ffi.new_handle(self)
        columns = (_texts(batch, reader.field) for batch in batches if batch.num_rows > 0)
        self._thread = ThreadPoolExecutor(1)
        self._read = functools.partial(self._thread.submit, next, columns, None)
        self._ahead = self._read()
        self._lent: object = None

    def lend(self, rows: CData) -> None:
        column = self._ahead.result()
        rows.count = 0
        if column is None:
            return
        self._ahead = self._read()
        _, offsets, data = column.buffers()
        nulls = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
        self._lent = (column, nulls)
        rows.text = ffi.cast("void *", data.address if data else 0)
        rows.offsets = ffi.cast("uint64_t *", offsets.address) + column.offset
        rows.is_null = ffi.NULL if nulls is None else ffi.cast("bool *", nulls.ctypes.data)
        rows.count = len(column)

    def close(self) -> None:
        self._thread.shutdown()
        self.handle = self._lent = None


class TableReader:
    """Its functions run on the library's threads, so they return a failure and do not raise it."""

    def __init__(self, field: str) -> None:
        self.field = field
        self._tables: set[_Table] = set()
        self._failures: list[CData] = []
        self._handle = ffi.new_handle(self)
        self.struct = options(
            "fwy_table_reader", open=_open, next=_next, close=_close, context=self._handle
        )

    def attempt(self, step: Callable[..., None], *arguments: object) -> CData:
        try:
            step(*arguments)
        except Exception as error:
            lacks_pyarrow = isinstance(error, ModuleNotFoundError)
            cause = "reading it needs `pip install pyarrow`" if lacks_pyarrow else str(error)
            failure = ffi.new("char[]", cause.encode(errors="replace"))
            self._failures.append(failure)
            return failure
        return ffi.NULL

    def open(self, path: str, result: CData) -> None:
        with open(path, "rb") as file:
            signature = file.read(len(_PARQUET))
        if signature in {_PARQUET, _ARROW_FILE, _ARROW_STREAM}:
            table = _Table(self, _batches(path, signature, self.field))
            self._tables.add(table)
            result[0] = table.handle

    def close(self, table: _Table) -> None:
        table.close()
        self._tables.remove(table)


def _open_table(context: CData, path: CData, result: CData) -> CData:
    reader = ffi.from_handle(context)
    return reader.attempt(reader.open, text(path), result)


def _lend_rows(handle: CData, rows: CData) -> CData:
    table = ffi.from_handle(handle)
    return table.reader.attempt(table.lend, rows)


def _close_table(handle: CData) -> None:
    table = ffi.from_handle(handle)
    table.reader.close(table)


_open = ffi.callback("char *(void *, char *, void **)", _open_table)
_next = ffi.callback("char *(void *, fwy_text_rows *)", _lend_rows)
_close = ffi.callback("void(void *)", _close_table)

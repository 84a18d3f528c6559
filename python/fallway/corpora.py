"""From files of documents to shards of token ids."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

from fallway._files import reader_flags
from fallway._native import CData, Path, c_string, callback, check, choice, ffi, lib, options, text
from fallway._tables import TableReader
from fallway.calls import Call, CallOptions
from fallway.errors import BadArgumentError
from fallway.replacing import Rules
from fallway.tokenizing import _SPECIAL, Special, Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack

MANIFEST_NAME = "manifest.json"

_FORMATS = {
    "npy": lib.FWY_SHARD_FORMAT_NPY,
    "megatron": lib.FWY_SHARD_FORMAT_MEGATRON,
    "llmc": lib.FWY_SHARD_FORMAT_LLMC,
}


class Corpus(NamedTuple):
    manifest: str  # the path of the JSON that lists the shards and the skipped records
    shards: int
    documents: int
    tokens: int
    skipped: int


class ShardOptions(TypedDict, total=False):
    """By default each file is one document."""

    field: str | None  # of JSON Lines, Parquet or Arrow; "doc.body" names a nested one
    lines: bool  # each line is a document
    skip_bad: bool  # leave out bad records, and list them in the manifest
    require_end_marker: bool  # False reads BGZF that was cut between two tiles
    rules: Rules | None  # applied to each document before it is tokenized
    special: Special  # by default, special tokens in a document are text
    eod: int | str | None  # end each document with this id, or with the token of this text
    format: Literal["npy", "megatron", "llmc"]
    shard_size: int | None  # about this many bytes of ids; by default 256 MiB
    id_bits: Literal[16, 32] | None  # by default the fewest that fit


class CorpusOptions(ShardOptions, CallOptions, total=False):
    pass


class _Paths:
    def __init__(self, paths: Path | Iterable[Path]) -> None:
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        self._strings = [c_string(path) for path in listed]
        if not self._strings:
            raise BadArgumentError("there are no inputs")
        self.array = ffi.new("char *[]", [*self._strings, ffi.NULL])


@callback("bool(void *, void *, size_t)", on_error=False)
def _take_path(context: CData, path: CData, _size: int) -> bool:
    ffi.from_handle(context).append(text(ffi.cast("char *", path)))
    return True


def list_files(inputs: Path | Iterable[Path], excluded_folder: Path) -> list[str]:
    """The files that `corpus` would read, in order."""
    files: list[str] = []
    paths, context = _Paths(inputs), ffi.new_handle(files)
    check(lib.fwy_corpus_list(paths.array, c_string(excluded_folder), _take_path, context))
    return files


@callback("bool(void *, fwy_documents *)", on_error=False)
def _take_ids(context: CData, batch: CData) -> bool:
    if size := batch.offsets[batch.count] * ffi.sizeof("uint32_t"):
        ffi.from_handle(context)(ffi.buffer(batch.ids, size))
    return True


def tokenize_file(
    vocabulary: Vocabulary,
    path: Path,
    write: Callable[[CData], object],
    special: Special,
    **how: Unpack[CallOptions],
) -> None:
    """Give `write` the ids of a file that is one document, a piece at a time."""
    call, paths, context = Call(how), _Paths(path), ffi.new_handle(write)
    struct = options("fwy_corpus_options", special=choice("special", special, _SPECIAL))
    arguments = (call.engine, vocabulary._handle, paths.array, struct, _take_ids, context)
    call.run(lib.fwy_corpus_tokenize, *arguments)


def corpus(
    vocabulary: Vocabulary,
    inputs: Path | Iterable[Path],
    folder: Path,
    **how: Unpack[CorpusOptions],
) -> Corpus:
    """Tokenize files and folders of documents into shards in `folder`, and last write its manifest.

    If a run is cut short, the same call goes on from the last whole shard. Parquet and Arrow need
    pyarrow.
    """
    field, rules, eod = how.pop("field", None), how.pop("rules", None), how.pop("eod", None)
    name, tables = c_string(field), None if field is None else TableReader(field)
    rules_handle = ffi.NULL if rules is None else rules._handle
    reading = options(
        "fwy_corpus_options",
        flags=lib.FWY_CORPUS_LINES * how.pop("lines", False)
        | lib.FWY_CORPUS_SKIP_BAD * how.pop("skip_bad", False)
        | lib.FWY_CORPUS_HAS_EOD * (eod is not None),
        reader_flags=reader_flags(how.pop("require_end_marker", True)),
        field=name,
        tables=tables.struct if tables else ffi.NULL,
        rules=rules_handle,
        special=choice("special", how.pop("special", None), _SPECIAL),
        eod=vocabulary.find(eod) if isinstance(eod, str) else eod or 0,
    )
    rule_file = c_string(None if rules is None else rules._file_here())
    writing = options(
        "fwy_shard_options",
        format=choice("format", how.pop("format", "npy"), _FORMATS),
        id_bits=how.pop("id_bits", None) or 0,
        shard_size=how.pop("shard_size", None) or 0,
        rule_file=rule_file,
    )
    call, paths, totals = Call(how), _Paths(inputs), options("fwy_corpus_totals")
    arguments = (vocabulary._handle, paths.array, reading, c_string(folder), writing, totals)
    call.run(lib.fwy_corpus_write, call.engine, *arguments)
    manifest = os.path.join(folder, MANIFEST_NAME)
    return Corpus(manifest, totals.shards, totals.documents, totals.tokens, totals.skipped)

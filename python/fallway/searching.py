"""Searching a database for the relatives of sequences, with E-values."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fallway._files import reader_flags
from fallway._native import CData, Path, c_string, choice, ffi, lib, options, text
from fallway.aligning import Matrix, Sequences
from fallway.calls import Call, CallOptions, OutputCall
from fallway.engine import default_engine
from fallway.errors import BadArgumentError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Alphabet: TypeAlias = Literal["protein", "nucleotide"]

_ALPHABETS: dict[Alphabet | None, int] = {
    None: lib.FWY_ALPHABET_AUTO,
    "protein": lib.FWY_ALPHABET_PROTEIN,
    "nucleotide": lib.FWY_ALPHABET_NUCLEOTIDE,
}
_KINDS = {"uint32_t": "u4", "int32_t": "i4", "uint64_t": "i8", "double": "f8"}


@dataclass(frozen=True)
class SearchSummary:
    """What a search found its inputs to be, and how it scored them."""

    query_alphabet: Alphabet
    database_alphabet: Alphabet
    target_count: int
    database_letters: int
    matrix: str | tuple[int, int]  # a name, or the scores of a match and a mismatch
    gap_existence: int
    gap_extend: int


class SearchHits(dict[str, NDArray[Any]]):
    """Columns by name, for pandas.DataFrame. The first twelve are BLAST's table, with its
    coordinates. `query` and `target` are places in the files."""

    summary: SearchSummary


def _read_structs(packed: bytes) -> tuple[NDArray[np.int64], NDArray[np.void]]:
    """Where each fwy_search_hit begins, and their members."""
    words, starts, start = memoryview(packed).cast("Q"), [], 0
    while start < len(packed):
        starts.append(start)
        start += words[start // words.itemsize]
    members = ffi.typeof("fwy_search_hit").fields
    layout = np.dtype([(name, _KINDS[each.type.cname]) for name, each in members], align=True)
    joined = b"".join(packed[start : start + layout.itemsize] for start in starts)
    return np.array(starts, np.int64), np.frombuffer(joined, layout)


def _blast_range(hits: NDArray[np.void], side: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """From 1, with the end included; a range on the reverse strand starts at its higher end."""
    low, high = hits[f"{side}_begin"].astype(np.int64) + 1, hits[f"{side}_end"].astype(np.int64)
    is_reverse = hits[f"{side}_frame"] < 0
    return np.where(is_reverse, high, low), np.where(is_reverse, low, high)


def _columns(packed: bytes, queries: Sequences) -> SearchHits:
    starts, hits = _read_structs(packed)

    def numbers(member: str) -> NDArray[Any]:
        return hits[member].astype(np.float64 if hits[member].dtype.kind == "f" else np.int64)

    def strings(member: str) -> NDArray[np.object_]:
        places = (starts + hits[member]).tolist()
        return np.array([os.fsdecode(packed[at : packed.index(0, at)]) for at in places], object)

    asked, which = np.unique(hits["query"], return_inverse=True)
    query_ids = [text(lib.fwy_sequences_get(queries._handle, each).id) for each in asked.tolist()]
    (qstart, qend), (sstart, send) = _blast_range(hits, "query"), _blast_range(hits, "target")
    return SearchHits(
        qseqid=np.array(query_ids, object)[which],
        sseqid=strings("target_id"),
        pident=100 * numbers("matches") / numbers("columns"),
        length=numbers("columns"),
        mismatch=numbers("mismatches"),
        gapopen=numbers("gaps"),
        qstart=qstart,
        qend=qend,
        sstart=sstart,
        send=send,
        evalue=numbers("evalue"),
        bitscore=numbers("bits"),
        score=numbers("score"),
        nident=numbers("matches"),
        positive=numbers("positives"),
        gaps=numbers("gap_columns"),
        qlen=numbers("query_length"),
        slen=numbers("target_length"),
        qframe=numbers("query_frame"),
        sframe=numbers("target_frame"),
        qseq=strings("query_row"),
        sseq=strings("target_row"),
        description=strings("target_description"),
        query=numbers("query"),
        target=numbers("target"),
        log_evalue=numbers("log_evalue"),
    )


def _summary(done: CData) -> SearchSummary:
    names: dict[int, Any] = {number: name for name, number in _ALPHABETS.items()}
    return SearchSummary(
        names[done.query_alphabet],
        names[done.database_alphabet],
        done.target_count,
        done.database_letters,
        text(done.matrix) or (done.match, done.mismatch),
        done.gap_existence,
        done.gap_extend,
    )


def search(
    queries: Sequences | Path,
    database: Sequences | Path,
    *,
    evalue: float = 10,
    top: int | None = None,
    matrix: Matrix | str | None = None,
    gap_existence: int | None = None,
    gap_extend: int | None = None,
    query_alphabet: Alphabet | None = None,
    database_alphabet: Alphabet | None = None,
    genetic_code: int = 1,
    composition: bool = True,
    database_letters: int | None = None,
    require_end_marker: bool = True,
    **how: Unpack[CallOptions],
) -> SearchHits:
    """The hits of each query whose E-value is at most `evalue`, best first.

    A database that is given by its path is read a part at a time. As in BLAST, a gap of k letters
    costs gap_existence + k * gap_extend; give both or neither. `database_letters` gives the
    E-values of a larger whole.
    """
    if not evalue > 0 or any(each is not None and each < 1 for each in (top, gap_extend)):
        raise BadArgumentError("evalue must be above 0, and top and gap_extend at least 1")
    if (gap_existence is None) != (gap_extend is None):
        raise BadArgumentError("give gap_existence and gap_extend together")
    call = Call(how)
    if not isinstance(queries, Sequences):
        engine = how.get("engine") or default_engine()
        queries = Sequences(queries, require_end_marker=require_end_marker, engine=engine)
    matrix = Matrix(matrix) if isinstance(matrix, str) else matrix
    scores = matrix._handle if matrix else ffi.NULL
    summary = options("fwy_search_summary")
    struct = options(
        "fwy_search_options",
        evalue=evalue,
        top=top or 0,
        matrix=scores,
        gap_existence=gap_existence or 0,
        gap_extend=gap_extend or 0,
        query_alphabet=choice("query_alphabet", query_alphabet, _ALPHABETS),
        database_alphabet=choice("database_alphabet", database_alphabet, _ALPHABETS),
        genetic_code=genetic_code,
        flags=0 if composition else lib.FWY_SEARCH_NO_COMPOSITION,
        reader_flags=reader_flags(require_end_marker),
        database_letters=database_letters or 0,
        summary=summary,
    )
    function, targets = (
        (lib.fwy_search, database._handle)
        if isinstance(database, Sequences)
        else (lib.fwy_search_file, c_string(database))
    )
    arguments = (call.engine, queries._handle, targets, struct)
    packed = OutputCall.produce(call, function, *arguments, out=None, dtype=np.uint8)
    hits = _columns(packed.tobytes(), queries)
    hits.summary = _summary(summary)
    return hits


def join_hits(parts: Sequence[SearchHits], top: int | None = None) -> SearchHits:
    """What one search gives for several databases joined in order, from a search of each that was
    given the `database_letters` of all."""
    counts = [part.summary.target_count for part in parts]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    joined["target"] += np.repeat(np.cumsum([0, *counts[:-1]]), [len(p["target"]) for p in parts])

    # The sorts are stable, and the hits in one target are already in order.
    order = np.lexsort([joined[name] for name in ("target", "log_evalue", "query")])
    queries = joined["query"][order]
    if top:
        order = order[np.arange(len(order)) - np.searchsorted(queries, queries) < top]
    pairs = np.stack([joined["query"][order], joined["target"][order]], axis=1)
    _, best, pair = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    order = order[np.argsort(best[pair.ravel()], kind="stable")]

    hits = SearchHits({name: column[order] for name, column in joined.items()})
    letters = sum(part.summary.database_letters for part in parts)
    hits.summary = replace(parts[0].summary, target_count=sum(counts), database_letters=letters)
    return hits

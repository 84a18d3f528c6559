"""Work for several machines. Needs `pip install fallway[dask]`.

Each function returns a Delayed, to be computed on any scheduler. Every worker opens its own engine,
so uses whatever backend its machine has, and must see the files under the same paths. A task that
is lost with its worker is simply run again.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import heapq
import itertools
import os
import pickle
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from dask.delayed import Delayed, delayed

from fallway._files import Output, Reader
from fallway._native import Path
from fallway.aligning import Matrix, Scoring, Sequences, align
from fallway.engine import Engine
from fallway.errors import BadArgumentError, BadInputError
from fallway.tokenizing import Special, Vocabulary, tokenize_stream

_ID_SIZE = 4


class Shard(NamedTuple):
    source: str
    path: str  # little-endian uint32 ids: numpy.memmap(path, "<u4")
    id_count: int


class Hit(NamedTuple):
    query: int
    target: int  # its place in the shards, joined in order
    score: int
    is_reverse: bool
    query_id: str
    target_id: str


@functools.lru_cache(maxsize=8)
def _loaded(pickled: bytes) -> Any:
    """Tasks get pickles, so that a process starts each engine and builds each vocabulary once."""
    return pickle.loads(pickled)


def _shipped(value: object) -> Any:
    return delayed(pickle.dumps(value), pure=True)


@contextlib.contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{source}: {error}") from error


def _tokenize_file(
    source: str, target: str, vocabulary: bytes, engine: bytes, special: Special
) -> Shard:
    with (
        Reader(source) as text,
        Output(target, [source]) as ids,
        ids.sink() as sink,
        tokenize_stream(_loaded(vocabulary), special=special, engine=_loaded(engine)) as stream,
    ):
        stream.expect(text.stored_size)
        for piece in text:
            with _blaming(source):
                stream.write(piece, out=sink)
        with _blaming(source):
            stream.finish(out=sink)
        ids.commit()
    return Shard(source, target, os.path.getsize(target) // _ID_SIZE)


def _gather(shards: list[Shard]) -> list[Shard]:
    return [Shard(*shard) for shard in shards]


def tokenize_files(
    vocabulary: Vocabulary,
    sources: Iterable[Path],
    folder: Path,
    *,
    special: Special = None,
    engine: Engine | None = None,
) -> Delayed:
    """Tokenize each file, in bounded memory, into FOLDER/00000.u32 and so on: a list of Shard.

    A file may be gzipped. A shard appears whole or not at all, and is no more readable than its
    source.
    """
    folder = os.path.abspath(folder)
    os.makedirs(folder, exist_ok=True)
    shared = (_shipped(vocabulary), _shipped(engine), special)
    shards = [
        delayed(_tokenize_file)(os.path.abspath(source), f"{folder}/{number:05}.u32", *shared)
        for number, source in enumerate(sources)
    ]
    result: Delayed = delayed(_gather)(shards)
    return result


def _search_shard(
    shard: str, queries: bytes, scoring: bytes, engine: bytes, how: dict[str, Any]
) -> tuple[int, list[Hit]]:
    """The number of targets, and the hits with their places in this shard."""
    with Sequences.from_bytes(queries) as asked, Sequences(shard) as targets:
        if not targets:
            return 0, []
        # With no matrix named, a shard whose alphabet is not that of the queries is an error. So
        # all shards that succeed have chosen the same matrix.
        with _blaming(shard):
            found = align(asked, targets, _loaded(scoring), engine=_loaded(engine), **how)
        query_ids = [record.id for record in asked]
        return len(targets), [
            Hit(query, target, score, bool(is_reverse), query_ids[query], targets[target].id)
            for query, target, score, is_reverse in found.tolist()
        ]


def _merge(results: list[tuple[int, list[Hit]]], top: int) -> list[Hit]:
    starts = itertools.accumulate((count for count, _ in results), initial=0)
    renumbered = [
        [hit._replace(target=start + hit.target) for hit in hits]
        for start, (_, hits) in zip(starts, results, strict=False)
    ]
    ranked = heapq.merge(*renumbered, key=lambda hit: (hit.query, -hit.score, hit.target))
    by_query = itertools.groupby(ranked, key=lambda hit: hit.query)
    return [hit for _, hits in by_query for hit in itertools.islice(hits, top)]


def search(
    queries: Path,
    shards: Iterable[Path],
    scoring: Scoring | None = None,
    *,
    top: int,
    min_score: float | None = None,
    both_strands: bool = False,
    engine: Engine | None = None,
) -> Delayed:
    """Each query's best hits in a database of several files, as `align` gives for their join: a
    list of Hit. The queries are read here and sent to the workers."""
    if top < 1:
        raise BadArgumentError("top must be at least 1")
    scoring = scoring or Scoring()
    with Sequences(queries) as asked:
        fasta = os.fsencode("".join(f">{record.id}\n{record.letters}\n" for record in asked))
    matrix = Matrix(scoring.matrix) if isinstance(scoring.matrix, str) else scoring.matrix
    shared = (
        delayed(fasta, pure=True),
        _shipped(dataclasses.replace(scoring, matrix=matrix)),
        _shipped(engine),
        {"top": top, "min_score": min_score, "both_strands": both_strands},
    )
    results = [delayed(_search_shard)(os.path.abspath(shard), *shared) for shard in shards]
    merged: Delayed = delayed(_merge)(results, top)
    return merged

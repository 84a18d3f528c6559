"""Work for several machines. Needs `pip install fallway[dask]`.

Each function returns a Delayed, to be computed on any scheduler. Every worker opens its own engine,
so uses whatever backend its machine has, and must see the files under the same paths. A task that
is lost with its worker is simply run again.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import heapq
import itertools
import json
import os
import pickle
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from dask.delayed import Delayed, delayed

from fallway import _sharded_search, corpora
from fallway._files import Output
from fallway._native import Path
from fallway.aligning import Matrix, Scoring, Sequences, align
from fallway.corpora import Corpus, ShardOptions
from fallway.engine import Engine
from fallway.errors import BadArgumentError, BadInputError
from fallway.searching import join_hits
from fallway.tokenizing import Special, Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack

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
    if os.path.isdir(source):
        raise BadArgumentError(f"{source} is a folder; fallway.dask.corpus reads those")
    with Output(target, [source]) as ids, ids.sink() as sink:
        corpora.tokenize_file(
            _loaded(vocabulary), source, sink.assign, special, engine=_loaded(engine)
        )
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

    A file may be compressed. A shard appears whole or not at all, and is no more readable than its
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


def _split_into_parts(files: list[str], part_size: int) -> list[list[str]]:
    parts: list[list[str]] = []
    size = part_size
    for file in files:
        if size >= part_size:
            parts.append([])
            size = 0
        parts[-1].append(file)
        size += os.path.getsize(file)
    return parts


def _write_part(files: list[str], folder: str, vocabulary: bytes, how: bytes, engine: bytes) -> str:
    loaded = {**_loaded(how), "engine": _loaded(engine)}
    return corpora.corpus(_loaded(vocabulary), files, folder, **loaded).manifest


def _join_parts(folder: str, manifests: list[str]) -> Corpus:
    parts = []
    for path in manifests:
        with open(path, encoding="utf-8") as file:
            parts.append(json.load(file))
        for entry in itertools.chain.from_iterable(shard["files"] for shard in parts[-1]["shards"]):
            entry["path"] = f"{os.path.basename(os.path.dirname(path))}/{entry['path']}"
    whole = dict(parts[0])
    stamps = "".join(part["inputs_stamp"] for part in parts)
    whole["inputs_stamp"] = hashlib.blake2b(stamps.encode(), digest_size=8).hexdigest()
    for key in "documents", "tokens":
        whole[key] = sum(part[key] for part in parts)
    for key in "inputs", "shards", "skipped":
        whole[key] = [item for part in parts for item in part[key]]
    target = os.path.join(folder, corpora.MANIFEST_NAME)
    with Output(target, manifests) as output, output.sink() as sink:
        sink.assign(json.dumps(whole, ensure_ascii=False, indent=2) + "\n")
        output.commit()
    counts = (len(whole["shards"]), whole["documents"], whole["tokens"], len(whole["skipped"]))
    return Corpus(target, *counts)


def _refuse_other_run(folder: str, files: list[str], part_names: list[str]) -> None:
    """Each part checks its own folder. This finds what none of them would see."""
    present = set(os.listdir(folder))
    is_other = any(name.startswith(("part-", "shard-")) for name in present - set(part_names))
    if corpora.MANIFEST_NAME in present:
        with open(os.path.join(folder, corpora.MANIFEST_NAME), encoding="utf-8") as file:
            is_other |= len(json.load(file).get("inputs", [])) != len(files)
        is_other |= not present.issuperset(part_names)
    if is_other:
        raise BadArgumentError(
            f"{folder} was begun with other inputs; remove it, or choose another"
        )


def corpus(
    vocabulary: Vocabulary,
    inputs: Path | Iterable[Path],
    folder: Path,
    *,
    part_size: int = 1 << 30,
    engine: Engine | None = None,
    **how: Unpack[ShardOptions],
) -> Delayed:
    """As `fallway.corpus`, with one task for about each `part_size` bytes of whole files: a Corpus.

    Each task writes shards into FOLDER/part-00000000 and so on, and goes on from them if it is run
    again. Last comes FOLDER/manifest.json, which lists them all.
    """
    folder = os.path.abspath(folder)
    files = [os.path.abspath(file) for file in corpora.list_files(inputs, folder)]
    parts = _split_into_parts(files, part_size)
    names = [f"part-{number:08}" for number in range(len(parts))]
    os.makedirs(folder, exist_ok=True)
    _refuse_other_run(folder, files, names)
    shared = (_shipped(vocabulary), _shipped(how), _shipped(engine))
    manifests = [
        delayed(_write_part)(delayed(part, traverse=False), f"{folder}/{name}", *shared)
        for part, name in zip(parts, names, strict=True)
    ]
    joined: Delayed = delayed(_join_parts)(folder, manifests)
    return joined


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
    matrix = Matrix(scoring.matrix) if isinstance(scoring.matrix, str) else scoring.matrix
    shared = (
        delayed(_sharded_search.as_fasta(queries), pure=True),
        _shipped(dataclasses.replace(scoring, matrix=matrix)),
        _shipped(engine),
        {"top": top, "min_score": min_score, "both_strands": both_strands},
    )
    results = [delayed(_search_shard)(os.path.abspath(shard), *shared) for shard in shards]
    merged: Delayed = delayed(_merge)(results, top)
    return merged


def _on_shard(task: Any, shard: str, engine: bytes, *arguments: Any) -> Any:
    with _blaming(shard):
        return task(shard, _loaded(engine), *arguments)


def search_database(
    queries: Path, shards: Iterable[Path], *, engine: Engine | None = None, **how: Any
) -> Delayed:
    """What `fallway.search` gives with these keywords for the shards joined, E-values included."""
    paths = [os.path.abspath(shard) for shard in shards]
    if not paths:
        raise BadArgumentError("there are no shards")
    run, shipped = delayed(_on_shard), _shipped(engine)
    sizes = [run(_sharded_search.measure, path, shipped, how) for path in paths]
    whole = delayed(_sharded_search.for_the_whole)(sizes, how)
    asked = delayed(_sharded_search.as_fasta(queries), pure=True)
    parts = [run(_sharded_search.search_shard, path, shipped, asked, whole) for path in paths]
    joined: Delayed = delayed(join_hits)(parts, how.get("top"))
    return joined

"""The tasks of fallway.dask.search_database. An E-value needs the size of the whole database, so
the shards are first measured and then searched."""

from __future__ import annotations

import os
from typing import Any

from fallway._native import Path
from fallway.aligning import Sequences
from fallway.engine import Engine
from fallway.errors import BadInputError
from fallway.searching import SearchHits, SearchSummary, search


def as_fasta(path: Path) -> bytes:
    with Sequences(path) as asked:
        return os.fsencode("".join(f">{record.id}\n{record.letters}\n" for record in asked))


def measure(shard: str, engine: Engine | None, how: dict[str, Any]) -> SearchSummary:
    with Sequences.from_bytes(b"") as nothing:
        reading = {
            key: how[key] for key in how.keys() & {"database_alphabet", "require_end_marker"}
        }
        return search(nothing, shard, engine=engine, **reading).summary


def for_the_whole(summaries: list[SearchSummary], how: dict[str, Any]) -> dict[str, Any]:
    """The keywords that make each shard's search a part of the whole's."""
    alphabets = {each.database_alphabet for each in summaries if each.database_letters}
    if len(alphabets) > 1:
        raise BadInputError("some shards are protein and others nucleotides")
    letters = how.get("database_letters") or sum(each.database_letters for each in summaries)
    return how | {"database_letters": letters, "database_alphabet": next(iter(alphabets), None)}


def search_shard(
    shard: str, engine: Engine | None, queries: bytes, how: dict[str, Any]
) -> SearchHits:
    with Sequences.from_bytes(queries) as asked:
        return search(asked, shard, engine=engine, **how)

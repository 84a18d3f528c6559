"""Aligning proteins and nucleotides."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fallway._files import reader_flags
from fallway._native import (
    Bytes,
    CData,
    Handle,
    Path,
    borrow,
    c_string,
    choice,
    ffi,
    lib,
    options,
    pointer_to,
    text,
    until_null,
)
from fallway._prepared import Prepared, unpacked
from fallway.buffers import Buffer, Input, Source, as_pair, join, unsigned
from fallway.calls import Call, CallOptions, OutputCall, empties_out_on_failure
from fallway.engine import Engine
from fallway.errors import BadArgumentError

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The layout of fwy_hit, for sequences and for profiles.
HIT = np.dtype([("query", "u4"), ("target", "u4"), ("score", "i4"), ("is_reverse", "u4")])
PROFILE_HIT = np.dtype([("query", "u4"), ("target", "u4"), ("score", "f4"), ("is_reverse", "u4")])

_MODES = {
    "local": lib.FWY_ALIGN_LOCAL,
    "global": lib.FWY_ALIGN_GLOBAL,
    "semiglobal": lib.FWY_ALIGN_SEMIGLOBAL,
    "infix": lib.FWY_ALIGN_INFIX,
}
_CIGAR_LETTERS = "MIDNSHP=X"


@dataclass(frozen=True)
class Record:
    id: str
    letters: str
    qualities: str | None


class Sequences(Handle):
    """The records of a FASTA or FASTQ file, which may be compressed. An engine lends its threads to
    the reading."""

    def __init__(
        self, path: Path, *, require_end_marker: bool = True, engine: Engine | None = None
    ) -> None:
        flags = reader_flags(require_end_marker)
        self._start(engine, lib.fwy_sequences_open, c_string(path), flags=flags)

    @classmethod
    def from_bytes(cls, data: Bytes, *, engine: Engine | None = None) -> Sequences:
        self, contents = cls.__new__(cls), unpacked(data)
        self._start(engine, lib.fwy_sequences_open_memory, contents, len(contents))
        return self

    def _start(
        self, engine: Engine | None, opener: CData, *arguments: object, flags: int = 0
    ) -> None:
        lender = engine._handle if engine else ffi.NULL
        how = options("fwy_sequences_options", reader_flags=flags, engine=lender)
        self._open("fwy_sequences", opener, lib.fwy_sequences_close, *arguments, how)

    def description(self, index: int) -> str:
        """The rest of that record's header."""
        return text(lib.fwy_sequences_description(self._handle, range(len(self))[index]))

    @property
    def are_nucleotides(self) -> bool:
        return bool(lib.fwy_sequences_are_nucleotides(self._handle))

    def __len__(self) -> int:
        return int(lib.fwy_sequences_count(self._handle))

    def __getitem__(self, index: int) -> Record:
        handle = self._handle
        found = lib.fwy_sequences_get(handle, range(len(self))[index])

        def string(start: CData) -> str:
            return os.fsdecode(ffi.unpack(start, found.length)) if found.length else ""

        qualities = string(found.qualities) if found.qualities else None
        return Record(text(found.id), string(found.letters), qualities)

    def __iter__(self) -> Iterator[Record]:
        return (self[index] for index in range(len(self)))


class Matrix(Prepared):
    """Scores for pairs of letters: a built-in matrix by name, or a file in NCBI's format."""

    _KIND, _CLOSE = "fwy_matrix", lib.fwy_matrix_close
    _OPEN, _OPEN_MEMORY = lib.fwy_matrix_open, lib.fwy_matrix_open_memory

    _recipe: tuple[Any, ...] | None = None

    def __init__(self, name: Path) -> None:
        self._load_file(name)
        if os.fspath(name).upper() in map(str.upper, self.builtin_names()):
            self._recipe = Matrix, (name,)

    @classmethod
    def from_bytes(cls, data: Bytes) -> Matrix:
        return cls._load_memory(data, {})

    @classmethod
    def uniform(cls, match: int, mismatch: int, for_nucleotides: bool = True) -> Matrix:
        """One score for equal letters and one for the rest."""
        self, arguments = cls.__new__(cls), (match, mismatch, for_nucleotides)
        self._open(cls._KIND, lib.fwy_matrix_open_uniform, cls._CLOSE, *arguments)
        self._recipe = cls.uniform, arguments
        return self

    @classmethod
    def iupac(cls, match: int = 5, mismatch: int = -4) -> Matrix:
        """For degenerate primers: a query's R, Y, N and so on match the bases they stand for."""
        self = cls.__new__(cls)
        self._open(cls._KIND, lib.fwy_matrix_open_iupac, cls._CLOSE, match, mismatch)
        self._recipe = cls.iupac, (match, mismatch)
        return self

    @staticmethod
    def builtin_names() -> list[str]:
        return [text(name) for name in until_null(lib.fwy_matrix_builtin_name)]

    def score(self, query: str, target: str) -> int:
        return int(lib.fwy_matrix_score(self._handle, query.encode(), target.encode()))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe or super().__reduce__()


class Profiles(Prepared):
    """The profile hidden Markov models of a HMMER3 text file."""

    _KIND, _CLOSE = "fwy_profiles", lib.fwy_profiles_close
    _OPEN, _OPEN_MEMORY = lib.fwy_profiles_open, lib.fwy_profiles_open_memory

    def __init__(self, path: Path) -> None:
        self._load_file(path)

    @classmethod
    def from_bytes(cls, data: Bytes) -> Profiles:
        return cls._load_memory(data, {})

    def __len__(self) -> int:
        return int(lib.fwy_profiles_count(self._handle))

    @property
    def names(self) -> list[str]:
        return [text(lib.fwy_profiles_get(self._handle, index).name) for index in range(len(self))]

    @property
    def lengths(self) -> list[int]:
        return [lib.fwy_profiles_get(self._handle, index).length for index in range(len(self))]


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """A gap of k letters costs gap_open + (k - 1) * gap_extend. The default matrix is BLOSUM62, or
    NUC.4.4 if the letters look like nucleotides."""

    mode: Literal["local", "global", "semiglobal", "infix"] = "local"
    matrix: Matrix | str | None = None  # a string is what Matrix takes
    gap_open: int = 11
    gap_extend: int = 1


@dataclass(frozen=True)
class Alignment:
    """Ranges count from 0 and leave out their ends. As in SAM, a reverse hit describes the query's
    reverse complement."""

    query: int
    target: int
    score: int
    is_reverse: bool
    query_begin: int
    query_end: int
    target_begin: int
    target_end: int
    columns: int
    matches: int
    gap_columns: int
    gaps: int
    cigar: str
    _packed: bytes = field(repr=False, compare=False)

    def rows(self, query: str, target: str) -> tuple[str, str]:
        """Spell out the alignment of these whole sequences, with - for gaps."""
        if len(query) < self.query_end or len(target) < self.target_end:
            raise BadArgumentError("these are not the sequences that were aligned")
        letters = (reverse_complement(query) if self.is_reverse else query).encode()
        rows = [ffi.new("char[]", self.columns + 1) for _ in range(2)]
        packed = ffi.cast("fwy_alignment *", borrow(self._packed))
        lib.fwy_alignment_rows(packed, letters, target.encode(), *rows)
        return text(rows[0]), text(rows[1])


def _unpack(words: NDArray[np.uint32]) -> list[Alignment]:
    """Read a series of fwy_alignment, each followed by its CIGAR."""
    header_size = ffi.sizeof("fwy_alignment") // words.itemsize
    alignments = []
    while len(words):
        query, target, _, is_reverse, *ranges, run_count = words[:header_size].tolist()
        whole, words = np.split(words, [header_size + run_count])
        runs = whole[header_size:].tolist()
        cigar = "".join(f"{run >> 4}{_CIGAR_LETTERS[run & 15]}" for run in runs)
        score = int(whole.view(np.int32)[2])
        fields: list[Any] = [query, target, score, bool(is_reverse), *ranges, cigar]
        fields.append(whole.tobytes())
        alignments.append(Alignment(*fields))
    return alignments


def reverse_complement(letters: str) -> str:
    given = letters.encode("ascii")
    other = ffi.new("char[]", len(given) + 1)
    lib.fwy_reverse_complement(given, len(given), other)
    return text(other)


class HitOptions(CallOptions, total=False):
    top: int | None  # keep only each query's best hits, best first
    min_score: float | None


class SearchOptions(HitOptions, total=False):
    both_strands: bool


def _options(scoring: Scoring | None, how: Any, **members: object) -> tuple[CData, object, Call]:
    """The struct, what it points to, and a call with the keywords that are left."""
    top, min_score = how.pop("top", None), how.pop("min_score", None)
    if top is not None and top < 1:
        raise BadArgumentError("top must be at least 1")
    members |= {
        "top": top or 0,
        "has_min_score": min_score is not None,
        "min_score": min_score or 0,
        "both_strands": how.pop("both_strands", False),
    }
    if scoring:
        matrix = Matrix(scoring.matrix) if isinstance(scoring.matrix, str) else scoring.matrix
        members |= {
            "mode": choice("mode", scoring.mode, _MODES),
            "matrix": matrix._handle if matrix else ffi.NULL,
            "gap_open": scoring.gap_open,
            "gap_extend": scoring.gap_extend,
            "has_gap_costs": True,
        }
    return options("fwy_align_options", **members), members, Call(how)


@overload
def align(
    queries: Sequences,
    targets: Sequences,
    scoring: Scoring | None = None,
    *,
    out: Buffer,
    **_: Unpack[SearchOptions],
) -> Buffer: ...
@overload
def align(
    queries: Sequences,
    targets: Sequences,
    scoring: Scoring | None = None,
    **_: Unpack[SearchOptions],
) -> NDArray[np.void]: ...
@empties_out_on_failure
def align(
    queries: Sequences,
    targets: Sequences,
    scoring: Scoring | None = None,
    *,
    out: Buffer | None = None,
    **how: Unpack[SearchOptions],
) -> Any:
    """Score every query against every target: an array of HIT, in the queries' order."""
    struct, _keep, call = _options(scoring, how)
    arguments = (call.engine, queries._handle, targets._handle, struct)
    return call.produce(lib.fwy_align, *arguments, out=out, dtype=HIT)


def align_in_full(
    queries: Sequences,
    targets: Sequences,
    scoring: Scoring | None = None,
    *,
    all_sites: bool = False,
    **how: Unpack[SearchOptions],
) -> list[Alignment]:
    """The same hits, each with its ranges and CIGAR. `all_sites` gives every alignment that has
    `min_score` and overlaps no better one."""
    flags = lib.FWY_ALIGN_ALL_SITES if all_sites else 0
    struct, _keep, call = _options(scoring, how, traceback=True, flags=flags)
    arguments = (call.engine, queries._handle, targets._handle, struct)
    return _unpack(OutputCall.produce(call, lib.fwy_align, *arguments, out=None, dtype=np.uint32))


def align_profiles(
    profiles: Profiles, targets: Sequences, **how: Unpack[HitOptions]
) -> NDArray[np.void]:
    """Viterbi bit scores of every profile against every target: an array of PROFILE_HIT."""
    struct, _keep, call = _options(None, how)
    arguments = (call.engine, profiles._handle, targets._handle, struct)
    hits: NDArray[np.void] = call.produce(
        lib.fwy_align_profiles, *arguments, out=None, dtype=PROFILE_HIT
    )
    return hits


def _align_packed(
    letters: Input,
    offsets: ArrayLike,
    scoring: Scoring | None,
    how: Any,
    traceback: bool,
    out: Buffer | None = None,
) -> NDArray[Any]:
    struct, _keep, call = _options(scoring, how, traceback=traceback)
    source, bounds = Source(letters), unsigned(offsets, np.uint64, least_size=1)
    if len(bounds) % 2 == 0:
        raise BadArgumentError("n pairs need 2 * n + 1 offsets")
    arguments = (call.engine, source.input, pointer_to(bounds, "uint64_t"), len(bounds) // 2)
    function = lib.fwy_align_pairs
    result: NDArray[Any] = (
        OutputCall.produce(call, function, *arguments, struct, out=None, dtype=np.uint32)
        if traceback
        else call.produce(function, *arguments, struct, out=out, dtype=np.int32)
    )
    return result


@overload
def align_packed(
    letters: Input,
    offsets: ArrayLike,
    scoring: Scoring | None = None,
    *,
    out: Buffer,
    **_: Unpack[CallOptions],
) -> Buffer: ...
@overload
def align_packed(
    letters: Input, offsets: ArrayLike, scoring: Scoring | None = None, **_: Unpack[CallOptions]
) -> NDArray[np.int32]: ...
@empties_out_on_failure
def align_packed(
    letters: Input,
    offsets: ArrayLike,
    scoring: Scoring | None = None,
    *,
    out: Buffer | None = None,
    **how: Unpack[CallOptions],
) -> Any:
    """Score pairs that lie end to end: letters[offsets[k]:offsets[k + 1]] is a query for even k,
    and its target for the next."""
    return _align_packed(letters, offsets, scoring, how, traceback=False, out=out)


def _join_pairs(pairs: Iterable[tuple[Bytes, Bytes]]) -> tuple[bytes, NDArray[np.uint64]]:
    return join(each for pair in pairs for each in as_pair(pair, "a pair is a query and a target"))


def align_pairs(
    pairs: Iterable[tuple[Bytes, Bytes]], scoring: Scoring | None = None, **how: Unpack[CallOptions]
) -> NDArray[np.int32]:
    """The score of each pair of query and target."""
    return align_packed(*_join_pairs(pairs), scoring, **how)


def align_pairs_in_full(
    pairs: Iterable[tuple[Bytes, Bytes]], scoring: Scoring | None = None, **how: Unpack[CallOptions]
) -> list[Alignment]:
    """The alignment of each pair of query and target."""
    return _unpack(_align_packed(*_join_pairs(pairs), scoring, how, traceback=True))

"""Replacing literal strings in memory. `rewriting` does files."""

from __future__ import annotations

import codecs
import functools
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, overload

import numpy as np
from numpy.typing import NDArray

from fallway._native import (
    Bytes,
    CData,
    Path,
    borrow,
    c_string,
    callback,
    check,
    choice,
    ffi,
    lib,
    options,
    pointer_to,
    text,
)
from fallway._prepared import Prepared, unpacked
from fallway.buffers import Buffer, Input, Source, as_pair
from fallway.calls import (
    Call,
    CallOptions,
    Stream,
    empties_out_on_failure,
    engine_handle,
    take_array,
)
from fallway.engine import Engine
from fallway.gathering import Documents, gathered

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_NO_OFFSET = 2**64 - 1
_FORMATS = {
    None: lib.FWY_RULES_FORMAT_AUTO,
    "tsv": lib.FWY_RULES_FORMAT_TSV,
    "csv": lib.FWY_RULES_FORMAT_CSV,
    "json": lib.FWY_RULES_FORMAT_JSON,
}
_FLAGS = {
    "sequential": lib.FWY_RULES_SEQUENTIAL,
    "word": lib.FWY_RULES_WORD,
    "ignore_case": lib.FWY_RULES_IGNORE_CASE,
    "line_start": lib.FWY_RULES_LINE_START,
    "header": lib.FWY_RULES_HEADER,
}


class RuleOptions(TypedDict, total=False):
    """How rules match, and how a file of them is read."""

    word: bool  # a match has no letter, mark, digit or underscore on either side
    word_chars: str | None  # the same, with these as word characters too
    ignore_case: bool
    line_start: bool
    header: bool  # the file's first row is not a rule
    format: Literal["tsv", "csv", "json"] | None  # by default, told by the file's name and contents


def _rules_options(settings: Mapping[str, Any]) -> tuple[CData, object]:
    """The struct, and what it points to."""
    rest = dict(settings)
    word_chars = rest.pop("word_chars", None)
    rest["word"] = rest.get("word") or word_chars is not None
    members = {
        "flags": sum(flag for name, flag in _FLAGS.items() if rest.pop(name, False)),
        "format": choice("format", rest.pop("format", None), _FORMATS),
        "word_chars": ffi.new("char[]", word_chars.encode()) if word_chars else ffi.NULL,
        "name": c_string(rest.pop("name", None)),
        "simultaneous": rest.pop("simultaneous", False),
        "escapes": rest.pop("escapes", False),
    }
    for keyword in rest:
        raise TypeError(f"unexpected keyword argument {keyword!r}")
    return options("fwy_rules_options", **members), members


class Rules(Prepared):
    """Patterns and their replacements.

    Sequential rules each see the output of the one before. Simultaneous rules make one pass, in
    which the leftmost match wins, then the longest, then the earliest rule. By default rules are
    sequential, but simultaneous with `word`, `ignore_case` or `line_start`. A file needs a choice
    if a pattern contains an earlier rule's pattern, or a replacement contains a later rule's.
    """

    _KIND, _CLOSE = "fwy_rules", lib.fwy_rules_close
    _OPEN, _OPEN_MEMORY = lib.fwy_rules_open, lib.fwy_rules_open_memory

    _pairs: list[tuple[bytes, bytes]] | None = None
    _path: str | None = None

    def __init__(
        self,
        rules: Path | Mapping[bytes, bytes] | Mapping[str, str] | Iterable[tuple[Bytes, Bytes]],
        *,
        sequential: bool = False,
        simultaneous: bool = False,
        escapes: bool = False,
        **how: Unpack[RuleOptions],
    ) -> None:
        """`rules` is pairs, or the path of a TSV, CSV or JSON file of them."""
        settings = {"sequential": sequential, "simultaneous": simultaneous, **how}
        if isinstance(rules, str | os.PathLike):
            self._load_file(rules, name=os.path.basename(rules), **settings)
            self._path = os.path.abspath(rules)
            return
        given = [
            as_pair(pair, "each rule is a pair of a pattern and its replacement")
            for pair in (rules.items() if isinstance(rules, Mapping) else rules)
        ]
        self._settings = {**settings, "escapes": escapes}
        self._pairs = [
            (ffi.buffer(borrow(pattern))[:], ffi.buffer(borrow(replacement))[:])
            for pattern, replacement in given
        ]
        listed = [(borrow(old), len(old), borrow(new), len(new)) for old, new in self._pairs]
        array = ffi.new("fwy_rule[]", listed)
        opener = lib.fwy_rules_open_list
        self._open(self._KIND, opener, self._CLOSE, array, len(array), self._options())

    @classmethod
    def from_bytes(
        cls,
        data: Bytes,
        *,
        sequential: bool = False,
        simultaneous: bool = False,
        **how: Unpack[RuleOptions],
    ) -> Rules:
        """A rule file's contents."""
        return cls._load_memory(
            data, {"sequential": sequential, "simultaneous": simultaneous, **how}
        )

    @classmethod
    def _load_memory(cls, data: Bytes, settings: dict[str, Any]) -> Self:
        if "sequential" in settings:
            return super()._load_memory(data, settings)
        # A pickle from version 1.0 may hold a file that is now refused. As pairs, its rules keep
        # their meaning.
        contents = ffi.buffer(unpacked(data))[:]
        lines = (line.removeprefix(codecs.BOM_UTF8) for line in contents.splitlines())
        pairs = [line.split(b"\t")[:2] for line in lines if line.find(b"\t") > 0]
        return cls(pairs, escapes=True, **settings)

    def _options(self) -> CData:
        struct, self._option_members = _rules_options(self._settings)
        return struct

    def _file_here(self) -> str | None:
        """The file that the rules came from, if it is still there."""
        return self._path if self._path and os.path.isfile(self._path) else None

    def __len__(self) -> int:
        return int(lib.fwy_rules_count(self._handle))

    def __getitem__(self, index: int) -> tuple[bytes, bytes]:
        """A rule's pattern and replacement. Under `ignore_case` the pattern is folded."""
        handle, rule = self._handle, ffi.new("fwy_rule *")
        check(lib.fwy_rules_get(handle, range(len(self))[index], rule))
        pattern = ffi.buffer(rule.pattern, rule.pattern_size)
        return pattern[:], ffi.buffer(rule.replacement, rule.replacement_size)[:]

    def __reduce__(self) -> tuple[Any, ...]:
        if self._pairs is None:
            return super().__reduce__()
        return functools.partial(type(self), **self._settings), (self._pairs,)


class RuleProblem(NamedTuple):
    """A rule that may not do what was meant. Lines count from 1."""

    kind: Literal["duplicate", "contradicts", "shadowed", "feeds", "spaced"]
    line: int
    other_line: int
    message: str


@callback("void(void *, fwy_rule_problem *)")
def _note_problem(context: CData, problem: CData) -> None:
    kind = enum_word("fwy_rule_problem_kind", "FWY_RULE_", problem.kind)
    found = RuleProblem(kind, problem.line, problem.other_line, text(problem.message))
    ffi.from_handle(context).append(found)


def check_rules(
    path: Path, *, simultaneous: bool = False, **how: Unpack[RuleOptions]
) -> list[RuleProblem]:
    """List a file's duplicates, rules that can never match and rules that feed a later one."""
    problems: list[RuleProblem] = []
    struct, _keep = _rules_options({"simultaneous": simultaneous, **how})
    check(lib.fwy_rules_check(c_string(path), struct, _note_problem, ffi.new_handle(problems)))
    return problems


def enum_word(enum: str, prefix: str, value: int) -> Any:
    """The name of a C constant, as Python spells it."""
    return ffi.typeof(enum).elements[value].removeprefix(prefix).lower()


class Matches:
    """Give one to `replace` or `replace_stream`, which keeps it up to date."""

    def __init__(self) -> None:
        self._totals = ffi.new("fwy_matches *", {"last": _NO_OFFSET})
        self.counts: NDArray[np.uint64] = np.zeros(0, np.uint64)  # for each rule

    @property
    def count(self) -> int:
        return int(self._totals.count)

    @property
    def last(self) -> int | None:
        """Where the last match began; None if there was none, or for sequential rules."""
        return None if self._totals.last == _NO_OFFSET else int(self._totals.last)

    def _members(self, rules: Rules) -> dict[str, CData]:
        self.counts = np.zeros(len(rules), np.uint64)
        return {"matches": self._totals, "counts": pointer_to(self.counts, "uint64_t")}


class ReplaceOptions(CallOptions, total=False):
    start: int
    matches: Matches | None


def _options(rules: Rules, start: int, matches: Matches | None) -> tuple[CData, object]:
    """The struct, and what it points to."""
    members = matches._members(rules) if matches else {}
    return options("fwy_replace_options", start=start, **members), members


@overload
def replace(rules: Rules, data: Input, *, out: Buffer, **_: Unpack[ReplaceOptions]) -> Buffer: ...
@overload
def replace(rules: Rules, data: Input, **_: Unpack[ReplaceOptions]) -> NDArray[np.uint8]: ...
@empties_out_on_failure
def replace(
    rules: Rules,
    data: Input,
    *,
    out: Buffer | None = None,
    start: int = 0,
    matches: Matches | None = None,
    **how: Unpack[CallOptions],
) -> Any:
    """Rewrite `data`. Matches are taken from the left, never overlap, and begin from `start`."""
    call, source = Call(how), Source(data)
    struct, _keep = _options(rules, start, matches)
    return call.produce(
        lib.fwy_replace, call.engine, rules._handle, source.input, struct, out=out, dtype=np.uint8
    )


def replace_batch(
    rules: Rules,
    documents: Documents,
    *,
    matches: Matches | None = None,
    **how: Unpack[CallOptions],
) -> list[bytes]:
    """Rewrite each document on its own. It is much faster than a call for each."""
    struct, _keep = _options(rules, 0, matches)
    with gathered(documents, how.get("engine"), how) as (data, offsets), Buffer() as output:
        call, source, ends = Call(how), Source(data), np.empty_like(offsets)
        call.run(
            lib.fwy_replace_batch,
            call.engine,
            rules._handle,
            source.input,
            pointer_to(offsets, "uint64_t"),
            len(offsets) - 1,
            struct,
            output._for_writing(),
            pointer_to(ends, "uint64_t"),
        )
        replaced = take_array(output, np.uint8).data
    return [bytes(replaced[begin:end]) for begin, end in itertools.pairwise(ends.tolist())]


def find(
    rules: Rules,
    data: Input,
    *,
    start: int = 0,
    before: int | None = None,
    **how: Unpack[CallOptions],
) -> Matches:
    """Count the matches that begin from `start` and ahead of `before`, and rewrite nothing."""
    call, source, matches = Call(how), Source(data), Matches()
    struct, _keep = _options(rules, start, matches)
    end = source.size if before is None else before
    call.run(lib.fwy_replace_find, call.engine, rules._handle, source.input, end, struct)
    return matches


def replace_stream(
    rules: Rules, *, start: int = 0, matches: Matches | None = None, engine: Engine | None = None
) -> Stream[np.uint8]:
    struct, keep = _options(rules, start, matches)
    opener = lib.fwy_replace_stream_open
    return Stream(np.uint8, opener, engine_handle(engine), rules._handle, struct, keep=keep)

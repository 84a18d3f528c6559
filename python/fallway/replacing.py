"""Replacing literal byte strings."""

from __future__ import annotations

import codecs
import functools
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from fallway._native import Bytes, CData, Path, borrow, ffi, lib, options, pointer_to
from fallway._prepared import Prepared, unpacked
from fallway.buffers import Buffer, Input, Source
from fallway.calls import Call, CallOptions, Stream, empties_out_on_failure, engine_handle
from fallway.engine import Engine

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_NO_OFFSET = 2**64 - 1


class Rules(Prepared):
    """Patterns and their replacements.

    Sequential rules each see the output of the one before. Simultaneous rules make one pass, in
    which the leftmost match wins, then the longest, then the earliest rule. Pairs are sequential
    by default. A file needs a choice if a pattern contains an earlier rule's pattern, or a
    replacement contains a later rule's.
    """

    _KIND, _CLOSE = "fwy_rules", lib.fwy_rules_close
    _OPEN, _OPEN_MEMORY = lib.fwy_rules_open, lib.fwy_rules_open_memory

    _pairs: list[tuple[bytes, bytes]] | None = None

    def __init__(
        self,
        rules: Path | Mapping[bytes, bytes] | Mapping[str, str] | Iterable[tuple[Bytes, Bytes]],
        *,
        sequential: bool = False,
        simultaneous: bool = False,
        escapes: bool = False,
    ) -> None:
        """`rules` is pairs, or the path of a file whose lines are PATTERN<TAB>REPLACEMENT."""
        if isinstance(rules, str | os.PathLike):
            self._load_file(rules, sequential=sequential, simultaneous=simultaneous)
            return
        given = list(rules.items() if isinstance(rules, Mapping) else rules)
        if any(isinstance(pair, str | bytes | int) for pair in given):
            raise TypeError("each rule is a pair of a pattern and its replacement")
        self._settings = {
            "sequential": sequential,
            "simultaneous": simultaneous,
            "escapes": escapes,
        }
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
        cls, data: Bytes, *, sequential: bool = False, simultaneous: bool = False
    ) -> Rules:
        """A rule file's contents."""
        return cls._load_memory(data, {"sequential": sequential, "simultaneous": simultaneous})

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
        members = dict(self._settings)
        flags = lib.FWY_RULES_SEQUENTIAL if members.pop("sequential") else 0
        return options("fwy_rules_options", flags=flags, **members)

    def __len__(self) -> int:
        return int(lib.fwy_rules_count(self._handle))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._pairs is None:
            return super().__reduce__()
        return functools.partial(type(self), **self._settings), (self._pairs,)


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

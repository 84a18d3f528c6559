"""Replacing in files: compressed ones, a field of JSON Lines, and whole folders in place."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from fallway._files import reader_flags
from fallway._native import CData, Handle, Path, c_string, ffi, lib, options, text, until_null
from fallway.buffers import Buffer
from fallway.calls import Call, CallOptions, empties_out_on_failure
from fallway.replacing import Matches, Rules, enum_word

if TYPE_CHECKING:
    from typing_extensions import Unpack

Outcome: TypeAlias = Literal[
    "no_match",
    "matched",
    "link",
    "binary",
    "compressed",
    "repository",
    "special",
    "not_json",
    "spared",
]

_FLAGS = {
    "raw": lib.FWY_REWRITE_RAW,
    "compressed": lib.FWY_REWRITE_COMPRESSED,
    "allow_missing": lib.FWY_REWRITE_ALLOW_MISSING,
}


class RewriteOptions(CallOptions, total=False):
    compressed: bool  # decode a compressed file, and compress the result in the same format
    field: str | None  # replace only in this string of each line of JSON
    allow_missing: bool  # copy the records that have no such string
    raw: bool  # take compressed, UTF-16 and binary files as the bytes that they are
    require_end_marker: bool  # False reads BGZF that was cut between two tiles
    matches: Matches | None


class FileResult(NamedTuple):
    path: str
    outcome: Outcome  # after the first two, these are reasons for passing over
    match_count: int


class _Rewrite(Call):
    def __init__(self, rules: Rules, given: RewriteOptions, flags: int = 0) -> None:
        rest: Any = dict(given)
        self._members = {
            "flags": flags | sum(flag for name, flag in _FLAGS.items() if rest.pop(name, False)),
            "field": c_string(rest.pop("field", None)),
            "reader_flags": reader_flags(rest.pop("require_end_marker", True)),
        }
        if matches := rest.pop("matches", None):
            results = matches._members(rules)
            self._members["match_count"] = ffi.addressof(results["matches"], "count")
            self._members["counts"] = results["counts"]
        super().__init__(rest)

    def rewrite_options(self, **more: object) -> CData:
        return options("fwy_rewrite_options", **self._members, **more)


@overload
def replace_file(
    rules: Rules, path: Path, *, out: Buffer, **_: Unpack[RewriteOptions]
) -> Buffer: ...
@overload
def replace_file(rules: Rules, path: Path, **_: Unpack[RewriteOptions]) -> NDArray[np.uint8]: ...
@empties_out_on_failure
def replace_file(
    rules: Rules, path: Path, *, out: Buffer | None = None, **how: Unpack[RewriteOptions]
) -> Any:
    """Give the result for one file, which is left as it is."""
    call = _Rewrite(rules, how)
    arguments = (call.engine, rules._handle, c_string(path), call.rewrite_options())
    return call.produce(lib.fwy_replace_file, *arguments, out=out, dtype=np.uint8)


def replace_in_place(
    rules: Rules,
    paths: Path | Iterable[Path],
    *,
    dry_run: bool = False,
    **how: Unpack[RewriteOptions],
) -> list[FileResult]:
    """Rewrite each file that has a match, whole or not at all. One bad file leaves all unchanged.

    Within a folder, links, binary files, .git and the file that `rules` came from are passed over.
    """
    call = _Rewrite(rules, how, lib.FWY_REWRITE_DRY_RUN if dry_run else 0)
    names = [
        c_string(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    rule_file = c_string(rules._path)
    spared = ffi.new("char *[]", [rule_file, ffi.NULL])
    arguments = (
        call.engine,
        rules._handle,
        [*names, ffi.NULL],
        call.rewrite_options(spared=spared),
    )

    def opener(result: CData) -> Any:
        return lib.fwy_rewrite_open(*arguments, result, call.struct)

    with Handle() as rewrite:
        rewrite._open("fwy_rewrite", opener, lib.fwy_rewrite_close)
        if not dry_run:
            call.run(lib.fwy_rewrite_commit, rewrite._handle)
        return [
            FileResult(
                text(entry.path),
                enum_word("fwy_file_outcome", "FWY_FILE_", entry.outcome),
                entry.match_count,
            )
            for entry in until_null(lambda index: lib.fwy_rewrite_get(rewrite._handle, index))
        ]

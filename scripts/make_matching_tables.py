#!/usr/bin/env python3
"""Writes host/ops/replace/unicode_tables.c, from Debian's unicode-data, to standard output.

scripts/make_matching_tables.py /usr/share/unicode > host/ops/replace/unicode_tables.c
"""

import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ASCII_END = 0x80
LINE_WIDTH = 100

HEADER = """\
/* Made by scripts/make_matching_tables.py from the Unicode Character Database {version}, which is
 * copyright Unicode, Inc. and used under https://www.unicode.org/license.txt. Do not edit. */
#include "ops/replace/unicode_tables.h"

#include "support/util.h"

// clang-format off"""


def read_rows(path: Path) -> Iterator[list[str]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if data := line.partition("#")[0].strip():
            yield [field.strip() for field in data.split(";")]


def word_characters(folder: Path) -> set[int]:
    """Letters, marks and numbers."""
    words: set[int] = set()
    for codes, category in read_rows(folder / "extracted/DerivedGeneralCategory.txt"):
        first, _, last = codes.partition("..")
        if category[0] in "LMN":
            words.update(range(int(first, 16), int(last or first, 16) + 1))
    return words


def size_of(code: int) -> int:
    return len(chr(code).encode())


def folds(folder: Path) -> dict[int, int]:
    """Simple case folding, but to the shortest of the cases, so that folded text never grows."""
    cases = defaultdict(list)
    for source, status, target, _ in read_rows(folder / "CaseFolding.txt"):
        if status in "CS":
            cases[int(target, 16)].append(int(source, 16))
    result = {}
    for folded, others in cases.items():
        shortest = min(folded, *others, key=size_of)
        result.update({code: shortest for code in (folded, *others) if code != shortest})
    return result


def ranges(codes: set[int]) -> Iterator[tuple[int, int]]:
    firsts = sorted(code for code in codes if code - 1 not in codes)
    lasts = sorted(code for code in codes if code + 1 not in codes)
    return zip(firsts, lasts, strict=True)


def print_table(kind: str, name: str, pairs: list[tuple[int, int]]) -> None:
    items = " ".join(f"{{{first:#x},{second:#x}}}," for first, second in pairs)
    print(f"\nconst {kind} unicode_{name}s[] = {{")
    print(textwrap.fill(items, LINE_WIDTH, initial_indent="    ", subsequent_indent="    "))
    print(f"}};\nconst uint32_t unicode_{name}_count = COUNT_OF(unicode_{name}s);")


def main() -> None:
    folder = Path(sys.argv[1])
    words = word_characters(folder)
    wide_folds = {code: to for code, to in folds(folder).items() if code >= ASCII_END}
    # The plugin ABI and matching_reach() in matching.c rely on these.
    for code, to in wide_folds.items():
        assert (code in words) == (to in words)
        assert (
            size_of(code) == size_of(to)
            or size_of(to) == 2 == size_of(code) - 1
            or ((chr(to), size_of(code)) in {("k", 3), ("s", 2)})
        )
    title = (folder / "CaseFolding.txt").read_text(encoding="utf-8").splitlines()[0]
    print(HEADER.format(version=title.removeprefix("# CaseFolding-").removesuffix(".txt")))
    wide_words = {code for code in words if code >= ASCII_END}
    print_table("fwy_replace_range", "word_range", list(ranges(wide_words)))
    print_table("fwy_replace_fold", "fold", sorted(wide_folds.items()))


if __name__ == "__main__":
    main()

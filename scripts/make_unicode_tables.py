#!/usr/bin/env python3
"""Writes host/ops/tokenize/text/unicode_tables.c to standard output.

    pip install tokenizers==0.23.3 unicodedata2==16.0.0
    scripts/make_unicode_tables.py > host/ops/tokenize/text/unicode_tables.c

The split rules of BPE use Unicode 16. Hugging Face's normalisers mix several older versions, so
what they do to each character is found by asking them.
"""

import itertools
import json
import textwrap
from collections.abc import Callable, Iterator

import unicodedata2 as ucd
from tokenizers import Regex, normalizers, pre_tokenizers

CODE_POINTS = range(0x110000)
SURROGATES = range(0xD800, 0xE000)
LINE_WIDTH = 100

# The values of fwy_char_kind.
OTHER, SPACE, IGNORED, ALONE, NEWLINE, NUMBER, MARK, UPPER, LOWER, CASELESS = range(10)
# The values of the enums in host/ops/tokenize/text/unicode.h.
BERT_IDEOGRAPH = 4
INERT, DECOMPOSES, STRIPPED, REORDERS = range(4)
CATEGORIES = (
    "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co Cn"
)
SCRIPTS = "Latin Greek Cyrillic Arabic Hebrew Devanagari Thai Lao Myanmar Khmer Hangul Hiragana \
Katakana Han"

LETTER_KINDS = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Lm": CASELESS, "Lo": CASELESS}
LOWEST_CLASS_MARK = "\u0334"
HIGHEST_CLASS_MARK = "\u0345"

PREAMBLE = """\
/* Made by scripts/make_unicode_tables.py; unicode.h describes the tables. The data comes from the
 * Unicode Character Database, (c) Unicode, Inc., under the Unicode License v3, by way of the Python
 * packages unicodedata2 16.0.0 and tokenizers 0.23.3. */
#include "ops/tokenize/text/unicode.h"

#include "support/util.h"

/* clang-format off */"""


def bert_step(step: str) -> Callable[[str], str]:
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    normalizer = normalizers.BertNormalizer(**{name: name == step for name in steps})
    normalize: Callable[[str], str] = normalizer.normalize_str
    return normalize


clean = bert_step("clean_text")
pad_ideographs = bert_step("handle_chinese_chars")
strip_accents = bert_step("strip_accents")
lowercase = bert_step("lowercase")
split_words = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
nfd = normalizers.NFD().normalize_str
nfc = normalizers.NFC().normalize_str
nfkd = normalizers.NFKD().normalize_str
strip_marks = normalizers.StripAccents().normalize_str
split_digits = pre_tokenizers.Digits().pre_tokenize_str
split_whitespace = pre_tokenizers.Whitespace().pre_tokenize_str


def split_kind(char: str) -> int:
    category = ucd.category(char)
    if char in "\r\n":
        return NEWLINE
    if category[0] == "Z" or char in "\t\v\f\x85":
        return SPACE
    return LETTER_KINDS.get(category, {"N": NUMBER, "M": MARK}.get(category[0], OTHER))


def bert_kind(char: str) -> int:
    if not clean(char):
        return IGNORED
    if pad_ideographs(char) != char:
        return BERT_IDEOGRAPH
    return {1: OTHER, 2: SPACE, 3: ALONE}[len(split_words(f"a{char}a"))]


def reorders(char: str) -> bool:
    """Whether its decomposition starts with a character of a combining class above 0."""
    before, after = HIGHEST_CLASS_MARK, LOWEST_CLASS_MARK
    return bool(nfd(before + char) != before + nfd(char) or nfd(char + after)[0] != nfd(char)[0])


def accent_kind(char: str) -> int:
    if not strip_accents(char):
        return STRIPPED
    if nfd(char) != char:
        return DECOMPOSES
    return REORDERS if reorders(char) else INERT


def characters() -> Iterator[str]:
    return (chr(code) for code in CODE_POINTS if code not in SURROGATES)


def matched_by(pattern: str) -> set[str]:
    """The characters that Oniguruma takes for one of a class."""
    split = pre_tokenizers.Split(Regex(pattern + "+"), "removed", invert=True).pre_tokenize_str
    return {char for run, _ in split("".join(characters())) for char in run}


def traits() -> Callable[[str], int]:
    composites = (char for char in characters() if nfd(char) != char and nfc(char) == char)
    followers = {part for char in composites for part in nfd(char)[1:]}
    oniguruma_word = matched_by(r"[\w]")
    tests: list[Callable[[str], bool]] = [  # in the order of the TRAIT_ bits
        lambda char: nfd(char) != char,
        lambda char: nfkd(char) != char,
        reorders,
        lambda char: char in followers,
        lambda char: not strip_marks(char),
        lambda char: len(split_digits(f"a{char}a")) == 3,
        lambda char: len(split_whitespace(f"a{char}a")) == 1,
        lambda char: char in oniguruma_word,
    ]
    return lambda char: sum(test(char) << bit for bit, test in enumerate(tests))


def scripts() -> Callable[[str], int]:
    members = [matched_by(rf"\p{{{name}}}") for name in SCRIPTS.split()]
    numbers = {char: number for number, chars in enumerate(members) for char in chars}
    return lambda char: numbers.get(char, len(members))


def print_items(declaration: str, items: list[str]) -> None:
    indent = " " * 4
    text = textwrap.fill(
        ", ".join(items), LINE_WIDTH, initial_indent=indent, subsequent_indent=indent
    )
    print(f"\n{declaration} = {{\n{text}\n}};")


def print_array(name: str, items: list[str]) -> None:
    print_items(f"static const uint32_t {name}_data[]", items)
    print(f"const unicode_table unicode_{name} = {{{name}_data, COUNT_OF({name}_data)}};")


def print_runs(name: str, value_of: Callable[[str], int]) -> None:
    runs = itertools.groupby(characters(), value_of)
    print_array(name, [f"0x{ord(next(run)):x}{value:02x}" for value, run in runs])


def print_names(kind: str, names: str) -> None:
    print_items(f"const char *const unicode_{kind}_names[]", [*map(json.dumps, names.split()), "0"])


def print_lowercase() -> None:
    rows: list[list[int]] = []  # first, last, step, the first one's lower case
    for char in characters():
        code, lower = ord(char), ord(lowercase(char)[0])
        if lower == code:
            continue
        if rows:
            first, last, step, target = rows[-1]
            steps = (1, 2) if first == last else (step,)
            if code - last in steps and lower - code == target - first:
                rows[-1] = [first, code, code - last, target]
                continue
        rows.append([code, code, 1, lower])
    print_array("lowercase", [f"0x{number:x}" for row in rows for number in row])


def check_assumptions() -> None:
    """What the plugin ABI promises of replacements and host/ops/tokenize/chars.c relies on."""
    for char in characters():
        assert len(lowercase(char)) == 1 or lowercase(char) == "i\u0307", ascii(char)
        assert nfd(char) in (char, ucd.normalize("NFD", char)), ascii(char)
        assert nfkd(char) in (char, ucd.normalize("NFKD", char)), ascii(char)
        replacement = lowercase(strip_accents(char))
        assert len(replacement) <= len(char.encode()), ascii(char)
        assert len(replacement) < 2 or len(split_words(f"a{replacement}a")) == 1, ascii(char)


def main() -> None:
    check_assumptions()
    print(PREAMBLE)
    print_runs("split_kinds", split_kind)
    print_runs("bert_kinds", bert_kind)
    print_runs("accent_kinds", accent_kind)
    print_runs("traits", traits())
    print_runs("categories", lambda char: CATEGORIES.split().index(ucd.category(char)))
    print_runs("scripts", scripts())
    print_names("category", CATEGORIES)
    print_names("script", SCRIPTS)
    print_lowercase()


if __name__ == "__main__":
    main()

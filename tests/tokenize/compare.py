#!/usr/bin/env python3
"""Compares `fallway tokenize` with tiktoken and tokenizers 0.23 themselves.

The texts are seeded random Unicode and, on request, every code point and a file of real text.
The vocabularies are those of the outside cases, some with their rules changed, and any other
tokenizer.json files that are named.
"""

import argparse
import base64
import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

EXIT_SKIPPED = 77

try:
    import tiktoken
    import tokenizers
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit(EXIT_SKIPPED)

CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
PREFIX = r"[^\r\n\p{L}\p{N}]?"
SPACES = r"|\s*[\r\n]+|\s+(?!\S)|\s+"
CAPITAL, SMALL = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = CONTRACTIONS + "|" + PREFIX + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*" + SPACES
QWEN = LLAMA3.replace("{1,3}", "")
QWEN35 = QWEN.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
ENCODINGS = {
    "r50k": r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s",
    "cl100k": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    "o200k": f"{PREFIX}{CAPITAL}*{SMALL}+{CONTRACTIONS}?|{PREFIX}{CAPITAL}+{SMALL}*{CONTRACTIONS}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*" + SPACES,
}
END_OF_TEXT = {"r50k": 50256, "cl100k": 100257, "o200k": 199999}

FRAGMENTS = [
    *"aesAS019    \n\n\r\t\v'''.,/(-<>=#\0\x1c\x85\xa0\u017f\u0130\u03a3\u01c5\u02b0\u2003\u3000",
    *"\u0301\u0323\u0338\u0344\u093e\u0958\u1112\u1161\u11ab\u212b\u200b\ufffd\ufeff\u4e2d\ud55c",
    *("the", "The", "ll", "RE", "ve", "1234", "<|endoftext|>", "[MASK]", "<mask>", " " * 30),
]
BLOCKS = [(0, 0x250), (0x300, 0x370), (0x370, 0x3400), (0xA000, 0xD800), (0xE000, 0x20000)]

Encoder = Callable[[list[str]], list[list[int]]]
Case = tuple[str, list[str], Encoder]


def random_texts(seed: int, count: int) -> Iterator[str]:
    rng = random.Random(seed)
    for _ in range(count):
        block = rng.choice(BLOCKS)
        parts = rng.sample(FRAGMENTS, 8) + [chr(rng.randrange(*block)) for _ in range(4)]
        yield "".join(rng.choices(parts, k=rng.randrange(60)))


def every_code_point() -> Iterator[str]:
    for code in [*range(0xD800), *range(0xE000, 0x32400), *range(0xE0000, 0xE0200), 0x10FFFF]:
        char = chr(code)
        yield f"a{char}A {char}\u0323{char}1\u0301{char}'s"


def tiktoken_cases(folder: Path) -> Iterator[Case]:
    for name, pattern in ENCODINGS.items():
        path = folder / f"{name}_base.tiktoken.gz"
        rows = (line.split() for line in gzip.decompress(path.read_bytes()).splitlines())
        ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
        special = {"<|endoftext|>": END_OF_TEXT[name]}
        peer = tiktoken.Encoding(
            name, pat_str=pattern, mergeable_ranks=ranks, special_tokens=special
        )

        def as_text(texts: list[str], peer: Any = peer) -> list[list[int]]:
            return [peer.encode_ordinary(text) for text in texts]

        def allowed(texts: list[str], peer: Any = peer) -> list[list[int]]:
            return [peer.encode(text, allowed_special="all") for text in texts]

        options = ["--vocab", str(path), "--encoding", name]
        yield name, options, as_text
        if name == "cl100k":
            yield f"{name}, special allowed", [*options, "--special", "allow"], allowed


def json_case(name: str, model: dict[str, Any], path: Path, as_text: bool = False) -> Case:
    path.write_text(json.dumps(model))
    peer = tokenizers.Tokenizer.from_file(str(path))
    peer.encode_special_tokens = as_text

    def encode(texts: list[str]) -> list[list[int]]:
        return [result.ids for result in peer.encode_batch_fast(texts, add_special_tokens=False)]

    return name, ["--vocab", str(path), "--special", "text" if as_text else "allow"], encode


def split_by(pattern: str) -> dict[str, Any]:
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated",
        "invert": False,
    }
    bytes_ = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": False,
    }
    return {"type": "Sequence", "pretokenizers": [split, bytes_]}


def json_cases(folder: Path, path: Path) -> Iterator[Case]:
    bert, gpt2, neox = (
        json.loads(gzip.decompress((folder / f"{name}.tokenizer.json.gz").read_bytes()))
        for name in ("bert-base-uncased", "gpt2", "gpt-neox-20b")
    )
    yield json_case("bert", bert, path)
    yield json_case("gpt2", gpt2, path)
    yield json_case("neox", neox, path)
    yield json_case("neox, special as text", neox, path, as_text=True)
    for change in ({"lowercase": False}, {"strip_accents": False, "handle_chinese_chars": False}):
        yield json_case(f"bert, {change}", bert | {"normalizer": bert["normalizer"] | change}, path)
    whole = neox["model"] | {"ignore_merges": True, "merges": neox["model"]["merges"][:30000]}
    for name, pattern in (("llama3", LLAMA3), ("qwen", QWEN), ("qwen3.5", QWEN35)):
        rules = {"pre_tokenizer": split_by(pattern), "added_tokens": neox["added_tokens"][:2]}
        if name == "llama3":
            rules |= {"normalizer": None, "model": whole}
        yield json_case(f"neox with the rules of {name}", neox | rules, path)


def all_cases(options: argparse.Namespace, scratch: Path) -> Iterator[Case]:
    folder = Path(options.cases) / "tokenize" / "vocab"
    yield from tiktoken_cases(folder)
    yield from json_cases(folder, scratch)
    for other in options.others:
        yield json_case(str(other), json.loads(other.read_bytes()), scratch)


def count_differences(case: Case, texts: list[str], backends: list[str]) -> int:
    name, options, encode = case
    expected = encode(texts)
    records = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    wrong = 0
    for backend in backends:
        command = ["fallway", "tokenize", *options, "--jsonl", "text", "--format", "rows"]
        rows = subprocess.check_output([*command, "--backend", backend], input=records, text=True)
        for text, row, ids in zip(texts, rows.splitlines(), expected, strict=True):
            if list(map(int, row.split())) != ids:
                wrong += 1
                if wrong <= 3:
                    print(f"{backend}: {text[:200]!a}\n  ours   {row[:200]}\n  theirs {ids[:40]}")
    print(f"{name}: {sum(map(len, expected))} ids, {wrong} texts differ", flush=True)
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, metavar="TOKENIZER.json")
    parser.add_argument("--cases", default=os.environ.get("FALLWAY_CASES"))
    parser.add_argument("--backends", default="reference", help="between commas; each runs alone")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=2000, help="of random texts")
    parser.add_argument("--every-code-point", action="store_true")
    parser.add_argument("--text", type=Path, help="real text, of which 20 MB are taken")
    options = parser.parse_args()
    if not options.cases or not tokenizers.__version__.startswith("0."):
        print("skipped: it needs the outside cases, and tokenizers before 1.0")
        return EXIT_SKIPPED

    texts = list(random_texts(options.seed, options.count))
    if options.every_code_point:
        texts += every_code_point()
    if options.text:
        real = options.text.read_bytes()[:20_000_000].decode(errors="replace")
        texts += (real[start : start + 1_000_000] for start in range(0, len(real), 1_000_000))
    with tempfile.NamedTemporaryFile() as scratch:
        cases = (c for c in all_cases(options, Path(scratch.name)) if re.search(options.only, c[0]))
        results = [count_differences(case, texts, options.backends.split(",")) for case in cases]
    return 0 if results and not any(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""The libraries whose answers Fallway must give, each behind the same few calls; and the checks."""

from __future__ import annotations

import base64
import gzip
import html
import itertools
import json
import random
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import fallway

FRAGMENTS = [
    *"aesAS019    \n\n\r\t\v'''.,/(-<>=#_`\0\x04\x1c\x85\xa0\xa8\xb2\u017f\u0130\u03a3\u01c5\u02b0",
    *"\u2003\u3000\u2581\u2581\uff21\uff0c\uff9e\ufb01\u200d\U0001f600\u0301\u0323\u0338\u0344",
    *"\u093e\u0958\u1112\u1161\u11ab\u212b\u200b\ufffd\ufeff\u4e2d\u56fd\u7684\ud55c\u3042",
    *("the", "The", "ll", "RE", "ve", "1234", "1111111", " " * 30, "\r\n", "<0x41>", "<unk>"),
    *("\u043f\u0440\u0438", "\u0432\u0435\u0442", "<s>", "</s>", "<mask>", "[MASK]", "[REF]"),
    "<|endoftext|>",
]
BLOCKS = [(0, 0x250), (0x300, 0x370), (0x370, 0x3400), (0xA000, 0xD800), (0xE000, 0x20000)]

CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
PREFIX, SPACES = r"[^\r\n\p{L}\p{N}]?", r"|\s*[\r\n]+|\s+(?!\S)|\s+"
CAPITAL, SMALL = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = CONTRACTIONS + "|" + PREFIX + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*" + SPACES
RANK_PATTERNS = {
    50257: r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    128000: LLAMA3,
    151643: LLAMA3.replace("{1,3}", ""),
    200000: f"{PREFIX}{CAPITAL}*{SMALL}+{CONTRACTIONS}?|{PREFIX}{CAPITAL}+{SMALL}*{CONTRACTIONS}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*" + SPACES,
}
QWEN_RANKS = 151643


def random_texts(seed: int, count: int, extra: list[str] | None = None) -> list[str]:
    rng = random.Random(seed)
    texts = []
    for _ in range(count):
        block = rng.choice(BLOCKS)
        parts = rng.sample(FRAGMENTS, 8) + [chr(rng.randrange(*block)) for _ in range(3)]
        parts += rng.choices(extra, k=2) if extra else []
        texts.append("".join(rng.choices(parts, k=rng.randrange(40))))
    return texts


@dataclass
class Library:
    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str] | None = None
    offsets: Callable[[str], list[tuple[int, int]]] | None = None
    added_tokens: list[str] | None = None
    tokenizer: Any = None  # of tokenizers, which also has templates


def read_plain(path: Path) -> bytes:
    data = path.read_bytes()
    return gzip.decompress(data) if path.suffix == ".gz" else data


def hugging_face(contents: str) -> Library:
    peer = pytest.importorskip("tokenizers").Tokenizer.from_str(contents)
    peer.no_padding()
    peer.no_truncation()
    has_suffix = getattr(peer.model, "end_of_word_suffix", None)
    return Library(
        lambda text: peer.encode(text, add_special_tokens=False).ids,
        None if has_suffix else lambda ids: peer.decode(ids, skip_special_tokens=False),
        lambda text: peer.encode(text, add_special_tokens=False).offsets,
        [token.content for token in peer.get_added_tokens_decoder().values()],
        peer,
    )


def sentencepiece(contents: bytes) -> Library:
    peer = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_proto=contents)
    return Library(
        peer.encode,
        peer.decode,
        lambda text: peer.encode(text, return_type="offset_mapping")["offsets"],
        [peer.id_to_piece(id) for id in range(min(800, len(peer)))],
    )


def ranks(tokens: dict[bytes, int], pattern: str) -> Library:
    is_qwen = len(tokens) == QWEN_RANKS
    special = {"<|endoftext|>": QWEN_RANKS} if is_qwen else {}
    peer = pytest.importorskip("tiktoken").Encoding(
        "", pat_str=pattern, mergeable_ranks=tokens, special_tokens=special
    )
    if is_qwen:
        return Library(
            lambda text: peer.encode(unicodedata.normalize("NFC", text), allowed_special="all"),
            peer.decode,
        )
    return Library(peer.encode_ordinary, peer.decode)


def tekken(model: dict[str, Any]) -> Library:
    config = model["config"]
    first = config["default_num_special_tokens"]
    entries = model["vocab"][: config["default_vocab_size"] - first]
    tokens = {base64.b64decode(entry["token_bytes"]): entry["rank"] + first for entry in entries}
    return ranks(tokens, config["pattern"])


def clip(merges_text: str) -> Library:
    """CLIP's tokens under tokenizers, after the cleaning that open_clip does."""
    tokenizers, ftfy = pytest.importorskip("tokenizers"), pytest.importorskip("ftfy")
    merges = [tuple(line.split()) for line in merges_text.split("\n")[1:48895]]
    units = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokens = [*units, *(unit + "</w>" for unit in units), *map("".join, merges)]
    ids = {token: id for id, token in enumerate(tokens)}
    peer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, merges, end_of_word_suffix="</w>"))
    peer.normalizer = tokenizers.normalizers.Lowercase()  # for capitals newer than Python's
    pattern = tokenizers.Regex(CONTRACTIONS + r"|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
    peer.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(
        [
            tokenizers.pre_tokenizers.Split(pattern, "removed", invert=True),
            tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )

    def encode(text: str) -> list[int]:
        # Fallway does not guess at text that was decoded wrongly, or treat text with a "<" apart.
        fixed = ftfy.fix_text(text, fix_encoding=False, unescape_html=True)
        return peer.encode(html.unescape(html.unescape(fixed)).lower()).ids

    entities = ["&amp;", "&amp", "&lt;", "eacute;", "&rsquo;", "&notit;", "&#x1F600;", "&#150", "&"]
    return Library(encode, added_tokens=entities)


def library_for(path: Path) -> Library:
    data = read_plain(path)
    if data.startswith(b"\n"):
        return sentencepiece(data)
    if data.startswith(b"{"):
        model = json.loads(data)
        return tekken(model) if "config" in model else hugging_face(data.decode())
    if b"#version" in data[:100]:
        return clip(data.decode())
    rows = [line.split() for line in data.splitlines()]
    tokens = {base64.b64decode(token): int(rank) for token, rank in rows}
    return ranks(tokens, RANK_PATTERNS[len(tokens)])


def assert_same(kind: str, texts: list[str], ours: list[Any], theirs: list[Any]) -> None:
    """Names the shortest text that differs."""
    wrong = [row for row in zip(texts, ours, theirs, strict=True) if row[1] != row[2]]
    if wrong:
        text, mine, other = min(wrong, key=lambda row: len(row[0]))
        pairs = enumerate(itertools.zip_longest(mine, other))
        at = max(0, next(place for place, (a, b) in pairs if a != b) - 3)
        pytest.fail(
            f"{kind}: {len(wrong)} of {len(texts)} differ, such as {text[:150]!a} from item {at}:\n"
            f"ours   {mine[at : at + 12]!a}\ntheirs {other[at : at + 12]!a}",
            pytrace=False,
        )


def chunks_of(data: bytes, seed: int) -> Iterator[bytes]:
    rng = random.Random(seed)
    at = 0
    while at < len(data):
        size = rng.choice([1, 7, 300, 5000, 100_000])
        yield data[at : at + size]
        at += size


def check_ids(
    vocabulary: fallway.Vocabulary, library: Library, texts: list[str], engines: list[Any]
) -> None:
    """In a batch; and joined into one text, whole and as a stream. A device normalises resident
    text itself, so the first two are tried that way too."""
    joined = "".join(texts)
    expected, expected_joined = [library.encode(text) for text in texts], library.encode(joined)
    for engine in engines:
        ids, ends = fallway.tokenize_batch(vocabulary, texts, engine=engine)
        assert_same("batch", texts, [row.tolist() for row in np.split(ids, ends[1:-1])], expected)
        whole = fallway.tokenize(vocabulary, joined, engine=engine).tolist()
        assert_same("whole", ["all"], [whole], [expected_joined])
        with fallway.tokenize_stream(vocabulary, engine=engine) as stream:
            parts = [stream.write(chunk).tolist() for chunk in chunks_of(joined.encode(), 1)]
            streamed = [*itertools.chain(*parts), *stream.finish().tolist()]
        assert_same("stream", ["all"], [streamed], [expected_joined])

        text, out = fallway.Buffer.resident(engine).assign(joined.encode()), fallway.Buffer()
        offsets = np.cumsum([0, *(len(each.encode()) for each in texts)])
        ends = fallway.tokenize_packed(vocabulary, text, offsets, out=out, engine=engine)
        rows = np.split(out.array(np.uint32).copy(), ends[1:-1])
        assert_same("resident batch", texts, [row.tolist() for row in rows], expected)
        fallway.tokenize(vocabulary, text, out=out, engine=engine)
        assert_same("resident", ["all"], [out.array(np.uint32).tolist()], [expected_joined])


def check_offsets(tokenizer: fallway.Tokenizer, library: Library, texts: list[str]) -> None:
    if library.offsets:
        ours = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
        assert_same("offsets", texts, ours["offset_mapping"], [*map(library.offsets, texts)])


def check_decoding(tokenizer: fallway.Tokenizer, library: Library, texts: list[str]) -> None:
    if library.decode:
        rows = [library.encode(text) for text in texts]
        assert_same("decoding", texts, tokenizer.batch_decode(rows), [*map(library.decode, rows)])


def check_inputs(tokenizer: fallway.Tokenizer, library: Library, texts: list[str]) -> None:
    """Templates, pairs, truncation and padding, all at once."""
    peer = library.tokenizer
    if not peer:
        return
    tokenizer.pad_token_id = 3
    # tokenizers makes every combination of what overflows a pair, so they must be short.
    pairs = list(itertools.pairwise(text[:700] for text in texts))
    questions = [("the", text) for text in texts]
    for items, side, length, stride in [
        (texts, "right", 9, None),
        (texts, "left", 12, None),
        (pairs, "right", 20, None),
        (pairs, "right", 21, None),
        (pairs, "left", 33, None),
        (texts, "right", 30, 0),
        (texts, "left", 40, 7),
        (questions, "right", 50, 3),
    ]:
        strategy = "only_second" if items is questions else "longest_first"
        peer.enable_truncation(length, stride=stride or 0, strategy=strategy, direction=side)
        peer.enable_padding(direction=side, pad_id=3, pad_to_multiple_of=8)
        theirs = peer.encode_batch(items)
        peer.no_truncation()
        peer.no_padding()
        tokenizer.padding_side = tokenizer.truncation_side = side
        ours = tokenizer(
            items,
            truncation=strategy,
            stride=stride or 0,
            return_overflowing_tokens=stride is not None,
            max_length=length,
            padding=True,
            pad_to_multiple_of=8,
            # tokenizers does not give further rows the template's types.
            return_token_type_ids=items is not questions,
            return_special_tokens_mask=True,
            return_offsets_mapping=True,
        )
        if stride is not None:
            sources = [at for at, row in enumerate(theirs) for _ in [row, *row.overflowing]]
            assert ours.pop("overflow_to_sample_mapping") == sources
            theirs = [part for row in theirs for part in [row, *row.overflowing]]
            items = [items[at] for at in sources]
        names = {"input_ids": "ids", "token_type_ids": "type_ids", "offset_mapping": "offsets"}
        for key, rows in ours.items():
            expected = [getattr(row, names.get(key, key)) for row in theirs]
            assert_same(f"{key}, {side} {length}", [*map(str, items)], rows, expected)

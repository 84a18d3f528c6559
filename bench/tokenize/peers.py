#!/usr/bin/env python3
"""Times another tokenizer for bench-tokenize, and prints seconds and the CRC-32 of its ids.

Each run gets a freshly loaded tokenizer, so that no word cache has seen the text.
"""

import argparse
import base64
import gzip
import os
import statistics
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)

# The call to time, and how to get the ids from its result.
Prepared = tuple[Callable[[], Any], Callable[[Any], Any]]


def prepare_tiktoken(vocab: Path, text: Path, options: argparse.Namespace) -> Prepared:
    import tiktoken

    rows = (line.split() for line in vocab.read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
    encoding = tiktoken.Encoding("", pat_str=CL100K, mergeable_ranks=ranks, special_tokens={})
    string = text.read_bytes().decode()
    return lambda: encoding.encode_ordinary(string), lambda ids: ids


def prepare_tokenizers(vocab: Path, text: Path, options: argparse.Namespace) -> Prepared:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(vocab))
    string = text.read_bytes().decode()
    # It is faster on short texts, and WordPiece gives the same ids for whole lines.
    lines = string.splitlines(keepends=True)
    step = 100 if isinstance(tokenizer.model, tokenizers.models.WordPiece) else len(lines)
    texts = ["".join(lines[start : start + step]) for start in range(0, len(lines), step)]
    return (
        lambda: tokenizer.encode_batch_fast(texts, add_special_tokens=False),
        lambda results: [token for result in results for token in result.ids],
    )


def prepare_gigatoken(vocab: Path, text: Path, options: argparse.Namespace) -> Prepared:
    import gigatoken

    tokenizer = gigatoken.Tokenizer.from_tiktoken(vocab, options.encoding)
    data = text.read_bytes()
    if options.threads == 1:
        tokenizer.encode(b"warm up")
        return lambda: tokenizer.encode(data), lambda ids: ids
    tokenizer.encode_batch([b"warm up"])
    return lambda: tokenizer.encode_batch([data]), lambda batch: batch[0]


PEERS = {
    "tiktoken": prepare_tiktoken,
    "tokenizers": prepare_tokenizers,
    "gigatoken": prepare_gigatoken,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("vocab", type=Path, help="gzipped")
    parser.add_argument("text", type=Path)
    parser.add_argument("encoding")
    parser.add_argument("threads", type=int, help="0 for all")
    parser.add_argument("clock", choices=("wall", "cpu"))
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = str(options.threads)
    clock = time.process_time if options.clock == "cpu" else time.perf_counter

    times: list[float] = []
    with tempfile.NamedTemporaryFile() as vocab:
        vocab.write(gzip.decompress(options.vocab.read_bytes()))
        vocab.flush()
        while len(times) < 5 and sum(times) < 1:
            run, ids_of = PEERS[options.peer](Path(vocab.name), options.text, options)
            start = clock()
            result = run()
            times.append(clock() - start)
    print(statistics.median(times), zlib.crc32(np.asarray(ids_of(result), np.uint32).data))


if __name__ == "__main__":
    main()

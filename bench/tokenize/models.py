#!/usr/bin/env python3
"""Times one CPU thread on models and texts, beside each peer that is installed and loads the model;
and a short prompt from Python.

Each run gets a freshly loaded tokenizer, so that no word cache has seen the text. Give one text for
each language.
"""

import argparse
import contextlib
import importlib
import os
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fallway

THREAD_TARGET = 1.1  # times the fastest peer
PROMPT_TARGET_MICROSECONDS = 2.5
PROMPT_TARGET_RATIO = 4.0  # to tokenizers 0.23
PROMPT = "What is the capital of France?"
DOCUMENT_SIZE = 16384

# Given a model and documents, it gives the call to time, which returns the number of ids.
Contender = Callable[[Path, list[str]], Callable[[], int]]


def ours(model: Path, documents: list[str]) -> Callable[[], int]:
    engine = fallway.Engine("cpu-avx2", settings={"fallway.threads": 1})
    vocabulary, text, ids = fallway.Vocabulary(model), "".join(documents).encode(), fallway.Buffer()
    offsets = np.cumsum([0, *(len(document.encode()) for document in documents)])
    ids.resize(4 * len(text))[:] = 0  # the peers' output memory is reused too
    fallway.tokenize(vocabulary, "warm up", engine=engine)
    return lambda: int(
        fallway.tokenize_packed(vocabulary, text, offsets, out=ids, engine=engine)[-1]
    )


def gigatoken(model: Path, documents: list[str]) -> Callable[[], int]:
    peer: Any = importlib.import_module("gigatoken").Tokenizer
    if model.suffix == ".tiktoken":
        peer = peer.from_tiktoken(model, model.stem.removesuffix("_base"))
    else:
        peer = peer(model) if model.suffix == ".json" else peer.from_sentencepiece(model)
    texts = [document.encode() for document in documents]
    peer.encode(b"warm up")
    return lambda: sum(len(peer.encode(text)) for text in texts)


def tokenizers(model: Path, documents: list[str]) -> Callable[[], int]:
    peer = importlib.import_module("tokenizers").Tokenizer.from_file(str(model))
    peer.truncation = peer.padding = None
    peer = peer.compile()  # this is tokenizers 1.0
    peer.encode("warm up")
    return lambda: sum(len(peer.encode(text, add_special_tokens=False)) for text in documents)


def sentencepiece(model: Path, documents: list[str]) -> Callable[[], int]:
    peer = importlib.import_module("sentencepiece").SentencePieceProcessor(str(model))
    return lambda: sum(len(peer.encode(text, return_type="numpy")) for text in documents)


def documents_of(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + DOCUMENT_SIZE) + 1 or len(text)
        yield text[start:end]
        start = end


def measure(who: Contender, model: Path, documents: list[str]) -> tuple[float, int]:
    run = who(model, documents)
    start = time.process_time()
    count = run()
    return time.process_time() - start, count


def compare_on_text(model: Path, path: Path, runs: int) -> bool:
    documents = list(documents_of(path.read_bytes().decode(errors="replace")))
    megabytes = path.stat().st_size / 1e6
    best: dict[Contender, tuple[float, int]] = {ours: measure(ours, model, documents)}
    for peer in (gigatoken, tokenizers, sentencepiece):
        with contextlib.suppress(Exception):  # it is missing, or refuses the model
            best[peer] = measure(peer, model, documents)
    # They take turns, so that a busy spell on the machine slows them all. One that is far behind
    # the fastest peer need not be timed again.
    fastest = min((seconds for who, (seconds, _) in best.items() if who is not ours), default=0)
    for who in [who for who in best if who is ours or best[who][0] < 2 * fastest] * (runs - 1):
        best[who] = min(best[who], measure(who, model, documents))

    seconds, count = best.pop(ours)
    row = f"{model.parent.name}/{model.name} {path.name}: {megabytes / seconds:.0f} MB/s"
    for who, (theirs, their_count) in best.items():
        note = "" if their_count == count else f" ({their_count - count:+} ids)"
        row += f", {who.__name__} {megabytes / theirs:.0f}{note}"
    ratios = [theirs / seconds for theirs, _ in best.values()]
    print(f"{row}; {min(ratios):.2f}x of {THREAD_TARGET}x" if ratios else row, flush=True)
    return all(ratio >= THREAD_TARGET for ratio in ratios)


def microseconds(*calls: Callable[[], object]) -> list[float]:
    """The least time of each. They take many short turns."""
    turns = [[timeit.timeit(call, number=200) for call in calls] for _ in range(500)]
    return [min(times) / 200 * 1e6 for times in zip(*turns, strict=True)]


def compare_on_prompt(model: Path) -> bool:
    tokenizer = fallway.Tokenizer(model)
    peer = importlib.import_module("tokenizers").Tokenizer.from_file(str(model))
    mine, theirs, whole_call = microseconds(
        lambda: tokenizer.encode(PROMPT), lambda: peer.encode(PROMPT).ids, lambda: tokenizer(PROMPT)
    )
    print(
        f"{model.parent.name}/{model.name} prompt: {mine:.2f} us of {PROMPT_TARGET_MICROSECONDS}, "
        f"tokenizers {theirs:.2f}; {theirs / mine:.1f}x of {PROMPT_TARGET_RATIO}x; "
        f"with masks {whole_call:.2f} us"
    )
    return mine <= PROMPT_TARGET_MICROSECONDS and theirs / mine >= PROMPT_TARGET_RATIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--texts", nargs="*", type=Path, default=[], help="needs tokenizers 1.0")
    parser.add_argument("--prompt", action="store_true", help="needs tokenizers 0.23")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = "1"
    met = [compare_on_text(m, text, options.runs) for m in options.models for text in options.texts]
    met += [compare_on_prompt(model) for model in options.models if options.prompt]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

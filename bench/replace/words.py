"""Time whole words in any case beside flashtext on one thread, and the loading of a million rules.

Usage: words.py TEXT
"""

import random
import re
import resource
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from flashtext import KeywordProcessor

import fallway

RULE_COUNT = 1000
FLASHTEXT_TARGET = 50
PIECE_LENGTH = 1000
MANY_RULES = 1_000_000
LOAD_TARGET = "3 s and 1000 MB"
ALPHABETS = [string.ascii_lowercase] * 3 + ["".join(map(chr, range(0x430, 0x450)))]


def best_time(run: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def compare(name: str, words: list[str], text: str) -> None:
    peer = KeywordProcessor()
    for word in words:
        peer.add_keyword(word, "<NAME>")
    rules = fallway.Rules(dict.fromkeys(words, "<NAME>"), word=True, ignore_case=True)
    engine = fallway.Engine("cpu-avx2", settings={"fallway.threads": 1})
    data, output = text.encode(), fallway.Buffer()
    ours = best_time(lambda: fallway.replace(rules, data, out=output, engine=engine))
    # flashtext takes quadratic time over one long string, so it gets short ones.
    pieces = [text[at : at + PIECE_LENGTH] for at in range(0, len(text), PIECE_LENGTH)]
    theirs = best_time(lambda: [peer.replace_keywords(piece) for piece in pieces])
    print(
        f"{name}: {len(data) / ours / 1e6:.0f} MB/s, flashtext {len(data) / theirs / 1e6:.1f}: "
        f"{theirs / ours:.0f}x; the target is {FLASHTEXT_TARGET}x"
    )


def load_many(text_path: str) -> None:
    """The whole command, with the check for rules that interfere and the backend's tables."""
    chance = random.Random(1)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as file:
        for number in range(MANY_RULES):
            letters = chance.choice(ALPHABETS)
            name = " ".join("".join(chance.choices(letters, k=8)) for _ in range(2))
            file.write(f"{name.title()},<PERSON {number}>\n")
        file.flush()
        command = ["fallway", "replace", "--word", "--ignore-case", "--rules", file.name, text_path]
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"a million names: {seconds:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of CPU) and "
        f"{used.ru_maxrss * 1024 / 1e6:.0f} MB; the target is {LOAD_TARGET}"
    )


def main() -> None:
    load_many(sys.argv[1])
    text = Path(sys.argv[1]).read_text(encoding="utf-8", errors="replace")
    words = [word for word, _ in Counter(re.findall(r"[^\W\d]+", text.lower())).most_common()]
    stride = len(words) // RULE_COUNT
    compare("commonest words", words[:RULE_COUNT], text)
    compare("assorted words", words[stride - 1 :: stride][:RULE_COUNT], text)


if __name__ == "__main__":
    main()

"""Time `fallway corpus` from start to exit, beside gigatoken writing the same ids.

    bench-documents --text mixed.txt --folder in
    whole_job.py gpt2.json in --rows default,cpu,gigatoken,gzip,nfc,rules

A rate is the bytes of the documents' text over the median time. The row `gzip` needs pigz, and
`nfc` the same vocabulary with that normaliser, which is made here.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

END_ID = 50256
RULE_COUNT = 1000

# In GB/s on a GPU machine, or as a share of another row.
TARGETS: dict[str, tuple[float, str | None]] = {
    "default": (4, None),
    "gzip": (2, None),
    "nfc": (0.75, "default"),
    "rules": (0.75, "default"),
    "cpu": (1, "gigatoken"),
}

# It adds no end id and writes no index, which is in its favour.
PEER = """
import sys, awkward, gigatoken
vocabulary, out, *paths = sys.argv[1:]
tokenizer = gigatoken.Tokenizer(vocabulary)
for number, path in enumerate(paths):
    ids = tokenizer.encode_files(gigatoken.JsonlFileSource([path], "text"))
    awkward.flatten(ids).to_numpy().astype("<u2").tofile(f"{out}/{number:06}.bin")
"""


def text_share(files: list[Path]) -> float:
    """How much of the files is text, by the first 4 MB of the first two."""
    lines = []
    for path in files[:2]:
        with path.open("rb") as file:
            lines += file.readlines(4_000_000)
    return sum(len(json.loads(line)["text"].encode()) for line in lines) / sum(map(len, lines))


def write_rules(sample: Path, path: Path) -> None:
    with sample.open("rb") as file:
        words = sorted(set(re.findall(rb" ([A-Z][a-z]{5,})", file.read(8_000_000))), key=zlib.crc32)
    path.write_bytes(b"".join(b"%s\t<name>\n" % word for word in words[:RULE_COUNT]))


def make_command(row: str, vocabulary: Path, files: list[Path], scratch: Path) -> list[str | Path]:
    more: list[str | Path] = []
    if row.endswith("gzip"):
        if not (scratch / "all.gz").exists():
            with (scratch / "all.gz").open("wb") as packed:
                subprocess.run(["sh", "-c", 'cat "$@" | pigz', "-", *files], stdout=packed)
        files = [scratch / "all.gz"]
    if row.startswith("gigatoken"):
        return [sys.executable, "-c", PEER, vocabulary, scratch / "out", *files]
    if row == "nfc":
        model = {**json.loads(vocabulary.read_bytes()), "normalizer": {"type": "NFC"}}
        vocabulary = scratch / "nfc.json"
        vocabulary.write_text(json.dumps(model))
    if row == "rules":
        write_rules(files[0], scratch / "rules.tsv")
        more = ["--rules", scratch / "rules.tsv", "--simultaneous"]
    if row.startswith("cpu"):
        more = ["--backend", "cpu-avx2"]
    if row != "large-shards":
        more += ["--shard-size", "4M"]
    common = ["--jsonl", "text", "--eod", str(END_ID), "--format", "megatron"]
    return [
        "fallway",
        "corpus",
        "--vocab",
        vocabulary,
        *common,
        *more,
        *files,
        "-o",
        scratch / "out",
    ]


def run(command: list[str | Path], out: Path) -> tuple[float, int]:
    """The seconds that it took, and its peak memory in bytes."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="GPT-2's tokenizer.json")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", default="gigatoken,cpu,default,large-shards,gzip,nfc,rules")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    files = sorted(options.folder.iterdir())
    size = text_share(files) * sum(file.stat().st_size for file in files)
    print(f"# {size / 1e9:.2f} GB of text, {len(os.sched_getaffinity(0))} cores")
    rates: dict[str | None, float] = {None: 1}
    with tempfile.TemporaryDirectory() as scratch:
        for row in options.rows.split(","):
            command = make_command(row, options.vocabulary, files, Path(scratch))
            runs = [run(command, Path(scratch, "out")) for _ in range(options.repeats)]
            seconds = statistics.median_low(seconds for seconds, _ in runs)
            rates[row] = size / seconds / 1e9
            line = f"{row:16} {rates[row]:6.3f} GB/s {seconds:7.2f} s {runs[-1][1] / 1e6:7.0f} MB"
            target, base = TARGETS.get(row, (0, ""))
            if base in rates:
                figure = rates[row] / rates[base]
                line += f"  {figure:.2f} of {base}" if base else ""
                line += f"  target {target}: {'met' if figure >= target else 'MISSED'}"
            print(line, flush=True)


if __name__ == "__main__":
    main()

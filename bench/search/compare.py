#!/usr/bin/env python3
"""Times `fallway search` as a whole job beside ssearch36 and blastp, and compares their hits.

Rows:
  sample   the queries against the sample as it is, on the CPU, beside both peers
  one      one protein against a large database that is made from the sample
  many     many proteins against it, beside blastp

The programs are taken from PATH. The default files are those of Debian's mmseqs2-examples.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

EXAMPLES = Path("/usr/share/doc/mmseqs2/example-data")
AMINO_ACIDS = np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", np.uint8)
ALL_HITS = "20000"
BLASTS_USUAL_HITS = "500"

Record = tuple[bytes, bytes]
Hits = dict[tuple[str, str], float]


class Targets:
    def __init__(self) -> None:
        self.are_met = True

    def show(self, name: str, figure: float, target: float, is_ceiling: bool = False) -> None:
        is_met = figure <= target if is_ceiling else figure >= target
        self.are_met &= is_met
        print(
            f"{name}: {figure:.4g} (target {target}: {'met' if is_met else 'MISSED'})", flush=True
        )


def read_fasta(path: Path) -> list[Record]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    records = (each.partition(b"\n") for each in data[1:].split(b"\n>"))
    return [(header, letters.replace(b"\n", b"")) for header, _, letters in records]


def write_fasta(path: str, records: Sequence[Record]) -> None:
    Path(path).write_bytes(b"".join(b">%s\n%s\n" % record for record in records))


def make_copies(sample: list[Record], letter_count: int, seed: int) -> list[Record]:
    """Copies with a tenth of their letters changed, and up to a twentieth trimmed from each end."""
    random = np.random.default_rng(seed)
    joined = np.frombuffer(b"".join(letters for _, letters in sample), np.uint8)
    lengths = np.array([len(letters) for _, letters in sample])
    copies: list[Record] = []
    while letter_count > 0:
        changed = joined.copy()
        places = random.integers(len(joined), size=len(joined) // 10)
        changed[places] = random.choice(AMINO_ACIDS, len(places))
        letters = changed.tobytes()
        begins = lengths.cumsum() - lengths + random.integers(lengths // 20 + 1)
        ends = lengths.cumsum() - random.integers(lengths // 20 + 1)
        for begin, end in zip(begins.tolist(), ends.tolist(), strict=True):
            if letter_count > 0:
                copies.append((b"s%d-%d" % (seed, len(copies)), letters[begin:end]))
                letter_count -= end - begin
    return copies


def run(output: str, *command: str) -> float:
    began = time.perf_counter()
    with open(output, "wb") as file:
        subprocess.run(command, stdout=file, check=True)
    seconds = time.perf_counter() - began
    print(f"  {seconds:8.3f} s  {' '.join(command)}", flush=True)
    return seconds


def run_blastp(queries: str, database: str, threads: str, most_hits: str) -> float:
    """Making its index is not counted."""
    run("log", "makeblastdb", "-in", database, "-dbtype", "prot", "-blastdb_version", "4")
    how = ["-outfmt", "6", "-num_threads", threads, "-max_target_seqs", most_hits]
    return run("blastp.tsv", "blastp", "-query", queries, "-db", database, *how)


def read_hits(path: str | Path) -> Hits:
    hits: Hits = {}
    for line in Path(path).read_text().splitlines():
        fields = line.split("\t")
        hits.setdefault((fields[0], fields[1]), float(fields[10]))
    return hits


def count_missed(hits: Hits, others: Hits, most: float) -> tuple[int, int]:
    """Of the hits with E <= 1e-6, how many the others do not give `most`; and their number."""
    strong = [pair for pair, evalue in hits.items() if evalue <= 1e-6]
    return sum(others.get(pair, np.inf) > most for pair in strong), len(strong)


def print_misses(ours: Hits, theirs: Hits) -> None:
    print(
        "of our hits with E <= 1e-6, blastp lacks {} of {}".format(*count_missed(ours, theirs, 10))
    )
    print("of its hits with E <= 1e-6, we lack {} of {}".format(*count_missed(theirs, ours, 10)))


def compare_on_sample(given: argparse.Namespace, targets: Targets) -> None:
    write_fasta("queries.fa", read_fasta(given.queries)[:: given.stride])
    write_fasta("sample.fa", read_fasta(given.sample))
    files = ["queries.fa", "sample.fa"]
    how = ["--evalue", "10", "--top", ALL_HITS, "--backend", "cpu-avx2", "--threads", given.threads]
    seconds = run("ours.tsv", "fallway", "search", "-q", *files, *how)
    how = ["-s", "BL62", "-f", "-11", "-g", "-1", "-E", "10", "-b", ALL_HITS, "-T", given.threads]
    exact = run("ssearch.tsv", "ssearch36", "-q", "-m", "8", *how, *files)
    heuristic = run_blastp("queries.fa", "sample.fa", given.threads, ALL_HITS)
    targets.show("speed over ssearch36", exact / seconds, 3)
    targets.show("speed over blastp", heuristic / seconds, 1)
    ours, theirs = read_hits("ours.tsv"), read_hits("ssearch.tsv")
    missed, count = count_missed(theirs, ours, 1e-3)
    targets.show("its hits with E <= 1e-6 that we give 1e-3, %", 100 - 100 * missed / count, 99)
    missed, count = count_missed(ours, theirs, 1e-2)
    targets.show("our hits with E <= 1e-6 that it gives 1e-2, %", 100 - 100 * missed / count, 98)
    print_misses(ours, read_hits("blastp.tsv"))


def time_one(given: argparse.Namespace, targets: Targets) -> None:
    by_length = sorted(read_fasta(given.queries), key=lambda record: len(record[1]))
    for record in by_length[0], by_length[len(by_length) // 2]:
        write_fasta("one.fa", [record])
        times = [run("ours.tsv", "fallway", "search", "-q", "one.fa", "large.fa") for _ in range(3)]
        targets.show(f"one protein of {len(record[1])}, seconds", sorted(times)[1], 0.5, True)


def compare_many(given: argparse.Namespace, targets: Targets) -> None:
    """blastp may be given only some of the queries. Its time is then scaled by their letters."""
    sample = read_fasta(given.sample)
    drawn = [sample[k] for k in np.random.default_rng(2).integers(len(sample), size=given.count)]
    queries = make_copies(drawn, sum(len(letters) for _, letters in drawn), 2)[: given.count]
    write_fasta("many.fa", queries)
    how = ["--top", BLASTS_USUAL_HITS, "--threads", given.threads, "--explain"]
    seconds = run("ours.tsv", "fallway", "search", "many.fa", "large.fa", *how)
    if not shutil.which("blastp"):
        return
    some = queries[:: given.stride]
    write_fasta("some.fa", some)
    share = sum(len(letters) for _, letters in some) / sum(len(letters) for _, letters in queries)
    peer = run_blastp("some.fa", "large.fa", given.threads, BLASTS_USUAL_HITS) / share
    targets.show(f"speed over blastp, which had {len(some)} of the queries", peer / seconds, 10)

    # Where a list is full, a hit may be lacking only because of its rank.
    ours, theirs = read_hits("ours.tsv"), read_hits("blastp.tsv")
    names, counts = np.unique([query for query, _ in ours], return_counts=True)
    whole = set(names[counts < int(BLASTS_USUAL_HITS)]) & {name.decode() for name, _ in some}
    print_misses(*({k: v for k, v in each.items() if k[0] in whole} for each in (ours, theirs)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", default="sample,one,many")
    parser.add_argument("--queries", type=Path, default=EXAMPLES / "QUERY.fasta.gz")
    parser.add_argument("--sample", type=Path, default=EXAMPLES / "DB.fasta.gz")
    parser.add_argument("--letters", type=int, default=195_000_000, help="of the large database")
    parser.add_argument("--count", type=int, default=1000, help="of the many queries")
    parser.add_argument("--stride", type=int, default=1, help="give peers every Nth query")
    parser.add_argument("--threads", default=str(len(os.sched_getaffinity(0))))
    parser.add_argument("--strict", action="store_true", help="fail if a target is missed")
    given = parser.parse_args()
    given.queries, given.sample = given.queries.resolve(), given.sample.resolve()

    targets, rows = Targets(), given.rows.split(",")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if {"one", "many"} & set(rows):
            write_fasta("large.fa", make_copies(read_fasta(given.sample), given.letters, 1))
        for row in rows:
            {"sample": compare_on_sample, "one": time_one, "many": compare_many}[row](
                given, targets
            )
    sys.exit(given.strict and not targets.are_met)


if __name__ == "__main__":
    main()

"""Runs each operation of an installed package, in this process and in a worker. Needs no pytest."""

import ctypes
from pathlib import Path

import _fallway
import fallway

TEXT = b"a colour " * 1000

for plugin in Path(_fallway.ROOT, "lib", "fallway").glob("*.so"):
    ctypes.CDLL(str(plugin))

rules = fallway.Rules({"colour": "color"})
vocabulary = fallway.Vocabulary.from_bytes('["<pad>", "<unk>", "a", "ab"]')
proteins = fallway.Sequences.from_bytes(">a\nHEAGAWGHEE\n>b\nPAWHEAE\n")

for isolation in ("none", "process"):
    settings = {"cpu-avx2.isolation": isolation, "reference.isolation": isolation}
    with fallway.Engine(backends=["cpu-avx2", "reference"], settings=settings) as engine:
        assert bytes(fallway.replace(rules, TEXT, engine=engine)) == b"a color " * 1000
        assert fallway.tokenize(vocabulary, "aab", engine=engine).tolist() == [2, 3]
        for name in ("bgzf", "zstd", "gzip", "lz4", "snappy", "xz", "bzip2"):
            packed = fallway.compress(TEXT, name, engine=engine)
            assert bytes(fallway.decompress(packed, engine=engine)) == TEXT
        hits = fallway.align(proteins, proteins, fallway.Scoring(mode="local"), engine=engine)
        assert hits["score"][0] == 62
print("ok")

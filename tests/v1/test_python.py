"""The Python names, signatures and pickles of version 1.0, with today's package."""

import inspect
import json
import pickle
from pathlib import Path

import pytest

import fallway
import fallway.dask

STORED = Path(__file__).parent / "stored"
SIGNATURES = json.loads((STORED / "python-signatures.json").read_text())


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_name_remains_with_its_parameters(name):
    found = fallway
    for part in name.split("."):
        found = getattr(found, part)
    if SIGNATURES[name] is None:
        return
    positional, keywords = SIGNATURES[name]
    parameters = inspect.signature(found).parameters
    assert list(parameters)[: len(positional)] == positional
    assert set(keywords) <= set(parameters)


def test_pickles_load():
    engine, pairs, rules, vocabulary, matrices, profiles = pickle.loads(
        (STORED / "python.pickle").read_bytes()
    )
    assert [backend["name"] for backend in engine.status()["backends"]] == ["reference"]
    assert bytes(fallway.replace(pairs, "ab", engine=engine)) == b"ba"
    assert bytes(fallway.replace(rules, "colour", engine=engine)) == b"color"
    assert fallway.tokenize(vocabulary, "ab?", engine=engine).tolist() == [4, 0]
    assert [matrix.score("A", "A") for matrix in matrices] == [4, 2, 7]
    assert profiles.names == ["GA"]

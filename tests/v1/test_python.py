"""The Python names, signatures and pickles of each release, with today's package."""

import inspect
import json
import pickle
from pathlib import Path

import pytest

import fallway
import fallway.dask

STORED = Path(__file__).parent / "stored"
STORED_1_1 = STORED.parent.parent / "v1.1/stored"
SIGNATURES = [
    pytest.param(name, signature, id=f"{folder.parent.name}-{name}")
    for folder in (STORED, STORED_1_1)
    for name, signature in json.loads((folder / "python-signatures.json").read_text()).items()
]


@pytest.mark.parametrize(("name", "signature"), SIGNATURES)
def test_a_name_remains_with_its_parameters(name, signature):
    found = fallway
    for part in name.split("."):
        found = getattr(found, part)
    if signature is None:
        return
    positional, keywords = signature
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


def test_pickles_of_1_1_load():
    rules, vocabulary, tokenizer, matrix = pickle.loads((STORED_1_1 / "python.pickle").read_bytes())
    assert bytes(fallway.replace(rules, "Cat cats")) == b"ox cats"
    assert fallway.tokenize(vocabulary, "A cats").tolist() == [4, 5, 6]
    assert tokenizer(["cat", ""], padding=True)["input_ids"] == [[2, 5, 3], [2, 3, 0]]
    assert matrix.score("R", "A") == 2

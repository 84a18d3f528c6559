"""DLPack on the host, and on a stand-in for a CUDA device. test_frameworks.py needs a real one."""

import gc
import gzip
import os
import pathlib
import subprocess
import sys
import weakref

import numpy as np
import pyarrow as pa
import pytest

import fallway

BUILD = pathlib.Path(os.environ.get("FALLWAY_BUILD_DIR", "missing"))
DRIVERS, PLUGIN = BUILD / "tests/gpu/drivers", BUILD / "lib/cuda-emulated.so"
HAS_STAND_IN = os.environ.get("LD_LIBRARY_PATH") == str(DRIVERS)
on_stand_in = pytest.mark.skipif(not HAS_STAND_IN, reason="another test runs it on the stand-in")
RULES = fallway.Rules({"cat": "abba"})


class Foreign:
    """A tensor that has nothing but DLPack, as it was before version 1."""

    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()


def letters(text):
    return np.frombuffer(bytearray(text), np.uint8)


def test_any_host_tensor_is_an_input():
    assert bytes(fallway.replace(RULES, Foreign(letters(b"a cat")))) == b"a abba"
    with pytest.raises(fallway.BadArgumentError, match="strided"):
        fallway.replace(RULES, Foreign(letters(b"a cat")[::2]))
    with pytest.raises(TypeError, match="not bytes"):
        fallway.replace(RULES, Foreign(letters(b"a cat").astype(np.int64)))


def test_ids_may_be_any_host_tensor(vocabulary):
    assert bytes(fallway.detokenize(vocabulary, Foreign(np.array([2, 3], np.int16)))) == b"ab"


def test_buffers_and_results_are_tensors():
    for buffer in (fallway.Buffer(), fallway.Buffer.resident(fallway.default_engine())):
        fallway.replace(RULES, b"a cat", out=buffer)
        assert buffer.__dlpack_device__() == (1, 0)
        assert bytes(np.from_dlpack(buffer)) == bytes(np.from_dlpack(Foreign(buffer))) == b"a abba"
    assert bytes(np.from_dlpack(fallway.replace(RULES, b"cat", device="cpu"))) == b"abba"


def test_copies_keep_shape_and_type():
    matrix = np.arange(12, dtype=np.int16).reshape(3, 4)
    copy = fallway.to_device(Foreign(matrix.T), "cpu")
    assert (copy.dtype, copy.tolist()) == (np.int16, matrix.T.tolist())
    assert fallway.to_device(b"\1\0\0\0", "cpu", dtype=np.uint32).tolist() == [1]
    assert fallway.copy_to(b"\7\0", matrix) == 2
    assert matrix[0].tolist() == [7, 1, 2, 3]
    assert fallway.copy_to(Foreign(np.array([7, 8], np.int16)), matrix) == 4
    assert matrix[0].tolist() == [7, 8, 2, 3]
    with pytest.raises(fallway.OutputFullError):
        fallway.copy_to(bytes(25), matrix)
    with pytest.raises((fallway.BadArgumentError, BufferError), match=r"read-?only"):
        fallway.copy_to(b"x", np.frombuffer(b"fixed", np.uint8))


def test_device_is_checked(vocabulary):
    with pytest.raises(fallway.BadArgumentError, match="'gpu'"):
        fallway.replace(RULES, b"cat", device="gpu")
    with pytest.raises(fallway.BadArgumentError, match="not both"):
        fallway.replace(RULES, b"cat", device="cpu", out=fallway.Buffer())
    with pytest.raises(TypeError, match="no array"):
        fallway.count_tokens(vocabulary, b"ab", device="cuda")
    with pytest.raises(TypeError, match="no array"):
        fallway.align_pairs_in_full([("ACGT", "ACGT")], device="cuda")
    with pytest.raises(fallway.NoBackendError, match="cuda:99"):
        fallway.replace(RULES, b"cat", device="cuda:99")


@pytest.mark.skipif(HAS_STAND_IN or not PLUGIN.exists(), reason="it needs the tests' build tree")
def test_the_rest_on_the_stand_in():
    environment = os.environ | {"LD_LIBRARY_PATH": str(DRIVERS), "XDG_CACHE_HOME": str(DRIVERS)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    subprocess.run([*command, "-k", "on_device"], env=environment, check=True)


@pytest.fixture
def engine():
    with fallway.Engine("cuda", "", {"cuda.plugin": PLUGIN, "cuda.min_work": 0}) as opened:
        yield opened


def fetched(tensor):
    return fallway.to_device(tensor, "cpu")


@on_stand_in
def test_operations_chain_on_device(engine, vocabulary):
    text = fallway.to_device(b"cat ab" * 1000, "cuda")
    assert (text.device, text.shape, text.__dlpack_device__()) == ("cuda:0", (6000,), (2, 0))
    text = fallway.replace(RULES, Foreign(text), engine=engine, device="cuda")
    ids = fallway.tokenize(vocabulary, text, engine=engine, device="cuda")
    assert fallway.count_tokens(vocabulary, text, engine=engine) == len(ids)
    counters = engine.status()["backends"][0]["counters"]
    assert counters["calls"] == 3
    assert counters["bytes_uploaded"] == counters["bytes_downloaded"] == 0
    expected = fallway.tokenize(vocabulary, b"abba ab" * 1000)
    assert fetched(ids).dtype == np.uint32
    assert fetched(ids).tolist() == expected.tolist()
    assert bytes(fallway.detokenize(vocabulary, ids)) == b"abba ab" * 1000


@on_stand_in
def test_every_kind_of_call_on_device(engine, vocabulary):
    how = {"engine": engine, "device": "cuda"}
    packed = fallway.to_device(gzip.compress(b"cat" * 99), "cuda")
    assert bytes(fetched(fallway.decompress(packed, **how))) == b"cat" * 99
    ids, offsets = fallway.tokenize_batch(vocabulary, ["abba", "", "a b"], **how)
    assert (fetched(ids).tolist(), offsets.tolist()) == ([6, 2, 5, 3], [0, 1, 1, 4])
    pair = fallway.to_device(b"ACGTACGT", "cuda")
    scores = fallway.align_packed(pair, fallway.to_device(np.array([0, 4, 8]), "cuda"), **how)
    assert fetched(scores).tolist() == fallway.align_pairs([("ACGT", "ACGT")]).tolist()
    reads = fallway.Sequences.from_bytes(b">a\nACGT\n>b\nACGA\n")
    hits = fetched(fallway.align(reads, reads, **how))
    assert hits.tolist() == list(map(list, fallway.align(reads, reads).tolist()))
    assert fallway.replace(RULES, b"", **how).shape == (0,)
    with fallway.replace_stream(RULES, engine=engine) as stream:
        parts = [stream.write(fallway.to_device(each, "cuda")) for each in (b"a c", b"at")]
        assert b"".join([*parts, stream.finish()]) == b"a abba"
    with pytest.raises(TypeError, match="not bytes"):
        fallway.replace(RULES, ids, **how)


@on_stand_in
def test_padded_batches_on_device(engine, vocabulary):
    tokenizer = fallway.Tokenizer(vocabulary, engine=engine, device="cuda")
    tokenizer.pad_token_id = 0
    batch = tokenizer(pa.array(["a b", None, "abba"]), padding=True)
    assert batch["input_ids"].device == "cuda:0"
    assert fetched(batch["input_ids"]).tolist() == [[2, 5, 3], [0, 0, 0], [6, 0, 0]]
    assert fetched(batch["attention_mask"]).tolist() == [[1, 1, 1], [0, 0, 0], [1, 0, 0]]
    assert tokenizer.decode(fallway.to_device(np.array([2, 5, 3]), "cuda")) == "a b"
    with pytest.raises(fallway.BadArgumentError, match="NumPy"):
        tokenizer("a", return_tensors="np")


@on_stand_in
def test_buffers_on_device(engine):
    buffer = fallway.Buffer.resident(engine, "cuda").assign(fallway.to_device(b"a cat", "cuda"))
    fallway.replace(RULES, buffer, out=buffer, engine=engine)
    assert buffer.__dlpack_device__() == (2, 0)
    assert bytes(fetched(Foreign(buffer))) == b"a abba"
    target = fallway.to_device(b"--------", "cuda")
    assert fallway.copy_to(buffer, target) == 6
    assert bytes(fallway.Buffer().assign(target)) == b"a abba--"


@on_stand_in
def test_copies_on_device_keep_shape_and_type():
    matrix = np.arange(6, dtype=np.int64).reshape(2, 3)
    tensor = fallway.to_device(Foreign(fallway.to_device(matrix, "cuda")), "cuda")
    assert (tensor.dtype, tensor.shape) == (np.int64, (2, 3))
    target = fallway.to_device(np.zeros_like(matrix), "cuda")
    assert fallway.copy_to(tensor, target) == matrix.nbytes
    assert fetched(target).tolist() == matrix.tolist()
    with pytest.raises(TypeError, match="from_dlpack"):
        np.asarray(tensor)


@on_stand_in
def test_files_and_documents_on_device_are_fetched():
    assert len(fallway.Sequences.from_bytes(fallway.to_device(b">a\nACGT\n", "cuda"))) == 1
    assert fallway.replace_batch(RULES, [fallway.to_device(b"cat", "cuda"), b"x"]) == [
        b"abba",
        b"x",
    ]


@on_stand_in
def test_memory_on_device_goes_with_its_last_holder():
    tensor = fallway.to_device(b"held", "cuda")
    memory, capsule = weakref.ref(tensor._managed), tensor.__dlpack__()
    del tensor
    gc.collect()
    assert memory() is not None
    del capsule
    assert memory() is None

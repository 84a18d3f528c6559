"""Shards, each format through the reader that its users run, and what goes into them."""

import gzip
import importlib.metadata
import json
import os
import random
import runpy
import sys
import types
import zlib
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import tokenizers

import fallway

END = "<|endoftext|>"
WORDS = f"the cat's 12 {END} def(x): \n \t \" \\ кошка мышь 猫在 上面 e\u0301 😀".split(" ")


def make_texts(count, seed=1):
    chance = random.Random(seed)
    lengths = (int(chance.lognormvariate(3, 1.5)) if n % 50 else 0 for n in range(count))
    return [" ".join(chance.choices(WORDS, k=length)) for length in lengths]


def as_jsonl(texts):
    return "".join(
        json.dumps({"id": float("nan"), "text": text}, ensure_ascii=number % 2) + "\n"
        for number, text in enumerate(texts)
    ).encode()


@pytest.fixture(scope="module")
def model():
    """Hugging Face's tokenizer, with NFC, and the same as a vocabulary."""
    peer = tokenizers.ByteLevelBPETokenizer(unicode_normalizer="nfc")
    peer.train_from_iterator(make_texts(200), 300, special_tokens=[END], show_progress=False)
    peer = tokenizers.Tokenizer.from_str(peer.to_str())
    vocabulary = fallway.Vocabulary.from_bytes(peer.to_str())
    peer.encode_special_tokens = True
    return types.SimpleNamespace(
        vocabulary=vocabulary,
        encode=lambda texts: [each.ids for each in peer.encode_batch_fast(texts)],
    )


def files_of(folder):
    """Each shard's files, once they have been checked against the manifest."""
    manifest = json.loads((folder / "manifest.json").read_text())
    listed = [entry for shard in manifest["shards"] for entry in shard["files"]]
    assert sorted(os.listdir(folder)) == ["manifest.json", *sorted(e["path"] for e in listed)]
    for entry in listed:
        data = (folder / entry["path"]).read_bytes()
        assert (len(data), f"{zlib.crc32(data):08x}") == (entry["bytes"], entry["crc32"])
    return [[folder / entry["path"] for entry in shard["files"]] for shard in manifest["shards"]]


def read_npy(folder):
    shards = ((np.load(ids), np.load(offsets)) for ids, offsets in files_of(folder))
    return [part.tolist() for ids, offsets in shards for part in np.split(ids, offsets[1:-1])]


@pytest.fixture(scope="module")
def megatron():
    source = "megatron/core/datasets/indexed_dataset.py"
    path = importlib.metadata.distribution("megatron-core").locate_file(source)
    absent = mock.Mock()
    absent.utils.data.Dataset = object
    absent.is_object_storage_path.return_value = False
    absent.MultiStorageClientFeature.is_enabled.return_value = False
    core = [f"megatron.core.{n}" for n in ["utils", "msc_utils", "datasets.object_storage_utils"]]
    with mock.patch.dict(sys.modules, dict.fromkeys(["torch", *core], absent)):
        return types.SimpleNamespace(**runpy.run_path(str(path)))


@pytest.mark.parametrize("bits", [16, 32])
def test_megatron_shards_are_those_of_its_own_writer(model, megatron, bits, tmp_path):
    texts = make_texts(500)
    (tmp_path / "in").write_bytes(as_jsonl(texts))
    how = {"field": "text", "eod": END, "format": "megatron", "shard_size": 20_000, "id_bits": bits}
    made = fallway.corpus(model.vocabulary, tmp_path / "in", tmp_path / "out", **how)
    assert made.shards > 2

    expected = iter([*ids, 0] if ids else [] for ids in model.encode(texts))
    for ids_file, index_file in files_of(tmp_path / "out"):
        shard = megatron.IndexedDataset(str(ids_file.with_suffix("")))
        documents = [next(expected) for _ in shard.document_indices[1:]]
        assert [shard[i].tolist() for i in range(len(shard))] == [ids for ids in documents if ids]
        kind = np.uint16 if bits == 16 else np.int32
        writer = megatron.IndexedDatasetBuilder(str(tmp_path / "own.bin"), kind)
        for ids in documents:
            writer.add_document(ids, [len(ids)] if ids else [])
        writer.finalize(str(tmp_path / "own.idx"))
        assert index_file.read_bytes() == (tmp_path / "own.idx").read_bytes()
        assert ids_file.read_bytes() == (tmp_path / "own.bin").read_bytes()
    assert next(expected, None) is None


@pytest.mark.parametrize(("end", "header"), [(0, [20240520, 1]), (70_000, [20240801, 7])])
def test_llmc_shards_have_the_width_that_fits(model, end, header, tmp_path):
    texts = make_texts(300)
    (tmp_path / "in").write_bytes(as_jsonl(texts))
    how = {"field": "text", "eod": end, "format": "llmc", "shard_size": 20_000}
    fallway.corpus(model.vocabulary, tmp_path / "in", tmp_path / "out", **how)
    found = []
    for (path,) in files_of(tmp_path / "out"):
        ids = np.fromfile(path, "<u4" if end else "<u2", offset=1024).tolist()
        assert np.fromfile(path, "<i4", 256).tolist() == [*header, len(ids)] + [0] * 253
        assert ids[-1] == end
        found += ids
    assert found == [each for ids in model.encode(texts) for each in [*ids, end]]


def test_an_id_that_does_not_fit_is_refused(vocabulary, tmp_path):
    (tmp_path / "in").write_text("a")
    with pytest.raises(fallway.BadArgumentError, match="up to 65536, too large"):
        fallway.corpus(vocabulary, tmp_path / "in", tmp_path / "out", eod=65536, id_bits=16)


def test_a_folder_of_large_small_and_compressed_files(model, tmp_path):
    texts = make_texts(20_000)
    texts[7] = " ".join(WORDS) * 40_000  # longer than what a thread takes at once
    parts = {
        "a/1": b"\xef\xbb\xbf" + as_jsonl(texts[:15_000]).replace(b"\n", b"\r\n\n"),
        "a/10.gz": gzip.compress(as_jsonl(texts[15_000:19_000])),
        "a/2": as_jsonl(texts[19_000:19_990]).rstrip(),
        "a/3": b"",
        "b.zst": bytes(fallway.compress(as_jsonl(texts[19_990:]), container="zstd")),
        ".git/HEAD": b"not a record",
    }
    for name, data in reversed(parts.items()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "a/2").chmod(0o600)

    out = tmp_path / "a" / "out"
    made = fallway.corpus(model.vocabulary, tmp_path, out, field="text", eod=0, shard_size=1 << 18)
    expected = [[*ids, 0] for ids in model.encode(texts)]
    assert read_npy(out) == expected
    assert (made.documents, made.tokens) == (len(texts), sum(map(len, expected)))
    assert all(path.stat().st_mode & 0o077 == 0 for path in out.iterdir())
    sizes = [len(np.load(ids)) * 2 for ids, _ in files_of(out)]
    assert min(sizes[:-1]) >= 1 << 18 > sorted(sizes)[-2] - 100_000

    again = fallway.corpus(model.vocabulary, tmp_path, out, field="text", eod=0, shard_size=1 << 18)
    assert again == made


def test_rules_apply_to_each_document_however_long(vocabulary, tmp_path):
    texts = ["ab", "ba b", "", "abba ba " * 1_200_000 + "b", "a"]
    (tmp_path / "in").mkdir()
    for number, text in enumerate(texts):
        data = text.encode()
        (tmp_path / "in" / str(number)).write_bytes(gzip.compress(data) if number % 2 else data)
    rules = fallway.Rules([("ba", "  ")])
    fallway.corpus(vocabulary, tmp_path / "in", tmp_path / "out", rules=rules, eod=0, shard_size=4)
    expected = [fallway.tokenize(vocabulary, text.replace("ba", "  ")).tolist() for text in texts]
    assert read_npy(tmp_path / "out") == [[*ids, 0] for ids in expected]


def test_bad_records_stop_the_run_or_are_listed(vocabulary, tmp_path):
    lines = [json.dumps({"text": "ab " * 100})] * 20_000
    bad = {9_000: '{"text": "SECRET', 9_001: '{"text": "a<pad>"}', 19_999: '{"text": null}'}
    for index, line in bad.items():
        lines[index] = line
    source = tmp_path / 'a "quoted"\n\udcff name'
    source.write_text("\n".join(lines))
    how = {"field": "text", "eod": 0, "shard_size": 1 << 20}
    with pytest.raises(fallway.BadInputError, match=r"name:9001:16: the record is cut short"):
        fallway.corpus(vocabulary, source, tmp_path / "out", **how)
    assert not (tmp_path / "out" / "manifest.json").exists()

    made = fallway.corpus(vocabulary, source, tmp_path / "out", skip_bad=True, **how)
    assert read_npy(tmp_path / "out") == [[4, 5] * 100 + [0]] * 19_997
    manifest = (tmp_path / "out" / "manifest.json").read_text()
    assert [entry["line"] - 1 for entry in json.loads(manifest)["skipped"]] == list(bad)
    assert (made.skipped, "SECRET" in manifest) == (3, False)
    with pytest.raises(fallway.BadInputError, match="every record is bad"):
        fallway.corpus(vocabulary, source, tmp_path / "other", field="txet", skip_bad=True)


def write_arrow(opener):
    def write(table, path):
        with opener(str(path), table.schema) as writer:
            writer.write_table(table, max_chunksize=7_000)

    return write


@pytest.mark.parametrize(
    "write", [pyarrow.parquet.write_table, *map(write_arrow, [pa.ipc.new_file, pa.ipc.new_stream])]
)
def test_tables(model, write, tmp_path):
    texts = make_texts(10_000)
    rows = [{"body": text} for text in texts]
    rows[3], rows[9_000] = {"body": None}, None
    (tmp_path / "in").mkdir()
    write(pa.table({"n": range(len(rows)), "doc": rows}), tmp_path / "in" / "1")
    write(pa.table({"doc.body": pa.array(["x", "y", "x"]).dictionary_encode()}), tmp_path / "in/2")
    (tmp_path / "in" / "3").write_text('{"doc": {"body": "z"}}')

    def run(**how):
        return fallway.corpus(model.vocabulary, tmp_path / "in", tmp_path / "out", **how)

    with pytest.raises(fallway.BadInputError, match=r'1:4: "doc\.body" is null'):
        run(field="doc.body")
    with pytest.raises(fallway.BadInputError, match="holds int64, not text"):
        run(field="n")
    assert run(field="doc.body", skip_bad=True).skipped == 2
    del texts[9_000], texts[3]
    assert read_npy(tmp_path / "out") == model.encode([*texts, *"xyxz"])

"""On a real cluster of processes, one of which is killed in the middle of the work."""

import gzip
import json
import os
import pathlib
import random
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import fallway
import fallway.dask


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


@pytest.fixture
def killed(client, tmp_path):
    """A file that appears when a worker is killed: the first to start on a second shard."""
    marker = tmp_path / "killed"

    class Killer(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing" and any(
                task in key for task in ["_file", "_shard", "write_part"]
            )
            if self.started >= 2:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer(), name="killer")
    return marker


def test_tokenize_files(killed, vocabulary, tmp_path):
    generator = random.Random(1)
    texts = ["".join(generator.choices("ab ?", k=50_000 * size)).encode() for size in range(8)]
    sources = [tmp_path / f"{number}.txt" for number in range(7)] + [tmp_path / "7.txt.gz"]
    for source, text in zip(sources, [*texts[:7], gzip.compress(texts[7])], strict=True):
        source.write_bytes(text)
        source.chmod(0o600)

    shards = fallway.dask.tokenize_files(vocabulary, sources, tmp_path / "ids").compute()

    assert killed.exists()
    assert sorted(os.listdir(tmp_path / "ids")) == [f"{number:05}.u32" for number in range(8)]
    for shard, text in zip(shards, texts, strict=True):
        expected = fallway.tokenize(vocabulary, text)
        assert os.stat(shard.path).st_mode & 0o077 == 0
        assert shard.id_count == len(expected)
        assert np.array_equal(np.fromfile(shard.path, "<u4"), expected)


def test_corpus(killed, vocabulary, tmp_path):
    generator = random.Random(3)
    (tmp_path / "in").mkdir()
    for number in range(12):
        texts = ("".join(generator.choices("ab ", k=300)) for _ in range(100))
        records = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        (tmp_path / "in" / f"{number:02}.jsonl").write_text(records + "bad\n")
    rules = fallway.Rules([("bb", "a")])
    how = {"field": "text", "eod": 0, "skip_bad": True, "rules": rules, "shard_size": 10_000}

    def spread(inputs):
        return fallway.dask.corpus(vocabulary, inputs, tmp_path / "out", part_size=50_000, **how)

    def ids_of(made):
        manifest = pathlib.Path(made.manifest)
        shards = json.loads(manifest.read_text())["shards"]
        return np.concatenate([np.load(manifest.parent / s["files"][0]["path"]) for s in shards])

    together = spread(tmp_path / "in").compute()
    alone = fallway.corpus(vocabulary, tmp_path / "in", tmp_path / "alone", **how)
    assert killed.exists()
    assert len(os.listdir(tmp_path / "out")) == 7
    assert together[2:] == alone[2:] == (1200, len(ids_of(alone)), 12)
    assert np.array_equal(ids_of(together), ids_of(alone))
    with pytest.raises(fallway.BadArgumentError, match="other inputs"):
        spread(sorted((tmp_path / "in").iterdir())[:4])


def test_search(killed, tmp_path):
    generator = random.Random(2)

    def fasta(prefix, count):
        # Short sequences of few letters, so that many scores tie across shards.
        letters = ("".join(generator.choices("WHEL", k=12)) for _ in range(count))
        return "".join(f">{prefix}{number}\n{each}\n" for number, each in enumerate(letters))

    queries = tmp_path / "queries.fa"
    queries.write_text(fasta("q", 5))
    shards = [tmp_path / f"{number}.fa" for number in range(8)]
    for number, shard in enumerate(shards):
        shard.write_text(fasta(f"s{number}-", 3 + 40 * number))

    engine = fallway.Engine(settings={"fallway.threads": 1})
    hits = fallway.dask.search(queries, shards, top=20, engine=engine).compute()

    assert killed.exists()
    whole = fallway.Sequences.from_bytes("".join(shard.read_text() for shard in shards))
    expected = fallway.align(fallway.Sequences(queries), whole, top=20)
    assert [hit[:4] for hit in hits] == expected.tolist()
    assert [hit.target_id for hit in hits] == [whole[hit.target].id for hit in hits]


@pytest.mark.usefixtures("client")
def test_bad_input_names_its_file(vocabulary, tmp_path):
    (tmp_path / "broken.gz").write_bytes(gzip.compress(b"ab") + b"not gzip")
    with pytest.raises(fallway.BadInputError, match=r"broken\.gz"):
        fallway.dask.tokenize_files(
            vocabulary, [tmp_path / "broken.gz"], tmp_path / "ids"
        ).compute()
    assert os.listdir(tmp_path / "ids") == []


def test_dna_against_protein_needs_a_matrix(tmp_path):
    dna, protein, empty = (tmp_path / name for name in ["dna.fa", "protein.fa", "empty.fa"])
    dna.write_text(">d\nTTGACCGTAGGCATCA\n")
    protein.write_text(">p\nMKWVTFISLLFLFSSAYS\n")
    empty.touch()

    def search(*arguments, **how):
        hits = fallway.dask.search(*arguments, top=1, **how).compute(scheduler="synchronous")
        return [(hit.target_id, hit.score) for hit in hits]

    with pytest.raises(fallway.BadInputError, match=r"protein\.fa: the queries look like nucleo"):
        search(dna, [dna, protein])
    with pytest.raises(fallway.BadInputError, match=r"dna\.fa: the targets look like nucleo"):
        search(protein, [dna])
    assert search(dna, [protein], fallway.Scoring(matrix="BLOSUM62")) == [("p", 5)]
    assert search(dna, [empty, dna], both_strands=True) == [("d", 80)]

"""PyTorch, CuPy and JAX. Each test is skipped without its framework, and most without a card.

FALLWAY_KILLS and FALLWAY_BATCHES set the length of the two long tests.
"""

import contextlib
import gc
import importlib.util
import json
import os
import pathlib
import random
import signal
import subprocess
import sys
import threading
import time
import typing

import numpy as np
import pytest

import fallway

FRAMEWORKS = ("torch", "cupy", "jax")
RULES = fallway.Rules({"cat": "abba"})
TEXT, NEW_TEXT = b"cat ab b" * 100_000, b"abba ab b" * 100_000


def start_engine(backends="cuda"):
    settings = {"cuda.min_work": 0, "cuda.restart_delay": 0, "fallway.log": "off"}
    engine = fallway.Engine(backends, "", settings)
    if not cuda_status(engine, start=True).get("worker_pid"):
        pytest.skip("no CUDA device")
    return engine


def cuda_status(engine, start=False):
    return engine.status(start=start)["backends"][0]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


class Framework(typing.NamedTuple):
    upload: typing.Any
    take: typing.Any
    download: typing.Any


def open_framework(name):
    module = pytest.importorskip(name)
    if name == "torch":
        upload, download = lambda array: module.tensor(array).cuda(), lambda t: t.cpu().numpy()
        return Framework(upload, module.from_dlpack, download)
    if name == "cupy":
        return Framework(module.asarray, module.from_dlpack, module.asnumpy)
    return Framework(module.numpy.asarray, module.numpy.from_dlpack, np.asarray)


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return open_framework(request.param)


def test_round_trip(framework, vocabulary):
    upload, take, download = framework
    with start_engine() as engine:
        how = {"engine": engine, "device": "cuda"}
        text = take(fallway.replace(RULES, upload(np.frombuffer(bytearray(TEXT), "u1")), **how))
        ids = take(fallway.tokenize(vocabulary, text, **how))
        assert len(take(fallway.replace(RULES, b"", **how))) == 0
        counters = cuda_status(engine)["counters"]
        assert counters["bytes_uploaded"] == counters["bytes_downloaded"] == 0
        with pytest.raises(TypeError, match="not bytes"):
            fallway.replace(RULES, ids, **how)
    assert download(text).tobytes() == NEW_TEXT
    assert download(ids).tolist() == [6, 5, 4, 5, 3] * 100_000
    matrix = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert download(take(fallway.to_device(matrix, "cuda")) * 2).tolist() == (matrix * 2).tolist()


def test_a_chain_stays_on_the_card(framework, vocabulary):
    text = random.randbytes(200_000).replace(b"cat", b"") + TEXT
    expected = fallway.tokenize(vocabulary, fallway.replace(RULES, text))
    with start_engine() as engine:
        how = {"engine": engine, "device": "cuda"}
        for container in ("bgzf", "gdeflate", "cgpu", "zstd"):
            packed = framework.upload(fallway.compress(text, container))
            plain = framework.take(fallway.decompress(packed, **how))
            changed = framework.take(fallway.replace(RULES, plain, **how))
            ids = framework.take(fallway.tokenize(vocabulary, changed, **how))
            assert np.array_equal(framework.download(ids), expected)
        counters = cuda_status(engine)["counters"]
        assert counters["bytes_uploaded"] == counters["bytes_downloaded"] == 0


VISIBLE_DEVICES_SCRIPT = """
import os, sys, cupy, fallway
text = cupy.asarray(bytearray(b"a cat"))
os.environ["CUDA_VISIBLE_DEVICES"] = sys.argv[1]
engine = fallway.Engine("cuda, reference", "", {"cuda.min_work": 0, "cuda.device": "all"})
result = fallway.replace(fallway.Rules({"cat": "dog"}), text, engine=engine, device="cuda")
used = [each["counters"] for each in engine.status()["backends"] if "cuda" in each["name"]]
moved = sum(each["bytes_uploaded"] + each["bytes_downloaded"] for each in used)
print(cupy.from_dlpack(result).tobytes().decode(), sum(each["calls"] for each in used), moved)
"""


def test_the_card_is_found_however_it_is_named():
    pytest.importorskip("cupy")
    start_engine().close()
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    uuids = subprocess.check_output(query, text=True).split()
    numbers = ",".join(map(str, range(len(uuids))))
    for ours, workers, calls in [(uuids[-1], numbers, 1), ("0", ",".join(uuids), 1), ("0", "", 0)]:
        command = [sys.executable, "-c", VISIBLE_DEVICES_SCRIPT, workers]
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": ours}
        assert subprocess.check_output(command, env=environment, text=True) == f"a dog {calls} 0\n"


@contextlib.contextmanager
def card_filled(torch, spare):
    blocks = []
    torch.cuda.empty_cache()
    for size in (1 << 30, 32 << 20):
        with contextlib.suppress(torch.OutOfMemoryError):
            while not spare or torch.cuda.mem_get_info()[0] >= spare + size:
                blocks.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    try:
        yield
    finally:
        blocks.clear()
        torch.cuda.empty_cache()


def test_a_full_card_is_short_memory(torch, framework):
    with start_engine("cuda, cpu-avx2") as engine:
        text = framework.upload(np.frombuffer(TEXT * 125, np.uint8))

        def replace():
            result = framework.take(fallway.replace(RULES, text, engine=engine, device="cuda"))
            return len(result), framework.download(result).tobytes() == NEW_TEXT * 125

        right = (len(NEW_TEXT) * 125, True)
        with card_filled(torch, spare=0):
            assert replace() == right  # in the room that the worker gave up
        with card_filled(torch, spare=200 << 20):
            assert replace() == right  # while no worker can start
        with card_filled(torch, spare=0), pytest.raises(fallway.NoMemoryError, match="cuda:0"):
            fallway.to_device(np.zeros(2 << 30, np.uint8), "cuda", engine=engine)
        assert replace() == right
        assert cuda_status(engine, start=True).get("worker_pid")


def test_memory_goes_with_the_last_holder(torch, framework):
    start_engine().close()
    size = 1 << 30
    held = framework.take(fallway.to_device(np.zeros(size, np.uint8), "cuda"))
    with card_filled(torch, spare=0):
        with pytest.raises(torch.OutOfMemoryError):
            torch.empty(size // 2, dtype=torch.uint8, device="cuda")
        del held
        gc.collect()
        assert torch.empty(size // 2, dtype=torch.uint8, device="cuda").zero_().max() == 0


def test_pytorch_on_the_host(torch):
    text = torch.frombuffer(bytearray(b"a cat"), dtype=torch.uint8)
    result = fallway.replace(RULES, text, out=fallway.Buffer())
    assert bytes(torch.from_dlpack(result).tolist()) == b"a abba"


def test_pytorch_batches_keep_values_whose_top_bit_is_set(torch, tmp_path):
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}
    text = [{"Sequence": {"id": "A", "type_id": 200}}]
    pair = [*text, {"Sequence": {"id": "B", "type_id": 1}}]
    template = {"type": "TemplateProcessing", "single": text, "pair": pair, "special_tokens": {}}
    (tmp_path / "tokenizer.json").write_text(
        json.dumps({"model": model, "post_processor": template})
    )
    tokenizer = fallway.Tokenizer(tmp_path / "tokenizer.json")
    tokenizer.pad_token_id = 2**31
    batch = tokenizer(["b", "ab"], padding=True, return_tensors="pt", return_token_type_ids=True)
    assert batch["input_ids"].dtype == batch["token_type_ids"].dtype == torch.int64
    assert batch["input_ids"].tolist() == [[1, 2**31], [0, 1]]
    assert batch["token_type_ids"].tolist() == [[200, 0], [200, 200]]


def test_pytorch_batches(torch, vocabulary):
    tokenizer = fallway.Tokenizer(vocabulary, engine=start_engine(), device="cuda")
    tokenizer.pad_token_id = 0
    own = tokenizer(["a b", "abba"], padding=True, return_tensors="pt")
    for name, tensor in tokenizer(["a b", "abba"], padding=True).items():
        assert own[name].is_cuda
        assert torch.equal(torch.from_dlpack(tensor), own[name])
    assert own["input_ids"].tolist() == [[2, 5, 3], [6, 0, 0]]


def test_pytorch_streams_and_strides(torch):
    engine = start_engine()
    cats = torch.frombuffer(bytearray(TEXT), dtype=torch.uint8).cuda()
    text, target = torch.zeros_like(cats), torch.empty(len(NEW_TEXT), dtype=torch.uint8).cuda()
    result = fallway.replace(RULES, cats, engine=engine, out=fallway.Buffer.resident(engine))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        text.copy_(cats)
        assert bytes(fallway.replace(RULES, text, engine=engine)) == NEW_TEXT
        torch.cuda._sleep(200_000_000)
        target.zero_()
        fallway.copy_to(result, target)
        assert target.cpu().numpy().tobytes() == NEW_TEXT
    assert bytes(fallway.replace(RULES, cats[5:11], engine=engine)) == b"b babba"
    with pytest.raises(fallway.BadArgumentError, match="strided"):
        fallway.replace(RULES, cats[::2], engine=engine)


class Training:
    """A model in each framework that is installed. They learn from the same batches, which come
    from the tensors of each in turn, are tokenized on the device, and are checked."""

    def __init__(self, torch, vocabulary):
        self.torch, self.vocabulary = torch, vocabulary
        self.engine = start_engine("cuda, reference")
        installed = [name for name in FRAMEWORKS if importlib.util.find_spec(name)]
        frameworks = [open_framework(name) for name in installed]
        text = np.frombuffer(b"abba ab b" * 4000, np.uint8)
        self.expected = torch.tensor([6, 5, 4, 5, 3] * 4000, dtype=torch.int32).cuda()
        # JAX compiles for each shape, so there are only a few.
        self.texts = [each.upload(text[: 9 * n]) for each in frameworks for n in (1, 77, 900, 4000)]
        self.weights = torch.ones(vocabulary.id_count, device="cuda", requires_grad=True)
        self.others = frameworks[1:]
        self.means = [each.upload(np.zeros((), np.float32)) for each in self.others]

    def step(self):
        text = random.choice(self.texts)
        result = fallway.tokenize(self.vocabulary, text, engine=self.engine, device="cuda")
        ids = self.torch.from_dlpack(result).view(self.torch.int32)
        assert self.torch.equal(ids, self.expected[: 5 * len(text) // 9])
        self.weights.index_select(0, ids).square().mean().backward()
        self.weights.data -= 0.1 * self.weights.grad
        self.weights.grad = None
        for place, other in enumerate(self.others):
            mean = other.take(result).mean()
            assert float(mean) == pytest.approx(4.6, rel=1e-5)
            self.means[place] += 0.1 * (mean - self.means[place])

    def has_learnt(self):
        return self.weights[5].item() < 0.9 and all(float(mean) > 1 for mean in self.means)


@pytest.fixture
def training(torch, vocabulary):
    started = Training(torch, vocabulary)
    with started.engine:
        yield started


def test_training_survives_kills(training):
    kills = []
    wanted = int(os.environ.get("FALLWAY_KILLS", "5"))

    def kill_working_workers():
        calls = 0
        while len(kills) < wanted and not has_ended.wait(random.uniform(0.001, 0.005)):
            status = cuda_status(training.engine)
            worker = status.get("worker_pid")
            if worker and worker not in kills and status["counters"]["calls"] > calls + 2:
                os.kill(worker, signal.SIGKILL)
                calls = status["counters"]["calls"]
                kills.append(worker)
                print(f"kill {len(kills)} after {calls} batches")

    has_ended = threading.Event()
    killer = threading.Thread(target=kill_working_workers)
    killer.start()
    try:
        deadline = time.monotonic() + 60 + 10 * wanted
        while killer.is_alive() and time.monotonic() < deadline:
            training.step()
        training.step()
    finally:
        has_ended.set()
    assert len(kills) == wanted
    assert training.has_learnt()


def test_training_holds_no_more_as_it_goes(torch, training):
    def holdings_after(batches):
        for _ in range(batches):
            training.step()
        processes = ("self", cuda_status(training.engine)["worker_pid"])
        descriptors = [len(os.listdir(f"/proc/{each}/fd")) for each in processes]
        print(f"{batches} batches: {descriptors} descriptors, {torch.cuda.mem_get_info()[0]} free")
        return descriptors, torch.cuda.mem_get_info()[0]

    descriptors, free = holdings_after(300)
    later_descriptors, later_free = holdings_after(int(os.environ.get("FALLWAY_BATCHES", "1000")))
    assert sum(later_descriptors) <= sum(descriptors) + 2  # staging memory, by timing
    assert later_free >= free - (2 << 20)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_data_loader_example(torch, tmp_path, method):
    (tmp_path / "tokens.json").write_text('["<unk>", "a", "b", "ab", " "]')
    (tmp_path / "text").write_text("ab a b\n" * 200)
    example = pathlib.Path(__file__).parents[2] / "examples" / "data_loader.py"
    command = [sys.executable, example, tmp_path / "tokens.json", tmp_path / "text", method]
    assert subprocess.check_output(command, text=True) == "1000 ids in 4 batches\n"


class Batches:
    def __init__(self, vocabulary, engine):
        self.vocabulary, self.engine = vocabulary, engine

    def __call__(self, documents):
        ids, _ = fallway.tokenize_batch(self.vocabulary, documents, engine=self.engine)
        return ids.tolist(), cuda_status(self.engine).get("worker_pid")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_loader_workers_use_the_card_beside_their_parent(torch, training, vocabulary, method):
    training.step()
    loader = torch.utils.data.DataLoader(
        ["abba ab b"] * 64,
        batch_size=8,
        num_workers=2,
        collate_fn=Batches(vocabulary, training.engine),
        multiprocessing_context=method,
    )
    workers = {cuda_status(training.engine)["worker_pid"]}
    for ids, worker in loader:
        assert list(ids) == [6, 5, 4, 5, 3] * 8
        workers.add(worker)
        training.step()
    assert len(workers - {None}) == 3

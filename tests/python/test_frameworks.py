"""PyTorch, CuPy and JAX. Each test is skipped without its framework, and most without a card.

FALLWAY_KILLS and FALLWAY_BATCHES set the length of the two long tests.
"""

import os
import pathlib
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import fallway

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


def check_round_trip(vocabulary, upload, take, download):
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


def test_pytorch_round_trip(torch, vocabulary):
    upload, download = lambda array: torch.from_numpy(array).cuda(), lambda t: t.cpu().numpy()
    check_round_trip(vocabulary, upload, torch.from_dlpack, download)


def test_cupy_round_trip(vocabulary):
    cupy = pytest.importorskip("cupy")
    check_round_trip(vocabulary, cupy.asarray, cupy.from_dlpack, cupy.asnumpy)


def test_jax_round_trip(vocabulary):
    jax = pytest.importorskip("jax")
    check_round_trip(vocabulary, jax.numpy.asarray, jax.numpy.from_dlpack, np.asarray)


def test_pytorch_on_the_host(torch):
    text = torch.frombuffer(bytearray(b"a cat"), dtype=torch.uint8)
    result = fallway.replace(RULES, text, out=fallway.Buffer())
    assert bytes(torch.from_dlpack(result).tolist()) == b"a abba"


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
    """A model that learns from batches which are tokenized on the device, and checked."""

    def __init__(self, torch, vocabulary):
        self.torch, self.vocabulary = torch, vocabulary
        self.engine = start_engine("cuda, reference")
        self.weights = torch.ones(vocabulary.id_count, device="cuda", requires_grad=True)
        self.text = torch.frombuffer(bytearray(b"abba ab b" * 4000), dtype=torch.uint8).cuda()
        self.expected = torch.tensor([6, 5, 4, 5, 3] * 4000, dtype=torch.int32).cuda()

    def step(self):
        count = random.randint(1, 4000)
        text = self.text[: 9 * count]
        result = fallway.tokenize(self.vocabulary, text, engine=self.engine, device="cuda")
        ids = self.torch.from_dlpack(result).view(self.torch.int32)
        assert self.torch.equal(ids, self.expected[: 5 * count])
        self.weights.index_select(0, ids).square().mean().backward()
        self.weights.data -= 0.1 * self.weights.grad
        self.weights.grad = None


def test_training_survives_kills(torch, vocabulary):
    training, kills = Training(torch, vocabulary), []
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
    assert training.weights[5].item() < 0.9


def test_training_holds_no_more_as_it_goes(torch, vocabulary):
    training = Training(torch, vocabulary)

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

"""Time the ways in and out of a CUDA tensor. Without a card, only the gathering of strings.

Usage: tensors.py VOCABULARY TEXT_FILE [MEGABYTES [OPERATION]]
"""

import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import fallway
from fallway.buffers import join
from fallway.gathering import gathered

DOCUMENT_CHARACTERS = 2000
LIST_TARGET = 2.0  # GB/s, from a list of strings to ids on the device
RESIDENT_SHARE_TARGET = 0.8


def rate(size: int, job: Callable[[], object], repeats: int = 5) -> float:
    """The median in GB/s, after one run to warm up. Freeing the result is part of a run."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return size / float(np.median(times[1:])) / 1e9


def show(name: str, figure: float, note: str = "") -> None:
    print(f"{name:<44}{figure:8.2f} GB/s  {note}", flush=True)


def make_documents(text: str, size: int) -> list[str]:
    starts = range(0, len(text), DOCUMENT_CHARACTERS)
    copies = max(size // len(text.encode()), 1)
    return [text[start : start + DOCUMENT_CHARACTERS] for _ in range(copies) for start in starts]


def time_gathering(documents: list[str], size: int) -> None:
    def gather() -> None:
        with gathered(documents):
            pass

    show("strings to one text", rate(size, gather))
    show("  by encode and join", rate(size, lambda: b"".join([d.encode() for d in documents]), 1))


def time_list(vocabulary: fallway.Vocabulary, documents: list[str], size: int, cupy: Any) -> None:
    def to_device() -> Any:
        return cupy.from_dlpack(fallway.tokenize_batch(vocabulary, documents, device="cuda")[0])

    def through_host() -> Any:
        fallway.tokenize_packed(vocabulary, *join(documents), out=(ids := fallway.Buffer()))
        return cupy.asarray(ids.array(np.uint32))

    show("strings to ids on the device", rate(size, to_device), f"target {LIST_TARGET}")
    show("  by join, and through the host", rate(size, through_host, 1))
    assert cupy.array_equal(to_device(), through_host())


def time_small_batch(vocabulary: fallway.Vocabulary, documents: list[str], cupy: Any) -> None:
    def to_device() -> Any:
        return cupy.from_dlpack(fallway.tokenize_batch(vocabulary, documents, device="cuda")[0])

    size = sum(len(each.encode()) for each in documents)
    figure = rate(size, to_device, 50)
    show(f"a batch of {len(documents)} strings", figure, f"{size / figure / 1e6:.2f} ms")


def time_operation(
    name: str, operation: Callable[..., Any], data: Any, size: int, cupy: Any
) -> None:
    engine = fallway.default_engine()
    tensor = cupy.asarray(np.frombuffer(data, np.uint8))
    source, result = fallway.Buffer.resident(engine).assign(data), fallway.Buffer.resident(engine)
    resident = rate(size, lambda: operation(source, out=result))
    target = cupy.empty(result.size, np.uint8)
    show(f"{name}, resident", resident)
    ways: dict[str, Callable[[], Any]] = {
        "tensor to new tensor": lambda: cupy.from_dlpack(operation(tensor, device="cuda")),
        "tensor to own tensor": lambda: fallway.copy_to(operation(tensor, out=result), target),
    }
    for way, job in ways.items():
        figure = rate(size, job)
        show(f"  {way}", figure, f"{figure / resident:.2f} of it, target {RESIDENT_SHARE_TARGET}")
    show("  the copy in, alone", rate(size, lambda: source.assign(tensor)))
    show("  the copy out, alone", rate(size, lambda: fallway.copy_to(result, target)))
    assert cupy.array_equal(ways["tensor to new tensor"]().view(np.uint8), target)


def main(vocabulary_file: str, text_file: str, megabytes: str = "500", only: str = "") -> None:
    vocabulary, seed = fallway.Vocabulary(vocabulary_file), Path(text_file).read_bytes()
    size = int(megabytes) * 10**6
    documents = make_documents(seed.decode(), size // 4)
    listed_size = sum(len(each.encode()) for each in documents)
    if not only:
        time_gathering(documents, listed_size)
    if not any(
        each["name"] == "cuda" and each.get("worker_pid")
        for each in fallway.default_engine().status(start=True)["backends"]
    ):
        return
    cupy = importlib.import_module("cupy")
    if not only:
        time_list(vocabulary, documents, listed_size, cupy)
    time_small_batch(vocabulary, documents[:256], cupy)

    text = seed * max(size // len(seed), 1)
    one = fallway.Rules({"the": "THE END"})
    many = fallway.Rules(
        {f"{word} ": word for word in set(seed[:20000].decode(errors="ignore").split())},
        simultaneous=True,
    )
    operations: list[tuple[str, Callable[..., Any], Any]] = [
        ("tokenize", lambda data, **how: fallway.tokenize(vocabulary, data, **how), text),
        ("replace, one rule", lambda data, **how: fallway.replace(one, data, **how), text),
        (
            f"replace, {len(many)} rules",
            lambda data, **how: fallway.replace(many, data, **how),
            text,
        ),
        (
            "decompress BGZF",
            fallway.decompress,
            bytes(fallway.compress(seed, "bgzf")) * (len(text) // len(seed)),
        ),
    ]
    for name, operation, data in operations:
        if name.startswith(only):
            time_operation(name, operation, data, len(text), cupy)


if __name__ == "__main__":
    main(*sys.argv[1:])

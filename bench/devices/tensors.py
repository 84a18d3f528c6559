"""Time the ways in and out of a CUDA tensor. Without a card, only the gathering of strings.

With one, it needs CuPy, PyTorch and tokenizers 1.0.

Usage: tensors.py VOCABULARY TEXT_FILE [MEGABYTES [OPERATION]]
"""

import functools
import importlib
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fallway
from fallway.buffers import join
from fallway.gathering import gathered

DOCUMENT_CHARACTERS = 2000
READ_LENGTH = 150
LIST_TARGET = 2.0  # GB/s, from a list of strings to ids on the device
RESIDENT_SHARE_TARGET = 0.8


def rate(size: int, job: Callable[[], object], repeats: int = 9) -> float:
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


def time_peer(vocabulary_file: str, documents: list[str], size: int, cupy: Any) -> None:
    peer = importlib.import_module("tokenizers").Tokenizer.from_file(vocabulary_file).compile()

    pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(4 * size), np.uint32, size)

    def encode() -> Any:
        return peer.encode_batch(documents, add_special_tokens=False, padding=None, truncation=None)

    def to_device() -> Any:
        rows = [np.from_dlpack(row.ids_dlpack) for row in encode()]
        ids = pinned[: sum(map(len, rows))]
        return cupy.asarray(np.concatenate(rows, out=ids, casting="unsafe"))

    show("  by tokenizers", rate(size, to_device, 2))
    show("  its encode_batch alone", rate(size, encode, 2))
    ours = fallway.tokenize_batch(fallway.Vocabulary(vocabulary_file), documents, device="cuda")[0]
    assert cupy.array_equal(to_device(), cupy.from_dlpack(ours))


def time_small_batch(vocabulary: fallway.Vocabulary, documents: list[str], cupy: Any) -> None:
    def to_device() -> Any:
        return cupy.from_dlpack(fallway.tokenize_batch(vocabulary, documents, device="cuda")[0])

    size = sum(len(each.encode()) for each in documents)
    figure = rate(size, to_device, 50)
    show(f"a batch of {len(documents)} strings", figure, f"{size / figure / 1e6:.2f} ms")


def time_padded_batch(vocabulary: fallway.Vocabulary, documents: list[str]) -> None:
    tokenizer = fallway.Tokenizer(vocabulary)
    tokenizer.pad_token_id = 0
    encode = functools.partial(tokenizer, documents, padding=True, truncation=True, max_length=512)
    size = sum(len(each.encode()) for each in documents)
    for name, job in {
        f"{len(documents)} strings, padded, on the device": lambda: encode(device="cuda"),
        "  as PyTorch's tensors": lambda: encode(device="cuda", return_tensors="pt"),
        "  in host memory": lambda: encode(return_tensors="np"),
    }.items():
        figure = rate(size, job)
        show(name, figure, f"{size / figure / 1e6:.2f} ms")


def rate_of_copies(size: int, tensors: list[Any], cupy: Any) -> float:
    """Isolation copies the input and the result on the device. This is CuPy doing the same."""
    copies = [cupy.empty_like(each) for each in tensors]

    def copy() -> None:
        for source, target in zip(tensors, copies, strict=True):
            target.data.copy_from_device_async(source.data, source.nbytes)
        cupy.cuda.get_current_stream().synchronize()

    return rate(size, copy)


def time_operation(
    name: str, operation: Callable[..., Any], data: Any, size: int, cupy: Any
) -> None:
    engine = fallway.default_engine()
    tensor = cupy.asarray(np.frombuffer(data, np.uint8))
    source, result = fallway.Buffer.resident(engine), fallway.Buffer.resident(engine)

    # The resident input may have a copy on the host, for its headers to be read there, or none.
    resident = 0.0
    for origin in (data, tensor):
        source.assign(origin)
        resident = max(resident, rate(size, lambda: operation(source, out=result)))
    expected, target = cupy.empty(result.size, np.uint8), cupy.empty(result.size, np.uint8)
    fallway.copy_to(result, expected)
    source.close()
    result.close()
    show(f"{name}, resident", resident, f"{size / resident / 1e6:.2f} ms")
    limit = 1 / (1 / resident + 1 / rate_of_copies(size, [tensor, target], cupy))
    show(
        "  and two bare copies", limit, f"{size / limit / 1e6:.2f} ms, {limit / resident:.2f} of it"
    )

    result = fallway.Buffer.resident(engine, "cuda")
    ways: dict[str, Callable[[], Any]] = {
        "tensor to new tensor": lambda: cupy.from_dlpack(operation(tensor, device="cuda")),
        "tensor to own tensor": lambda: fallway.copy_to(operation(tensor, out=result), target),
    }
    for way, job in ways.items():
        figure = rate(size, job)
        share = f"{figure / resident:.2f} of it, target {RESIDENT_SHARE_TARGET}"
        show(f"  {way}", figure, f"{size / figure / 1e6:.2f} ms, {share}")
    assert cupy.array_equal(ways["tensor to new tensor"]().view(np.uint8), expected)
    assert cupy.array_equal(target, expected)


def make_reads(size: int) -> tuple[bytes, Any]:
    """Pairs of reads that differ at one base in twenty, and their offsets."""
    random = np.random.default_rng(19)
    reads = np.repeat(random.integers(4, size=(10_000, 1, READ_LENGTH)), 2, axis=1)
    reads += random.random(reads.shape) < 0.05
    sample = np.frombuffer(b"ACGTA", np.uint8)[reads].tobytes()
    letters = sample * max(size // len(sample), 1)
    return letters, np.arange(0, len(letters) + 1, READ_LENGTH, dtype=np.uint64)


def list_operations(
    vocabulary: fallway.Vocabulary, seed: bytes, size: int
) -> Iterator[tuple[str, Callable[..., Any], Any, int]]:
    """Each one's name, function and input, and the size by which its rate is counted."""
    text = seed * max(size // len(seed), 1)
    yield "tokenize", functools.partial(fallway.tokenize, vocabulary), text, len(text)
    words = set(seed[:20000].decode(errors="ignore").split())
    for name, rules in {
        "one rule": fallway.Rules({"the": "THE END"}),
        f"{len(words)} rules": fallway.Rules({f"{w} ": w for w in words}, simultaneous=True),
    }.items():
        yield f"replace, {name}", functools.partial(fallway.replace, rules), text, len(text)
    containers: tuple[Any, ...] = ("bgzf", "gdeflate", "cgpu", "zstd")
    for container in containers:
        packed = fallway.compress(text, container, tile_size=(container == "zstd") << 16)
        yield f"decompress {container}", fallway.decompress, packed, len(text)
    letters, offsets = make_reads(size)
    scoring = fallway.Scoring(matrix="NUC.4.4")
    align = functools.partial(fallway.align_packed, offsets=offsets, scoring=scoring)
    yield "align pairs", align, letters, len(letters)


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
        time_peer(vocabulary_file, documents, listed_size, cupy)
        time_small_batch(vocabulary, documents[:256], cupy)
    for name, operation, data, counted in list_operations(vocabulary, seed, size):
        if name.startswith(only):
            time_operation(name, operation, data, counted, cupy)
    for count in () if only else (256, 4096):
        time_padded_batch(vocabulary, documents[:count])


if __name__ == "__main__":
    main(*sys.argv[1:])

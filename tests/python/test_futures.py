"""Submitted calls, time limits, and what else a service needs."""

import asyncio
import concurrent.futures
import gzip
import math
import os
import pickle
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import fallway

MOST_RUNNING = 64
MOST_WAITING = 1024

A_TO_BB = fallway.Rules({"a": "bb"})
PROTEINS = fallway.Sequences.from_bytes(">a\nHEAGAWGHEE\n>b\nPAWHEAE\n")
LONG_PROTEINS = fallway.Sequences.from_bytes((">t\n" + "HEAGAWGHEE" * 1000 + "\n") * 100)


@pytest.fixture
def engine():
    with fallway.Engine("reference") as opened:
        yield opened


def endless_search(engine, **how):
    """Hours of work for the reference."""
    return fallway.align(LONG_PROTEINS, LONG_PROTEINS, engine=engine, **how)


def start_endless_search(engine):
    under_way = threading.Event()
    future = fallway.submit(endless_search, engine, progress=lambda *_: under_way.set())
    under_way.wait()
    return future


def faulty_engine(fault):
    plugins = Path(os.environ["FALLWAY_BUILD_DIR"], "lib/fallway-test")
    settings = {"faulty.plugin": plugins / "faulty.so", "faulty.option.fault": fault}
    settings |= {"faulty.self_test": False, "fallway.verify": "50%", "fallway.log": "off"}
    return fallway.Engine("faulty,reference", "", settings)


@pytest.fixture
def busy_threads():
    """An event, until which every thread of the pool is in a call."""
    release = threading.Event()
    held = [fallway.submit(lambda cancelled: release.wait()) for _ in range(MOST_RUNNING)]
    yield release
    release.set()
    assert all(future.result() for future in held)


def test_every_operation_can_be_submitted(vocabulary):
    packed = fallway.compress(b"abba" * 100)
    bare = gzip.compress(b"abba")[10:-8]
    profiles = fallway.Profiles(Path(__file__).parents[1] / "v1/stored/motif.hmm")
    calls = [
        (fallway.replace, A_TO_BB, "cat"),
        (fallway.tokenize, vocabulary, "abba ab"),
        (fallway.count_tokens, vocabulary, "abba ab"),
        (fallway.tokenize_batch, vocabulary, ["ab", "ba"]),
        (fallway.tokenize_packed, vocabulary, "abba", [0, 1, 4]),
        (fallway.detokenize, vocabulary, [2, 3]),
        (vocabulary.to_dat,),
        (fallway.compress, b"abba"),
        (fallway.decompress, packed),
        (fallway.decompress_tiles, "deflate", bare, [fallway.Tile(0, len(bare), 4)]),
        (fallway.Archive.from_bytes(packed).read, 1, 5),
        (fallway.align, PROTEINS, PROTEINS),
        (fallway.align_in_full, PROTEINS, PROTEINS),
        (fallway.align_pairs, [("HEW", "HEW")]),
        (fallway.align_pairs_in_full, [("HEW", "HEW")]),
        (fallway.align_packed, "HEWHEW", [0, 3, 6]),
        (fallway.align_profiles, profiles, fallway.Sequences.from_bytes(">d\nGATTACA\n")),
    ]
    futures = [fallway.submit(*call, timeout=math.inf) for call in calls]
    for future, (operation, *arguments) in zip(futures, calls, strict=True):
        assert isinstance(future, concurrent.futures.Future)
        assert pickle.dumps(future.result()) == pickle.dumps(operation(*arguments))
        with pytest.raises(fallway.TimedOutError):
            operation(*arguments, timeout=0)
    assert fallway.submit(fallway.find, A_TO_BB, "banana").result().count == 3


def test_a_stream_can_be_submitted():
    stream, out = fallway.replace_stream(A_TO_BB), fallway.Buffer()
    assert fallway.submit(stream.write, "cat", out=out).result() is out
    assert bytes(out) + bytes(fallway.submit(stream.finish).result()) == b"cbbt"


def test_a_failure_is_the_futures_exception(engine):
    future = fallway.submit(fallway.decompress, b"not compressed at all")
    assert isinstance(future.exception(), fallway.BadInputError)
    assert not future.cancel()
    assert not future.cancelled()
    with pytest.raises(fallway.CancelledError):
        fallway.submit(endless_search, engine, cancelled=lambda: True).result()


def test_a_running_call_is_cancelled(engine):
    future = start_endless_search(engine)
    assert future.running()
    assert future.cancel()
    assert concurrent.futures.wait([future]).done == {future}
    assert future.cancelled()
    with pytest.raises(concurrent.futures.CancelledError):
        future.result()


def test_a_cancelled_future_is_not_done_until_its_call_has_stopped():
    started, release = threading.Event(), threading.Event()

    def stop_late(cancelled):
        started.set()
        release.wait()
        return fallway.replace(A_TO_BB, "a", cancelled=cancelled)

    future = fallway.submit(stop_late)
    started.wait()
    assert future.cancel()
    assert not future.done()
    release.set()
    concurrent.futures.wait([future])
    assert future.cancelled()


def test_a_call_that_succeeds_is_not_called_cancelled():
    text, written, release = fallway.Buffer().assign("a"), threading.Event(), threading.Event()

    def end_late(cancelled):
        fallway.replace(A_TO_BB, text, out=text, cancelled=cancelled)
        written.set()
        release.wait()
        return text

    future = fallway.submit(end_late)
    written.wait()
    future.cancel()
    release.set()
    assert bytes(future.result()) == b"bb"


@pytest.mark.parametrize("is_last", [False, True])
def test_a_stream_ends_with_a_call_that_was_late_from_the_start(is_last):
    with fallway.compress_stream("gzip") as stream:
        stream.write("one")
        with pytest.raises(fallway.TimedOutError):
            stream.finish(timeout=0) if is_last else stream.write("two", timeout=0)
        with pytest.raises(fallway.BadArgumentError, match="finished or failed"):
            stream.finish()


def test_a_stream_ends_when_a_callback_has_cost_it_some_output():
    with fallway.replace_stream(A_TO_BB) as stream:
        with pytest.raises(ValueError, match="contiguous"):
            stream.write(np.zeros(4, np.uint8)[::2])
        with pytest.raises(ZeroDivisionError):
            stream.write("a", progress=lambda done, total: 1 / (total - done))
        with pytest.raises(fallway.BadArgumentError, match="finished or failed"):
            stream.finish()


@pytest.mark.parametrize(("container", "level"), [("gzip", 9), ("xz", 6), ("zstd", 19)])
def test_a_slow_tile_is_cancelled_before_it_is_done(container, level):
    one_tile, shown = np.random.default_rng(1).integers(97, 101, 1 << 20, np.uint8), []
    with pytest.raises(fallway.CancelledError):
        fallway.compress(
            one_tile,
            container,
            level=level,
            progress=lambda done, _: shown.append(done),
            cancelled=lambda: len(shown) > 1,
        )
    assert shown == [0, 0]


def test_a_small_call_passes_long_ones(engine):
    searches = [start_endless_search(engine) for _ in range(4)]
    assert bytes(fallway.submit(fallway.replace, A_TO_BB, "a", engine=engine).result()) == b"bb"
    assert all(search.cancel() for search in searches)
    concurrent.futures.wait(searches)


def test_a_timeout_ends_a_call(engine):
    with pytest.raises(TimeoutError):
        endless_search(engine, timeout=0.01)
    late = fallway.submit(endless_search, engine, timeout=0.01)
    assert isinstance(late.exception(), fallway.TimedOutError)
    with pytest.raises(fallway.BadArgumentError, match="timeout"):
        endless_search(engine, timeout=math.nan)


@pytest.mark.usefixtures("busy_threads")
def test_a_waiting_call_ends_without_its_turn():
    ran = []
    unwanted = fallway.submit(lambda cancelled: ran.append(True))
    late = fallway.submit(fallway.replace, A_TO_BB, "a", timeout=0.01)
    assert unwanted.cancel()
    assert not concurrent.futures.wait([unwanted, late]).not_done
    assert isinstance(late.exception(), fallway.TimedOutError)
    assert not ran


def test_a_full_queue_pushes_back(busy_threads):
    waiting = [fallway.submit(fallway.replace, A_TO_BB, "a") for _ in range(MOST_WAITING)]
    with pytest.raises(fallway.TimedOutError, match="too many"):
        fallway.submit(fallway.replace, A_TO_BB, "a", timeout=0.01)
    assert not any(future.running() or future.done() for future in waiting)
    waiting.pop().cancel()
    waiting.append(fallway.submit(fallway.replace, A_TO_BB, "a"))
    busy_threads.set()
    assert {bytes(future.result()) for future in waiting} == {b"bb"}


def test_asyncio_awaits_results_and_failures():
    async def main():
        results = await asyncio.gather(
            fallway.submit(fallway.replace, A_TO_BB, "cat"),
            fallway.submit(fallway.replace, A_TO_BB, "cat", timeout=0),
            return_exceptions=True,
        )
        assert bytes(results[0]) == b"cbbt"
        assert isinstance(results[1], fallway.TimedOutError)

    asyncio.run(main())


def test_a_cancelled_task_stops_its_call_before_it_goes_on(engine):
    async def main():
        future = start_endless_search(engine)
        task = asyncio.ensure_future(future)
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert future.cancelled()

    asyncio.run(main())


@pytest.mark.usefixtures("busy_threads")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own():
    child = os.fork()
    if child == 0:
        try:
            os._exit(bytes(fallway.submit(fallway.replace, A_TO_BB, "a").result()) != b"bb")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_threads_that_start_together_share_the_default_engine():
    fallway.default_engine().close()
    together = threading.Barrier(8)

    def ask(cancelled):
        together.wait()
        return fallway.default_engine()

    futures = [fallway.submit(ask) for _ in range(together.parties)]
    assert {future.result() for future in futures} == {fallway.default_engine()}


def test_warm_starts_the_backend():
    with fallway.Engine("reference", "", {"reference.isolation": "process"}) as engine:
        with pytest.raises(fallway.BadArgumentError, match="'grep', not one of"):
            engine.warm("grep")
        assert engine.status()["backends"][0]["state"] == "idle"
        fallway.submit(engine.warm, "replace", "align", "align").result()
        assert engine.status()["backends"][0]["state"] == "running"


def test_a_floor_is_held_against_the_job_size():
    settings = {"big.plugin": "reference", "big.min_work": "1G"}
    with fallway.Engine("big,reference", "", settings) as engine, fallway.Report() as report:
        engine.warm()
        fallway.replace(A_TO_BB, "a", engine=engine, report=report)
        assert report.backend == "reference"
        fallway.replace(A_TO_BB, "a", engine=engine, report=report, job_size=1 << 30)
        assert report.backend == "big"


def test_confirm_fails_only_the_jobs_that_a_caught_backend_served():
    with faulty_engine("wrong") as engine:
        before = time.monotonic()
        fallway.replace(A_TO_BB, "cat", engine=engine)
        engine.confirm(before)
        while engine.status()["backends"][0]["state"] != "retired":
            fallway.replace(A_TO_BB, np.zeros(1 << 20, np.uint8), engine=engine)
        after = time.monotonic()
        fallway.replace(A_TO_BB, "cat", engine=engine)
        for earlier in [(), (before,)]:
            with pytest.raises(fallway.WrongAnswerError):
                engine.confirm(*earlier)
        engine.confirm(after)
        with pytest.raises(fallway.BadArgumentError, match="monotonic"):
            engine.confirm(time.time())

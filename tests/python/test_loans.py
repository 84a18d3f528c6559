"""Writable arrays over the library's memory behave as any other array does."""

import collections
import os
import threading

import numpy as np
import pytest

import fallway

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

SIZE = 1 << 20  # large enough to be shared memory
A_TO_B = fallway.Rules({"a": "b"})


def worker_engine():
    return fallway.Engine("reference", "", {"reference.isolation": "process"})


def passes_in_child(work):
    if (child := os.fork()) == 0:
        os._exit(not work())
    return os.waitpid(child, 0)[1] == 0


def test_parent_and_child_each_have_their_own_result():
    result = fallway.replace(A_TO_B, b"a" * SIZE, engine=worker_engine())
    for letter in b"bc":
        result[:] = letter

        def overwrite(letter=letter):
            was_whole = (result == letter).all()
            result[:] = 0
            return was_whole

        assert passes_in_child(overwrite)
        assert (result == letter).all()


def test_a_result_that_another_thread_has_just_got_is_its_own_too():
    latest, stop = collections.deque([fallway.replace(A_TO_B, b"a")], maxlen=8), threading.Event()

    def produce():
        while not stop.is_set():
            latest.append(fallway.replace(A_TO_B, b"a" * SIZE))

    def overwrite():
        for each in latest:
            each[0] = 0
        return True

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        for _ in range(50):
            assert passes_in_child(overwrite)
            assert all(each[0] == ord("b") for each in latest.copy())
    finally:
        stop.set()
        producer.join()


def test_a_worker_sees_what_was_written_after_a_fork():
    engine, buffer = worker_engine(), fallway.Buffer()
    buffer.resize(SIZE)[:] = ord("x")
    fallway.replace(A_TO_B, buffer, engine=engine)
    view = buffer.resize(SIZE)
    assert passes_in_child(lambda: True)
    view[:] = ord("a")
    del view
    assert bytes(fallway.replace(A_TO_B, buffer, engine=engine)) == b"b" * SIZE
    fallway.replace(A_TO_B, b"a" * 2 * SIZE, out=buffer, engine=engine)
    assert bytes(buffer) == b"b" * 2 * SIZE


@pytest.mark.parametrize("size", [10, SIZE])
def test_refilling_a_buffer_changes_no_copy_of_it(size):
    engine, buffer = fallway.default_engine(), fallway.Buffer()
    view = buffer.resize(size)
    view[:] = ord("a")
    copies = [fallway.Buffer().assign(buffer), fallway.Buffer.resident(engine).assign(buffer)]
    view[:] = ord("x")
    assert [bytes(each) for each in copies] == [b"a" * size] * 2
    assert np.array_equal(fallway.replace(A_TO_B, buffer), view)


def test_a_loan_ends_with_its_array():
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        fallway.Buffer().resize(SIZE)
    assert len(os.listdir("/proc/self/fd")) <= before

"""The wheel's contents, and what all operations share."""

import contextlib
import gc
import gzip
import logging
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import fallway
from fallway._native import lib

A_TO_BB = fallway.Rules({"a": "bb"})
SLOW_SEARCH_CELLS = 10_000 * 10_000_000


def slow_search(**how):
    """Minutes of work for the reference."""
    sequences = fallway.Sequences.from_bytes(b">p\n" + b"MKWVTFISLL" * 1000 + b"\n")
    targets = fallway.Sequences.from_bytes((b">t\n" + b"HEAGAWGHEE" * 100 + b"\n") * 10_000)
    with fallway.Engine("reference") as engine:
        fallway.align(sequences, targets, engine=engine, **how)


def test_the_command_uses_the_wheels_own_plugins():
    info = subprocess.run(["fallway", "info"], capture_output=True, text=True, check=True).stdout
    assert info.startswith(f"fallway {fallway.__version__}")
    assert str(Path(fallway.__file__).resolve().parents[1] / "_fallway/lib/fallway") in info


def test_every_c_function_is_bound():
    source = "".join(path.read_text() for path in Path(fallway.__file__).parent.glob("*.py"))
    through_status = {
        "fwy_backend_state_name",
        "fwy_engine_backend_count",
        "fwy_engine_backend_counters",
        "fwy_engine_backend_info",
        "fwy_engine_config_file",
        "fwy_engine_operation_counters",
        "fwy_engine_plugin_folder",
    }
    # fallway.submit runs blocking calls on Python's threads, so it needs no fwy_future.
    functions = {name for name in dir(lib) if re.match("fwy_(?!future_)", name)}
    assert functions - set(re.findall(r"lib\.(fwy_\w+)", source)) == through_status


def test_a_worker_runs_and_is_counted():
    with fallway.Engine(["reference"], "", {"reference.isolation": "process"}) as engine:
        assert bytes(fallway.replace(A_TO_BB, "cat", engine=engine)) == b"cbbt"
        (backend,) = engine.status()["backends"]
    assert backend["worker_pid"] not in (0, os.getpid())
    assert (backend["counters"]["bytes_in"], backend["counters"]["bytes_out"]) == (3, 4)
    with pytest.raises(fallway.BadArgumentError, match="this Engine is closed"):
        engine.status()


def test_a_killed_worker_is_reported_and_logged():
    logged, report = [], fallway.Report()
    settings = {"first.plugin": "reference", "first.isolation": "process"}
    with fallway.Engine("first,reference", "", settings, lambda *got: logged.append(got)) as engine:
        worker = engine.status(start=True)["backends"][0]["worker_pid"]
        os.kill(worker, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):  # The library may have reaped it.
            os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
        assert bytes(fallway.replace(A_TO_BB, "a", engine=engine, report=report)) == b"bb"
    assert report.backend == "reference"
    assert [entry.backend for entry in report] == ["first", "reference"]
    assert [level for level, _ in logged] == [logging.WARNING]


def test_exceptions_carry_the_c_message():
    with pytest.raises(fallway.ConfigError, match='did you mean "cuda"'):
        fallway.Engine("cdua")
    with pytest.raises(OSError, match=r"missing\.fa: No such file"):
        fallway.Sequences("missing.fa")
    with pytest.raises(fallway.NoBackendError, match=r"no absent\.so"):
        fallway.replace(A_TO_BB, "a", engine=fallway.Engine("x", "", {"x.plugin": "absent"}))
    with pytest.raises(TypeError, match="'engin'"):
        fallway.replace(A_TO_BB, "a", engin=None)


def test_engines_pickle():
    copy = pickle.loads(pickle.dumps(fallway.Engine("reference", settings={"fallway.threads": 1})))
    assert [backend["name"] for backend in copy.status()["backends"]] == ["reference"]


def test_settings_calibration_and_the_cache(tmp_path):
    assert ("backend", "timeout", "30s") in [
        (each.section, each.key, each.default) for each in fallway.settings()
    ]
    template = Path(os.environ["FALLWAY_BUILD_DIR"], "lib/test-plugins/acme.so")
    settings = {"fallway.cache_dir": tmp_path, "acme.plugin": template}
    with fallway.Engine("acme", settings=settings) as engine:
        engine.check()
        assert engine.cache_folder == str(tmp_path)
        assert fallway.costs(engine) == {}
        fallway.calibrate(engine=engine)
        assert list(fallway.costs(engine)) == [("acme", "replace"), ("acme", "tokenize")]
        assert engine.cache_entries()[0].size > 0
        engine.clear_cache()
        assert engine.cache_entries() == []


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview, lambda b: np.frombuffer(b, "u2")])
def test_any_buffer_is_input(kind):
    assert bytes(fallway.replace(A_TO_BB, kind(b"abca"))) == b"bbbcbb"


def test_memory_is_shared_not_copied():
    memory = np.zeros(8, np.uint8)
    result = fallway.replace(A_TO_BB, "cat", out=fallway.Buffer.over(memory)).array()
    assert np.shares_memory(result, memory)
    assert bytes(result) == b"cbbt"
    with pytest.raises(fallway.OutputFullError):
        fallway.replace(A_TO_BB, "a" * 5, out=fallway.Buffer.over(memory))
    assert not fallway.replace(A_TO_BB, "cat").flags.owndata


def test_an_array_keeps_its_memory():
    with fallway.Buffer() as buffer:
        tail = fallway.replace(A_TO_BB, "a" * 1_000_000, out=buffer).array()[-2:]
        with pytest.raises(BufferError):
            fallway.replace(A_TO_BB, "c", out=buffer)
    gc.collect()
    fallway.replace(A_TO_BB, "c" * 2_000_000)
    assert bytes(tail) == b"bb"


def test_many_results_hold_few_descriptors():
    kept = [fallway.replace(A_TO_BB, "c" * 100_000) for _ in range(1500)]
    assert len(os.listdir("/proc/self/fd")) < 500
    assert bytes(kept[0]) == bytes(kept[-1]) == b"c" * 100_000


def test_resident_buffers_chain():
    with fallway.Engine() as engine, fallway.Buffer.resident(engine) as buffer:
        buffer.resize(3)[:] = list(b"cat")
        fallway.replace(A_TO_BB, buffer, out=buffer, engine=engine)
        fallway.replace(fallway.Rules({"b": "oo"}), buffer, out=buffer, engine=engine)
        assert (buffer.size, bytes(buffer)) == (6, b"coooot")
        assert bytes(buffer.assign("new")) == b"new"


def test_a_sinks_exception_comes_through():
    pieces = []
    fallway.replace(A_TO_BB, "cat", out=fallway.Buffer.sink(pieces.append))
    assert b"".join(pieces) == b"cbbt"
    with pytest.raises(ZeroDivisionError):
        fallway.replace(A_TO_BB, "cat", out=fallway.Buffer.sink(lambda _: 1 / 0))
    assert bytes(fallway.replace(A_TO_BB, "a")) == b"bb"


def test_progress_and_cancelling():
    seen = []
    with pytest.raises(fallway.CancelledError):
        slow_search(progress=lambda *step: seen.append(step), cancelled=lambda: len(seen) > 1)
    assert 0 <= seen[0][0] <= seen[-1][0] < seen[-1][1]


def test_ctrl_c_ends_a_call_while_other_threads_run():
    caller = threading.get_ident()

    # This thread can see the caller inside the library only if the call has released the GIL.
    def interrupt_the_call():
        while sys._current_frames()[caller].f_code is not fallway.calls.Call.run.__code__:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_the_call, daemon=True).start()
    report = fallway.Report()
    with pytest.raises(KeyboardInterrupt):
        slow_search(report=report)
    assert sum(entry.work for entry in report) < SLOW_SEARCH_CELLS / 2
    signal.signal(signal.SIGINT, previous)


def test_the_documented_examples_run():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    exec("".join(examples), {})


def test_mistakes_that_could_pass_in_silence_are_refused():
    with pytest.raises(TypeError, match="pair"):
        fallway.Rules(["ab", "cd"])
    with pytest.raises(TypeError, match="out is a Buffer"):
        fallway.replace(A_TO_BB, "a", out=bytearray())
    with pytest.raises(TypeError, match="strings"):
        fallway.replace(A_TO_BB, np.array(["a"]))
    with pytest.raises(TypeError, match="engine"):
        fallway.replace_stream(A_TO_BB).write("a", engine=fallway.Engine())
    with pytest.raises(fallway.BadArgumentError, match="special"):
        fallway.tokenize(fallway.Vocabulary.from_bytes('["a"]'), "a", special=True)
    with pytest.raises(fallway.BadInputError, match="cut short"):
        fallway.Sequences.from_bytes(gzip.compress(b">a\nAC\n")[:-9])


def test_a_stream_does_not_write_its_index_under_a_view():
    index = fallway.Buffer()
    stream = fallway.compress_stream(index=index)
    view = index.assign(b"x").array()
    with pytest.raises(BufferError):
        stream.finish()
    assert bytes(view) == b"x"


def test_values_may_be_given_as_python_has_them():
    settings = {"fallway.backends": ["reference"], "reference.self_test": False}
    with fallway.Engine(config="", settings=settings) as engine:
        assert [backend["name"] for backend in engine.status()["backends"]] == ["reference"]
    with fallway.default_engine():
        pass
    assert fallway.align_pairs([("W", "W")], fallway.Scoring(matrix="PAM250")).tolist() == [17]
    assert len(fallway.Sequences.from_bytes(gzip.compress(b">a\nAC\n"))) == 1

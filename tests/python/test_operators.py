"""An engine's health, counters, settings and log."""

import logging
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import fallway

RULES = fallway.Rules({"a": "bb"})
PLUGINS = Path(os.environ["FALLWAY_BUILD_DIR"], "lib/fallway-test")


def faulty_engine(fault, log=None, **more):
    settings = {"faulty.plugin": PLUGINS / "faulty.so", "faulty.option.fault": fault}
    settings |= {f"faulty.{key}": value for key, value in more.items()}
    return fallway.Engine("faulty,reference", "", settings, log)


def test_health():
    report = fallway.Report()
    faulty_engine("none").health("faulty", report=report)
    assert [entry.operation for entry in report] == ["replace", "tokenize", "decompress", "align"]
    faulty_engine("error").health()
    with pytest.raises(fallway.NoBackendError, match=r"faulty is required.*ordered: error"):
        faulty_engine("error").health("reference", "faulty")
    with pytest.raises(fallway.NoBackendError, match="faulty is required"):
        fallway.replace(RULES, "a", engine=faulty_engine("error", required=True))


def test_nothing_is_available_before_it_is_probed():
    engine = fallway.Engine("reference")
    for start in (False, True):
        (backend,) = engine.status(start=start)["backends"]
        assert (backend["probed"], backend["available"]) == (start, start)


def test_counters():
    engine = faulty_engine("error")
    fallway.replace(RULES, "aha", engine=engine)
    assert engine.counters("faulty", "replace").fallbacks["failed"] == 1
    done = engine.counters("reference", "replace")
    assert (done.calls, done.bytes_in, done.bytes_out) == (1, 3, 5)
    assert engine.counters("reference") == done
    assert engine.counters("reference", "align").calls == 0
    assert 'fallway_jobs_total{backend="reference",operation="replace"} 1\n' in engine.prometheus()
    with pytest.raises(fallway.BadArgumentError, match="'cuda', not one of"):
        engine.counters("cuda")


def test_settings_name_their_origins(tmp_path):
    path = tmp_path / "site.ini"
    path.write_text("[reference]\ntimeout = 5s\n")
    settings = fallway.Engine("reference", path).settings()
    assert settings["reference.timeout"] == fallway.SettingValue("5s", f"{path}:2")
    assert settings["reference.isolation"] == fallway.SettingValue("none", "default")


def test_reloading(tmp_path):
    path = tmp_path / "site.ini"
    path.write_text("[fallway]\nbackends = reference\n")
    engine = fallway.Engine(config=path, settings={"reference.timeout": "5s"})
    path.write_text("[fallway]\nbackends = mine, reference\n[mine]\nplugin = reference\n")
    engine.reload()
    fallway.replace(RULES, "a", engine=engine)
    assert engine.counters("mine").calls == 1
    assert engine.settings()["reference.timeout"].value == "5s"

    with pytest.raises(fallway.ConfigError, match="timeuot"):
        engine.reload(settings={"reference.timeuot": "1s"})
    engine.reload("reference", settings={})
    for each in (engine, pickle.loads(pickle.dumps(engine))):
        assert each.settings()["fallway.backends"].value == "reference"
        assert each.settings()["reference.timeout"].origin == "default"


def test_a_forked_child_reloads_for_itself():
    engine = faulty_engine("none")
    engine.reload(settings={"faulty.plugin": PLUGINS / "faulty.so", "faulty.max_vram": "1G"})
    worker = engine.status()["backends"][0]["worker_pid"]
    if (child := os.fork()) == 0:
        try:
            engine.reload("reference", settings={})
            os._exit(bytes(fallway.replace(RULES, "a", engine=engine)) != b"bb")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    engine.health("faulty")
    assert engine.status()["backends"][0]["worker_pid"] == worker


def test_messages_reach_logging_with_their_fields(caplog):
    fallway.replace(RULES, "a", engine=faulty_engine("error"))
    assert [(each.name, each.levelname, each.event, each.backend) for each in caplog.records] == [
        ("fallway", "WARNING", "failed", "faulty")
    ]
    caplog.clear()
    with caplog.at_level(logging.DEBUG, "fallway"):
        fallway.replace(RULES, "a", engine=faulty_engine("error"))
    fields = [(each.event, each.backend, each.operation, each.reason) for each in caplog.records]
    assert ("fallback", "faulty", "replace", "ordered: error") in fields
    assert ("job", "reference", "replace", "") in fields


def test_a_log_handler_that_uses_its_engine_gets_an_error_and_may_use_another():
    other, seen = fallway.Engine("reference"), []

    def log(level, message):
        with pytest.raises(fallway.BadArgumentError, match="log handler"):
            engine.status()
        seen.append(bytes(fallway.replace(fallway.Rules({"faulty": "it"}), message, engine=other)))

    engine = faulty_engine("error", log=log)
    fallway.replace(RULES, "a", engine=engine)
    assert seen == [b"it failed, and rests for 1 s: ordered: error"]
    assert not engine.status()["backends"][0]["available"]


def run_python(code, **environment):
    command = [sys.executable, "-c", f"import fallway\n{code}"]
    env = os.environ | environment
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr


def test_without_handlers_messages_go_to_standard_error():
    code = "fallway.Engine('reference').check()"
    assert run_python(code, FALLWAY_LOG="info").startswith("fallway: info: reference started")


def test_an_exiting_interpreter_is_not_called():
    code = "import atexit, logging\nlogging.basicConfig(level='INFO')\n"
    code += "engine = fallway.Engine('reference')\natexit._run_exitfuncs()\nengine.check()"
    assert run_python(code).startswith("fallway: info: reference started")

"""Engines, and what they tell operators."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from fallway._log import Log, log_options
from fallway._native import (
    CData,
    Handle,
    Path,
    c_string,
    callback,
    check,
    choice,
    ffi,
    lib,
    options,
    text,
    until_null,
)
from fallway.buffers import Buffer
from fallway.errors import BadArgumentError
from fallway.watching import Watch, WatchedCall

if TYPE_CHECKING:
    from typing_extensions import Unpack

Operation: TypeAlias = Literal["replace", "tokenize", "decompress", "align"]

_OPERATION_BITS = {
    text(name): 1 << number for number, name in enumerate(until_null(lib.fwy_operation_name))
}


@dataclass(frozen=True)
class Setting:
    section: str  # "global", "backend" or "operation"
    key: str
    default: str
    help: str


@dataclass(frozen=True)
class SettingValue:
    value: str
    origin: str  # "default", "FILE:LINE", a variable's name, or the override


@dataclass(frozen=True)
class Counters:
    """They count since the engine was opened. Restarts belong to no operation."""

    calls: int
    bytes_in: int
    bytes_out: int
    bytes_uploaded: int
    bytes_downloaded: int
    nanoseconds: int
    restarts: int
    cancels: int
    rechecks: int
    wrong_answers: int
    fallbacks: dict[str, int]  # by reason, such as "failed"


@dataclass(frozen=True)
class CacheEntry:
    scope: str
    version: str
    layout: int
    device: str
    name: str
    size: int
    last_used: int  # in seconds since 1970


@callback("fwy_cache_visit_fn")
def _collect_entry(context: CData, entry: CData) -> None:
    ffi.from_handle(context).append(
        CacheEntry(
            text(entry.scope),
            text(entry.version),
            entry.layout,
            text(entry.device),
            text(entry.name),
            entry.size,
            entry.last_used,
        )
    )


@callback("fwy_setting_visit_fn")
def _collect_setting(context: CData, setting: CData) -> None:
    found = SettingValue(text(setting.value), text(setting.origin))
    ffi.from_handle(context)[f"{text(setting.section)}.{text(setting.key)}"] = found


def _spelt(value: object) -> str:
    """As an ini file has it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return ",".join(value) if isinstance(value, list | tuple) else str(value)


def _sources(
    backends: str | Sequence[str] | None,
    config: Path | None,
    settings: Mapping[str, object] | None,
) -> dict[str, CData]:
    """The members that opening and reloading share. They keep their strings alive."""
    overrides = [c_string(f"{key}={_spelt(value)}") for key, value in (settings or {}).items()]
    array = ffi.gc(ffi.new("char *[]", [*overrides, ffi.NULL]), lambda _: overrides.clear())
    return {
        "config_file": c_string(config),
        "backends": c_string(None if backends is None else _spelt(backends)),
        "settings": ffi.NULL if settings is None else array,
    }


class Engine(Handle):
    """A configuration, and the backends started under it. Any number of threads may use it.

    `config` is an ini file, or "" for none; by default the usual places are searched. `settings`
    maps "SECTION.KEY" to a value. Messages go to the logger "fallway", or else to `log`, which
    gets a level and a message as `logging.Logger.log` does.
    A pickle holds these arguments, so it opens the backends of the machine that loads it.
    """

    def __init__(
        self,
        backends: str | Sequence[str] | None = None,
        config: Path | None = None,
        settings: Mapping[str, object] | None = None,
        log: Log | None = None,
    ) -> None:
        self._arguments = (backends, config, dict(settings or {}), log)
        members = _sources(backends, config, settings) | log_options(log)
        engine_options = options("fwy_engine_options", **members)
        self._open(
            "fwy_engine", lib.fwy_engine_open, lib.fwy_engine_close, engine_options, keep=members
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def reload(
        self,
        backends: str | Sequence[str] | None = None,
        config: Path | None = None,
        settings: Mapping[str, object] | None = None,
        **watch: Unpack[Watch],
    ) -> None:
        """Read the configuration again, and probe the backends that changed or did not work.

        An argument that is given replaces the engine's own, and an empty `backends` goes back to
        the configured lists. Other calls may be in progress. After ConfigError, the old settings
        stay in force.
        """
        members = _sources(backends, config, settings)
        struct = options("fwy_reload_options", **members)
        WatchedCall(watch).run(lib.fwy_engine_reload, self._handle, struct)
        old_backends, old_config, old_settings, log = self._arguments
        self._arguments = (
            old_backends if backends is None else backends or None,
            old_config if config is None else config,
            old_settings if settings is None else dict(settings),
            log,
        )

    def status(self, *, start: bool = False) -> dict[str, Any]:
        """What `fallway info --json` prints: configuration, backends and their counters.

        With `start`, idle backends are started first, so that it says whether they work.
        """
        with Buffer() as output:
            check(lib.fwy_engine_status_json(self._handle, start, output._handle))
            status: dict[str, Any] = json.loads(bytes(output))
        return status

    def prometheus(self, *, start: bool = False) -> str:
        """The backends' states and counters, in Prometheus's text format."""
        with Buffer() as output:
            check(lib.fwy_engine_status_prometheus(self._handle, start, output._handle))
            return bytes(output).decode()

    def counters(self, backend: str, operation: Operation | None = None) -> Counters:
        """What a backend has done, in all or for one operation."""
        found = choice(
            "backend", backend, {each["name"]: each for each in self.status()["backends"]}
        )
        if operation is None:
            return Counters(**found["counters"])
        return Counters(**choice("operation", operation, found["operations"]))

    def settings(self) -> dict[str, SettingValue]:
        """Each setting in force, by "SECTION.KEY", and where it came from."""
        values: dict[str, SettingValue] = {}
        check(lib.fwy_engine_list_settings(self._handle, _collect_setting, ffi.new_handle(values)))
        return values

    def check(self) -> None:
        """Start every backend, and have its plugin check its own settings."""
        check(lib.fwy_engine_check(self._handle))

    def health(self, *require: str, **watch: Unpack[Watch]) -> None:
        """Run a job with a known answer on those backends, and on any with `required = on`.

        It raises NoBackendError unless all get it right. With no names it tests every backend, and
        each operation must also have one that works. A `report` gets every outcome.
        """
        names = c_string(",".join(require) if require else None)
        struct = options("fwy_health_options", require=names)
        WatchedCall(watch).run(lib.fwy_engine_health, self._handle, struct)

    def warm(self, *operations: Operation, **watch: Unpack[Watch]) -> None:
        """Start backends and compile their kernels, so that the first request does not wait.

        By default it does so for all operations. A backend that is missing or fails is no error.
        """
        bits = {choice("operation", each, _OPERATION_BITS) for each in operations}
        struct = options("fwy_warm_options", operations=sum(bits))
        WatchedCall(watch).run(lib.fwy_engine_warm, self._handle, struct)

    def confirm(self, since: float = 0) -> None:
        """Raise WrongAnswerError if a backend that served a job's calls has since been caught.

        `since` is the `time.monotonic()` at which the job began. By default all calls count.
        """
        # A time from another clock would let every wrong answer through.
        if not 0 <= since <= time.monotonic():
            raise BadArgumentError(f"since is {since}, not an earlier time.monotonic()")
        check(lib.fwy_engine_confirm(self._handle, int(since * 1e9)))

    @property
    def cache_folder(self) -> str | None:
        return text(lib.fwy_cache_folder(self._handle)) or None

    def cache_entries(self) -> list[CacheEntry]:
        entries: list[CacheEntry] = []
        check(lib.fwy_cache_list(self._handle, _collect_entry, ffi.new_handle(entries)))
        return entries

    def clear_cache(self) -> None:
        check(lib.fwy_cache_clear(self._handle))


_shared: dict[None, Engine] = {}


def default_engine() -> Engine:
    """The engine of calls that name none. It is opened on first use, and again if it is closed."""
    engine = _shared.get(None)
    if engine and engine._pointer is not None:
        return engine
    if engine:
        _shared.clear()
    # Threads may get here together. All of them take the first engine to be stored.
    return _shared.setdefault(None, Engine())


def settings() -> list[Setting]:
    """Every key that the configuration takes."""
    sections = ("global", "backend", "operation")
    return [
        Setting(sections[each.section], text(each.key), text(each.default_value), text(each.help))
        for each in until_null(lib.fwy_setting_get)
    ]

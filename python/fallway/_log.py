"""Passing an engine's messages to `logging`, or to the caller's function."""

from __future__ import annotations

import atexit
import logging
import sys
from collections.abc import Callable
from typing import TypeAlias

from fallway._native import CData, c_string, callback, ffi, lib, text

Log: TypeAlias = Callable[[int, str], object]

_LOGGER = logging.getLogger("fallway")
_FIELDS = ("event", "backend", "operation", "reason")
_LEVELS = {
    lib.FWY_LOG_ERROR: logging.ERROR,
    lib.FWY_LOG_WARN: logging.WARNING,
    lib.FWY_LOG_INFO: logging.INFO,
    lib.FWY_LOG_DEBUG: logging.DEBUG,
}

# A library thread that entered an exiting interpreter would be ended with its locks held.
atexit.register(lib.fwy_log_end_callbacks)


@callback("fwy_log_record_fn")
def _to_logging(_: CData, record: CData) -> None:
    if _LOGGER.hasHandlers():
        fields = {name: text(getattr(record, name)) for name in _FIELDS}
        _LOGGER.log(_LEVELS[record.level], "%s", text(record.message), extra=fields)
    elif sys.stderr and not _LOGGER.disabled and _LEVELS[record.level] >= _LOGGER.level:
        # The last resort of `logging` would drop what FALLWAY_LOG has asked for.
        sys.stderr.write(f"{text(record.line)}\n")


def _forward(context: CData, level: int, message: CData) -> None:
    ffi.from_handle(context)(_LEVELS[level], text(message))


# It runs on any thread, so there may be no caller to raise its exception in.
_to_function = ffi.callback("fwy_log_fn", _forward)


def log_options(log: Log | None) -> dict[str, CData]:
    """The members of fwy_engine_options that say where messages go."""
    if log:
        return {"log": _to_function, "log_context": ffi.new_handle(log)}
    return {"log_record": _to_logging, "default_log_level": c_string(_level_wanted())}


def _level_wanted() -> str | None:
    if _LOGGER.isEnabledFor(logging.DEBUG):
        return "debug"
    return "info" if _LOGGER.isEnabledFor(logging.INFO) else None

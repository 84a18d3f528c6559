"""Measuring the backends, for `policy = fastest`."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from fallway._native import check, lib, options, text, until_null
from fallway.calls import Call, CallOptions
from fallway.engine import Engine, default_engine

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Cost:
    """Work is in bytes of plain data or in alignment cells, from host memory to host memory."""

    start_seconds: float
    call_seconds: float
    throughput: float  # work a second
    # The work from which it beats the best backend on the CPU, or 0 if it never does.
    overtakes_warm: int
    overtakes_cold: int


def calibrate(**how: Unpack[CallOptions]) -> None:
    """Measure and tune every listed backend, and keep the figures in the cache. It fails if the
    cache will not take them. With `cache_dir = off` they last as long as the engine."""
    call = Call(how)
    call.run(lib.fwy_engine_calibrate, call.engine)


def costs(engine: Engine | None = None) -> dict[tuple[str, str], Cost]:
    """The figures of the latest calibration, by backend and operation. It starts nothing."""
    engine = engine or default_engine()
    measured = {}
    for index, backend in enumerate(engine.status()["backends"]):
        for operation, name in enumerate(until_null(lib.fwy_operation_name)):
            found = options("fwy_backend_cost")
            check(lib.fwy_engine_backend_cost(engine._handle, index, operation, found))
            if found.throughput:
                figures = (getattr(found, member.name) for member in fields(Cost))
                measured[backend["name"], text(name)] = Cost(*figures)
    return measured

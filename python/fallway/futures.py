"""Calls that run in the background.

A submitted call is the ordinary blocking call, made by a thread of a pool. That releases the GIL,
and the engine lets calls take turns, so the pool only has to give each call a thread.
"""

from __future__ import annotations

import concurrent.futures
import os
import threading
from collections.abc import Callable, Generator
from typing import Any, ParamSpec, TypeVar

from fallway._native import lib
from fallway.errors import TimedOutError
from fallway.watching import deadline_after

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MOST_RUNNING = 64
_MOST_WAITING = 1024
_TICK = 0.01  # seconds between two looks at the calls that are waiting


class Future(concurrent.futures.Future[Result]):
    """The result of `submit`. It can also be awaited, and can be cancelled while it runs.

    It is never done while the call may still be using its arguments.
    """

    def __init__(self, deadline: int | None) -> None:
        # To the base class it stays pending until it ends, since a running one cannot be cancelled.
        super().__init__()
        self._deadline = deadline
        self._lock = threading.Lock()  # guards the three below
        self._has_started = False
        self._has_returned = False
        self._is_unwanted = False

    def cancel(self) -> bool:
        """Stop the call, without waiting for that. Return False if it has already ended.

        A call that succeeds before it can be stopped has had its effect, and gives its result.
        """
        with self._lock:
            self._is_unwanted |= not self._has_returned
            if self._has_started:
                return self._is_unwanted
        return super().cancel()

    def running(self) -> bool:
        return self._has_started and not self.done()

    def __await__(self) -> Generator[Any, None, Result]:
        import asyncio  # It is slow to import, and whoever awaits has already done so.

        try:
            return (yield from asyncio.wrap_future(self))
        except asyncio.CancelledError:
            # The task's clean-up may reuse the call's buffers, so it waits for the call to stop.
            if self.cancel():
                yield from asyncio.wait([asyncio.wrap_future(self)]).__await__()
            raise

    def _seconds_left(self) -> float | None:
        return None if self._deadline is None else (self._deadline - lib.fwy_now()) / 1e9

    def _would_end_at_once(self) -> bool:
        left = self._seconds_left()
        return self._is_unwanted or (left is not None and left <= 0)

    def _run(
        self, operation: Callable[..., Result], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        with self._lock:
            self._has_started = not self._is_unwanted
        outcome: Any = None
        settle: Callable[[Any], None] = self.set_result
        if self._has_started:
            theirs = keywords.get("cancelled")
            keywords["cancelled"] = lambda: self._is_unwanted or bool(theirs and theirs())
            if self._deadline is not None:
                keywords["timeout"] = self._seconds_left()
            try:
                outcome = operation(*arguments, **keywords)
            except BaseException as error:
                outcome, settle = error, self.set_exception
        with self._lock:
            self._has_returned = True
        has_succeeded = self._has_started and settle == self.set_result
        if self._is_unwanted and not has_succeeded:
            super().cancel()
        if self.set_running_or_notify_cancel():
            settle(outcome)


class _Queue:
    """Calls that have no thread yet. When all threads are busy, one more ends the calls that are
    cancelled or out of time, so that those do not wait for their turn."""

    def __init__(self) -> None:
        self._changed = threading.Condition()  # guards the rest
        self._waiting: dict[Future[Any], Callable[[], None]] = {}  # in order
        self._running_count = 0
        self._server_count = 0
        self._threads = concurrent.futures.ThreadPoolExecutor(_MOST_RUNNING + 1, "fallway-call")

    def post(self, future: Future[Any], run: Callable[[], None]) -> None:
        with self._changed:
            if not self._changed.wait_for(
                lambda: len(self._waiting) < _MOST_WAITING, future._seconds_left()
            ):
                raise TimedOutError("the deadline passed while too many calls were waiting")
            if self._server_count <= _MOST_RUNNING:
                self._threads.submit(self._serve)
                self._server_count += 1
            self._waiting[future] = run

    def _take(self) -> Callable[[], None] | None:
        with self._changed:
            while self._waiting:
                for future in self._waiting:
                    if self._running_count < _MOST_RUNNING or future._would_end_at_once():
                        self._running_count += 1
                        self._changed.notify_all()
                        return self._waiting.pop(future)
                self._changed.wait(_TICK)
            self._server_count -= 1
            return None

    def _serve(self) -> None:
        while run := self._take():
            try:
                run()
            finally:
                with self._changed:
                    self._running_count -= 1


# It starts no thread until it is used.
_queue = _Queue()


def _forget_the_parents_calls() -> None:
    global _queue
    _queue = _Queue()


os.register_at_fork(after_in_child=_forget_the_parents_calls)


def submit(
    operation: Callable[Arguments, Result],
    /,
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Future[Result]:
    """Start `operation(*arguments, **keywords)` in the background.

    `operation` is any function or method that takes the keyword `cancelled`. Its arguments must
    stay open and unchanged until the future is done. A `timeout` counts from now. While 1,024
    calls are waiting for a thread, this waits too.
    """
    timeout: Any = keywords.get("timeout")
    future: Future[Result] = Future(None if timeout is None else deadline_after(timeout))
    _queue.post(future, lambda: future._run(operation, arguments, keywords))
    return future

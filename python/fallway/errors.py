"""One exception for each status of the C library, carrying its message."""


class Error(Exception):
    """The base of Fallway's exceptions."""


class BadInputError(Error, ValueError):
    """The data is malformed, or past a stated limit."""


class BadArgumentError(Error, ValueError):
    """The call itself is wrong, such as an empty pattern."""


class ConfigError(Error, ValueError):
    """A setting is wrong."""


class InputOutputError(Error, OSError):
    """A file or a sink failed."""


class NoMemoryError(Error, MemoryError):
    """Host memory ran out."""


class OutputFullError(Error):
    """The result does not fit the caller's memory."""


class NoBackendError(Error):
    """No listed backend could run the job."""


class WrongAnswerError(NoBackendError):
    """A backend was caught in a wrong answer after some of its results had been delivered."""


class CancelledError(Error):
    """The `cancelled` callback ended the call."""


class TimedOutError(Error, TimeoutError):
    """The call's `timeout` passed."""

"""The library, its plugins and the command. Apart from `fallway`, so the command starts quickly."""

import os
import signal
import sys

ROOT = os.path.dirname(os.path.abspath(__file__))


def run_command() -> None:
    """Become the `fallway` command."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec keeps that
    os.execv(os.path.join(ROOT, "bin", "fallway"), ["fallway", *sys.argv[1:]])

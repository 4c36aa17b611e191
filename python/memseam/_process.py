"""Ctrl-C: it ends a wait, and a program that it ends does not wait for its work either."""

import atexit
import sys
import threading

from . import _native


def _at_exit() -> None:
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1"):
        _native.abandon()


def allow_interrupts() -> None:
    _native.set_main_thread(threading.main_thread().ident or 0)
    atexit.register(_at_exit)

"""Garbage collector settings for fimbench's short-lived processes, not for users' or trials'."""

import atexit
import gc


def configure_gc() -> None:
    """Collect rarely. Collections take a fifth of large libraries' import and exit time."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)

"""Report what a library raises on bad input as `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from fimbench.errors import InputError


@contextmanager
def translate_errors(message: str, kind: type[BaseException] = Exception) -> Iterator[None]:
    """Raise `message`, with the library's own text, in place of an error of type `kind`."""
    try:
        yield
    except InputError, MemoryError, KeyboardInterrupt:
        raise
    except kind as error:
        raise InputError(f"{message} ({error}).") from None

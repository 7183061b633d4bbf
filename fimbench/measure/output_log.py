"""The file that receives a server's stdout and stderr, kept to a bounded size."""

from pathlib import Path

from fimbench.system.redaction import TRUNCATION_MARKER

_MARKER = TRUNCATION_MARKER.encode()
_END_BYTES = 1 << 15  # Kept from each end of a long output.
_MAX_UNREAD_BYTES = 4 * _END_BYTES
_MAX_FILE_BYTES = 1 << 24


class OutputLog:
    """Writers cannot be paused, so a truncation may lose the bytes that they write meanwhile.

    Each truncation therefore leaves a marker, beside which redaction drops the partial lines.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.file = path.open("a+b", buffering=0)
        self._offset = 0  # The bytes before it have been returned already.
        self._head = self._tail = b""  # Saved from truncations. Each ends with a marker.

    def limit_size(self) -> None:
        size = self._path.stat().st_size
        if size - self._offset > _MAX_UNREAD_BYTES:
            self._head = self._head or self._read(self._offset, _END_BYTES) + _MARKER
            self._tail = self._read(size - _END_BYTES, _END_BYTES) + _MARKER
            self._truncate()

    def take_text(self) -> str:
        """Return what has been written since the previous call."""
        self.limit_size()
        unread = self._read(self._offset, _MAX_UNREAD_BYTES)
        text = self._head + self._tail + unread
        self._offset += len(unread)
        self._head = self._tail = b""
        if self._offset > _MAX_FILE_BYTES:
            self._tail = _MARKER
            self._truncate()
        return text.decode(errors="replace")

    def _truncate(self) -> None:
        self.file.truncate(0)
        self._offset = self.file.seek(0)  # On Windows, writers use this position and do not append.

    def _read(self, start: int, size: int) -> bytes:
        # The writers share the position of `self.file`, so reading needs a separate handle.
        with self._path.open("rb") as file:
            file.seek(start)
            return file.read(size)

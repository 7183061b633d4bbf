"""Read a file in blocks: decompressed, size-limited, and as complete lines of UTF-8."""

import codecs
import io
import re
import unicodedata
import zipfile
from collections.abc import Generator, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from fimbench.data import size_limits
from fimbench.data.library_errors import translate_errors
from fimbench.data.quoted_values import preview_values
from fimbench.errors import InputError
from fimbench.model.option_syntax import Options

_BLOCK_BYTES = 2**17  # A block and what is parsed from it stay in the CPU's cache.
_PEEK_BYTES = 2**12
# The standard library's module for each file signature.
_CODECS = frozendict(
    {
        rb"\x1f\x8b": "gzip",
        rb"BZh[1-9]1AY": "bz2",
        rb"\xfd7zXZ": "lzma",
        rb"\x28\xb5\x2f\xfd": "compression.zstd",
    }
)
JSON_START = re.compile(rb'\s*(\[\s*[\[{"]|\[[^\n]*\]\s*\[|\[ *\n|\{\s*"[^\n"]*"\s*:)')
ZIP_SIGNATURE = b"PK\x03\x04"
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}


def read_decompressed_blocks(path: Path, buffer: memoryview | None = None) -> Generator[Any]:
    """Yield `bytes`, or views of `buffer`, which each block overwrites.

    Compression is detected by content, since mirrors serve gzip under plain names.
    """
    with io.BufferedReader(io.FileIO(path), _PEEK_BYTES) as file:
        start = file.peek(10)
        codec = next((codec for magic, codec in _CODECS.items() if re.match(magic, start)), None)
        kind = "zip archive or workbook" if start.startswith(ZIP_SIGNATURE) else codec or "file"
        with translate_errors(f"The {kind} data is damaged or cut short"):
            if start.startswith(ZIP_SIGNATURE):
                stream: Any = _open_zip(file if file.seekable() else io.BytesIO(file.read()))
            else:
                stream = import_module(codec).open(file) if codec else file
            size = 0
            while (
                block := buffer[: stream.readinto(buffer)] if buffer else stream.read(_BLOCK_BYTES)
            ):
                size += len(block)
                if codec:
                    _check_decompressed_size(size, file.tell() if file.seekable() else size)
                yield block


def _open_zip(file: IO[bytes]) -> IO[bytes]:
    """Open the only file in an archive. A workbook is an archive too, and is returned as it is."""
    archive = zipfile.ZipFile(file)
    size = sum(member.file_size for member in archive.infolist())
    _check_decompressed_size(size, file.seek(0, io.SEEK_END))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        file.seek(0)
        return file
    # macOS adds hidden files of its own.
    names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(names) != 1:
        raise InputError(
            f"The zip archive holds {len(names):,} files ({preview_values(names)}), and only an "
            "archive of one file is read. Unpack the one that you mean."
        )
    return archive.open(names[0])


def _check_decompressed_size(size: int, compressed_size: int) -> None:
    allowed_size = max(
        size_limits.RATIO_EXEMPT_BYTES, size_limits.MAX_COMPRESSION_RATIO * compressed_size
    )
    if size > min(allowed_size, size_limits.MAX_DECOMPRESSED_BYTES):
        raise InputError(
            f"It unpacks to more than {size_limits.MAX_DECOMPRESSED_BYTES / 2**30:g} GiB or "
            f"{size_limits.MAX_COMPRESSION_RATIO} times its size. "
            "If that is right, unpack it first."
        )


def read_line_blocks(path: Path, encoding: str | None = None) -> Generator[bytes]:
    return split_at_lines(read_decompressed_blocks(path), encoding)


def drop_footer(blocks: Iterator[bytes], line_count: int) -> Iterator[bytes]:
    """Omit the last `line_count` lines. Trailing lines without a cell do not count."""
    tail = b""
    for block in blocks:
        text = tail + block
        parts = text.rstrip(b"\n\t ,;|").rsplit(b"\n", min(line_count, len(text)))
        end = len(parts[0]) + 1 if len(parts) > line_count else 0
        yield text[:end]
        tail = text[end:]


def split_at_lines(blocks: Iterable[bytes], encoding: str | None) -> Generator[bytes]:
    """Blocks of valid UTF-8 without a BOM. Each holds whole lines, and every line ends in LF."""
    pending = bytearray()
    for block in _transcode_to_utf8(blocks, encoding):
        line_size = len(pending) + (block.index(b"\n") if b"\n" in block else len(block))
        # `json.dump` writes a whole document on one line.
        if line_size > size_limits.MAX_LINE_BYTES and not JSON_START.match(pending or block):
            raise InputError(
                f"A line is longer than the limit of {size_limits.MAX_LINE_BYTES / 2**20:g} MiB."
            )
        if end := block.rfind(b"\n") + 1:
            yield _normalize_nfc(b"".join([pending, memoryview(block)[:end]]))
            pending.clear()
        pending += block[end:]
    if pending:
        yield _normalize_nfc(b"".join([pending, b"\n"]))


def _normalize_nfc(lines: bytes) -> bytes:
    """Apply NFC, so that composed and decomposed accents give the same item."""
    return lines if lines.isascii() else unicodedata.normalize("NFC", lines.decode()).encode()


def _transcode_to_utf8(blocks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    name = codecs.lookup(encoding or "utf-8").name
    decoder = codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)()
    text = io.IncrementalNewlineDecoder(decoder, translate=True)
    try:
        for block in blocks:
            is_ready = name == "utf-8" and block.isascii() and b"\r" not in block
            is_ready = is_ready and text.getstate() in ((b"", 0), (b"", 2))  # Nothing is pending.
            if b"\0" in (recoded := block if is_ready else text.decode(block).encode()):
                raise UnicodeError("it holds NUL characters")
            yield recoded
        yield text.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise InputError(
            t"It is not {name} text ({getattr(error, 'reason', error)}). If it is text, name its "
            t"encoding, such as {Options(encoding='cp1252')} or {Options(encoding='utf-16')}."
        ) from None

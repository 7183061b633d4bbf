"""A disk cache of compiled Jinja templates. Compiling them takes a seventh of a report's time."""

import zlib
from contextlib import suppress
from pathlib import Path

from jinja2 import BytecodeCache
from jinja2 import __version__ as jinja_version
from jinja2.bccache import Bucket

from fimbench.system.atomic_write import open_atomic
from fimbench.system.cache_directory import get_cache_directory
from fimbench.system.source_digests import compute_source_digest


class TemplateCache(BytecodeCache):
    """Jinja checks a template's source. The key adds `module`, which configures the compiler."""

    def __init__(self, module: str) -> None:
        self._key = f"{jinja_version}-{compute_source_digest(module)}"

    def _get_path(self, bucket: Bucket) -> Path:
        return get_cache_directory() / "templates" / self._key / bucket.key

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # A missing or damaged file is compiled again.
            bucket.bytecode_from_string(zlib.decompress(self._get_path(bucket).read_bytes()))

    def dump_bytecode(self, bucket: Bucket) -> None:
        path = self._get_path(bucket)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with open_atomic(path) as file:
                file.write(zlib.compress(bucket.bytecode_to_string(), 0))  # For its checksum.

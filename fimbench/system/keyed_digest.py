"""Digests that compare private values without revealing them."""

import hmac
import json
import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from fimbench.system.cache_directory import get_cache_directory

KEY_VARIABLE = "FIMBENCH_KEY"


def compute_digest(value: Any) -> str:
    """Return `KEY_ID:HMAC` of JSON-like data. Confirming a guessed value requires the key."""
    key = os.fsencode(os.environ.get(KEY_VARIABLE, "")) or _load_key(
        get_cache_directory() / "digest.key"
    )
    message = json.dumps(value, sort_keys=True, default=str).encode()
    key_id, digest = (hmac.digest(key, data, "sha256").hex() for data in (b"key id", message))
    return f"{key_id[:8]}:{digest[:16]}"


@cache
def _load_key(path: Path) -> bytes:
    """Create the key on first use. With a read-only cache it lasts for this process only."""
    key = secrets.token_hex().encode()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)
        path.write_bytes(key)
    with suppress(OSError):
        return path.read_bytes() or key
    return key

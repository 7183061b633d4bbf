"""The directory for files that fimbench can rebuild."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return the directory for downloads and compiled kernels, outside the installed package."""
    return Path(os.environ.get("FIMBENCH_CACHE") or user_cache_path("fimbench")).absolute()

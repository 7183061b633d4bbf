"""Locate or download a catalog data set, and verify its checksum."""

import hashlib
import os
import re
import sys
from pathlib import Path

lazy import requests
lazy from filelock import FileLock
lazy from rich import progress as rich_progress
lazy from rich.console import Console

from fimbench.data.catalog import BUNDLED_DIRECTORY, CatalogEntry
from fimbench.data.readers.fimi_files import FimiLines
from fimbench.data.readers.text_blocks import read_decompressed_blocks, read_line_blocks
from fimbench.errors import InputError
from fimbench.system.atomic_write import open_atomic

ANTWERP = "https://fimi.uantwerpen.be/data"
RENSSELAER = "https://www.cs.rpi.edu/~zaki/Workshops/FIMI/data"
_CREDENTIALS = re.compile(r"(?<=//)[^/]*@")
TIMEOUT_SECONDS = 20  # For the connection, and for each read.


def list_mirror_urls(entry: CatalogEntry) -> list[str]:
    """Return the URLs of `entry`, in the order in which they are tried."""
    name = entry.name
    if mirrors := os.environ.get("FIMBENCH_MIRROR", "").replace(",", " ").split():
        return [
            f"{url.rstrip('/')}/{name}{suffix}" for url in mirrors for suffix in (".dat", ".dat.gz")
        ]
    antwerp_file = f"{name}.dat.gz" if name == "webdocs" else f"{name}.dat"
    https_urls = [f"{ANTWERP}/{antwerp_file}", f"{RENSSELAER}/{name}.dat.gz"]
    # Both sites have let their certificates lapse. A checksum makes plain http as safe.
    return https_urls + [url.replace("https:", "http:", 1) for url in https_urls if entry.sha256]


def locate_or_download(entry: CatalogEntry, progress: bool = False) -> Path:
    """Return the path of a verified copy. Download only if there is no local copy."""
    path = entry.find_local_copy()
    if path is None:
        return download_dataset(entry, progress, overwrite=False)
    if path.parent != BUNDLED_DIRECTORY:
        try:
            _verify_file(entry, path)
        except InputError as error:
            raise InputError(
                f"{path} is not the catalog's {entry.name}. {error} Replace or remove it, or give "
                "its path to read it as it is."
                + (
                    f" `fimbench fetch {entry.name} --force` replaces it."
                    if path == entry.cache_path
                    else ""
                )
            ) from None
    return path


def download_dataset(entry: CatalogEntry, progress: bool = False, overwrite: bool = True) -> Path:
    """Download and verify `entry`, then move it into the cache atomically."""
    target = entry.cache_path
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if overwrite or not target.exists():  # Another process may have just finished it.
                _download_from_mirrors(entry, progress)
    except OSError as error:
        raise InputError(
            f"Cannot store {entry.name} in {target.parent}: {error.strerror or error}. "
            "FIMBENCH_CACHE names another directory."
        ) from None
    return target


def _download_from_mirrors(entry: CatalogEntry, progress: bool) -> None:
    """The caller holds the lock, so the partial file can have a fixed name."""
    partial_path, failures = entry.cache_path.with_suffix(".part"), []
    for url in list_mirror_urls(entry):
        try:
            _download_url(url, partial_path, entry.name if progress else None)
            _verify_file(entry, partial_path)
            with open_atomic(entry.cache_path) as file:
                file.writelines(read_decompressed_blocks(partial_path))
            return
        except InputError as error:
            failures.append(f"  {_CREDENTIALS.sub('', url)}: {error}\n")
        finally:
            partial_path.unlink(missing_ok=True)
    raise InputError(
        f"Could not download {entry.name}. Tried:\n{''.join(failures)}"
        f"Get {entry.name}.dat or {entry.name}.dat.gz in another way, and put it into "
        f"{partial_path.parent} "
        "or a directory that FIMBENCH_DATA names. FIMBENCH_MIRROR names other servers."
    )


def _download_url(url: str, path: Path, label: str | None) -> None:
    bar = rich_progress.Progress(
        rich_progress.TextColumn(f"Downloading {label}"),
        rich_progress.BarColumn(),
        rich_progress.DownloadColumn(),
        rich_progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not (label and sys.stderr.isatty()),
    )
    try:
        with (
            requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response,
            bar,
            path.open("wb") as file,
        ):
            response.raise_for_status()
            bar.console.show_cursor()  # Ctrl-C would leave it hidden.
            task = bar.add_task("", total=int(response.headers.get("content-length", 0)) or None)
            for block in response.iter_content(2**16):
                bar.advance(task, file.write(block))
    except requests.HTTPError:
        raise InputError(f"HTTP {response.status_code} {response.reason}.") from None
    except (requests.RequestException, ValueError) as error:
        causes = {
            requests.Timeout: f"No answer in {TIMEOUT_SECONDS} s.",
            requests.exceptions.SSLError: "The secure connection failed.",
            requests.exceptions.ChunkedEncodingError: "The connection was cut.",
            requests.ConnectionError: "No connection, or it was lost.",
            ValueError: "Not an http or https address.",
        }
        matches = (cause for kind, cause in causes.items() if isinstance(error, kind))
        raise InputError(next(matches, f"{type(error).__name__}.")) from None


def _verify_file(entry: CatalogEntry, path: Path) -> None:
    if entry.sha256 is None:
        lines = FimiLines(read_line_blocks(path))
        if (shape := (len(lines.offsets) - 1, len(lines.labels))) != (entry.rows, entry.items):
            raise InputError(
                "It has {:,} rows and {:,} items, ".format(*shape)
                + f"not {entry.rows:,} and {entry.items:,}."
            )
        return
    digest = hashlib.sha256()
    for block in read_decompressed_blocks(path):
        digest.update(block)
    if digest.hexdigest() != entry.sha256:
        raise InputError(f"Its SHA-256 is {digest.hexdigest()}, not {entry.sha256}.")

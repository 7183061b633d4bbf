"""Open a command's output: stdout, or a file that is replaced atomically."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from fimbench.errors import InputError
lazy from fimbench.system.atomic_write import open_atomic

OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
]


def raise_if_dataset(path: Path, dataset: str) -> None:
    dataset_path = Path(dataset).expanduser()
    if path.is_file() and dataset_path.exists() and path.samefile(dataset_path):
        raise InputError(f"{path} is the dataset itself. Choose another file to write to.")


@contextmanager
def open_output(path: Path | None, dataset: str) -> Iterator[BinaryIO]:
    if path is None or str(path) in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.flush()
    else:
        raise_if_dataset(path, dataset)
        with open_atomic(path) as file:
            yield file

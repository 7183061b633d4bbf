"""Find the shared libraries that a program loads, apart from those of the operating system."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

_SYSTEM_PATH = re.compile(
    r"/((usr/)?(lib(x?32|64|exec)?|s?bin|share|include)|etc|dev|proc|sys|System)(/|$)"
    r"|/(usr|var|tmp|home)$"
)
_LDD_LINE = re.compile(r"(?m)^\t(?:.* => )?(.*/.*) \(0x[0-9a-f]+\)$")


def is_system_path(path: Path) -> bool:
    """Whether the operating system's package manager owns it. /usr/local belongs to the user."""
    return bool(_SYSTEM_PATH.match(path.as_posix()))


def find_shared_libraries(
    binaries: Iterable[Path], environment: Mapping[str, str], working_directory: Path
) -> list[Path]:
    """`ldd` resolves ELF files as the loader would. Others get the libraries beside them."""
    elf_files, libraries = [], list[Path]()
    for path in binaries:
        with suppress(OSError), path.open("rb") as file:
            magic = file.read(4)
            if magic == b"\x7fELF":
                elf_files.append(path.resolve())  # $ORIGIN is the directory of a link's target.
            elif magic.startswith((b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
                libraries += sorted([*path.parent.glob("*.dll"), *path.parent.glob("*.dylib")])
    if elf_files and (ldd := shutil.which("ldd")):
        listing = subprocess.run(
            [ldd, *elf_files],
            cwd=working_directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
        )
        libraries += [working_directory / name for name in _LDD_LINE.findall(listing.stdout)]
    return [path for path in libraries if not is_system_path(path.resolve())]

"""Lock Python packages: by version if an index has them, and otherwise as wheels.

A wheel is rebuilt from the installed files, so it needs no network, no build backend and no source.
"""

import base64
import csv
import email
import io
import os
import re
import sys
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

from fimbench.adapters.custom.python_imports import list_required_distributions
from fimbench.artifact.anonymity import Anonymizer
from fimbench.artifact.archive import Member, write_zip
from fimbench.errors import InputError
from fimbench.spec.spec_files import list_shipped_specs

_DISTRIBUTION = "fimbench-itemsets"
# What an installer adds to a wheel's files. Several of these hold the path of the project.
_INSTALLER_FILE = re.compile(
    r"(\.\.|bin|Scripts)/.*|.*\.pyc|_+editable.*|[^/]*\.pth|[^/]*\.dist-info/"
    r"(RECORD|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json|sboms/.*)"
)
_AUTHOR_HEADER = re.compile(rb"(?im)^(Author|Maintainer|Home-page|Project-URL)[\w-]*:.*\n")


class PackageLock:
    """Collects the requirements of an artifact's environment, and the wheels among them."""

    def __init__(self, anonymizer: Anonymizer) -> None:
        self._anonymizer = anonymizer
        self._requirements: dict[str, str] = {}  # By the distribution's name.
        self.wheels: dict[str, Member] = {}  # By the name in the archive.
        self._add_fimbench()

    def format_requirements(self) -> str:
        return "".join(f"{line}\n" for line in sorted(self._requirements.values()))

    def _add_fimbench(self) -> None:
        """Pack the code that is running, which an editable install keeps outside its RECORD."""
        package = Path(__file__).parents[1]
        paths = {
            f"fimbench/experiments/{path.name}": path for path in list_shipped_specs().values()
        }
        for path in package.rglob("*"):
            name = path.relative_to(package.parent).as_posix()
            if path.is_file() and not re.search(r"/(\.|__pycache__/)", name):
                paths[name] = path
        try:
            distribution = metadata.distribution(_DISTRIBUTION)
        except metadata.PackageNotFoundError:
            raise InputError("To export, fimbench must be installed: pip install -e .") from None
        self._requirements[_DISTRIBUTION] = "./" + self._add_wheel(distribution, paths, False)
        self.add_installed(distribution)

    def add_installed(
        self, distribution: metadata.Distribution, modules: Mapping[str, Path] = frozendict()
    ) -> None:
        """Add it and what it requires. `modules` has an editable install's files, by name."""
        for required in list_required_distributions([distribution], sys.path):
            if (name := required.name.lower()) not in self._requirements:
                is_root = required.name == distribution.name
                self._requirements[name] = self._pin(required, modules if is_root else {}, ".")

    def add_by_version(self, name_and_version: str) -> None:
        """Add a package that a miner imports, perhaps in another interpreter than this one."""
        name, version = name_and_version.split()
        installed = next(iter(metadata.distributions(name=name)), None)
        if installed and installed.version == version:
            self.add_installed(installed)
        else:
            self._requirements.setdefault(name, f"{name}=={version}")

    def pin_directory(self, directory: str) -> list[str]:
        """Return the `requires` that installs the same packages, for a spec in experiments/NAME."""
        distributions = metadata.distributions(path=[directory])
        return sorted(self._pin(distribution, {}, "../..") for distribution in distributions)

    def _pin(
        self, distribution: metadata.Distribution, modules: Mapping[str, Path], root: str
    ) -> str:
        # An installer writes this file for a package that came from a path or a URL (PEP 610).
        if distribution.read_text("direct_url.json") is None:
            return f"{distribution.name}=={distribution.version}"
        return f"{root}/{self._add_wheel(distribution, modules, True)}"

    def _add_wheel(
        self, distribution: metadata.Distribution, modules: Mapping[str, Path], is_masked: bool
    ) -> str:
        """Return the wheel's name in the archive."""
        paths = {file.as_posix(): Path(str(file.locate())) for file in distribution.files or ()}
        members = {
            name: Member(path.read_bytes(), os.access(path, os.X_OK))
            for name, path in sorted({**paths, **modules}.items())
            if not _INSTALLER_FILE.fullmatch(name)
        }
        [info] = {name.partition("/")[0] for name in members if re.match(r"[^/]+-info/", name)}
        if is_masked:
            headers = _AUTHOR_HEADER.sub(b"", paths[f"{info}/METADATA"].read_bytes())
            members[f"{info}/METADATA"] = Member(headers)
            members = {
                self._anonymizer.mask_text(name): self._anonymizer.mask_member(name, member)
                for name, member in members.items()
            }
            info = self._anonymizer.mask_text(info)
        members[f"{info}/RECORD"] = _build_record(members.items(), f"{info}/RECORD")
        write_zip(buffer := io.BytesIO(), members)
        wheel = Member(buffer.getvalue())
        tags = email.message_from_string(distribution.read_text("WHEEL") or "").get_all("Tag", [])
        tag = "-".join(".".join(sorted(set(each))) for each in zip(*(t.split("-") for t in tags)))
        # Two entries may require different builds of one version.
        name = f"wheels/{wheel.digest[:8]}/{info.removesuffix('.dist-info')}-{tag}.whl"
        self.wheels[name] = wheel
        return name


def _build_record(members: Iterable[tuple[str, Member]], record_name: str) -> Member:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for name, member in members:
        digest = base64.urlsafe_b64encode(bytes.fromhex(member.digest)).decode().rstrip("=")
        writer.writerow([name, f"sha256={digest}", member.size])
    writer.writerow([record_name, "", ""])
    return Member(text.getvalue().encode())

"""The hardware and software of this host that can affect a measurement."""

import platform
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil
lazy from llvmlite.binding import get_host_cpu_name

from fimbench.measure.cores import count_usable_cores
from fimbench.storage.records import Environment
from fimbench.version import __version__

_PACKAGES = ("numba", "llvmlite", "numpy")


def _read_cpu_name() -> str:
    model = platform.processor() or "unknown CPU"
    with suppress(OSError):
        cpu_info = Path("/proc/cpuinfo").read_text() if psutil.LINUX else ""
        if match := re.search(r"model name\s*:(.*)", cpu_info):
            model = " ".join(match[1].split())
    # Virtual machines give whole generations one model name.
    return f"{model}, {get_host_cpu_name()}"


@cache
def get_environment() -> Environment:
    return Environment(
        cpu=_read_cpu_name(),
        architecture=platform.machine(),
        cores=count_usable_cores(),
        memory_gib=round(psutil.virtual_memory().total / 2**30),
        os=f"{platform.system()} {platform.release().partition('-')[0]}",
        python=f"{platform.python_implementation()} {platform.python_version()}",
        packages={"fimbench": __version__} | {name: version(name) for name in _PACKAGES},
    )


def format_software_versions(scope: str) -> str:
    """Return the versions that measurements depend on. For a program, that is fimbench's alone."""
    environment = get_environment()
    packages = [f"{name} {version}" for name, version in environment.packages.items()]
    return ", ".join(packages[:1] if scope == "process" else [*packages, environment.python])


def list_environment_changes(old: Environment, new: Environment) -> list[str]:
    before, after = (
        {"hardware": each.hardware, "OS": each.os, "Python": each.python, **each.packages}
        for each in (old, new)
    )
    return [
        f"{name} was {before.get(name)}, and is {after.get(name)}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]

"""Translate pip's index settings for uv, which reads neither pip.conf nor PIP_* variables."""

import configparser
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from platformdirs import site_config_dir, user_config_path

from fimbench.errors import InputError

_TRUE_STRINGS = ("1", "true", "yes", "on", "y", "t")
# Each of pip's single-valued settings, with the equivalent variables for uv.
_UV_VARIABLES = {
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTP_PROXY", "HTTPS_PROXY"),
}


class IndexSettings(NamedTuple):
    """URLs go into `variables`, because they may hold credentials and `ps` shows arguments."""

    arguments: list[str]
    variables: frozendict[str, str]


def _list_config_files() -> list[Path]:
    """List the files in pip's order: global, user, this virtual environment, PIP_CONFIG_FILE."""
    name, legacy_directory = ("pip.ini", "pip") if os.name == "nt" else ("pip.conf", ".pip")
    explicit_file = os.environ.get("PIP_CONFIG_FILE")
    if explicit_file == os.devnull:
        return []
    site_directories = site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    directories = [*map(Path, site_directories), Path("/etc")]
    if not (explicit_file and Path(explicit_file).exists()):
        user_directory = user_config_path("pip", appauthor=False, roaming=True)
        if sys.platform == "darwin" and not user_directory.is_dir():
            user_directory = Path.home() / ".config" / "pip"
        directories += [Path.home() / legacy_directory, user_directory]
    files = [directory / name for directory in (*directories, Path(sys.prefix))]
    return [*files, Path(explicit_file)] if explicit_file else files


def _read_pip_settings() -> dict[str, str]:
    """`[install]` overrides `[global]`, and the variables override both."""
    parser = configparser.RawConfigParser()
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in _list_config_files():
        parser.clear()
        try:
            parser.read(path)
        except configparser.Error, UnicodeDecodeError:
            raise InputError(f"Cannot parse pip's configuration file {path}.") from None
        for section in filter(parser.has_section, sections):
            sections[section] |= _normalize(parser[section])
    variables = {name[4:]: value for name, value in os.environ.items() if name.startswith("PIP_")}
    return sections["global"] | sections["install"] | _normalize(variables)


def _normalize(settings: Mapping[str, str]) -> dict[str, str]:
    return {
        name.lower().replace("_", "-").removeprefix("--"): value.strip()
        for name, value in settings.items()
        if value
    }


def _is_public_index(url: str) -> bool:
    return urlsplit(url).hostname in ("pypi.org", "pypi.python.org")


def read_index_settings() -> IndexSettings:
    """uv stops at the first index that has a name, so the public one is queried last."""
    pip, variables = _read_pip_settings(), dict[str, str]()
    index_url = pip.get("index-url") or pip.get("pypi-url")
    uv_index_url = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    if uv_index_url and not _is_public_index(uv_index_url):
        index_url = None  # An index that the user chose for uv replaces pip's.
    indexes = [*pip.get("extra-index-url", "").split(), *filter(None, [index_url])]
    indexes.sort(key=_is_public_index)
    if index_url:
        variables["UV_DEFAULT_INDEX"] = indexes.pop()
    indexes = [url for url in indexes if not _is_public_index(url)]
    locations = [os.path.expanduser(location) for location in pip.get("find-links", "").split()]  # noqa: PTH111
    # pip ignores a missing directory, and uv starts in another working directory.
    links = [
        location if "://" in location else str(Path(location).absolute())
        for location in locations
        if "://" in location or Path(location).exists()
    ]
    for name, separator, values in (
        ("UV_INDEX", " ", indexes),
        ("UV_FIND_LINKS", ",", links),
        ("UV_INSECURE_HOST", " ", pip.get("trusted-host", "").split()),
    ):
        if values:
            variables[name] = separator.join(filter(None, [os.environ.get(name), *values]))
    for setting in pip.keys() & _UV_VARIABLES.keys():
        variables |= dict.fromkeys(_UV_VARIABLES[setting], os.path.expanduser(pip[setting]))  # noqa: PTH111
    if pip.get("keyring-provider") == "subprocess":
        variables["UV_KEYRING_PROVIDER"] = "subprocess"
    arguments = ["--no-index"] if pip.get("no-index", "").lower() in _TRUE_STRINGS else []
    return IndexSettings(arguments, frozendict(variables))

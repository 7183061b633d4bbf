import os
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.runner.planning import pip_settings, requirements
from fimbench.runner.planning.pip_settings import read_index_settings
from fimbench.runner.planning.requirements import install_requirements

ENTRY = """
import os, time, zminer

def mine(transactions, min_count):
    from miners import right
    print("version", zminer.VERSION)
    time.sleep(zminer.SECONDS)
    return right(transactions, min_count)
"""


def write_wheel(directory, version, seconds):
    path, info = directory / f"zminer-{version}-py3-none-any.whl", f"zminer-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("zminer.py", f"VERSION, SECONDS = {version!r}, {seconds}")
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: zminer\nVersion: {version}\n"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return f"./{path.name}"


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")


def test_two_versions_run_together_and_compare_fails_the_slower(workspace, cli):
    (workspace.directory / "entry.py").write_text(ENTRY)
    (workspace.directory / "zminer.py").write_text(
        "raise ImportError('The working tree is no version.')"
    )
    entries = [
        {
            "name": name,
            "python": "entry.py:mine",
            "requires": [write_wheel(workspace.directory, version, seconds)],
        }
        for name, version, seconds in [("old", "1.0", 0), ("new", "2.0", 0.1)]
    ]
    metadata = workspace.run(*entries, repeats=7).manifest.algorithms
    for name, version in ("old", "1.0"), ("new", "2.0"):
        assert f"zminer {version}" in metadata[name].version
        assert set((workspace.run_directory / f"logs/{name}.log").read_text().split()) >= {
            "version",
            version,
        }
    assert cli("compare", "run", "--old", "old", "--new", "new").returncode == 1
    assert cli("compare", "run", "--old", "new", "--new", "old").returncode == 0


def test_a_package_that_cannot_be_installed_is_named(workspace):
    with pytest.raises(InputError, match="Could not install what right requires"):
        workspace.run(workspace.build_entry("right") | {"requires": ["./no-such.whl"]})


def test_a_directory_is_rebuilt_even_if_its_files_are_older(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_NO_BUILD_ISOLATION", "1")
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "zminer"\nversion = "1"\n')
    for text, modified in ("new", 1.7e9), ("old", 1.6e9):
        (tmp_path / "zminer.py").write_text(f"# {text}")
        os.utime(tmp_path / "zminer.py", (modified, modified))
        [entry] = install_requirements([MinerConfig("a", "a", requires=["."])], tmp_path)
        assert Path(entry.packages.directory, "zminer.py").read_text() == f"# {text}"


@pytest.fixture
def pip_config(tmp_path, monkeypatch):
    """pip's only configuration file, with none of this machine's settings."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    path = tmp_path / "pip.conf"
    monkeypatch.setattr(pip_settings, "_list_config_files", lambda: [path])
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("FIMBENCH_CACHE", str(tmp_path / "cache"))
    return path


@pytest.fixture
def index_server(tmp_path, monkeypatch):
    """Serves the indexes /a and /b, and is also the proxy that refuses every other host."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_message(self, *_):
            pass

    for name, seconds in ("a", 1), ("b", 2):
        (tmp_path / name / "zminer").mkdir(parents=True)
        write_wheel(tmp_path / name / "zminer", "1.0", seconds)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    server.url, server.requests = f"http://127.0.0.1:{server.server_port}", requests
    for name, value in ("https_proxy", server.url), ("no_proxy", "127.0.0.1"):
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def install_zminer(directory):
    [entry] = install_requirements([MinerConfig("a", "a", requires=["zminer==1.0"])], directory)
    return Path(entry.packages.directory, "zminer.py").read_text()[-1]


def test_requires_asks_only_pips_index(pip_config, index_server, tmp_path, monkeypatch):
    pip_config.write_text(f"[global]\nindex-url = {index_server.url}/a\n")
    assert install_zminer(tmp_path) == "1"
    # The variable overrides the file, and the cache keeps the two indexes apart.
    monkeypatch.setenv("PIP_INDEX_URL", f"{index_server.url}/b")
    assert install_zminer(tmp_path) == "2"
    monkeypatch.delenv("PIP_INDEX_URL")
    pip_config.write_text(f"[install]\nextra-index-url = {index_server.url}/a\n")
    assert install_zminer(tmp_path) == "1"
    assert {path[:3] for path in index_server.requests} == {"/a/", "/b/"}


def test_requires_honours_no_index_and_find_links(pip_config, index_server, tmp_path):
    links = tmp_path / "b" / "zminer"
    pip_config.write_text(
        f"[global]\nindex-url = {index_server.url}/a\nno_index = yes\nfind-links = {links}\n"
    )
    assert install_zminer(tmp_path) == "2"
    assert index_server.requests == []


def test_the_public_index_is_asked_last(pip_config):
    pip_config.write_text(
        "[global]\nindex-url = https://private.test\nextra-index-url = https://pypi.org/simple\n"
        "cert = ca.pem\ntrusted-host = private.test\n"
    )
    assert read_index_settings().variables == {
        "UV_INDEX": "https://private.test",
        "UV_DEFAULT_INDEX": "https://pypi.org/simple",
        "UV_INSECURE_HOST": "private.test",
        "SSL_CERT_FILE": "ca.pem",
    }


def test_a_broken_pip_configuration_is_not_ignored(pip_config):
    pip_config.write_text("index-url = https://private.test\n")
    with pytest.raises(InputError, match=r"Cannot parse .*pip\.conf"):
        read_index_settings()


def test_pip_configuration_files_are_read_in_pips_order(tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    (tmp_path / "pip.conf").write_text("[install]\nindex-url = https://private.test\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert pip_settings._read_pip_settings()["index-url"] == "https://private.test"
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert "index-url" not in pip_settings._read_pip_settings()


def test_another_platform_has_separate_packages(tmp_path, monkeypatch):
    entry = MinerConfig("a", "a", requires=[write_wheel(tmp_path, "1.0", 0)])
    [local_config] = install_requirements([entry], tmp_path)
    monkeypatch.setattr(requirements, "get_platform_tag", lambda: "other")
    [other_config] = install_requirements([entry], tmp_path)
    assert local_config.packages.directory != other_config.packages.directory


def test_an_installation_error_holds_no_credential(pip_config, index_server, tmp_path):
    url = (
        index_server.url.replace("://", "://ann:hunter22@") + "/absent-1-py3-none-any.whl?s=abcdef"
    )
    with pytest.raises(InputError, match="absent-1") as raised:
        install_requirements([MinerConfig("a", "a", requires=[url])], tmp_path)
    assert "hunter22" not in str(raised.value) and "abcdef" not in str(raised.value)

import gzip
import hashlib
import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from fimbench.data import download
from fimbench.data.catalog import BUNDLED_DIRECTORY, CATALOG, CatalogEntry, is_dataset_name
from fimbench.data.loading import load
from fimbench.errors import InputError

CONTENT = b"1 2 3\n2 3\n" * 50
TINY = CatalogEntry("tiny", 100, 3, hashlib.sha256(CONTENT).hexdigest(), "", "")
TRUNCATED, NO_RESPONSE = object(), object()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        response = self.server.files.get(self.path)
        if response is None:
            self.send_error(404)
        elif response is NO_RESPONSE:
            self.server.done.wait(30)
        else:
            self.send_response(200)
            self.send_header(
                "Content-Length", str(len(CONTENT if response is TRUNCATED else response))
            )
            self.end_headers()
            self.wfile.write(CONTENT[:20] if response is TRUNCATED else response)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Two mirrors on loopback, /a and /b, and an empty download cache."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requested_paths, server.done = {}, [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    server.url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("FIMBENCH_MIRROR", f"{server.url}/a {server.url}/b/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FIMBENCH_DATA", raising=False)
    monkeypatch.setattr("fimbench.data.catalog.get_cache_directory", lambda: tmp_path)
    monkeypatch.setitem(CATALOG, "tiny", TINY)
    yield server
    server.done.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("path", ["/a/tiny.dat", "/a/tiny.dat.gz", "/b/tiny.dat"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_mirrors_are_tried_in_order_and_once(server, path, compress):
    server.files[path] = compress(CONTENT)
    assert load("tiny").n_rows == load("tiny").n_rows == 100
    expected_order = ["/a/tiny.dat", "/a/tiny.dat.gz", "/b/tiny.dat"]
    assert server.requested_paths == expected_order[: expected_order.index(path) + 1]
    assert TINY.cache_path.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (CONTENT + b"4\n", "SHA-256"),
        (TRUNCATED, "connection was cut"),
        (gzip.compress(CONTENT)[:-9], "cut short"),
        (NO_RESPONSE, "No answer"),
    ],
)
def test_a_bad_response_leaves_no_file_and_the_next_mirror_is_used(
    server, response, cause, monkeypatch
):
    if response is NO_RESPONSE:
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 1)
    server.files["/a/tiny.dat"] = response
    with pytest.raises(InputError) as error_info:
        load("tiny")
    _, first, second, *_, hint = str(error_info.value).splitlines()
    assert f"{server.url}/a/tiny.dat:" in first and cause in first
    assert "HTTP 404" in second
    assert str(TINY.cache_path.parent) in hint and "FIMBENCH_DATA" in hint
    assert {path.name for path in TINY.cache_path.parent.iterdir()} <= {"tiny.lock"}
    server.files["/b/tiny.dat"] = CONTENT
    assert load("tiny").n_rows == 100


def test_without_a_checksum_the_shape_is_checked(server):
    server.files["/a/tiny.dat"] = CONTENT
    with pytest.raises(InputError, match="100 rows and 3 items, not 99 and 3"):
        download.locate_or_download(replace(TINY, sha256=None, rows=99))
    assert download.locate_or_download(replace(TINY, sha256=None)).read_bytes() == CONTENT


def test_concurrent_downloads_share_one_request(server):
    server.files["/a/tiny.dat"] = CONTENT
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(download.locate_or_download, [TINY] * 4)) == {TINY.cache_path}
    assert server.requested_paths == ["/a/tiny.dat"]


def test_custom_directory_has_priority_and_is_verified(server, tmp_path, monkeypatch):
    monkeypatch.setenv("FIMBENCH_DATA", str(tmp_path))
    (tmp_path / "tiny.dat.gz").write_bytes(gzip.compress(CONTENT))
    (tmp_path / "chess.dat").write_bytes(CONTENT)
    (tmp_path / "ours.dat").write_bytes(CONTENT)
    assert load("tiny").n_rows == load("ours").n_rows == 100
    assert is_dataset_name("ours") and not is_dataset_name("theirs")
    with pytest.raises(InputError, match="is not the catalog's chess"):
        load("chess")
    assert server.requested_paths == []


def test_a_terminal_gets_a_progress_bar(server, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    server.files["/a/tiny.dat"] = CONTENT
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    download.locate_or_download(TINY, progress=True)
    assert "Downloading tiny" in terminal.getvalue()


def test_fetch_downloads_a_bundled_set_only_by_force(server, cli, tmp_path):
    server.files["/a/chess.dat"] = (BUNDLED_DIRECTORY / "chess.dat.gz").read_bytes()
    env = {"FIMBENCH_CACHE": str(tmp_path)}
    assert Path(cli("fetch", "chess", env=env).stdout.strip()).parent == BUNDLED_DIRECTORY
    assert server.requested_paths == []
    forced = cli("fetch", "chess", "--force", env=env)
    assert Path(forced.stdout.strip()) == tmp_path / "data" / "chess.dat"
    assert "Shapiro" in forced.stderr


def test_concurrent_processes_leave_a_complete_file(server, cli, tmp_path):
    server.files["/a/chess.dat"] = compressed = (BUNDLED_DIRECTORY / "chess.dat.gz").read_bytes()

    def fetch(_):
        return cli("fetch", "chess", "--force", env={"FIMBENCH_CACHE": str(tmp_path)}).returncode

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fetch, range(2))) == [0, 0]
    assert (tmp_path / "data" / "chess.dat").read_bytes() == gzip.decompress(compressed)


def test_plain_http_is_the_last_resort_and_only_with_a_checksum(monkeypatch):
    monkeypatch.delenv("FIMBENCH_MIRROR")

    def get_schemes(entry):
        return [url.partition(":")[0] for url in download.list_mirror_urls(entry)]

    assert get_schemes(TINY) == ["https", "https", "http", "http"]
    assert get_schemes(replace(TINY, sha256=None)) == ["https", "https"]

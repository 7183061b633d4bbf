import sys
from pathlib import Path

import pytest

from fimbench.system.keyed_digest import compute_digest
from fimbench.system.redaction import TRUNCATION_MARKER, Redactor, redact_spec

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX paths")


@posix_only
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/mnt/My Study/a.py", line 3', 'File "a.py", line 3'),
        ("no /srv/spec/data/x.csv, nor /srv/specs/y.csv", "no ./data/x.csv, nor y.csv"),
        ("-cp /opt/a/x.jar:/opt/b/y.jar --log=/var/log/z", "-cp x.jar:y.jar --log=z"),
        (r"C:\Users\ann\m.exe failed", "m.exe failed"),
        ("cc -I/home/ann/src -isystem/opt/a/b -L/srv/spec/lib", "cc -I~/src -isystemb -L./lib"),
        ("full: /scratch/ann", "full: <masked>"),
        (
            "--token=abc --api-key abc -Dpassword=abc",
            "--token=<masked> --api-key <masked> -Dpassword=<masked>",
        ),
        ("['--token', 'a b'] {'secret': 'c'}", "['--token', '<masked>'] {'secret': '<masked>'}"),
        ("Authorization: Bearer abc", "Authorization: Bearer <masked>"),
        ("-e=GITHUB_TOKEN=abc", "-e=GITHUB_TOKEN=<masked>"),
        ("https://ann:p@ss@example.org/a?sig=1&b=2", "https://<masked>@example.org/a?<masked>"),
        ("ssh ann@node7 ssh://ann@node7/repo", "ssh <masked> ssh://<masked>/repo"),
        ("https://example.org/a/b pyfim/eclat 1/2 /dev/null ../a/b", None),
        ("pass=2 key: 7 max_tokens=9 --sort-key=count unexpected token here", None),
        ("git@example.org:a/b lib@git+https://example.org/a.git@v1 lib@1.2", None),
        ("--token {secret} --token --verbose", None),
    ],
)
def test_output_is_redacted_by_syntax(text, expected, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    redactor = Redactor(Path("/srv/spec"))
    assert redactor.redact_output(text) == (expected or text)
    assert redactor.redact_output(expected or text) == (expected or text)


@posix_only
def test_paths_in_values():
    value = {"a": ["/mnt/My Study/x.csv", f"{Path.home()}/y", "/tmp", 3]}
    assert redact_spec({"datasets": value}, Path("/srv/spec")) == {
        "datasets": {"a": ["x.csv", "~/y", "tmp", 3]}
    }


@posix_only
def test_sweep_labels_are_distinct_and_hold_no_private_value(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    assert Redactor().label_sweep(["/a/v1/lib", "/a/v2/lib", 3]) == ["v1/lib", "v2/lib", "3"]
    assert Redactor().label_sweep(["/home/ann/lib", "/opt/lib"]) == ["~/lib", "opt/lib"]
    assert Redactor().label_sweep(["-I/a/v1/x", "-I/a/v2/x"]) == ["-Ix #1", "-Ix #2"]
    redactor = Redactor.from_entry({"options": {"password": ["abc", 1234]}})
    assert redactor.label_sweep(["abc", 1234]) == ["<masked> #1", "<masked> #2"]


def test_an_entry_keeps_what_is_not_private():
    entry = {
        "command": ["./miner", "--token", "{login}", "--password", "two words", "--no-auth", "x"],
        "options": {"login": "abc", "depth": 3, "use_token": True, "db": {"secret": 77}},
        "env": {"OMP_NUM_THREADS": 4, "LANG": "C.UTF-8", "MODE": "fast", "PIN_TOKEN": 1234},
    }
    [stored] = redact_spec({"algorithms": [entry]}, None)["algorithms"]
    assert stored["command"] == [*entry["command"][:4], "<masked>", "--no-auth", "x"]
    assert stored["options"] == entry["options"] | {
        "login": "<masked>",
        "db": {"secret": "<masked>"},
    }
    assert stored["env"] == entry["env"] | {
        "MODE": f"<masked {compute_digest('fast')}>",
        "PIN_TOKEN": f"<masked {compute_digest('1234')}>",
    }


def test_a_value_is_masked_when_it_is_escaped_or_cut():
    value = 'Qz7 "Wx/Kv"\\Jy9'
    redactor = Redactor.from_entry({"env": {"LICENCE": value}})
    assert redactor.redact_output(f"a {value!r} b") == "a '<masked>' b"
    for cut in range(3, len(value) - 2):
        assert redactor.redact_output(f"a {value[:cut]}") == "a <masked>"
        assert redactor.redact_output(f"{value[cut:]} b") == "<masked> b"
        text = f"a\nb {value[:cut]}{TRUNCATION_MARKER}{value[cut:]} c\nd"
        assert redactor.redact_output(text) == f"a{TRUNCATION_MARKER}d"


def test_digests_depend_on_the_key(tmp_path, monkeypatch):
    digests = []
    for cache in "a", "a", "b":
        monkeypatch.setenv("FIMBENCH_CACHE", str(tmp_path / cache))
        digests.append(compute_digest("value"))
    assert digests[0] == digests[1] != digests[2]
    monkeypatch.setenv("FIMBENCH_KEY", (tmp_path / "a" / "digest.key").read_text())
    assert compute_digest("value") == digests[0] != compute_digest("other")


def test_keys_are_redacted_unless_listed_as_public():
    entry = {"python": "secret.py:mine", "source": frozendict(git="https://example.org/a?s=1")}
    [stored] = redact_spec({"algorithms": [entry]}, None)["algorithms"]
    assert stored == entry | {"source": {"git": "https://example.org/a?<masked>"}}

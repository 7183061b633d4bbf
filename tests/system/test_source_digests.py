import pytest

from fimbench.system import source_digests


@pytest.fixture
def compute_digest(tmp_path, monkeypatch):
    """Write sources to a temporary package, and return the digest of `fimbench.a.main`."""
    monkeypatch.setattr(source_digests, "_SOURCE_ROOT", tmp_path)

    def clear_caches():
        for value in vars(source_digests).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()

    def write_and_digest(sources):
        for name, source in sources.items():
            path = tmp_path / "fimbench" / f"{name}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source)
        clear_caches()
        return source_digests.compute_source_digest("fimbench.a.main")

    yield write_and_digest
    clear_caches()


@pytest.mark.parametrize(
    "source",
    [
        "import fimbench.b.leaf",
        "import os, fimbench.b.leaf as leaf\n\nx = 1\n",
        "lazy import fimbench.b.leaf\n",
        "from fimbench.b.leaf import value\n",
        "lazy from fimbench.b.leaf import value\n",
        "from fimbench.b import (\n    other,  # (comment)\n\n    leaf,\n)\n",
        "from ..b import leaf\n",
        "from fimbench.b import value\n",
        "from fimbench.b import *\n",
        "from . import sibling\n",
        "x = 1\n\n\ndef f():\n    if x:\n        import fimbench.b.leaf\n\n    return x\n",
        'import fimbench.b.leaf\n\nx = """import\n\n"""\n',
    ],
)
def test_digest_depends_on_every_form_of_import(compute_digest, source):
    reexport = "from fimbench.b.leaf import value\n"
    sources = {"a/main": source, "a/sibling": reexport, "b/__init__": reexport}
    assert compute_digest(sources | {"b/leaf": "value = 1"}) != compute_digest(
        {"b/leaf": "value = 2"}
    )


@pytest.mark.parametrize("package", ["__init__", "a/__init__", "b/__init__"])
def test_digest_depends_on_parent_packages(compute_digest, package):
    before = compute_digest({"a/main": "import fimbench.b.leaf", "b/leaf": "", package: "x = 1"})
    assert compute_digest({package: "x = 2"}) != before


def test_digest_ignores_modules_that_are_not_imported(compute_digest):
    sources = {
        "__init__": "lazy from fimbench.api import mine\n",
        "a/main": '"""\nfrom fimbench.api import mine\n"""\nfrom fimbench.a import leaf\n',
        "a/leaf": "import fimbench.a.main\n",
        "api": "mine = 1",
    }
    assert compute_digest(sources) == compute_digest({"api": "mine = 2"})

import pytest
from jinja2 import DictLoader, Environment

from fimbench.report.template_cache import TemplateCache


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FIMBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def render_template(source, module="fimbench.report.templating", **options):
    loader = DictLoader({"name": source})
    environment = Environment(loader=loader, bytecode_cache=TemplateCache(module), **options)
    return environment.get_template("name").render(value="<")


def test_cached_code_is_used_only_for_the_same_source_and_module(cache_directory):
    assert render_template("{{ value }}") == "<"
    assert render_template("{{ value }}", autoescape=True) == "<"  # From the cache.
    assert render_template("{{ value }}", "fimbench.report.labels", autoescape=True) == "&lt;"
    assert render_template("{{ value }}!") == "<!"


def test_truncated_file_is_compiled_again(cache_directory):
    render_template("{{ value }}")
    [path] = cache_directory.glob("templates/*/*")
    content = path.read_bytes()
    for size in 0, 25, len(content) - 5:
        path.write_bytes(content[:size])
        assert render_template("{{ value }}") == "<"


def test_unwritable_cache_is_ignored(cache_directory):
    cache_directory.touch()
    assert render_template("{{ value }}") == "<"


def test_changed_text_in_a_cached_file_is_detected(cache_directory):
    render_template("slower")
    [path] = cache_directory.glob("templates/*/*")
    assert b"slower" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"slower", b"faster"))
    assert render_template("slower") == "slower"

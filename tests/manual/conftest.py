from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE_NAMES = [
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
    *("README.md", "CONTRIBUTING.md", "CHANGELOG.md"),
]


@pytest.fixture(params=PAGE_NAMES)
def page_path(request):
    return ROOT / request.param

import shutil

import pytest

import fimbench


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    executable = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if executable is None:
        pytest.skip("needs Chromium")
    offline_flags = [
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=offline_flags)


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a copy of report.html without its sibling files. Any request is an error."""
    errors = []

    def open_page(directory, width=1200, query=""):
        url = shutil.copyfile(directory / "report.html", tmp_path / "mailed.html").as_uri()
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("pageerror", errors.append)
        page.on("console", errors.append)
        page.on("request", lambda r: r.url.startswith((url, "data:")) or errors.append(r))
        page.goto(url + query)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert errors == []


@pytest.fixture(scope="session")
def report_directory(study_directory, tmp_path_factory):
    return fimbench.write_report(study_directory, out=tmp_path_factory.mktemp("study")).directory

"""Chromium, and the report that most tests open in it."""

import shutil
from urllib.parse import urlencode

import pytest

import conformance
from benchmarks.planted import FAULTS, RIGHT
from conformance.report.outputs import Outputs


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="package")
def results(folder):
    from tests.helpers.pages import CASES, broken

    (folder / "mine.yaml").write_text(CASES)
    backends = [RIGHT["every-op"], FAULTS["flips-kernel"].function, broken]
    return conformance.run(folder / "mine.yaml", backends, out=folder)


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, folder, results, tmp_path):
    """Open the report, or one of other results. Any error, warning or request fails the test."""
    complaints, pages = [], []

    def visit(other=None, options=None, **address):
        if other is not None:
            Outputs(tmp_path / "page").write(other)
        uri = ((folder if other is None else tmp_path / "page") / "index.html").as_uri()
        pages.append(page := browser.new_page(**options or {}))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda r: r.url.startswith((uri, "data:")) or complaints.append(r.url))
        page.goto(f"{uri}#{urlencode(address)}")
        if (options or {}).get("java_script_enabled", True):
            page.locator("dialog[open]" if "case" in address else "#tally").wait_for()
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []

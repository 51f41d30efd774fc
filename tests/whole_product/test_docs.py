"""The manual's examples run, and its links and generated pages are current."""

import re
import subprocess
import sys

import pytest

import conformance
from benchmarks.planted import RIGHT
from conformance.backends.declaration import parse_declaration
from tests.helpers.backends import NAIVE
from tests.helpers.marks import needs
from tests.helpers.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "text", [b for page in PAGES for b in blocks(page, "yaml") if b.startswith("cases:")]
)
def test_a_case_file_in_the_manual_passes(write, text):
    assert conformance.run(write("cases.yaml", text), RIGHT["every-op"]).status == 0


def test_the_example_cases_pass():
    assert conformance.run(ROOT / "examples" / "cases.yaml", NAIVE).status == 0


def test_the_property_test_in_the_manual_passes():
    namespace = {"my_conv": RIGHT["im2col"]}
    exec(blocks("docs/fuzzing.md", "python")[0], namespace)
    assert namespace["test_my_conv"]() is None


def test_the_declaration_in_the_manual_is_valid():
    namespace = {}
    exec("\n".join(blocks("docs/own-backends.md", "python")), namespace)
    assert parse_declaration(namespace["my_conv"].conformance).conventions.flip


@needs("scipy")
def test_the_probe_in_the_manual_prints_what_it_shows(command):
    line, shown = blocks("docs/porting.md", "console")[1].split("\n", 1)
    assert command(*line.split()[2:]).out == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_page_of_known_defects_is_current():
    script = ROOT / "docs" / "known_defects.py"
    generated = subprocess.check_output([sys.executable, script], text=True)
    assert generated == (ROOT / "docs" / "known-defects.md").read_text(), f"run {script.name}"

"""The JUnit file and the Markdown summary."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from conformance.errors import InputError
from tests.helpers.small_project import DOUBLE, WIDE

HOSTILE = "<b>&amp; | `x` \\| [link](http://example.org) @someone ]]> \x00\x1b[31m\n# done"


def test_junit_has_a_test_for_each_cell_and_for_the_gate(run, backend):
    backend(flips=WIDE, refuses=DOUBLE)
    run(junit="junit.xml")
    root = ElementTree.parse("junit.xml").getroot()
    children = {test.get("name"): [child.tag for child in test] for test in root.iter("testcase")}
    assert children == {
        "plain": [],
        "strided": [],
        "wide": ["failure"],
        "double": ["skipped"],
        "gate": ["failure"],
    }
    assert [root.get(name) for name in ("tests", "failures", "skipped")] == ["5", "2", None]
    assert [suite.get("skipped") for suite in root] == ["1", "0"]
    assert "differs: flip" in root.find(".//testcase[@name='wide']/failure").text


def test_an_incomplete_run_fails_in_both_formats(run):
    run(k="nonesuch", junit="junit.xml", markdown="summary.md")
    assert "No case" in ElementTree.parse("junit.xml").find(".//failure").text
    assert "INCOMPLETE" in Path("summary.md").read_text()


def test_a_backends_error_message_is_escaped(run, write):
    write("mine.py", f"def conv(input, kernel):\n    raise ValueError({HOSTILE!r})")
    run(junit="junit.xml", markdown="summary.md", environment="<i>|*")
    error = ElementTree.parse("junit.xml").find(".//error")
    assert "<b>&amp; | `x`" in error.text
    html = MarkdownIt("commonmark").enable("table").render(Path("summary.md").read_text())
    assert "&lt;b&gt;&amp;amp; | `x`" in html
    assert "(&lt;i&gt;|*)" in html
    assert not any(tag in html for tag in ("<b>", "<i>", "<a ", "<h1>"))


def test_an_input_is_never_overwritten(run):
    with pytest.raises(InputError, match="is an input"):
        run("cases/small.yaml", junit="cases/small.yaml")
    assert Path("cases/small.yaml").exists()

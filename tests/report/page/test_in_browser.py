"""The page, driven in Chromium."""

import ast
import json
import shlex
import shutil
from urllib.parse import urlencode

import numpy as np
import pytest
from msgspec.structs import replace

import conformance
from benchmarks.planted import FAULTS, RIGHT
from conformance.cases.loader import load_cases
from conformance.report.outputs import Outputs
from conformance.results.pictures import Gallery
from conformance.results.schema import Change, Results
from tests.helpers.paths import ROOT

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
MARKUP = "</script><img src=x onerror=alert(1)> 'it' & \"co\""
PHONE = {"width": 375, "height": 700}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

CASES = f"""
cases:
- id: impulse
  tags: [basic]
  input: {{shape: [3, 3], fill: impulse}}
  kernel: [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
  padding: same
- {{id: box, tags: [basic], input: {{shape: [4, 4]}}, kernel: box}}
- {{id: strided, input: {{shape: [6, 6]}}, kernel: {{shape: [3, 3]}}, stride: 2}}
- {{id: channels, input: {{shape: [1, 4, 5, 5]}}, kernel: {{shape: [6, 2, 2, 2]}}, groups: 2}}
- {{id: nan, input: [[.nan, 1, 2], [3, -.inf, 4]], kernel: {{shape: [2, 2]}}}}
- {{id: mirrored, input: {{shape: [4, 5]}}, kernel: {{shape: [3, 3]}}, padding: 2, border: reflect}}
- {{id: stack, input: {{shape: [28, 28]}}, layers: [{{kernel: {{shape: [3, 3]}}, repeat: 4}}]}}
- {{id: invalid, input: {{shape: [2, 2]}}, kernel: box, expect: {{error: true}}}}
- {{id: signal, input: {{shape: [1, 1, 90]}}, kernel: {{shape: [1, 1, 3]}}, dilation: 2}}
- {{id: volume, input: {{shape: [1, 1, 4, 4, 4]}}, kernel: {{shape: [1, 1, 2, 2, 2]}}}}
- {{id: up, op: conv-transpose, input: {{shape: [2, 2]}}, kernel: {{shape: [3, 3]}}, stride: 2}}
- {{id: back, op: grad-input, input: {{shape: [6, 6]}}, kernel: {{shape: [3, 3]}}, stride: 2}}
- {{id: weights, op: grad-kernel, input: {{shape: [1, 2, 4, 4]}}, kernel: {{shape: [3, 2, 2, 2]}}}}
- {{id: {json.dumps(MARKUP)}, description: {json.dumps(MARKUP)}, tags: [{json.dumps(MARKUP)}],
   input: [[1, 2]], kernel: [[3]]}}
"""
COUNT = CASES.count("id: ")


def broken(
    input, kernel, bias, stride, pads, dilation, groups, border, op, output_padding, grad_output
):
    """Wrong in one channel of one case and in a gradient, and rude about one more."""
    if input.shape[2:] == (1, 2):
        raise ValueError(MARKUP)
    output = np.array(RIGHT["every-op"](**locals()))
    if groups > 1:
        output[0, 4, 1, 2] += 1000
    if op == "grad-input":
        output[0, 0, 5, 5] = 77
    return output


broken.conformance = RIGHT["every-op"].conformance


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def results(folder):
    (folder / "mine.yaml").write_text(CASES)
    backends = [RIGHT["every-op"], FAULTS["flips-kernel"].function, broken]
    return conformance.run(folder / "mine.yaml", backends, out=folder)


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, folder, results, tmp_path):
    """Open the report, or one of other results. Any error, warning or request fails the test."""
    complaints, pages = [], []

    def visit(other=None, options=None, **address):
        if other is not None:
            Outputs(tmp_path).write(other)
        uri = ((folder if other is None else tmp_path) / "index.html").as_uri()
        pages.append(page := browser.new_page(**options or {}))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda r: r.url.startswith(uri) or complaints.append(r.url))
        page.goto(f"{uri}#{urlencode(address)}")
        if (options or {}).get("java_script_enabled", True):
            page.locator("dialog[open]" if "case" in address else "#tally").wait_for()
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []


def ids(page):
    return page.locator("tr.case th span").all_text_contents()


def row(page, case):
    return page.locator("tr.case").filter(has=page.get_by_text(case, exact=True))


def open_cell(page, case, backend):
    page.evaluate("(hash) => { location.hash = hash; }", urlencode({"case": case, "on": backend}))
    expect(page.locator("dialog[open] h2")).to_have_text(case)
    expect(page.locator("dialog [aria-pressed=true]")).to_contain_text(backend)


def numbers(page, title):
    figure = page.locator("figure").filter(has=page.get_by_text(title, exact=True))
    return figure.locator("text").all_text_contents()


def test_without_script_the_page_states_the_outcome_counts_and_findings(visit, results):
    page = visit(options={"java_script_enabled": False})
    assert "Failed" in page.inner_text("h1")
    assert page.locator("#reasons li").all_text_contents() == results.reasons
    assert f"{COUNT} agree" in page.locator("#backends li").first.inner_text()
    assert "3 failed" in page.locator("#backends li").last.inner_text()
    first = page.locator(".finding").first.inner_text()
    assert "The backend turns the kernel 180°." in first
    assert "ids=['impulse']" in first


def test_filters_narrow_the_matrix_and_live_in_the_address(visit):
    page = visit()
    assert len(ids(page)) == COUNT
    page.select_option("[name=tag]", "basic")
    assert ids(page) == ["impulse", "box"]
    page.check("[name=only]")
    assert ids(page) == ["impulse"]
    page.reload()
    expect(page.locator("#tally")).to_have_text(f"1 of {COUNT} cases")
    page.go_back()
    expect(page.locator("tr.case")).to_have_count(2)
    page.get_by_text("Clear filters").click()
    page.select_option("[name=verdict]", "mismatch")
    assert ids(page) == ["channels", "back"]
    page.fill("[name=q]", "GRAD-input")
    assert ids(page) == ["back"]
    page.select_option("[name=cause]", "flip")
    expect(page.locator("#table")).to_have_text("No case matches.")


def test_each_view_says_its_finding_in_words(visit):
    page = visit()
    for view, case, words in [
        ("Agreement", "impulse", ["agree", "flip", "agree"]),
        ("Flip", "impulse", ["no flip", "turned 180°", "no flip"]),
        ("Flip", "box", ["cannot tell"] * 3),
        ("Output shape", "strided", ["1\N{MULTIPLICATION SIGN}2\N{MULTIPLICATION SIGN}2"] * 3),
        ("Dropped edges", "strided", ["drops 1 row, 1 column"] * 3),
    ]:
        page.get_by_role("button", name=view).click()
        expect(row(page, case).locator("a")).to_contain_text(words)


def test_a_finding_leads_to_its_cell_and_its_cases(visit, results):
    page = visit()
    page.locator(".finding .example a").first.click()
    example = next(f.example for f in results.findings if f.causes == ("flip",) and not f.ok)
    expect(page.locator("dialog h2")).to_have_text(example)
    page.get_by_role("button", name="Close").click()
    page.locator(".finding .who a").first.click()
    expect(page.locator("#table thead th")).to_have_text(["Case", "flips_kernel"])
    assert set(ids(page)) == {c.case for c in results.cells if c.causes == ("flip",)}
    expect(page.locator("#table")).to_be_in_viewport()


def test_the_keyboard_opens_a_cell_to_its_pictures_and_comes_back(visit):
    page = visit(tag="basic")
    page.get_by_text("Clear filters").focus()
    for key in "Tab", "ArrowDown", "ArrowRight", "ArrowUp", "Enter":
        page.keyboard.press(key)
    expect(page.locator("[data-fact=flip]")).to_contain_text("turned 180°")
    assert "case=impulse&on=flips_kernel" in page.url
    assert numbers(page, "Kernel") == numbers(page, "Actual") == list("123456789")
    assert numbers(page, "Turned 180°") == numbers(page, "Expected") == list("987654321")
    assert numbers(page, "Error") == [str(n) for n in range(-8, 9, 2)]
    assert numbers(page, "Reference") == list("464696464")
    assert "floor((3 + 1 + 1 - 3) / 1) + 1 = 3" in page.inner_text("[data-fact=shape]")
    page.keyboard.press("Escape")
    expect(row(page, "impulse").locator("a").nth(1)).to_be_focused()
    page.wait_for_url("**/index.html#tag=basic")


def test_the_channel_picker_starts_at_the_worst_and_keeps_to_the_group(visit):
    page = visit(case="channels", on="broken")
    assert page.input_value("[name=filter]") == "4"
    assert page.input_value("[name=channel]") == "2"
    assert numbers(page, "Error") == ["0"] * 6 + ["1000"] + ["0"] * 9
    page.select_option("[name=filter]", "1")
    assert page.input_value("[name=channel]") == "0"
    assert set(numbers(page, "Error")) == {"0"}


def test_every_operator_and_rank_has_four_findings_and_pictures(visit, results):
    page = visit()
    for case in results.cases:
        open_cell(page, case.id, "every_op")
        assert page.locator("[data-fact]").count() == 4
        drawn = page.locator("dialog figcaption strong").all_text_contents()
        assert "Reference" in drawn
        assert ({"Expected", "Actual", "Error"} <= set(drawn)) == (case.id != "invalid")
        assert "undefined" not in page.inner_text("dialog")
    open_cell(page, "nan", "every_op")
    assert numbers(page, "Actual")[0] == "NaN"
    open_cell(page, "box", "flips_kernel")
    assert "This kernel cannot tell" in page.inner_text("[data-fact=flip]")
    open_cell(page, "stack", "every_op")
    assert "49.0% fewer" in page.inner_text("dialog")
    assert numbers(page, "Width of each layer")[0].endswith("field 9")


def test_the_drawn_coverage_is_the_references(visit, results):
    from conformance.reference.geometry import incidence

    page = visit(case="mirrored")
    problem = next(case for case in results.cases if case.id == "mirrored").layers[0]
    counts = np.outer(*[incidence(axis, "reflect").sum(axis=1) for axis in problem.axes])
    assert numbers(page, "Reference") == [str(count) for count in counts.flat]


def test_a_dropped_pixel_shows_its_zero_gradient_or_the_leak(visit):
    page = visit(case="back", on="every_op")
    assert page.locator(".drawing .lost").count() == 11
    assert "11 dropped pixels shown, the gradient is exactly 0" in page.inner_text("#picture-notes")
    page.get_by_role("button", name="broken").click()
    expect(page.locator("#picture-notes")).to_contain_text("the gradient leaks into 1")


def test_the_yaml_and_the_command_give_the_same_case_again(visit, results, folder, write):
    named = [replace(backend, in_python=False) for backend in results.backends]
    page = visit(replace(results, backends=named))
    originals = {case.id: case for case in load_cases([folder / "mine.yaml"])}
    for name in "nan", "stack", "up", MARKUP:
        open_cell(page, name, "broken")
        [again] = load_cases([write("again.yaml", page.text_content("[data-snippet=yaml]"))])
        assert again.definition == originals[name].definition
        words = shlex.split(page.text_content("[data-snippet=command]"))
        assert words[3:-1] == ["--backend", "broken", "--case", name, "--out"]


def test_a_function_object_is_rerun_from_python(visit):
    rerun = visit(case=MARKUP, on="broken").text_content("[data-snippet=command]")
    assert ast.literal_eval(rerun.partition("/rerun', ids=")[2]) == [MARKUP]


def test_text_from_cases_and_backends_stays_text(visit):
    page = visit(case=MARKUP, on="broken", tag=MARKUP)
    assert page.inner_text("dialog h2") == page.inner_text(".description") == MARKUP
    assert MARKUP in page.inner_text("[data-fact=agreement]")
    assert MARKUP in page.text_content("#findings")
    assert ids(page) == [MARKUP]
    assert page.locator("img").count() == 0


def test_a_cell_without_pictures_says_how_to_get_them(visit, results):
    page = visit(replace(results, gallery=Gallery()), case="strided", on="broken")
    assert "Run the command" in page.inner_text("#picture-notes")
    assert page.locator(".drawing .lost").count() == 11


def test_a_merged_run_shows_its_changes_and_its_gaps(visit, results):
    newer = replace(results.backends[0], environment="2.0")
    cell = replace(results.cells[1], backend=newer.name, environment="2.0")
    change = Change(
        backend=newer.name, environment="2.0", old_version="1.0", version="2.0", kind="broken",
        before="agree", after="differs: flip", cases=("impulse",),
    )  # fmt: skip
    backends, cells = [*results.backends, newer], [*results.cells, cell]
    page = visit(replace(results, backends=backends, cells=cells, changes=[change]))
    assert "agree → differs: flip" in page.inner_text("#changes")
    assert row(page, "box").locator("td").last.inner_text() == "not run"
    page.click("#changes a")
    expect(page.locator("dialog [aria-pressed=true]")).to_contain_text("every_op (2.0)")
    expect(page.locator("[data-fact=flip]")).to_contain_text("turned 180°")
    open_cell(page, "box", "every_op (2.0)")
    assert "did not run this case" in page.inner_text("dialog")


def test_a_large_matrix_unfolds_and_opens_its_last_cell(visit, results):
    names = [f"copy-{number}" for number in range(1500)]
    cases = [replace(results.cases[0], id=name) for name in names]
    cells = [replace(cell, case=name) for name in names for cell in results.cells[:3]]
    page = visit(replace(results, cases=cases, cells=cells, findings=[]))
    assert ids(page) == names[:100]
    page.get_by_text("Show 100 of 1,400 more cases").click()
    assert ids(page) == names[:200]
    expect(row(page, "copy-100").locator("a").first).to_be_focused()
    open_cell(page, "copy-1499", "flips_kernel")
    assert page.inner_text("[data-snippet=command]").endswith('["copy-1499"]')
    assert "turned 180°" in page.inner_text("[data-fact=flip]")


def test_cases_that_are_not_as_written_fold_after_the_first_few(visit, results):
    refusal = {"verdict": "unsupported", "detail": "has no such thing"}
    cells = [replace(cell, **refusal) for cell in results.column(results.backends[0])]
    page = visit(replace(results, cells=cells, findings=[]), {"viewport": PHONE})
    card = page.locator("#not-as-written")
    assert f"{COUNT} cells" in card.inner_text()
    assert "Has no such thing. Cases: impulse, box" in card.inner_text()
    assert card.locator("a:visible").count() == 5
    card.get_by_text(f"{COUNT - 5} more cases").click()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    card.locator("a").last.click()
    expect(page.locator("dialog h2")).to_have_text(MARKUP)


def test_an_empty_run_and_a_stale_link_are_explained(visit):
    page = visit(Results(format=1, backends=[], cases=[], cells=[], status=3), case="gone")
    assert "Incomplete" in page.inner_text("h1")
    assert "This run has no case “gone”." in page.inner_text("dialog")


@pytest.mark.skipif(not AXE.is_file(), reason="needs `npm ci`")
@pytest.mark.parametrize("options", [{}, {"color_scheme": "dark", "viewport": PHONE}])
def test_axe_finds_nothing_serious_and_the_page_fits(visit, options):
    page = visit(options=options)
    page.evaluate(AXE.read_text())
    page.evaluate("document.querySelectorAll('details').forEach((d) => { d.open = true; })")
    check = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary])"""
    assert page.evaluate(check) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    open_cell(page, "channels", "broken")
    assert page.evaluate(check) == []
    assert page.evaluate("detail.scrollWidth <= detail.clientWidth")

"""What the page says before anything is clicked, on a screen, a phone and paper."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import conformance
from benchmarks.planted import FAULTS, RIGHT
from conformance.results.schema import Change, Results
from tests.helpers.backends import BACKEND_HEADER
from tests.helpers.pages import COUNT, MARKUP, PHONE, expect, open_cell, row
from tests.helpers.paths import ROOT
from tests.helpers.small_project import WIDE

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
FLIPS = BACKEND_HEADER + "def f(x, w): return right(x, w[..., ::-1, ::-1])"
NO_SCRIPT = {"java_script_enabled": False}
A4 = {"width": 703, "height": 1031}  # in CSS pixels, inside the margins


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


def test_a_failing_run_opens_with_the_cause_its_error_map_and_its_command(visit, results):
    page = visit(options=NO_SCRIPT)
    assert "Failed" in page.inner_text("h1")
    assert page.locator("#reasons li").all_text_contents() == results.reasons
    assert f"{COUNT} agree" in page.locator("#backends tr").nth(1).inner_text()
    assert "3 failed" in page.locator("#backends tr").last.inner_text()
    first = visit().locator(".failure").first
    expect(first).to_be_in_viewport()
    assert "The backend turns the kernel 180°." in first.inner_text()
    assert "ids=['impulse']" in first.inner_text()
    assert first.locator(".wrong").count() == 8


def test_without_script_the_four_questions_have_answers_drawn_from_the_run(visit):
    results = conformance.run(
        backends=[RIGHT["every-op"], FAULTS["flips-kernel"].function], k="textbook"
    )
    right, flips = visit(results, NO_SCRIPT).locator("#backends tr:not(.of-reference)").all()
    assert right.locator(".claim").all_inner_texts() == [
        "No flip",
        "Extra padding below and right",
        "Rounds down",
        "Drops the leftover pixels",
    ]
    assert flips.locator(".claim").first.inner_text() == "≠ Turns the kernel 180°"
    for backend, response in (right, "987654321"), (flips, "123456789"):
        drawn = backend.locator("[data-topic='Kernel flip'] text").all_text_contents()
        assert "".join(drawn) == "123456789" + response
    assert right.locator("[data-topic='Dropped edges'] .strike").count() > 0


def test_unsupported_cells_are_counted_by_their_whole_reason(visit, write):
    def backend(input, kernel):
        raise NotImplementedError(f"no {input.dtype}")

    sweep = "sweep: {dtype: [int8, int16], $n: [4, 5]}"
    path = write("a.yaml", f"cases: [{{id: a, input: {{shape: [4, $n]}}, kernel: [[1]], {sweep}}}]")
    entries = visit(conformance.run(path, backend)).locator("#findings .finding-entry")
    assert entries.locator("a.cases").all_text_contents() == ["2 cases", "2 cases"]
    assert ["int8" in text for text in sorted(entries.all_text_contents())] == [False, True]


def assert_failed_row(page, case, words):
    assert words in page.inner_text("#failures")
    assert "No answer differs" not in page.inner_text("main")
    assert "✕" in row(page, case).inner_text()


def test_a_fixed_bug_that_the_baseline_still_lists_is_a_finding(visit, run, backend):
    backend(flips=WIDE)
    run(baseline="b.yaml", update_baseline=True)
    backend()
    assert_failed_row(visit(run(baseline="b.yaml")), "wide", "unexpected pass")


def test_a_wrong_expectation_is_a_finding(visit, run, write):
    write("a.yaml", "cases: [{id: a, input: [[1, 2]], kernel: [[3]], expect: {shape: [1, 5]}}]")
    assert_failed_row(visit(run("a.yaml")), "a", "wrong expectation")


def test_a_missing_backend_is_a_finding(visit, write):
    path = write("a.yaml", "cases: [{id: a, input: [[1, 2]], kernel: [[3]]}]")
    page = visit(conformance.run(path, f"{write('m.py', 'import no_such_library')}:f"))
    assert "no_such_library" in page.inner_text("#failures")
    assert "No answer differs" not in page.inner_text("main")
    assert "agree" not in page.inner_text("#table")


def test_a_lone_shard_and_an_interrupted_run_read_as_partial(visit, run):
    page = visit(run(shard=(1, 2)))
    assert "Partial" in page.inner_text("h1")
    assert "Passed" not in page.title()
    whole = run()
    page = visit(replace(whole, cells=whole.cells[:1], interrupted=True, status=3))
    assert "25% judged" in page.inner_text("#backends")
    assert "3 not run" in page.inner_text("#backends")


def test_a_page_names_no_absolute_path(visit, run, backend, tmp_path):
    backend(spoils=WIDE)
    results = conformance.run(Path("cases").absolute(), f"{Path('mine.py').absolute()}:conv")
    page = visit(results, case="wide")
    assert "mine.py:conv" in page.inner_text("dialog")
    assert str(tmp_path) not in page.text_content("body")


def test_relative_paths_leave_ids_alone_and_keep_the_baseline(visit, backend, write, command, run):
    case, folder = str(Path("a").absolute()), Path.cwd()
    np.save("x.npy", np.arange(30).reshape(5, 6))
    write("a.yaml", f"cases: [{{id: {case}, input: {{file: {folder}/x.npy}}, kernel: sobel-x}}]")
    options = {"backends": f"{folder}/mine.py:conv", "baseline": "b.yaml"}
    backend(flips=True)
    conformance.run("a.yaml", **options, update_baseline=True)
    backend()
    page = visit(conformance.run("a.yaml", **options), case=case)
    assert '{file: "./x.npy"}' in page.inner_text("[data-snippet=yaml]")
    again = command(*shlex.split(page.inner_text("[data-snippet=command]"))[1:])
    assert (again.status, "unexpected pass" in again.out) == (1, True)


def test_paper_has_every_column_and_every_folded_finding(visit, write):
    faults = [f"{write(f'flips{n}.py', FLIPS)}:f" for n in range(5)]
    page = visit(conformance.run(backends=faults, k="textbook"), {"viewport": A4})
    expect(page.locator(".failure").last).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator(".failure").last).to_be_visible()
    for table in page.locator("main table").all():
        box = table.bounding_box()
        assert box["x"] + box["width"] <= A4["width"]


def test_a_phone_keeps_the_headings_of_conventions_and_readable_numbers(visit):
    page = visit(options={"viewport": PHONE})
    heading = "(cell) => getComputedStyle(cell, '::before').content"
    assert page.locator("#conventions tbody td").last.evaluate(heading) == '"broken"'
    open_cell(page, "signal", "broken")
    assert page.locator("dialog .wide text:not(.tick)").first.bounding_box()["height"] >= 10

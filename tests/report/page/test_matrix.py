"""The matrix: its filters, its views, its search, and the address that holds its state."""

import pytest
from msgspec.structs import replace

import conformance
from benchmarks.planted import RIGHT
from tests.helpers.pages import COUNT, expect, ids, open_cell, row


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


def test_back_and_reload_follow_the_address_after_a_link_to_a_section(visit):
    page = visit()
    page.get_by_role("link", name="Matrix").click()
    page.select_option("[name=tag]", "basic")
    page.reload()
    expect(page.locator("tr.case")).to_have_count(2)
    page.go_back()
    expect(page.locator("tr.case")).to_have_count(COUNT)
    assert page.input_value("[name=tag]") == ""


def test_a_closed_cell_leaves_no_step_for_back(visit):
    page = visit()
    page.select_option("[name=tag]", "basic")
    for case in "impulse", "box":
        row(page, case).locator("a").first.click()
        page.get_by_role("button", name="broken").click()
        page.get_by_role("button", name="Close").click()
        page.wait_for_url("**/index.html#tag=basic")
    page.go_back()
    expect(page.locator("tr.case")).to_have_count(COUNT)


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("28x28", {"stack"}),
        ("4\N{MULTIPLICATION SIGN}5", {"mirrored"}),
        ("stride 2", {"strided", "up", "back"}),
        ("stride 3", set()),
        ("Stride=2 6x6 grad", {"back"}),
    ],
)
def test_search_understands_sizes_and_settings(visit, words, found):
    assert set(ids(visit(q=words))) == found


def test_the_whole_suite_folds_to_one_row_for_each_family(visit):
    results = conformance.run(backends=RIGHT["every-op"])
    page = visit(results)
    assert ids(page) == []
    sizes = page.locator("tr.family th small").all_inner_texts()
    assert sum(int(size.split()[0].replace(",", "")) for size in sizes) == len(results.cases)
    assert page.locator("#table").bounding_box()["height"] < 2 * page.viewport_size["height"]
    page.get_by_role("button", name="shapes", exact=True).click()
    page.reload()
    expect(row(page, "image-k3")).to_be_visible()


def test_the_theme_survives_a_reload(visit):
    page = visit()
    page.get_by_role("button", name="Dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

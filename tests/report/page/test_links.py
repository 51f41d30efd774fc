"""Every count and every claim on the page matches what its link opens."""

import pytest

import conformance
from benchmarks.planted import FAULTS
from conformance.gate.merge import merge
from tests.helpers.marks import OLD_PYTHON, needs, needs_default_backends, needs_old_python
from tests.helpers.pages import expect, ids

# Runs in the page, since a round trip for each of several hundred clicks would be slow.
FOLLOW_EACH = """async (links) => {
  const text = (selector, root = document) => root?.querySelector(selector)?.textContent ?? "";
  const dialog = document.querySelector("dialog");
  const until = async (test) => { while (!test()) await new Promise((go) => setTimeout(go)); };
  const opened = [];
  for (const link of links) {
    const entry = link.closest(".finding-entry");
    const opensCell = link.hash.includes("case=");
    link.click();
    await until(() => dialog.open === opensCell);
    opened.push({
      kind: link.classList[0] ?? "example",
      words: link.textContent.trim(),
      topic: link.closest("td")?.dataset.topic,
      backend: link.closest("td")?.dataset.label,
      heading: text("h3", link.closest("article")) + text(".who", entry),
      detail: text(".detail", entry),
      tally: text("#tally"),
      columns: [...document.querySelectorAll("#table thead th")].map((th) => th.firstChild.data),
      faces: [...document.querySelectorAll("#table .face")].map((face) => face.textContent),
      case: text("dialog h2"),
      tab: text("dialog [aria-pressed=true]"),
      claims: text("#claims"),
      facts: Object.fromEntries(
        [...dialog.querySelectorAll("[data-fact]")].map((f) => [f.dataset.fact, f.textContent]),
      ),
    });
    dialog.close();
    await until(() => !location.hash.includes("case="));
  }
  return opened;
}"""

# What the cell's own findings must say. The code that writes them knows nothing of the claims.
EVIDENCE = {
    "No flip": ("flip", "no flip"),
    "Turns the kernel 180°": ("flip", "turned 180°"),
    "Extra padding above and left": ("agreement", "padding"),
    "Rounds down": ("shape", "floor("),
    "Rounds up": ("shape", "ceil("),
    "Drops the leftover pixels": ("edges", "drops"),
    "Reads every pixel": ("edges", "all read"),
    "Wraps": ("agreement", "wraps"),
    "Truncates": ("agreement", "truncates"),
    "Spreads further": ("agreement", "NaN"),
    "Unsupported": ("agreement", "unsupported"),
}
# A cell that shows the reference's behaviour must not name the cause that departs from it.
COUNTER_EVIDENCE = {
    "Extra padding below and right": "padding",
    "To nearest": "rounding",
    "Saturates": "overflow",
    "Only its windows": "NaN or Inf reaches",
}


def check_count(link):
    assert link["tally"].split()[0] == link["words"].split()[0], link
    [_, backend] = link["columns"]
    assert backend in (link["backend"] or link["heading"]), link
    if not link["topic"]:
        assert len({face[0] for face in link["faces"]}) == 1, "one finding has one symbol"


def check_claim(link):
    claim = link["words"].removeprefix("≠ ").split(" in ")[0]
    assert (
        claim == "Unsupported"
        or f"{link['topic']}: {link['words'].split(' in ')[0]}" in (link["claims"])
    ), link
    if claim in EVIDENCE:
        fact, words = EVIDENCE[claim]
        assert words in link["facts"][fact], link
    if claim in COUNTER_EVIDENCE:
        assert COUNTER_EVIDENCE[claim] not in link["facts"]["agreement"], link


def check_example(link):
    assert link["case"] == link["words"], link
    assert link["tab"][2:] in link["heading"], link
    if "known defect" not in link["heading"]:  # Its card gives the defect's own description.
        assert link["detail"][:40] in link["facts"]["agreement"], link


def check_every_link(page):
    """Return the claims that were checked, by backend and topic."""
    selector = ".finding-entry a, td[data-topic] a"
    links = page.locator(selector).evaluate_all(FOLLOW_EACH)
    checks = {"cases": check_count, "example": check_example}
    for link in links:
        checks.get(link["kind"], check_claim)(link)
    assert {link["kind"] for link in links} >= {"cases", "example", "claim"}
    claims = {}
    for link in links:
        if link["kind"] == "claim":
            claims.setdefault((link["backend"], link["topic"]), []).append(link["words"])
    return claims


@needs_default_backends
def test_the_links_of_the_default_run(visit, tmp_path):
    claims = check_every_link(visit(conformance.run()))
    assert claims["scipy-correlate", "Integer rounding"] == ["≠ Truncates"]
    assert "≠ Spreads further" in claims["opencv", "NaN spread"]
    assert (tmp_path / "page" / "index.html").stat().st_size < 5e6


def test_the_links_of_a_failing_run(visit):
    faults = "flips-kernel", "rounds-size-up", "integers-wrap", "swaps-reflect-and-symmetric"
    backends = [FAULTS[name].function for name in faults]
    results = conformance.run(backends=backends, k="textbook or borders or integers")
    claims = check_every_link(visit(results))
    assert "≠ Rounds up" in claims[results.backends[1].label, "Output size"]


@needs("cv2")
@needs_old_python
@pytest.mark.parametrize("order", [1, -1])
def test_two_real_releases_merge_in_their_order_with_what_was_fixed(visit, order):
    """OpenCV 4 gives 0 for a uint8 sum past the range of int32, and OpenCV 5 saturates."""
    runs = [conformance.run(backends=b, k="far") for b in (f"opencv@{OLD_PYTHON}", "opencv")]
    page = visit(merge(dict(zip("ab", runs[::order], strict=True))))
    [change] = page.locator("#changes article").all()
    assert "fixed" in change.locator("h3").inner_text()
    assert "4.10.0 → 5." in change.inner_text()
    assert "differs: overflow → agree" in change.inner_text()
    change.get_by_role("link", name="far-past-the-range").click()
    expect(page.locator("dialog [aria-pressed=true]")).to_have_text("✓ opencv")
    expect(page.locator("[data-fact=agreement] .headline")).to_contain_text("agree")
    page.keyboard.press("Escape")
    page.locator("#failures a.cases").first.click()
    assert "far-past-the-range" in ids(page)

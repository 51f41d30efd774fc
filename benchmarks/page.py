"""Measure the report: the time to write it, its size, and how fast Chromium opens and filters it.

    python -m benchmarks.page reports/results.json [--cells 100000]

The given results are measured as they are, and then with their cases repeated under new ids: once
with every backend, and once with the first alone, which makes the most rows. Each time is
a median, with the processor time of the writing process or of the page's main thread in brackets.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from playwright.sync_api import Browser, sync_playwright

from conformance.report.outputs import Outputs
from conformance.results.schema import Results
from conformance.results.store import load_results

Times = tuple[float, float]
"""Seconds on the clock, and of the processor, which a busy machine distorts far less."""

ROUNDS = 3
# Each sets a control as a reader would, and is timed until the next frame has been painted.
FILTERS = [("q", "stride"), ("q", ""), ("verdict", "agree"), ("q", "float16 1"), ("verdict", "")]
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
FILTER = f"""async ([name, value]) => {{
    const control = document.querySelector(`#controls [name=${{name}}]`);
    const start = performance.now();
    control.value = value;
    control.dispatchEvent(new Event(name === "q" ? "input" : "change"));
    {PAINTED};
    return performance.now() - start;
}}"""
OPEN = f"""async () => {{
    while (!document.querySelector("#table tr")) {PAINTED};
    {PAINTED};
    return performance.now();
}}"""


def repeated(results: Results, cells: int, backends: int) -> Results:
    kept = results.backends[:backends]
    keys = {(backend.name, backend.environment) for backend in kept}
    own = [cell for cell in results.cells if (cell.backend, cell.environment) in keys]
    prefixes = ["", *(f"copy{number}-" for number in range(1, -(-cells // len(own))))]
    cases = [replace(case, id=prefix + case.id) for prefix in prefixes for case in results.cases]
    ids = {case.id for case in cases[: cells // backends]}
    copies = (replace(cell, case=prefix + cell.case) for prefix in prefixes for cell in own)
    return replace(
        results,
        backends=kept,
        cases=cases[: cells // backends],
        cells=[cell for cell in copies if cell.case in ids],
        findings=[f for f in results.findings if (f.backend, f.environment) in keys],
        changes=[],
    )


def visit(browser: Browser, path: Path) -> tuple[Times, Times]:
    """Return the times to open the page and for its slowest filter."""
    page = browser.new_page()
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    page.goto(path.as_uri())
    opening = page.evaluate(OPEN) / 1000, busy()
    page.evaluate(
        f"async () => {{ document.getElementById('matrix').scrollIntoView(); {PAINTED} }}"
    )
    filters = []
    for setting in FILTERS:
        before = busy()
        filters.append((page.evaluate(FILTER, setting) / 1000, busy() - before))
    page.close()
    return opening, (max(wall for wall, _ in filters), max(cpu for _, cpu in filters))


def measure(browser: Browser, results: Results, folder: Path) -> str:
    rounds = []
    for _ in range(ROUNDS):
        wall, cpu = time.perf_counter(), time.process_time()
        Outputs(folder).write(results)
        writing = time.perf_counter() - wall, time.process_time() - cpu
        rounds.append((writing, *visit(browser, folder / "index.html")))
    times = " | ".join(f"{wall:.2f} s ({cpu:.2f})" for wall, cpu in np.median(rounds, axis=0))
    size = (folder / "index.html").stat().st_size / 1e6
    return f"| {len(results.cases):,} x {len(results.backends)} | {size:.1f} MB | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cells", type=int, default=100_000)
    arguments = parser.parse_args()
    results = load_results(arguments.results)
    print("| cases x backends | index.html | write | open | slowest filter |")
    print("| --- | --- | --- | --- | --- |")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(measure(browser, results, Path(folder)), flush=True)
        for backends in sorted({len(results.backends), 1}, reverse=True):
            large = repeated(results, arguments.cells, backends)
            print(measure(browser, large, Path(folder)), flush=True)


if __name__ == "__main__":
    main()

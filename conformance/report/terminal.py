"""The summary for a terminal or an assertion's message."""

import re
import textwrap
from collections import Counter, defaultdict

from conformance.gate.coverage import Coverage
from conformance.reference.problem import LINE_NAMES
from conformance.report.answers import Answer, answers, dropped_text
from conformance.report.conventions import ANCHOR, DROPPED, FLIP, SIZE, Topic
from conformance.report.extent import lone_shard, outcome, share_judged
from conformance.report.grid import Grid
from conformance.report.not_as_written import not_as_written
from conformance.report.rerun import rerun_command
from conformance.results.schema import BackendRecord, CaseRecord, Cell, Finding, Results
from conformance.support.text import counted, dimensions, first_few, listed, sentence

_MOST_FINDINGS = 6
_MOST_REASONS = 20
_MOST_NAMED = 8
_FEW_CASES = 10
_COUNTED = ("agree", "differs", "known defect", "unsupported", "baselined", "failed")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def summary(results: Results, width: int = 100) -> str:
    cases = {case.id: case for case in results.cases}
    columns = [(backend, results.column(backend)) for backend in results.backends]
    coverages = [Coverage.of(backend, column, cases) for backend, column in columns]
    failures, notes = [], []
    for (backend, column), coverage in zip(columns, coverages, strict=True):
        key = backend.name, backend.environment
        own = [f for f in results.findings if (f.backend, f.environment) == key]
        failing = [f for f in own if not f.ok and f.verdict != "unavailable"]
        for finding in failing[:_MOST_FINDINGS]:
            failures += _failure(finding, backend, cases, width)
        if more := len(failing[_MOST_FINDINGS:]):
            failures += [f"{backend.label}: {more} more in the report.", ""]
        if coverage.reasons and any(cases[cell.case].shipped for cell in column):
            declined = f"{coverage.reasons.total():,} in its scope: {coverage.commonest_reasons()}"
            notes += _wrap(f"{backend.label}, not judged on {declined}", width, first="")
        if results.ok and len(columns) > 1 and (untested := ", ".join(coverage.untested)):
            notes += _wrap(f"{backend.label}, not tested: {untested}", width, first="")
        if backend.times_broken:
            times = counted(backend.times_broken, "time")
            notes.append(f"{backend.label} was restarted {times}, since an error left it broken.")
        rewritten = list(not_as_written(column, cases).items())
        for reason, ids in rewritten[:_MOST_FINDINGS]:
            named = first_few(ids, len(ids), _MOST_NAMED)
            note = f"{backend.label} cannot run {named} as written: {reason}"
            notes += _wrap(note, width, first="")
        if more := len(rewritten[_MOST_FINDINGS:]):
            notes.append(f"{backend.label} has {counted(more, 'more such reason')} in the report.")
    reasons = results.reasons[:_MOST_REASONS]
    if more := len(results.reasons[_MOST_REASONS:]):
        reasons.append(f"And {more} more.")
    table = _table(columns, coverages)
    blocks = table, _answers(results, width), _own_cases(results, width), notes
    lines = [*[line for block in blocks if block for line in (*block, "")], *failures, *reasons]
    return _CONTROL_CHARACTERS.sub(" ", "\n".join([*lines, _last_line(results, coverages)]))


def _answers(results: Results, width: int) -> list[str]:
    """Say in one line for each question who does what, and what else the backends declare."""
    grid, texts = Grid(results), {}
    labels, found = [backend.label for backend in results.backends], answers(grid)
    for question, own in found.items():
        if any(own):
            texts[question.title] = _who_does_what(question, dict(zip(labels, own, strict=True)))
    told = {"flip": found[FLIP], "padding": found[ANCHOR]}
    untold = {
        cause: None
        for finding in results.findings
        if finding.ok and finding.verdict == "differs"
        for cause in finding.causes
        if cause not in told
        or not _departs(told[cause][grid.columns[finding.backend, finding.environment]])
    }
    if untold:
        texts["Also accepted"] = f"Differences in {listed(list(untold))}."
    return _labelled(texts, width)


def _departs(answer: Answer | None) -> bool:
    return answer is not None and answer.behaviour.departs


def _who_does_what(question: Topic, by_label: dict[str, Answer | None]) -> str:
    given = [(label, answer) for label, answer in by_label.items() if answer]
    given.sort(key=lambda pair: not _departs(pair[1]))
    who: dict[str, list[str]] = defaultdict(list)
    for label, answer in given:
        who[answer.text].append(label)
    if len(given) == len(by_label) > 1 and len(who[last := list(who)[-1]]) > 1:
        who[last] = ["the others" if len(who) > 1 else "all"]
    parts = [f"{text}: {', '.join(names)}." for text, names in who.items()]
    if (first := given[0][1]).case.shipped and (example := _example(question, first)):
        parts.insert(1, example)
    if question is SIZE and (composed := [name for name, a in given if a.has_composed_stride]):
        parts.append(f"The adapter adds the stride for {listed(composed)}.")
    return " ".join(parts)


def _example(question: Topic, answer: Answer) -> str:
    if question is SIZE and answer.cell.verdict != "mismatch":
        return f"For example, {answer.formula()}."
    if question is DROPPED and answer.cell.dropped and any(answer.cell.dropped):
        image = dimensions(answer.solved.input_shape[2:])
        return f"For example, {dropped_text(answer.cell.dropped)} of {image}."
    return ""


def _own_cases(results: Results, width: int) -> list[str]:
    """Give the size rule and the dropped pixels of each case, if the user wrote only a few."""
    own = [case for case in results.cases if not case.shipped]
    texts = {}
    for case in own if len(own) <= _FEW_CASES else ():
        output = "is invalid" if case.shape is None else f"gives {dimensions(case.shape)}"
        names = LINE_NAMES[case.layers[-1].rank]
        rules = [f"{name}s, {rule}" for name, rule in zip(names, case.shape_rule, strict=False)]
        layer = "in the last layer, for " if len(case.layers) > 1 else "for "
        if case.layers[-1].is_gradient:
            layer = f"the number of windows is, {layer}"
        facts = [f"{dimensions(case.layers[0].input_shape)} {output}", layer + "; for ".join(rules)]
        texts[case.id] = " ".join(map(sentence, [*facts, case.edges])).strip()
    return _labelled(texts, width)


def _labelled(texts: dict[str, str], width: int) -> list[str]:
    room = min(max(map(len, texts), default=0), width // 3)
    return [
        line
        for label, text in texts.items()
        for line in _wrap(text, width, f"{label:{room}}  ", " " * (room + 2))
    ]


def _last_line(results: Results, coverages: list[Coverage]) -> str:
    if results.ok:
        excused = sum(cell.baselined and cell.has_failed for cell in results.cells)
        return passed_on(
            coverages, lone_shard(results)
        ) + f"; failing as the baseline lists: {excused:,}" * bool(excused)
    size = f"{counted(len(results.cases), 'case')} on {counted(len(results.backends), 'backend')}"
    return f"{outcome(results)}: this was a run of {size}"


def passed_on(coverages: list[Coverage], shard: str = "") -> str:
    """Say how much a pass covers, and what it leaves untested on any of the backends."""
    judged, cells = sum(c.judged for c in coverages), sum(c.cells for c in coverages)
    untested = ", ".join(dict.fromkeys(name for c in coverages for name in c.untested))
    noun, where = ("case", "") if len(coverages) == 1 else ("cell", " on some backends")
    line = f"PASSED on {judged:,} of {counted(cells, noun)}" + f" in {shard} alone" * bool(shard)
    return f"{line}; not tested{where}: {untested}" if untested else line


def title(finding: Finding) -> str:
    if finding.defect:
        return f"known defect {finding.defect}"
    if finding.verdict == "agree":  # Only a baseline that lists the case as failing rejects that.
        return "unexpected pass"
    return " + ".join(finding.causes) or finding.verdict


def _heading(cell: Cell) -> str:
    if not cell.ok:
        return "failed"
    if cell.defect:
        return "known defect"
    return "baselined" if cell.baselined and cell.verdict != "unsupported" else cell.verdict


def _table(columns: list[tuple[BackendRecord, list[Cell]]], coverages: list[Coverage]) -> list[str]:
    counts = [Counter(map(_heading, column)) for _, column in columns]
    headings = [h for h in _COUNTED if h != "baselined" or any(c[h] for c in counts)]
    rows = [["backend", "version", *headings, "judged"]]
    for (backend, _), count, coverage in zip(columns, counts, coverages, strict=True):
        if backend.unavailable is not None and backend.declaration is None:
            rows.append([backend.label, "unavailable", *["-"] * (len(headings) + 1)])
            continue
        share = share_judged(backend, coverage)
        rows.append(
            [backend.label, backend.version or "-", *[f"{count[h]:,}" for h in headings], share]
        )
    widths = [max(map(len, texts)) for texts in zip(*rows, strict=True)]
    aligners = [str.ljust, str.ljust, *[str.rjust] * (len(headings) + 1)]
    return [
        "  ".join(f(text, n) for f, text, n in zip(aligners, row, widths, strict=True))
        for row in rows
    ]


def _failure(
    finding: Finding, backend: BackendRecord, cases: dict[str, CaseRecord], width: int
) -> list[str]:
    rerun = rerun_command(cases[finding.example], backend, [cases[name] for name in finding.after])
    shared = f"; fails {finding.shared}" if finding.shared else ""
    heading = f"FAIL {backend.label}: {title(finding)} in {counted(finding.count, 'case')}{shared}"
    return [
        *_wrap(heading, width, first=""),
        f"  {'example' if finding.count > 1 else 'case'}: {finding.example}",
        *_wrap(finding.detail, width),
        f"  rerun: {rerun}",
        "",
    ]


def _wrap(text: str, width: int, first: str = "  ", rest: str = "  ") -> list[str]:
    wrapper = textwrap.TextWrapper(
        width, first, rest, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(text)

"""The summary for a terminal or an assertion's message."""

import re
import shlex
import textwrap
from collections import Counter

from conformance.gate.decide import INCOMPLETE, PASSED, share_judged
from conformance.results.model import Backend, Case, Finding, Results

_MOST_FINDINGS = 6
_MOST_REASONS = 20
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def summary(results: Results, width: int = 100) -> str:
    cases = {case.id: case for case in results.cases}
    lines = [*_table(results, cases), ""]
    for backend in results.backends:
        key = backend.name, backend.environment
        own = [f for f in results.findings if (f.backend, f.environment) == key]
        own = [
            f
            for f in own
            if f.verdict != "unavailable" and not (f.ok and f.verdict == "unsupported")
        ]
        failing = [finding for finding in own if not finding.ok]
        for finding in failing[:_MOST_FINDINGS]:
            lines += _failure(finding, backend, cases[finding.example], width)
        if len(failing) > _MOST_FINDINGS:
            lines += [
                f"{label(backend)}: {len(failing) - _MOST_FINDINGS} more in the report.",
                "",
            ]
        if accepted := [f"{title(finding)} ({finding.count:,})" for finding in own if finding.ok]:
            lines += _wrap(f"{label(backend)}, accepted: {', '.join(accepted)}", width, first="")
    lines += [""] * (lines[-1] != "")
    lines += results.reasons[:_MOST_REASONS]
    if len(results.reasons) > _MOST_REASONS:
        lines.append(f"And {len(results.reasons) - _MOST_REASONS} more.")
    count = len(results.cases)
    lines.append(
        f"{outcome(results)}: {count:,} case{'s' * (count != 1)}, {len(results.cells):,} cells"
    )
    return _CONTROL_CHARACTERS.sub(" ", "\n".join(lines))


def outcome(results: Results) -> str:
    return {PASSED: "PASSED", INCOMPLETE: "INCOMPLETE", None: "UNDECIDED"}.get(
        results.status, "FAILED"
    )


def label(backend: Backend) -> str:
    return f"{backend.name} ({backend.environment})" if backend.environment else backend.name


def title(finding: Finding) -> str:
    if finding.defect:
        return f"known defect {finding.defect}"
    return " + ".join(finding.causes) or finding.verdict


def rerun_command(case: Case, backend: str) -> str:
    path = [case.file] if case.file else []
    return shlex.join(["conformance", "run", *path, "--backend", backend, "--case", case.id])


def _table(results: Results, cases: dict[str, Case]) -> list[str]:
    rows = [
        [
            "backend",
            "version",
            "agree",
            "differs",
            "known defect",
            "unsupported",
            "failed",
            "judged",
        ]
    ]
    for backend in results.backends:
        column = results.column(backend)
        counts = Counter(
            "failed" if not cell.ok else "known defect" if cell.defect else cell.verdict
            for cell in column
        )
        numbers = [f"{counts[name]:,}" for name in rows[0][2:-1]]
        if backend.unavailable is not None and not backend.version:
            rows.append([label(backend), "unavailable", *["-"] * 6])
        else:
            rows.append(
                [
                    label(backend),
                    backend.version or "-",
                    *numbers,
                    f"{int(share_judged(backend, column, cases) * 10) / 10:g}%",
                ]
            )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            text.ljust(width) if index < 2 else text.rjust(width)
            for index, (text, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def _failure(finding: Finding, backend: Backend, example: Case, width: int) -> list[str]:
    count = f"{finding.count:,} case{'s' * (finding.count != 1)}"
    shared = f"; fails {finding.shared}" if finding.shared else ""
    return [
        *_wrap(f"FAIL {label(backend)}: {title(finding)} in {count}{shared}", width, first=""),
        f"  {'smallest' if finding.count > 1 else 'case'}: {finding.example}",
        *_wrap(finding.detail, width),
        f"  rerun: {rerun_command(example, backend.name)}",
        "",
    ]


def _wrap(text: str, width: int, first: str = "  ") -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent=first,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )

"""Gather the cells of a pytest session, from all its processes, and put them through the gate."""

from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import pytest

from conformance.backends.pool import check_timeout
from conformance.backends.spec import parse_specs
from conformance.casefile.loader import SUITE
from conformance.errors import ConformanceError
from conformance.gate.baseline import Scope
from conformance.gate.policy import Policy
from conformance.interrupts import treat_endings_as_ctrl_c
from conformance.pytest_plugin.bench import Bench
from conformance.pytest_plugin.items import BENCH, CaseFile, CellItem, is_case_file
from conformance.report.outputs import Outputs
from conformance.report.text import summary
from conformance.results.merging import join
from conformance.results.model import BackendRecord, Results

_CHANNEL = "conformance"


class Share(msgspec.Struct):
    """What one process knows at its end. Under xdist, each collects all and runs some."""

    parts: list[Results]
    loaded: list[str]
    files: list[str]
    """Relative to pytest's root where they can be, since hosts keep that in different places."""
    selected: dict[str, int]
    """The number of tests of each backend."""


def start(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "conformance: a convolution case on one backend")
    if config.option.conformance_suite and str(SUITE) not in config.args:
        config.args.append(str(SUITE))
    treat_endings_as_ctrl_c()
    try:
        config.pluginmanager.register(Session(config), "conformance-session")
    except ConformanceError as error:
        raise pytest.UsageError(str(error)) from None


class Session:
    def __init__(self, config: pytest.Config) -> None:
        option, here = config.option, config.invocation_params.dir
        self._config = config
        self._is_xdist_worker = hasattr(config, "workerinput")
        self._folder: Path = here / option.conformance_out
        self._outputs = Outputs(self._folder)
        check_timeout(option.conformance_timeout)
        self._policy = Policy(
            option.conformance_strict,
            option.conformance_require,
            option.conformance_baseline and here / option.conformance_baseline,
            option.conformance_update_baseline,
        )
        specs = parse_specs(option.conformance_backend)
        self._bench = config.stash[BENCH] = Bench(
            specs, self._policy, option.conformance_timeout, option.conformance_slow
        )
        self._shares: list[Share] = []
        self._has_unread_files = False
        self._summary = ""

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        if is_case_file(file_path, parent.session.isinitpath(file_path)):
            return CaseFile.from_parent(parent, path=file_path)
        return None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_unread_files |= report.failed

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Take an xdist worker's cells. One that crashed sends none, and the gate sees the gap."""
        if sent := getattr(node, "workeroutput", {}).pop(_CHANNEL, None):
            self._shares.append(msgspec.json.decode(sent, type=Share))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        share = self._own_share(session)
        if self._is_xdist_worker:
            self._config.workeroutput[_CHANNEL] = msgspec.json.encode(share)  # type: ignore[attr-defined]
            return
        if self._only_lists() or exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        try:
            is_cut_short = exitstatus == pytest.ExitCode.INTERRUPTED or self._has_unread_files
            results = self._decide(self._shares or [share], is_cut_short)
            self._outputs.write(results)
        except ConformanceError as error:
            self._summary, session.exitstatus = f"error: {error}", pytest.ExitCode.USAGE_ERROR
            return
        self._summary = f"{summary(results)}\nReport: {self._folder / 'index.html'}"
        if not results.ok and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("conformance")
            terminalreporter.line(self._summary)

    def _only_lists(self) -> bool:
        """Say whether pytest was asked for information, and so runs no test."""
        names = "collectonly help markers showfixtures show_fixtures_per_test setuponly setupplan"
        return any(getattr(self._config.option, name, False) for name in names.split())

    def _own_share(self, session: pytest.Session) -> Share:
        root, files = self._config.rootpath, set(self._bench.files.values())
        tests = [item for item in getattr(session, "items", ()) if isinstance(item, CellItem)]
        return Share(
            parts=self._bench.finish(),
            loaded=list(self._bench.files),
            files=[str(f.relative_to(root) if f.is_relative_to(root) else f) for f in files],
            selected=Counter(backend for backend, _ in {(t.backend, t.case.id) for t in tests}),
        )

    def _decide(self, shares: list[Share], is_cut_short: bool) -> Results:
        plan, names = shares[0], list(self._bench.specs)
        parts = [part for share in shares for part in share.parts]
        parts.sort(key=lambda part: names.index(part.backends[0].name))
        results = join({f"pytest process {n + 1}": part for n, part in enumerate(parts)})
        order = {name: index for index, name in enumerate(plan.loaded)}
        results.cases.sort(key=lambda case: order[case.id])
        results.cells.sort(key=lambda cell: order[cell.case])
        results.interrupted = is_cut_short
        for name, count in plan.selected.items():
            columns = [backend for backend in results.backends if backend.name == name]
            if not columns:
                columns.append(
                    BackendRecord(name=name, version="", unavailable="none of its tests ran")
                )
                results.backends += columns
            # Hosts with different releases make a column each; the first answers for any gap.
            columns[0].selected = count - sum(len(results.column(c)) for c in columns[1:])
        results.set_environment(self._config.option.conformance_environment)
        is_narrowed = sum(plan.selected.values()) < len(order) * len(names)
        paths = [self._config.rootpath / file for file in plan.files]
        self._policy.apply(results, Scope(paths, set(order), is_narrowed))
        return results

"""Gather the cells of a pytest session, from all its processes, and put them through the gate."""

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from conformance.backends.pool import check_timeout
from conformance.backends.spec import parse_specs
from conformance.cases.tensor_files import SUITE
from conformance.errors import ConformanceError, UsageError
from conformance.gate.baseline import LoadedCases
from conformance.gate.policy import Policy
from conformance.pytest_plugin.cell_runner import CellRunner
from conformance.pytest_plugin.collection import CaseFinder
from conformance.pytest_plugin.items import CELL_RUNNER, CellItem
from conformance.report.outputs import Outputs
from conformance.report.rerun import rerun_options
from conformance.report.terminal import summary
from conformance.results.merging import join, set_environment
from conformance.results.schema import BackendRecord, Results
from conformance.support.interrupts import Interrupts, treat_stop_signals_as_ctrl_c

_CHANNEL = "conformance"
_LISTING_OPTIONS = (
    "collectonly", "help", "version", "markers", "cacheshow", "showfixtures",
    "show_fixtures_per_test", "setuponly", "setupplan",
)  # fmt: skip


class ProcessResults(msgspec.Struct):
    """The results of one pytest process. Under xdist, each collects all tests and runs some."""

    parts: list[Results]
    loaded: list[str] = []
    files: list[str] = []
    """Relative to pytest's root where possible, since the root differs between machines."""
    selected: dict[str, int] = {}
    """The number of tests of each backend."""


def set_aside(config: pytest.Config, option: Namespace) -> None:
    """Move the last report out of the way, unless this session is to run no test."""
    try:
        if not _only_lists(option):
            _outputs(config, option).set_aside()
    except ConformanceError as error:
        raise pytest.UsageError(str(error)) from None


def start(config: pytest.Config) -> None:
    """Register the hooks that collect cases and gate the session."""
    set_aside(config, config.option)  # A plugin that a conftest.py loads misses the earlier call.
    config.addinivalue_line("markers", "conformance: a convolution case on one backend")
    if config.option.conformance_suite and str(SUITE) not in config.args:
        config.args.append(str(SUITE))
    treat_stop_signals_as_ctrl_c()
    try:
        config.pluginmanager.register(Session(config), "conformance-session")
        config.pluginmanager.register(CaseFinder(config), "conformance-finder")
    except ConformanceError as error:
        raise pytest.UsageError(str(error)) from None


class Session:
    """The pytest hooks that gather every process's results, gate them and write the report."""

    def __init__(self, config: pytest.Config) -> None:
        option, here = config.option, config.invocation_params.dir
        self._config = config
        self._is_xdist_worker = hasattr(config, "workerinput")
        self._page: Path = here / option.conformance_out / "index.html"
        self._outputs = _outputs(config, option)
        given = option.conformance_baseline or None
        baseline = given and here / given
        if not (self._is_xdist_worker or _only_lists(option)):
            self._outputs.check([baseline] if baseline else [])
        check_timeout(timeout := _number(option, "timeout"))
        self._policy = Policy(
            option.conformance_strict,
            None if option.conformance_require is None else _number(option, "require"),
            baseline,
            option.conformance_update_baseline,
            rerun_options(Path(option.conformance_out), given and Path(given), timeout),
        )
        specs = parse_specs(option.conformance_backend)
        self._runner = config.stash[CELL_RUNNER] = CellRunner(
            specs, self._policy, timeout, option.conformance_slow
        )
        self._received: dict[Any, list[str | bytes]] = defaultdict(list)
        """By xdist worker, the encoded `ProcessResults` that came with its tests' reports."""
        self._has_sent_plan = False
        self._has_unread_files = False
        self._summary = ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_unread_files |= report.failed

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Send each cell with its test's report, since xdist drops final output after Ctrl-C."""
        report = yield
        if self._is_xdist_worker and (parts := self._runner.take_latest()):
            if self._has_sent_plan:
                process = ProcessResults(parts)
            else:
                process = self._process_results(item.session, parts)
            setattr(report, _CHANNEL, msgspec.json.encode(process).decode())
            self._has_sent_plan = True
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "node") and (sent := vars(report).pop(_CHANNEL, None)):
            self._received[report.node].append(sent)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Take an xdist worker's final results, which have all its cells and their pictures."""
        if sent := getattr(node, "workeroutput", {}).pop(_CHANNEL, None):
            self._received[node] = [sent]

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        with Interrupts() as interrupts:
            interrupts.hold()
            self._finish(session, exitstatus)

    def _finish(self, session: pytest.Session, exitstatus: int) -> None:
        process = self._process_results(session, self._runner.finish())
        if self._is_xdist_worker:
            self._config.workeroutput[_CHANNEL] = msgspec.json.encode(process)  # type: ignore[attr-defined]
            return
        if _only_lists(self._config.option) or exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        try:
            is_cut_short = exitstatus == pytest.ExitCode.INTERRUPTED or self._has_unread_files
            processes = [*map(_combined, self._received.values())] or [process]
            results = self._decide(processes, is_cut_short)
            self._outputs.write(results)
        except ConformanceError as error:
            self._summary, session.exitstatus = f"error: {error}", pytest.ExitCode.USAGE_ERROR
            return
        self._summary = f"{summary(results)}\nReport: {self._page}"
        if not results.ok and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("conformance")
            terminalreporter.line(self._summary)

    def _process_results(self, session: pytest.Session, parts: list[Results]) -> ProcessResults:
        root, files = self._config.rootpath, set(self._runner.files.values())
        tests = [item for item in getattr(session, "items", ()) if isinstance(item, CellItem)]
        return ProcessResults(
            parts=parts,
            loaded=list(self._runner.files),
            files=[str(f.relative_to(root) if f.is_relative_to(root) else f) for f in files],
            selected=Counter(backend for backend, _ in {(t.backend, t.case.id) for t in tests}),
        )

    def _decide(self, processes: list[ProcessResults], is_cut_short: bool) -> Results:
        plan, names = processes[0], list(self._runner.specs)
        parts = [part for process in processes for part in process.parts]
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
            # Machines with different library versions give a column each. Any missing results are
            # counted against the first column.
            columns[0].selected = count - sum(len(results.column(c)) for c in columns[1:])
        set_environment(results, self._config.option.conformance_environment)
        is_narrowed = sum(plan.selected.values()) < len(order) * len(names)
        paths = [self._config.rootpath / file for file in plan.files]
        self._policy.apply(results, LoadedCases(paths, set(order), is_narrowed))
        return results


def _combined(sent: list[str | bytes]) -> ProcessResults:
    """Combine all that one xdist worker has sent, with one part for each backend."""
    processes = [msgspec.json.decode(data, type=ProcessResults) for data in sent]
    by_backend: dict[str, list[Results]] = defaultdict(list)
    for part in (part for process in processes for part in process.parts):
        by_backend[part.backends[0].name].append(part)
    # If a plugin has rerun a test, keep the last cell.
    whole = [
        replace(
            parts[-1],
            cases=list({case.id: case for part in parts for case in part.cases}.values()),
            cells=list({cell.case: cell for part in parts for cell in part.cells}.values()),
        )
        for parts in by_backend.values()
    ]
    return replace(processes[0], parts=whole)


def _outputs(config: pytest.Config, option: Namespace) -> Outputs:
    folder = config.invocation_params.dir / option.conformance_out
    return Outputs(folder, folder_option="--conformance-out")


def _number(option: Namespace, name: str) -> float:
    text = getattr(option, f"conformance_{name}")
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"--conformance-{name} takes a number, not '{text}'") from None


def _only_lists(option: Namespace) -> bool:
    """Say whether pytest was asked for information, and so runs no test."""
    return any(getattr(option, name, False) for name in _LISTING_OPTIONS)

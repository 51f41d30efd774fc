"""A case file as a collector, and each case on each backend as a test."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from conformance.cases.case import Case
from conformance.errors import ConformanceError
from conformance.pytest_plugin.cell_runner import CellRunner
from conformance.report.cells import diagnosis, status_of, why_skipped
from conformance.results.schema import BackendRecord

CELL_RUNNER = pytest.StashKey[CellRunner]()

# A tag is free text. As a marker, one of these would change how its tests run, or skip them.
_ACTIVE_MARKERS = re.compile(
    r"_.*|skip|skipif|xfail|parametrize|usefixtures|filterwarnings|timeout|flaky|xdist_group"
)


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        runner = self.config.stash[CELL_RUNNER]
        try:
            cases = runner.load(self.path)
        except ConformanceError as error:
            raise self.CollectError(str(error)) from None
        markers = {tag: self._marker(tag) for tag in {tag for case in cases for tag in case.tags}}
        for case in cases:
            for backend in runner.specs:
                name = f"{case.id}[{backend}]"
                item = CellItem.from_parent(self, name=name, case=case, backend=backend)
                for marker in "conformance", *(markers[tag] for tag in case.tags):
                    item.add_marker(marker)
                yield item

    def _marker(self, tag: str) -> str:
        name = re.sub(r"[^\w.+-]", "_", tag)
        if not name or _ACTIVE_MARKERS.fullmatch(name):
            name = f"tag_{name}"
        self.config.addinivalue_line("markers", f"{name}: a tag of convolution cases")
        return name


class CellItem(pytest.Item):
    def __init__(self, *, case: Case, backend: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case, self.backend = case, backend

    def runtest(self) -> None:
        try:
            case, cell = self.config.stash[CELL_RUNNER].judge(self.case, self.backend)
        except ConformanceError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if case.unmet:
            pytest.fail(f"Wrong expectation: {'; '.join(case.unmet)}.", pytrace=False)
        match status_of(cell):
            case "failed":
                policy = self.config.stash[CELL_RUNNER].policy
                backend = policy.note_on(BackendRecord(name=self.backend, version=""))
                pytest.fail(diagnosis(cell, case, backend), pytrace=False)
            case "unsupported":
                pytest.skip(f"{self.backend} {why_skipped(cell)}")
            case "expected failure":
                pytest.xfail(cell.detail)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

"""Make pytest find the case files that `conformance run` finds in the same folder."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import takewhile
from pathlib import Path

import pytest

from conformance.cases.loader import SUFFIXES, files_under, is_excluded
from conformance.cases.tensor_files import SUITE
from conformance.pytest_plugin.items import CaseFile

# `kernel:` matches too, so that a file with a misspelt `cases:` is an error and is not skipped.
_SIGN_OF_CASES = re.compile(r"^[^\w\n]*cases\W*:|\bkernel\W?\s*:", re.MULTILINE | re.IGNORECASE)


class CaseFinder:
    """The pytest hooks that collect case files."""

    def __init__(self, config: pytest.Config) -> None:
        # pytest skips folders such as build/ and dist/, but `conformance run` searches them. Take
        # them out of `norecursedirs`, and collect only case files there.
        patterns: list[str] = config.getini("norecursedirs")
        self._without_tests = [pattern for pattern in patterns if not is_excluded(Path(pattern))]
        patterns[:] = [pattern for pattern in patterns if pattern not in self._without_tests]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> "CaseFolder | None":
        is_named = parent.session.isinitpath(path, with_parents=True)
        if not is_named and any(map(path.match, self._without_tests)):
            return CaseFolder.from_parent(parent, path=path)
        return None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        if _is_case_file(file_path, parent.session):
            return CaseFile.from_parent(parent, path=file_path)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Add the shipped suite if it is inside the project's virtualenv, which pytest skips."""
        report = yield
        session = collector.session
        is_wanted = collector is session and session.config.option.conformance_suite
        if is_wanted and any(map(is_excluded, _path_and_parents(SUITE, session))):
            files = files_under(SUITE, set())
            report.result += [CaseFile.from_parent(session, path=file) for file in files]
        return report


class CaseFolder(pytest.File):
    """A folder from which only cases are collected. A `Directory` would run its conftest.py."""

    def collect(self) -> Iterator[CaseFile]:
        for file in files_under(self.path, set()):
            is_ignored = any(
                self.ihook.pytest_ignore_collect(collection_path=path, config=self.config)
                for path in _path_and_parents(file, self.session)
            )
            if not is_ignored and _is_case_file(file, self.session):
                yield CaseFile.from_parent(self, path=file)


def _is_case_file(path: Path, session: pytest.Session) -> bool:
    """Tell case files from the other YAML that a project keeps."""
    if path.suffix.lower() not in SUFFIXES or any(
        map(is_excluded, _path_and_parents(path, session))
    ):
        return False
    if session.isinitpath(path):
        return True
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), errors="replace")
    is_in_a_named_folder = session.config.args_source is pytest.Config.ArgsSource.ARGS
    # An empty file may be a case file that lost its contents, so let the loader report it.
    return bool(_SIGN_OF_CASES.search(text)) or (is_in_a_named_folder and not text.strip())


def _path_and_parents(path: Path, session: pytest.Session) -> Iterator[Path]:
    """Yield a path and its folders, as far as they lie below what pytest was told to collect."""
    steps = path, *path.parents
    return takewhile(lambda step: not session.isinitpath(step, with_parents=True), steps)

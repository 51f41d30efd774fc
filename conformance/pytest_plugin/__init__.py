"""Collect case files as tests. Unless that is asked for, nothing is loaded but this file."""

from pathlib import Path

import pytest

_COLLECT = "Collect case files as tests. Any option that selects or gates cases implies it."


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("conformance", "convolution conformance")
    group.addoption("--conformance", action="store_true", help=_COLLECT)
    for name, text in {
        "suite": "Collect the shipped suite too.",
        "slow": "Add the shipped cases that are tagged slow.",
        "strict": "Fail declared differences too.",
        "update-baseline": "Record this run in the baseline.",
    }.items():
        group.addoption(f"--conformance-{name}", action="store_true", help=text)
    group.addoption(
        "--conformance-backend",
        action="append",
        default=[],
        metavar="BACKEND",
        help="As `conformance run --backend`. May be repeated.",
    )
    for name, metavar, kind, default, text in (
        ("out", "DIR", Path, "reports", "The folder for index.html and results.json."),
        ("baseline", "FILE", Path, None, "Accept the failures that FILE lists."),
        ("require", "PERCENT", float, 0, "Fail a backend with less than this share judged."),
        ("environment", "NAME", str, "", "Name this run's columns in a merged report."),
        ("timeout", "SECONDS", float, 60, "The time limit of one call."),
    ):
        option = f"--conformance-{name}"
        group.addoption(option, metavar=metavar, type=kind, default=default, help=text)


def pytest_configure(config: pytest.Config) -> None:
    # An option that makes the gate stricter must never be ignored for want of `--conformance`.
    implying = "suite", "backend", "slow", "strict", "require", "baseline", "update_baseline"
    if config.option.conformance or any(config.getoption(f"conformance_{n}") for n in implying):
        from conformance.pytest_plugin.session import start

        start(config)

"""Collect case files as tests. Without a `--conformance` option, only this file is imported."""

from argparse import Namespace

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
    # These values are parsed later, so that a bad one cannot stop pytest before the last report is
    # set aside.
    for name, metavar, default, text in (
        ("out", "DIR", "reports", "The folder for index.html and results.json."),
        ("baseline", "FILE", None, "Accept the failures that FILE lists."),
        ("require", "PERCENT", None, "Fail a backend with a lower percentage of cases judged."),
        ("environment", "NAME", "", "Name this run's columns in a merged report."),
        ("timeout", "SECONDS", "60", "The time limit of one call."),
    ):
        option = f"--conformance-{name}"
        group.addoption(option, metavar=metavar, default=default, help=text)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Set the last report aside before a broken conftest.py or an unknown option ends pytest."""
    if _is_asked(early_config.known_args_namespace):
        from conformance.pytest_plugin.session import set_aside

        set_aside(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    if _is_asked(config.option):
        from conformance.pytest_plugin.session import start

        start(config)


def _is_asked(option: Namespace) -> bool:
    # These options imply `--conformance`, so that a stricter gate is never silently ignored.
    implying = "suite", "backend", "slow", "strict", "baseline", "update_baseline"
    is_implied = any(getattr(option, f"conformance_{name}") for name in implying)
    return bool(option.conformance or is_implied or option.conformance_require is not None)

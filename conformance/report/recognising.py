"""Tell the files of an earlier run, by any release, from the user's own."""

import re
from pathlib import Path

from conformance.support.files import is_unedited

_HEAD_BYTES = 4096
_RESULTS = re.compile(rb'\{\s*"format":\s*\d+,\s*"backends":\s*\[')
_PAGE = re.compile(
    rb"\s*<!doctype html>.*default-src .*<title>[^<]*: convolution conformance</title>", re.DOTALL
)
_JUNIT = re.compile(rb'<\?xml [^>]*>\n<testsuites name="conformance" tests=')
_MARKDOWN = re.compile(rb"## Convolution conformance: ")
# Release 0.1.0 sealed no summary, and wrote only lines like these.
_UNSEALED_MARKDOWN = re.compile(
    rb"## Convolution conformance: [A-Z]+\n"
    rb"((- `.*`|\| .* \||### Failures|### Changes|And [\d,]+ more\.)?\n)+"
)


def is_results(path: Path) -> bool:
    return _starts_with(_RESULTS, path)


def is_page(path: Path) -> bool:
    return _starts_with(_PAGE, path)


def is_junit(path: Path) -> bool:
    return _starts_with(_JUNIT, path)


def is_markdown(path: Path) -> bool:
    """People add their own words to a summary, so all of it counts, and not only its start."""
    return _starts_with(_MARKDOWN, path) and (
        is_unedited(path) or _UNSEALED_MARKDOWN.fullmatch(path.read_bytes()) is not None
    )


def _starts_with(pattern: re.Pattern[bytes], path: Path) -> bool:
    with path.open("rb") as file:
        return pattern.match(file.read(_HEAD_BYTES)) is not None

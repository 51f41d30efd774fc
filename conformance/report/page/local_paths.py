"""Keep the writer's folders out of a page that may be mailed or published."""

import os
import re
from pathlib import Path

import msgspec

from conformance.results.schema import Results

_ABSOLUTE = re.compile(r"(?<![\w/+.~-])(/[^\s:@,'\"]+)")


def with_relative_paths(results: Results) -> Results:
    """Return results in which each path is relative to the folder that the command runs in."""
    named = {case.file for case in results.cases}
    named.update(word for backend in results.backends for word in (backend.name, *backend.options))
    whole = {text for text in named if text.startswith("/")}  # These may hold spaces.
    paths = whole | {path for text in named - whole for path in _ABSOLUTE.findall(text)}
    folders = {Path.cwd(), Path.home(), *(Path(path).parent for path in paths)} - {Path("/")}
    longest_first = sorted(map(os.fspath, folders), key=len, reverse=True)
    messages = "\n".join({*results.reasons, *(cell.detail for cell in results.cells)})
    if not paths and not any(f"{folder}/" in messages for folder in longest_first):
        return results
    relative = {_in_json(f"{folder}/"): _in_json(_relative(folder)) for folder in longest_first}
    pattern = rb"(?<![\w/+.~-])(%b)" % b"|".join(map(re.escape, relative))
    data = re.sub(pattern, lambda found: relative[found[0]], msgspec.json.encode(results))
    return msgspec.json.decode(data, type=Results)


def _relative(folder: str) -> str:
    """The folder itself becomes `./`, without which a program would be looked for on PATH."""
    return f"{os.path.relpath(folder)}/"


def _in_json(text: str) -> bytes:
    return msgspec.json.encode(text)[1:-1]

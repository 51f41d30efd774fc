"""Keep the writer's folders out of a page that may be mailed or published."""

import os
import re
from functools import partial
from pathlib import Path

import msgspec

from conformance.results.schema import Results

_ABSOLUTE = re.compile(r"(?<![\w/+.~-])(/[^\s:@,'\"]+)")
_TENSOR_FILE = re.compile(rb'"file":("/(?:[^"\\]|\\.)*")')


def with_relative_paths(results: Results) -> Results:
    """Return results in which each path is relative to the folder that the command runs in."""
    named = {case.file for case in results.cases}
    named.update(word for backend in results.backends for word in (backend.name, *backend.options))
    written = msgspec.json.encode([case.definition for case in results.cases if not case.shipped])
    named.update(msgspec.json.decode(path) for path in _TENSOR_FILE.findall(written))
    whole = {text for text in named if text.startswith("/")}  # These may hold spaces.
    paths = whole | {path for text in named - whole for path in _ABSOLUTE.findall(text)}
    folders = {Path.cwd(), Path.home(), *(Path(path).parent for path in paths)} - {Path("/")}
    longest_first = sorted(map(os.fspath, folders), key=len, reverse=True)
    messages = "\n".join({*results.reasons, *(cell.detail for cell in results.cells)})
    if not paths and not any(f"{folder}/" in messages for folder in longest_first):
        return results
    relative = {_in_json(f"{folder}/"): _in_json(_relative(folder)) for folder in longest_first}
    pattern = rb"(?<![\w/+.~-])(%b)" % b"|".join(map(re.escape, relative))
    # An id or a description that looks like a path is the user's text, and stays whole.
    texts = {text for case in results.cases for text in (case.id, case.description) if "/" in text}
    kept = [re.escape(msgspec.json.encode(t)) for t in texts if re.search(pattern, _in_json(t))]
    rewrite = partial(
        re.compile(b"|".join([*kept, pattern])).sub, lambda m: relative.get(m[0], m[0])
    )
    changes = {}
    for field in msgspec.structs.fields(Results):
        data = msgspec.json.encode(getattr(results, field.name))
        if any(folder in data for folder in relative):  # The large fields seldom hold a path.
            changes[field.name] = msgspec.json.decode(rewrite(data), type=field.type)
    return msgspec.structs.replace(results, **changes)


def _relative(folder: str) -> str:
    """The folder itself becomes `./`, without which a program would be looked for on PATH."""
    return f"{os.path.relpath(folder)}/"


def _in_json(text: str) -> bytes:
    return msgspec.json.encode(text)[1:-1]

"""Read YAML as people type it, with bounded effort, and write it back readably.

PyYAML's own constructor reads `1e-5` as text and `010` as 8, keeps the last of two equal keys and
expands aliases without bound. So the tree is built here, from libyaml's events.
"""

import itertools
import math
import re
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import yaml
from yaml import events

from conformance.errors import InputError
from conformance.support.validation import KeyPath

FILE_BYTES = 64 << 20
NESTING = 32
ALIAS_NODES = 5_000_000
_CHARACTERS_PER_NODE = 32  # Long text counts as many values.

_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "none": None}
_WORDS |= dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_INTEGER = re.compile(r"[-+]?[0-9]{1,40}(_[0-9]{3}){0,12}")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]{1,4})?")
_FRACTION = re.compile(r"([-+]?[0-9]{1,40}) ?/ ?([1-9][0-9]{0,40})")
_NON_FINITE = re.compile(r"([-+]?)\.?(inf|infinity|nan)")
_SPELLED = {"nan": ".nan", "inf": ".inf", "-inf": "-.inf"}
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_RETYPE_SPACES = ". The line has a no-break space, as pasted text may: type an ordinary one."
_NO_KEY: Any = object()


class Typed(float):
    """A float that remembers how many decimals it was typed with."""

    slack = 0.0
    """Half a unit in the last typed decimal place."""


class BlankError(Exception):
    """A key or a list's item has nothing after it, not even `null`."""

    def __init__(self, keys: KeyPath) -> None:
        self.keys = keys


def as_json(document: Any) -> Any:
    """Return a document in JSON's types, with NaN and Inf as the text that YAML has for them."""
    return msgspec.to_builtins(document, enc_hook=lambda n: _SPELLED.get(repr(n), float(n)))


@lru_cache(maxsize=1024)
def key_name(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def read_yaml(path: Path, text_keys: Collection[str] = (), *, allow_blanks: bool = True) -> Any:
    """Return a file's one document, with its keys in lower case.

    Scalars under one of `text_keys` stay text, whatever they look like.
    """
    try:
        with path.open("rb") as file:
            source = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(source) > FILE_BYTES:
        raise InputError(f"{path}: the file is over the limit of {FILE_BYTES >> 20} MiB")
    try:
        return _build(yaml.CBaseLoader(source), text_keys, allow_blanks)
    except yaml.MarkedYAMLError as error:
        raise InputError(_describe(error, path, source)) from None
    except yaml.reader.ReaderError as error:
        line = source.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}:{line}: {error.reason}. Save the file as UTF-8.") from None


def _describe(error: yaml.MarkedYAMLError, path: Path, source: bytes) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    message = f"{path}:{line + 1}: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context}, from line {error.context_mark.line + 1})"
    text = b"".join(source.splitlines()[line : line + 1])
    if text.startswith(b"```"):
        message += ". Remove the Markdown fence."
    elif _NO_BREAK_SPACE.encode() in text:
        message += _RETYPE_SPACES
    elif re.match(rb"[ -]*\t", text):
        message += ". Indent with spaces: YAML forbids tabs."
    elif "mapping values" in str(error.problem):
        message += ". Check the indentation, and put text with a colon in quotes."
    return message


def _refuse(event: events.Event, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


def _build(parser: Any, text_keys: Collection[str], allow_blanks: bool) -> Any:
    """Build the document from the parser's events, within the limits on nesting and aliases."""
    documents: list[Any] = []
    parent: Any = documents
    key = _NO_KEY  # In a mapping, the key that awaits its value.
    is_text = False
    stack: list[tuple[Any, Any, bool, str | None, int]] = []
    anchors: dict[str, tuple[Any, int]] = {}
    nodes = aliased = 0
    while (event := parser.get_event()) is not None:
        kind = type(event)
        if kind is events.ScalarEvent or kind in _STARTS:
            nodes += 1
            if event.tag is not None:
                raise _refuse(event, f"the tag {event.tag} is not allowed: this file is only data")
        if kind is events.ScalarEvent:
            if key is _NO_KEY and type(parent) is dict:
                if _NO_BREAK_SPACE in event.value:
                    raise _refuse(event, "this key cannot be read")
                key = key_name(event.value)
                if key in parent:
                    raise _refuse(event, f"{event.value}: this key is given twice")
                continue
            if not (event.value or event.style or allow_blanks) and stack:
                levels = [*stack[1:], (parent, key)]
                raise BlankError(tuple(len(p) if k is _NO_KEY else k for p, k, *_ in levels))
            keeps_text = event.style or (event.value and (is_text or key in text_keys))
            value = event.value if keeps_text else _scalar(event.value)
            if event.anchor:
                anchors[event.anchor] = value, 1 + len(event.value) // _CHARACTERS_PER_NODE
            nodes += len(event.value) // _CHARACTERS_PER_NODE
        elif kind in _STARTS:
            if len(stack) >= NESTING:
                raise _refuse(event, f"nesting is over the limit of {NESTING} levels")
            stack.append((parent, key, is_text, event.anchor, nodes))
            is_text = kind is events.SequenceStartEvent and key in text_keys
            parent, key = _STARTS[kind](), _NO_KEY
            continue
        elif kind is events.SequenceEndEvent or kind is events.MappingEndEvent:
            value = _merge(parent, event) if type(parent) is dict and "<<" in parent else parent
            parent, key, is_text, anchor, first_node = stack.pop()
            if anchor:
                anchors[anchor] = value, nodes - first_node + 1
        elif kind is events.AliasEvent:
            if event.anchor not in anchors:
                raise _refuse(
                    event, f"the alias *{event.anchor} must come after the whole of &{event.anchor}"
                )
            value, size = anchors[event.anchor]
            nodes, aliased = nodes + size, aliased + size
            if aliased > ALIAS_NODES:
                raise _refuse(event, f"aliases expand past the limit of {ALIAS_NODES:,} values")
            if size > NESTING and len(stack) + _depth(value) > NESTING:
                raise _refuse(event, f"nesting is over the limit of {NESTING} levels")
        else:
            continue
        if type(parent) is list:
            if parent is documents and documents and value is not None:
                raise _refuse(
                    event, "a second document starts here. Remove the `---`, or split the file"
                )
            parent.append(value)
        elif key is _NO_KEY:
            raise _refuse(event, "a key must be plain text")
        else:
            parent[key], key = value, _NO_KEY
    return documents[0] if documents else None


_STARTS: dict[type, type] = {events.SequenceStartEvent: list, events.MappingStartEvent: dict}
_STEPS_IN_DEPTH = dict.fromkeys(_STARTS, 1) | {
    events.SequenceEndEvent: -1,
    events.MappingEndEvent: -1,
}


def _depth(value: Any) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _merge(mapping: dict[str, Any], event: events.Event) -> dict[str, Any]:
    bases = mapping.pop("<<")
    for base in bases if isinstance(bases, list) else [bases]:
        if not isinstance(base, dict):
            raise _refuse(event, "<< takes a mapping, or a list of mappings")
        mapping = base | mapping
    return mapping


@lru_cache(maxsize=4096)
def _scalar(text: str) -> Any:
    """Read an unquoted scalar as a number, a fraction, a boolean, None or text."""
    word = text.lower().replace("\N{MINUS SIGN}", "-")
    if _INTEGER.fullmatch(word):
        return int(word)
    if _DECIMAL.fullmatch(word) and math.isfinite(float(word)):
        number, exponent = Typed(word), int(Decimal(word).as_tuple().exponent)
        if exponent < 0 or re.search(r"\.[0-9]", word):
            number.slack = float(f"5e{exponent - 1}")
        return number
    if fraction := _FRACTION.fullmatch(word):
        return int(fraction[1]) / int(fraction[2])
    if special := _NON_FINITE.fullmatch(word):
        return Typed(special[1] + special[2])
    return _WORDS.get(word, text)


def line_of(path: Path, keys: KeyPath) -> int:
    """Return the line of a key, or of the nearest enclosing one that the file spells out."""
    parser: Any = yaml.CBaseLoader(path.read_bytes())
    node = parser.get_event()
    while not isinstance(node, events.NodeEvent | events.StreamEndEvent):
        node = parser.get_event()
    marked: Any = node
    for key in keys:
        if not isinstance(node, events.CollectionStartEvent):
            break
        if (child := _seek(parser, key, isinstance(node, events.MappingStartEvent))) is None:
            break
        marked, node = child
    return int(marked.start_mark.line) + 1


def _seek(parser: Any, key: str | int, is_mapping: bool) -> tuple[Any, Any] | None:
    """Skip to one entry of a collection, and return the first events of the entry and its value."""
    for index in itertools.count():
        first = parser.get_event()
        if isinstance(first, events.CollectionEndEvent):
            break
        value = parser.get_event() if is_mapping else first
        if key == (key_name(first.value) if is_mapping else index):
            return first, value
        depth = _STEPS_IN_DEPTH.get(type(value), 0)
        while depth:
            depth += _STEPS_IN_DEPTH.get(type(parser.get_event()), 0)
    return None


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(Typed, lambda dumper, number: dumper.represent_float(float(number)))
_Dumper.add_representer(tuple, lambda dumper, items: dumper.represent_list(items))


def dump_yaml(document: Any) -> str:
    """Write innermost lists on one line, and keys in the order given."""
    return yaml.dump(
        document,
        Dumper=_Dumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=100,
    )

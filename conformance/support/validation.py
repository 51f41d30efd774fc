"""Put msgspec's rejections in a user's words, with the place and a suggestion."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import inspect

from conformance.errors import suggest

KeyPath = tuple[str | int, ...]

_WORDS = {
    "`int`": "a whole number",
    "`float`": "a decimal number",
    "`str`": "text",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a mapping",
    "`null`": "nothing",
}


def explain_rejection(error: msgspec.ValidationError, schema: type) -> tuple[KeyPath, str]:
    """Return the path to the offending key, and what is wrong there."""
    message, _, place = str(error).partition(" - at ")
    steps = re.findall(r"\.(\w+)|\[(\d+)\]", place)
    path: KeyPath = tuple(key or int(index) for key, index in steps)
    types = list(_types_at(inspect.type_info(schema), path))
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL):
        keys = [f.encode_name for t in types if isinstance(t, inspect.StructType) for f in t.fields]
        return (*path, unknown[1]), f"unknown key. {suggest(unknown[1], keys)}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", message):
        return path, f"the key '{missing[1]}' is missing"
    if invalid := re.fullmatch(r"Invalid enum value '?(.*?)'?", message, re.DOTALL):
        choices = [str(v) for t in types if isinstance(t, inspect.LiteralType) for v in t.values]
        return path, f"unknown value '{invalid[1]}'. {suggest(invalid[1], choices)}"
    message = re.sub(r"`[\w |]+`", lambda m: _in_words(m[0]), message)
    return path, message[0].lower() + message[1:]


def _in_words(union: str) -> str:
    names = [f"`{name}`" for name in union.strip("`").split(" | ")]
    return " or ".join(
        _WORDS.get(name, name) for name in names if name != "`null`" or len(names) == 1
    )


def _types_at(info: inspect.Type, path: KeyPath) -> Iterator[inspect.Type]:
    if isinstance(info, inspect.Metadata):
        yield from _types_at(info.type, path)
    elif isinstance(info, inspect.UnionType):
        for member in info.types:
            yield from _types_at(member, path)
    elif not path:
        yield info
        if isinstance(info, inspect.DictType):
            yield info.key_type
    elif isinstance(info, inspect.StructType):
        for field in info.fields:
            if field.encode_name == path[0]:
                yield from _types_at(field.type, path[1:])
    elif isinstance(info, inspect.CollectionType):
        yield from _types_at(info.item_type, path[1:])

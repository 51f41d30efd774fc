"""Turn an entry with a `sweep` into one case for each combination of values."""

import itertools
import math
import re
from collections.abc import Callable
from typing import Any

import msgspec

from conformance.casefile import bounds, schema
from conformance.casefile.case import Case, MistakeError
from conformance.casefile.covering import cover
from conformance.errors import suggest
from conformance.validation import explain_rejection

_STRENGTHS = {"pairs": 2, "triples": 3}
_MOST_COVERED_KEYS = 32
_PRODUCT = re.compile(r"\s*(\$\w+|\d{1,9})(\s*\*\s*(\$\w+|\d{1,9}))*\s*")
_SWEEPABLE = [name for name in schema.Case.__struct_fields__ if name != "id"]


def expand(entry: dict[str, Any], build: Callable[[dict[str, Any]], Case]) -> list[Case]:
    plan = _plan(entry)
    template = {k: v for k, v in entry.items() if k not in schema.Sweep.__struct_fields__}
    keys, choices = list(plan.sweep), list(plan.sweep.values())
    strength = _STRENGTHS.get(plan.combine, len(keys))
    labels = [[_label(v, index) for index, v in enumerate(values)] for values in choices]

    def case_for(row: tuple[int, ...], number: int) -> Case:
        settings = [
            f"{k.lstrip('$')}={names[i]}" for k, names, i in zip(keys, labels, row, strict=True)
        ]
        name = number if strength < len(keys) else ",".join(settings)
        chosen = {key: values[i] for key, values, i in zip(keys, choices, row, strict=True)}
        try:
            return build(_fill_in(template, chosen) | {"id": f"{template['id']}[{name}]"})
        except MistakeError as mistake:
            swept = [
                key for key in keys if (*key.split("."),) == mistake.path[: key.count(".") + 1]
            ]
            path = ("sweep", swept[0], row[keys.index(swept[0])]) if swept else mistake.path
            raise MistakeError(path, f"{mistake} (with {', '.join(settings)})") from None

    sizes = [len(values) for values in choices]
    fewest = math.prod(sorted(sizes)[-strength:])
    if fewest > bounds.SWEEP_CASES or (strength < len(keys) and len(keys) > _MOST_COVERED_KEYS):
        raise MistakeError(
            ("sweep",),
            f"it makes {fewest:,} cases from {len(keys)} keys; the limit is "
            f"{bounds.SWEEP_CASES:,} cases, and {_MOST_COVERED_KEYS} keys for pairs or triples",
        )
    cases: list[Case] = []

    def accept(row: tuple[int, ...]) -> bool:
        case = case_for(row, len(cases) + 1)
        if is_kept := case.is_valid or not plan.skip_invalid:
            cases.append(case)
        return is_kept

    if strength < len(keys):
        cover(sizes, strength, accept, template["id"])
    else:
        for row in itertools.product(*map(range, sizes)):
            accept(row)
    if not cases:
        raise MistakeError(
            ("sweep",), "every combination is invalid, so `skip_invalid` leaves none"
        )
    return cases


def _plan(entry: dict[str, Any]) -> schema.Sweep:
    if isinstance(entry.get("combine"), str):
        entry = entry | {"combine": entry["combine"].lower()}
    try:
        plan = msgspec.convert(entry, schema.Sweep)
    except msgspec.ValidationError as error:
        raise MistakeError(*explain_rejection(error, schema.Sweep)) from None
    if not isinstance(entry.get("id"), str):
        raise MistakeError((), "the key 'id' is missing")
    if not plan.sweep:
        raise MistakeError(("sweep",), "it is empty; give a list of values for some key")
    used = set(
        re.findall(
            r"\$\w+",
            str([v for k, v in entry.items() if k != "sweep"] + [*plan.sweep.values()]).lower(),
        )
    )
    for key, values in plan.sweep.items():
        if key.startswith("$") and key not in used:
            raise MistakeError(("sweep", key), "this variable is not used in the case")
        if not key.startswith("$") and key.partition(".")[0] not in _SWEEPABLE:
            raise MistakeError(("sweep", key), f"unknown key. {suggest(key, _SWEEPABLE)}")
        if not isinstance(values, list) or not values:
            raise MistakeError(("sweep", key), "give a list of values")
    return plan


def _fill_in(template: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    definition = template
    for key, value in chosen.items():
        if not key.startswith("$"):
            definition = _set(definition, key.split("."), value)
    return {
        key: value if key in schema.TEXT_KEYS else _substitute(value, chosen, key)
        for key, value in definition.items()
    }


def _set(mapping: Any, path: list[str], value: Any) -> dict[str, Any]:
    if not isinstance(mapping, dict) or len(path) > 3:
        raise MistakeError(("sweep",), f"'{path[0]}' can be set only inside a tensor or `expect`")
    inner = _set(mapping.get(path[0], {}), path[1:], value) if path[1:] else value
    return mapping | {path[0]: inner}


def _substitute(value: Any, chosen: dict[str, Any], key: str) -> Any:
    """Replace `$name`, and products such as `$groups*$channels`, with the chosen values."""
    if isinstance(value, list):
        return [_substitute(item, chosen, key) for item in value]
    if isinstance(value, dict):
        return {name: _substitute(item, chosen, key) for name, item in value.items()}
    if not isinstance(value, str) or "$" not in value:
        return value
    if value in chosen:
        return chosen[value]
    if not _PRODUCT.fullmatch(value):
        return value
    names = [name.strip() for name in value.lower().split("*")]
    for name in names:
        if name.startswith("$") and name not in chosen:
            raise MistakeError((key,), f"{name} is not in the sweep. {suggest(name, chosen)}")
    factors = [chosen[name] if name in chosen else int(name) for name in names]
    if len(factors) > 1 and not all(isinstance(factor, int | float) for factor in factors):
        raise MistakeError((key,), f"only numbers can be multiplied in {value}")
    return math.prod(factors) if len(factors) > 1 else factors[0]


def _label(value: Any, index: int) -> str:
    if isinstance(value, dict) and list(value) == ["shape"]:
        value = value["shape"]
    text = "none" if value is None else _compact(value)
    return text if len(text) <= 24 and not isinstance(value, dict) else f"#{index + 1}"


def _compact(value: Any, separator: str = "x") -> str:
    if isinstance(value, list):
        return separator.join(_compact(item, "+") for item in value[:25])
    return str(value).lower()

"""Turn an entry with a `sweep` into one case for each combination of values."""

import itertools
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from conformance.cases import bounds, schema
from conformance.cases.case import Case, MistakeError
from conformance.cases.covering import cover
from conformance.errors import suggest
from conformance.support.validation import KeyPath, explain_rejection

_STRENGTHS = {"pairs": 2, "triples": 3}
_MOST_COVERED_KEYS = 32
_PRODUCT = re.compile(r"\s*(\$\w+|\d{1,9})(\s*\*\s*(\$\w+|\d{1,9}))*\s*")
_SWEEPABLE = [name for name in schema.CaseSpec.__struct_fields__ if name != "id"]


class _Choice(NamedTuple):
    """One value of one key of a sweep."""

    label: str
    settings: dict[str, Any]
    place: KeyPath


class Sweep:
    """An entry whose `sweep` has been checked, so that its size is known before it is built."""

    def __init__(self, entry: dict[str, Any]) -> None:
        plan = _plan(entry)
        self._skips_invalid = plan.skip_invalid
        self._template = {
            k: v for k, v in entry.items() if k not in schema.SweepSpec.__struct_fields__
        }
        used = set(re.findall(r"\$\w+(?![\w']*': )", str(entry).lower()))
        self._axes = [_choices(key, values, used) for key, values in plan.sweep.items()]
        self._sizes, keys = [len(choices) for choices in self._axes], len(self._axes)
        self._strength = min(_STRENGTHS.get(plan.combine, keys), keys)
        self._is_covering = self._strength < keys
        self.fewest_cases = math.prod(sorted(self._sizes)[-self._strength :])
        most = bounds.COVERING_CASES if self._is_covering else bounds.SWEEP_CASES
        if self.fewest_cases > most or (self._is_covering and keys > _MOST_COVERED_KEYS):
            raise MistakeError(
                ("sweep",),
                f"the sweep makes {self.fewest_cases:,} cases from {keys} keys; the limit is "
                f"{bounds.SWEEP_CASES:,} cases, or for pairs and triples "
                f"{bounds.COVERING_CASES:,} cases and {_MOST_COVERED_KEYS} keys",
            )

    def cases(self, build: Callable[[dict[str, Any]], Case]) -> list[Case]:
        """Build a case for each combination, or for just enough to cover all pairs or triples."""
        cases: list[Case] = []

        def accept(row: tuple[int, ...]) -> bool:
            chosen = [choices[index] for choices, index in zip(self._axes, row, strict=True)]
            name = (
                len(cases) + 1 if self._is_covering else ",".join(choice.label for choice in chosen)
            )
            try:
                case = build(
                    _fill_in(self._template, chosen) | {"id": f"{self._template['id']}[{name}]"}
                )
            except MistakeError as mistake:
                raise _at_sweep_value(mistake, chosen) from None
            if is_kept := case.is_valid or not self._skips_invalid:
                cases.append(case)
            return is_kept

        if self._is_covering:
            cover(self._sizes, self._strength, accept, self._template["id"])
        else:
            for row in itertools.product(*map(range, self._sizes)):
                accept(row)
        if not cases:
            raise MistakeError(
                ("sweep",), "every combination is invalid, so `skip_invalid` leaves no case"
            )
        if not any(case.is_valid or case.expect for case in cases):
            raise MistakeError(
                ("sweep",),
                "every combination is invalid. If that is meant, add `expect: {error: true}`.",
            )
        return cases


def _plan(entry: dict[str, Any]) -> schema.SweepSpec:
    if isinstance(entry.get("combine"), str):
        entry = entry | {"combine": entry["combine"].lower()}
    try:
        plan = msgspec.convert(entry, schema.SweepSpec)
    except msgspec.ValidationError as error:
        raise MistakeError(*explain_rejection(error, schema.SweepSpec)) from None
    if not isinstance(entry.get("id"), str):
        raise MistakeError((), "the key 'id' is missing")
    if not plan.sweep:
        raise MistakeError(
            ("sweep",), "the sweep is empty. Give a list of values, as in `stride: [1, 2]`."
        )
    return plan


def _choices(key: str, values: Any, variables_used: set[str]) -> list[_Choice]:
    """Read a list of values for one key, or a mapping from names to settings of several keys."""
    if isinstance(values, dict) and all(isinstance(value, dict) for value in values.values()):
        choices = [
            _Choice(f"{key}={name.replace('_', '-')}", settings, ("sweep", key, name))
            for name, settings in values.items()
        ]
    elif isinstance(values, list):
        choices = [
            _Choice(
                f"{key.lstrip('$')}={_label(value, index)}", {key: value}, ("sweep", key, index)
            )
            for index, value in enumerate(values)
        ]
    else:
        choices = []
    if not choices:
        hint = f" To vary a key inside it, write `{key}.shape: [...]`." * isinstance(values, dict)
        raise MistakeError(("sweep", key), f"give a list of values.{hint}")
    for choice in choices:
        for name in choice.settings:
            place = choice.place[:2] if name == key else (*choice.place, name)
            if name.startswith("$") and name not in variables_used:
                raise MistakeError(place, "this variable is not used in the case")
            if not name.startswith("$") and name.partition(".")[0] not in _SWEEPABLE:
                raise MistakeError(place, f"unknown key. {suggest(name, _SWEEPABLE)}")
    return choices


def _at_sweep_value(mistake: MistakeError, chosen: list[_Choice]) -> MistakeError:
    """Move a mistake to the sweep's value, if that value supplied the offending key."""
    place = mistake.path
    for choice in chosen:
        for key in choice.settings:
            if tuple(key.split(".")) == mistake.path[: key.count(".") + 1]:
                place = choice.place
    return MistakeError(place, f"{mistake} (with {', '.join(choice.label for choice in chosen)})")


def _fill_in(template: dict[str, Any], chosen: list[_Choice]) -> dict[str, Any]:
    definition, variables = template, {}
    for choice in chosen:
        for key, value in choice.settings.items():
            if key.startswith("$"):
                variables[key] = value
            else:
                definition = _set(definition, key.split("."), value)
    return {
        key: value if key in schema.TEXT_KEYS else _substitute(value, variables, key)
        for key, value in definition.items()
    }


def _set(mapping: Any, path: list[str], value: Any) -> dict[str, Any]:
    if not isinstance(mapping, dict) or len(path) > 3:
        raise MistakeError(("sweep",), f"'{path[0]}' can be set only inside a tensor or `expect`")
    inner = _set(mapping.get(path[0], {}), path[1:], value) if path[1:] else value
    return mapping | {path[0]: inner}


def _substitute(value: Any, variables: dict[str, Any], key: str) -> Any:
    """Replace `$name`, and products such as `$groups*$channels`, with the chosen values."""
    if isinstance(value, list):
        return [item if type(item) is int else _substitute(item, variables, key) for item in value]
    if isinstance(value, dict):
        return {name: _substitute(item, variables, key) for name, item in value.items()}
    if not isinstance(value, str) or "$" not in value:
        return value
    if value in variables:
        return variables[value]
    if not _PRODUCT.fullmatch(value):
        return value
    names = [name.strip() for name in value.lower().split("*")]
    for name in names:
        if name.startswith("$") and name not in variables:
            hint = suggest(name, variables) if variables else ""
            raise MistakeError((key,), f"{name} is not in the sweep. {hint}".strip())
    factors = [variables[name] if name in variables else int(name) for name in names]
    if len(factors) > 1 and not all(isinstance(factor, int | float) for factor in factors):
        raise MistakeError((key,), f"only numbers can be multiplied in {value}")
    return math.prod(factors) if len(factors) > 1 else factors[0]


def _label(value: Any, index: int) -> str:
    """Return the text for a value in a case's id, or its position if the text is too long."""
    if isinstance(value, dict) and list(value) == ["shape"]:
        value = value["shape"]
    text = "none" if value is None else _compact(value)
    return text if len(text) <= 24 and not isinstance(value, dict) else f"#{index + 1}"


def _compact(value: Any, separator: str = "x") -> str:
    if isinstance(value, list):
        return separator.join(_compact(item, "+") for item in value[:25])
    return str(value).lower()

"""Call a user's function on guarded copies of its arrays."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from conformance.worker.arenas import NAN_BYTE, GuardedArray, Placement
from conformance.worker.faults import Fault, FaultError, misaligned, overrun, report_crashes

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array

# A signalling NaN for each size of float. Any arithmetic on one changes its bits, so an element
# that was added to differs from one that was left alone.
_FLOAT_POISONS = {2: 0x7DA5, 4: 0x7FA5A5A5, 8: 0x7FF5A5A5A5A5A5A5}
_BFLOAT16_POISON = 0x7FA5
_WIDEST_VECTOR = 64


class Guard:
    """Stands in for the function in a script. Its attributes set up the next call."""

    def __init__(
        self, function: Callable[..., Any], positional: Sequence[str], declared: Mapping[str, Any]
    ) -> None:
        """`positional` names the arguments that the script passes by position."""
        self._function, self._positional = function, positional
        self._alignment, self._overread = declared.get("alignment", 1), declared.get("overread", 0)
        self._guarded: dict[tuple[str, Placement], GuardedArray] = {}
        self.placement: Placement = "start"
        self.margin_byte = NAN_BYTE
        self.poisons_output = True
        """Otherwise the output starts as zeros."""
        self.modified: dict[str, None] = {}
        """The inputs that some call has changed."""
        report_crashes(self._explain_crash)

    def release(self) -> None:
        """Give the next call new arrays. Until then, the same ones are refilled."""
        self._guarded.clear()

    def __call__(self, *positional: Any, **named: Any) -> Any:
        given = dict(zip(self._positional, positional), **named)
        arrays = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
        guarded = {name: self._filled(name, array) for name, array in arrays.items()}
        given.update({name: own.array for name, own in guarded.items()})
        by_position = [given.pop(name) for name in self._positional]
        result = self._function(*by_position, **given)
        for name, own in guarded.items():
            if distance := own.overwritten():
                raise FaultError(overrun("writes", _noun(name), distance))
            if name == "out":
                arrays[name][...] = own.array
            elif own.array.tobytes() != arrays[name].tobytes():
                self.modified[name] = None
            if isinstance(result, np.ndarray) and np.may_share_memory(result, own.array):
                result = result.copy()  # The next call refills that memory.
        return result

    def _filled(self, name: str, array: Array) -> GuardedArray:
        own = self._guarded.get((name, self.placement))
        if own is None or not own.is_like(array):
            overread = 0 if name == "out" else self._overread
            own = GuardedArray(array, self.placement, self._alignment, overread)
            self._guarded[name, self.placement] = own
        if name == "out":  # A sum that is added to a quiet NaN would leave no trace.
            own.fill_margins(poison(array.dtype).to_bytes(array.itemsize, sys.byteorder))
            bits(own.array)[...] = poison(array.dtype) if self.poisons_output else 0
        else:
            own.fill_margins(bytes([self.margin_byte]))
            own.array[...] = array
        return own

    def _explain_crash(self, address: int | None, verb: str) -> Fault | None:
        if address is None:  # The host runs the controls, for which it needs the placement.
            may_be_misaligned = self.placement != "start" and self._alignment < _WIDEST_VECTOR
            return (
                misaligned("crashes")._replace(site=self.placement) if may_be_misaligned else None
            )
        for (name, placement), own in self._guarded.items():
            if placement == self.placement and (distance := own.distance(address)):
                return overrun(verb, _noun(name), distance, self._overread)
        return None


def bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def poison(dtype: np.dtype[Any]) -> int:
    """Return the bits that each element of an output buffer starts with."""
    if dtype.kind in "iu":
        return int.from_bytes(b"\xa5" * dtype.itemsize, "little")
    return _FLOAT_POISONS[dtype.itemsize] if dtype.kind == "f" else _BFLOAT16_POISON


def _noun(name: str) -> str:
    return {"out": "output", "grad_output": "output's gradient"}.get(name, name)

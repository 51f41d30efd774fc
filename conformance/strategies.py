"""Hypothesis strategies for convolution problems, biased to the corners as the fuzzer is.

Needs the extra `hypothesis`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

from conformance.cases.data import operands_of
from conformance.cases.generator import KNOBS, draw
from conformance.errors import UsageError, suggest
from conformance.judge.diagnosis.wording import describe
from conformance.judge.verdict import compare
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import OUTPUT, Operands
from conformance.worker.buffers import lay_out

__all__ = ["Example", "examples", "problems"]


@dataclass(frozen=True)
class Example:
    """A valid problem with its arrays."""

    problem: Problem
    operands: Operands

    @property
    def arguments(self) -> dict[str, Any]:
        """Fresh keyword arguments for a function with the standard parameters."""
        problem = self.problem
        arrays = {k: lay_out(v, problem.memory) for k, v in self.operands.tensors.items()}
        geometry = {"stride": problem.strides, "pads": problem.pads, "dilation": problem.dilations}
        extra = {"output_padding": problem.output_padding} if problem.is_transposed else {}
        return {
            "bias": None,
            **arrays,
            **geometry,
            "groups": problem.groups,
            "border": problem.border,
            **extra,
        }

    @property
    def expected(self) -> Array:
        """The reference's output, rounded once to the problem's dtype."""
        values = Instance(self.problem, self.operands).expectation().values
        return values.astype(OUTPUT.dtype(self.problem).numpy)

    def check(self, output: Any) -> None:
        """Raise AssertionError with the diagnosis unless the output is within its tolerance."""
        judgement = compare(Instance(self.problem, self.operands), np.asarray(output))
        if judgement.conventions and not judgement.needs_support:
            hedge = (
                "The function"
                if judgement.is_conclusive
                else "The output is wrong, and would fit a function that"
            )
            raise AssertionError(f"{hedge} {describe(judgement.conventions[0], self.problem)}.")
        if judgement.verdict != "agree":
            raise AssertionError(judgement.detail)


def examples(
    *,
    ops: Iterable[str] = ("conv",),
    ranks: Iterable[int] = (2,),
    dtypes: Iterable[str] = ("float32",),
    borders: Iterable[str] = KNOBS["border"],
    memory: Iterable[str] = KNOBS["memory"],
    values: Iterable[str] = KNOBS["values"],
) -> st.SearchStrategy[Example]:
    """Draw problems with arrays.

    `values` takes "integers", "large-integers", "real", "scaled" and "non-finite".
    """
    asked = {"op": ops, "rank": ranks, "dtype": dtypes, "border": borders, "memory": memory}
    knobs: dict[str, list[Any]] = {name: list(settings) for name, settings in KNOBS.items()}
    for name, settings in (asked | {"values": values, "oddity": ["none"]}).items():
        knobs[name] = list(settings)
        for setting in knobs[name]:
            if setting not in KNOBS[name]:
                raise UsageError(
                    f"unknown {name} {setting!r}. {suggest(setting, map(str, KNOBS[name]))}"
                )

    @st.composite
    def example(pick: st.DrawFn) -> Example:
        swarm = {name: pick(st.sampled_from(settings)) for name, settings in knobs.items()}
        layer = draw(lambda items: pick(st.sampled_from(items)), swarm).case().layers[0]
        return Example(layer.problem, operands_of(layer))

    return example().filter(lambda drawn: drawn.problem.is_valid)


def problems(**restrictions: Any) -> st.SearchStrategy[Problem]:
    """Draw problems without arrays. The arguments are those of `examples`."""
    return examples(**restrictions).map(lambda example: example.problem)

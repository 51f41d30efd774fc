"""Combine the judgements of one backend on one case's trials into a cell."""

import itertools
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Fault, Outcome
from conformance.cases.trials import Trial
from conformance.judge import footprint, shapes
from conformance.judge.claims import Claims, claims_of
from conformance.judge.damage import combined, damage_of
from conformance.judge.diagnosis.budget import SearchBudget
from conformance.judge.diagnosis.wording import causes_of, describe
from conformance.judge.flips import hides_flip
from conformance.judge.row import Row
from conformance.judge.verdict import AGREE, Judgement, judge
from conformance.reference.convention import CAUSES, REFERENCE, Convention, problem_under
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.problem import Shape
from conformance.results.schema import NOT_RUN, Cell, Damage, Explanation, Flip, Measured

SuspectsOf = Callable[[Instance, Outcome, Claims], list[str]]
"""Gives the ids of the known defects that could explain a failed call."""

_SEVERITY = (
    "agree", "differs", "unsupported", "mismatch", "error", "timeout", "crash", "unavailable",
)  # fmt: skip
_ON_TWIN = (
    " This failure is on other numbers of the same shapes, "
    "because the case's own numbers could hide a fault."
)


class CellBuilder:
    """Collects one backend's judgements on the trials of one case. The cell reports the worst."""

    def __init__(self, row: Row) -> None:
        self._row = row
        self._worst = AGREE
        self._worst_rank: tuple[int, ...] = (-1,)
        self._worst_layer, self._worst_call, self._worst_is_twin = 0, "", False
        self._damage: Damage | None = None
        self._wrong_outputs_crc = 0
        self._proves_nothing = self._hides_flip = False
        self._shape: Shape | None = None
        self._emulated: tuple[str, ...] = ()
        self._previous_output: Array | None = None
        self._suspects: list[list[str]] = []
        """For each call that failed, the known defects that fail in that way."""
        self._conventions: dict[int, Convention] = {}
        """For each layer that differs, the convention that reproduced its output."""
        self._responses: dict[tuple[int, int], Array] = {}
        """By layer and axis, which windows responded to which pixels."""

    def add(
        self,
        trial: Trial,
        outcome: Outcome,
        declaration: Declaration,
        budget: SearchBudget,
        suspects_of: SuspectsOf,
    ) -> Judgement:
        """Judge the outcome of one trial, and return that judgement."""
        instance, output = trial.instance, outcome.output
        judgement = judge(instance, outcome, declaration, budget)
        if self._row.case.calls > 1 and trial.is_own:
            judgement = self._against_previous_call(judgement, trial, output, declaration)
        is_new_fault = False
        if judgement.is_fault:
            claims = claims_of(instance.problem, declaration, outcome.reply)
            self._damage = combined(self._damage, damage_of(instance, outcome, judgement, claims))
            self._suspects.append(suspects := suspects_of(instance, outcome, claims))
            is_new_fault = not suspects
            if output is not None:
                described = repr((output.shape, output.dtype.name)).encode() + output.tobytes()
                self._wrong_outputs_crc = zlib.crc32(described, self._wrong_outputs_crc)
        if trial.measured_axis is not None and judgement.verdict in ("agree", "differs"):
            assert output is not None
            responses = footprint.responses(output, trial.measured_axis)
            self._responses[trial.layer, trial.measured_axis] = responses
        if trial.is_own:
            self._note_own_trial(trial, outcome, judgement)
            self._note_hidden_flip(trial, outcome, judgement, declaration)
        if trial.is_own or judgement.is_fault or judgement.verdict == "unavailable":
            self._keep_if_worst(trial, outcome, judgement, is_new_fault)
        return judgement

    def build(self, backend: str, confirm: Callable[[list[list[str]]], str | None]) -> Cell:
        """Return the cell. `confirm` gives the known defect, if any, behind the failed calls."""
        record, worst = self._row.record, self._worst
        agrees, is_wrong = worst.verdict == "agree", self._damage is not None
        cell = Cell(
            case=record.id,
            backend=backend,
            verdict=worst.verdict,
            causes=(worst.fault.cause,) if worst.fault else (),
            site=worst.fault.site if worst.fault else "",
            ok=False,  # Only the gate accepts a cell.
            shape=record.shape if self._shape == record.shape else self._shape,
            dropped=record.dropped if agrees else None,
            emulated=_interned(self._emulated),
            flip=self._flip_if_none_found if agrees else "unknown",
            detail=_interned(self._detail),
            aspect=worst.aspect,
            brief_search=not worst.is_exhaustive,
            damage=self._damage,
            digest=f"{self._wrong_outputs_crc:08x}" if self._wrong_outputs_crc else "",
            defect=confirm(self._suspects) if worst.is_fault else None,
            proves_nothing=self._proves_nothing and not is_wrong,
            layer=self._worst_layer,
            call=_interned(self._worst_call),
            measured=self._measured() if self._responses else None,
        )
        return self._with_causes(cell) if worst.verdict == "differs" else cell

    def _against_previous_call(
        self, judgement: Judgement, trial: Trial, output: Array | None, declaration: Declaration
    ) -> Judgement:
        """Revise a judgement if a repeated call varied, or only a call on reused arrays failed."""
        previous, self._previous_output = self._previous_output, output
        if output is None or previous is None or not trial.reuses_arrays:
            return judgement
        must_repeat = trial.is_repeat and declaration.deterministic
        if must_repeat and not np.array_equal(previous, output, equal_nan=True):
            varies = (
                "Two calls on the same numbers gave different results. "
                "If that is intended, declare `deterministic: false`."
            )
            fault = Fault("nondeterminism", varies)
            return Judgement("mismatch", varies, aspect="repeatability", fault=fault)
        if (
            judgement.verdict == "mismatch"
            and not judgement.fault
            and self._worst.verdict == "agree"
        ):
            stale = "The first call was right, but a call on the same arrays, refilled, was wrong."
            return replace(judgement, detail=f"{stale} Is something cached? {judgement.detail}")
        return judgement

    def _note_own_trial(self, trial: Trial, outcome: Outcome, judgement: Judgement) -> None:
        """Record what the cell reports only from trials on the case's own numbers."""
        self._proves_nothing |= judgement.proves_nothing
        if trial.layer == len(self._row.record.layers) - 1 and outcome.output is not None:
            self._shape = outcome.output.shape
        if steps := outcome.reply.emulated:
            self._emulated = tuple(dict.fromkeys(self._emulated + steps))

    def _note_hidden_flip(
        self, trial: Trial, outcome: Outcome, judgement: Judgement, declaration: Declaration
    ) -> None:
        is_explained = judgement.verdict in ("agree", "differs")
        if self._row.shows_flip and is_explained and outcome.output is not None:
            found = judgement.conventions[0] if judgement.conventions else REFERENCE
            claims = claims_of(trial.instance.problem, declaration, outcome.reply)
            self._hides_flip |= hides_flip(trial.instance, outcome.output, found, claims)

    def _keep_if_worst(
        self, trial: Trial, outcome: Outcome, judgement: Judgement, is_new_fault: bool
    ) -> None:
        if judgement.conventions and judgement.is_conclusive:
            self._conventions.setdefault(trial.layer, judgement.conventions[0])
        is_undeclared = judgement.verdict == "differs" and not judgement.is_declared
        rank = (
            # A fault that no known defect explains must not hide behind one that is excused.
            is_new_fault or judgement.verdict == "unavailable",
            judgement.fault is not None,  # It would explain the other calls' failures too.
            _SEVERITY.index("mismatch" if is_undeclared else judgement.verdict),
            # Among equals, prefer a sure verdict, then an unexplained one, then one with a detail.
            judgement.is_conclusive,
            not is_undeclared,
            bool(judgement.detail),
        )
        if rank > self._worst_rank:
            self._worst, self._worst_rank = judgement, rank
            self._worst_layer, self._worst_call = trial.layer, outcome.reply.call
            self._worst_is_twin = trial.is_twin

    @property
    def _flip_if_none_found(self) -> Flip:
        """The cell's `flip` where no flip was found."""
        return "no" if self._row.shows_flip and not self._hides_flip else "cannot-tell"

    @property
    def _detail(self) -> str:
        verdict, detail = self._worst.verdict, self._worst.detail
        if len(self._row.record.layers) > 1 and verdict not in ("agree", "differs", *NOT_RUN):
            detail = f"Layer {self._worst_layer + 1}: {detail}"
        return detail + _ON_TWIN if self._worst_is_twin and verdict == "mismatch" else detail

    def _with_causes(self, cell: Cell) -> Cell:
        """Add the conventions of a `differs` verdict to the cell."""
        worst = self._worst
        explanations = tuple(map(self._explanation, worst.conventions))
        # A twin is a trial on other numbers. An inconclusive fit there, such as rounding noise that
        # the case's own numbers did not show, is more likely to be some other fault.
        is_doubtful = self._worst_is_twin and not worst.is_conclusive
        return replace(
            cell.explained_by(explanations[0]),
            declared=worst.is_declared,
            inconclusive=not worst.is_conclusive,
            needs_support=worst.needs_support or is_doubtful,
            location=worst.detail + _ON_TWIN * is_doubtful,
            explanations=explanations if len(explanations) > 1 or not worst.is_conclusive else (),
        )

    def _explanation(self, convention: Convention) -> Explanation:
        """Explain the cell by this convention in the worst layer, and those found in the others."""
        record = self._row.record
        layers, by_layer = record.layers, self._conventions | {self._worst_layer: convention}
        solved = [problem_under(by_layer.get(n, REFERENCE), p) for n, p in enumerate(layers)]
        causes = {cause for n, c in by_layer.items() for cause in causes_of(c, layers[n])}
        rule = shapes.shape_rule(solved[-1])
        return Explanation(
            causes=tuple([cause for cause in CAUSES if cause in causes]),
            detail=describe(convention, layers[self._worst_layer]),
            convention=convention,
            flip="yes" if "flip" in causes else self._flip_if_none_found,
            dropped=shapes.dropped_pixels(solved) if self._row.case.is_valid else None,
            shape_rule=() if rule == record.shape_rule else rule,
        )

    def _measured(self) -> Measured | None:
        """Return which pixels the backend read, if every axis of every layer was measured."""
        layers = self._row.record.layers
        depth, rank = len(layers), layers[0].rank
        if len(self._responses) < depth * rank:
            return None
        tables = [[self._responses[n, axis] for n in range(depth)] for axis in range(rank)]
        fits = all(a.shape[1] == len(b) for chain in tables for a, b in itertools.pairwise(chain))
        return footprint.summarise(tables) if fits else None


@lru_cache(maxsize=4096)
def _interned(value: Any) -> Any:
    """Return one shared object for equal values, which saves memory over a million cells."""
    return value

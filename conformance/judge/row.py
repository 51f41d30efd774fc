"""Gather the judgements of one case into its row of the matrix."""

import itertools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Outcome
from conformance.casefile.case import Case
from conformance.diagnosis.allowance import Allowance
from conformance.diagnosis.search import Claims
from conformance.diagnosis.wording import causes_of, describe
from conformance.judge import footprint, shapes
from conformance.judge.damage import combined, damage_of
from conformance.judge.flips import shows_flip
from conformance.judge.records import outline, record_of
from conformance.judge.trials import Trial
from conformance.judge.verdict import AGREE, Judgement, claims_of, judge
from conformance.meaning.convention import CAUSES, REFERENCE, Convention, problem_under
from conformance.meaning.dtypes import Array
from conformance.meaning.features import traits_of
from conformance.meaning.instance import Instance
from conformance.meaning.problem import Shape
from conformance.results import model

_SEVERITY = (
    "agree",
    "differs",
    "unsupported",
    "mismatch",
    "error",
    "timeout",
    "crash",
    "unavailable",
)
_ON_TWIN = " That is on other numbers of the same shapes: the case's own could hide a fault."


@dataclass(slots=True)
class Tally:
    """What one backend has made of a case's trials so far."""

    answers: int = 0
    worst: Judgement = AGREE
    gravity: tuple[int, ...] = (-1,)
    damage: model.Damage | None = None
    proves_nothing: bool = False
    is_on_twin: bool = False
    suspected_defects: list[list[str]] = field(default_factory=list)
    """For each call that failed, the known defects that fail in just that way."""
    layer: int = 0
    call: str = ""
    shape: Shape | None = None
    emulated: tuple[str, ...] = ()
    conventions: dict[int, Convention] = field(default_factory=dict)
    """For each layer that differs, what reproduced it."""
    last_output: Array | None = None
    responses: dict[tuple[int, int], Array] = field(default_factory=dict)


class Row:
    def __init__(self, case: Case, columns: int, *, is_brief: bool = False) -> None:
        """A brief row finds verdicts, and skips what only a report would show."""
        self.case = case
        self.record = outline(case) if is_brief else record_of(case)
        self._problems = self.record.layers
        self._is_brief = is_brief
        self._tallies = [Tally() for _ in range(columns)]
        self._digest = 0 if is_brief else zlib.crc32(msgspec.json.encode(self._problems))
        self._shows_flip = False
        self._trials, self._is_closed = 0, False

    def open(self, trial: Trial) -> None:
        """Take note of a trial before any backend answers it."""
        self._trials += 1
        if self._is_brief or trial.is_twin:
            return
        instance = trial.instance
        for tensor in instance.operands.named().values():
            self._digest = zlib.crc32(tensor.tobytes(), self._digest)
        self.record.digest = f"{self._digest:08x}"
        if trial.lit_axis is None and instance.problem.is_valid:
            self._shows_flip = self._shows_flip or shows_flip(instance)
            if traits := traits_of(instance):
                self.record.traits = tuple(dict.fromkeys(self.record.traits + traits))

    def close(self) -> None:
        """Note that every trial has been opened."""
        self._is_closed = True

    @property
    def is_complete(self) -> bool:
        return len(self.complete_columns()) == len(self._tallies)

    def complete_columns(self) -> list[int]:
        tallies = self._tallies if self._is_closed else []
        return [column for column, tally in enumerate(tallies) if tally.answers == self._trials]

    def add(
        self,
        column: int,
        trial: Trial,
        outcome: Outcome,
        declaration: Declaration,
        allowance: Allowance,
        defects_like: Callable[[Instance, Outcome, Claims], list[str]],
    ) -> Judgement:
        tally, instance = self._tallies[column], trial.instance
        judgement = judge(instance, outcome, declaration, allowance)
        if self.case.calls > 1 and trial.is_own:
            judgement = _check_state(judgement, trial, tally, outcome.output, declaration)
        is_new_fault = False
        if judgement.is_fault:
            claims = claims_of(instance.problem, declaration, outcome.reply)
            damage = damage_of(instance, outcome, judgement, claims)
            tally.damage = combined(tally.damage, damage)
            tally.suspected_defects.append(defects := defects_like(instance, outcome, claims))
            is_new_fault = not defects
        self._tally(tally, trial, outcome, judgement, is_new_fault)
        tally.answers += 1
        return judgement

    def suspected_defects(self, column: int) -> list[list[str]]:
        return self._tallies[column].suspected_defects

    def _tally(
        self, tally: Tally, trial: Trial, outcome: Outcome, judgement: Judgement, is_new_fault: bool
    ) -> None:
        output = outcome.output
        if trial.lit_axis is not None and judgement.verdict in ("agree", "differs"):
            assert output is not None
            responses = footprint.responses(output, trial.lit_axis)
            tally.responses[trial.layer, trial.lit_axis] = responses
        if not trial.is_own:
            if not judgement.is_fault and judgement.verdict != "unavailable":
                return
        else:
            tally.proves_nothing |= judgement.proves_nothing
            if trial.layer == len(self._problems) - 1 and output is not None:
                tally.shape = output.shape
            emulated = outcome.reply.emulated
            tally.emulated = (
                tuple(dict.fromkeys(tally.emulated + emulated)) if tally.emulated else emulated
            )
        if judgement.conventions and judgement.is_conclusive:
            tally.conventions.setdefault(trial.layer, judgement.conventions[0])
        is_undeclared = judgement.verdict == "differs" and not judgement.is_declared
        severity = _SEVERITY.index("mismatch" if is_undeclared else judgement.verdict)
        # Of equals, prefer a sure verdict, then an unexplained one, then one with a remark.
        preference = judgement.is_conclusive, not is_undeclared, bool(judgement.detail)
        is_lost = judgement.verdict == "unavailable"
        if (gravity := (is_new_fault or is_lost, severity, *preference)) > tally.gravity:
            tally.is_on_twin = trial.is_twin
            tally.worst, tally.gravity = judgement, gravity
            tally.layer, tally.call = trial.layer, outcome.reply.call

    def cell(self, column: int, backend: str) -> model.Cell:
        """Return the cell, once every trial has been added. The gate sets `ok`."""
        tally, record = self._tallies[column], self.record
        judgement = tally.worst
        cell = model.Cell(
            case=record.id,
            backend=backend,
            verdict=judgement.verdict,
            causes=(),
            ok=False,
            # A million cells share a few of these values between them.
            shape=record.shape if tally.shape == record.shape else tally.shape,
            dropped=None,
            emulated=_shared(tally.emulated),
            flip="unknown",
            detail=_shared(judgement.detail),
            aspect=judgement.aspect,
            brief_search=not judgement.is_exhaustive,
            damage=tally.damage,
            proves_nothing=tally.proves_nothing and tally.damage is None,
            layer=tally.layer,
            call=_shared(tally.call),
        )
        if judgement.verdict == "agree":
            cell.dropped, cell.flip = record.dropped, "no" if self._shows_flip else "cannot-tell"
        elif judgement.verdict == "differs":
            rivals = [self._explain(convention, tally) for convention in judgement.conventions]
            cell.adopt(rivals[0])
            cell.declared, cell.inconclusive = judgement.is_declared, not judgement.is_conclusive
            # Noise that the case's own numbers did not show is likely some other fault.
            is_doubtful = tally.is_on_twin and cell.inconclusive
            cell.needs_support = judgement.needs_support or is_doubtful
            cell.location = judgement.detail + _ON_TWIN * is_doubtful
            if len(rivals) > 1 or cell.inconclusive:
                cell.explanations = tuple(rivals)
        elif len(self._problems) > 1 and cell.verdict not in model.NOT_RUN:
            cell.detail = f"Layer {tally.layer + 1}: {cell.detail}"
        if tally.is_on_twin and cell.verdict == "mismatch":
            cell.detail += _ON_TWIN
        if len(tally.responses) == len(self._problems) * self._problems[0].rank:
            cell.measured = self._measured(tally)
        return cell

    def _explain(self, convention: Convention, tally: Tally) -> model.Explanation:
        by_layer = tally.conventions | {tally.layer: convention}
        seen = [problem_under(by_layer.get(n, REFERENCE), p) for n, p in enumerate(self._problems)]
        causes = {cause for n, c in by_layer.items() for cause in causes_of(c, self._problems[n])}
        rule = shapes.shape_rule(seen[-1])
        return model.Explanation(
            causes=tuple([cause for cause in CAUSES if cause in causes]),
            detail=describe(convention, self._problems[tally.layer]),
            convention=convention,
            flip="yes" if "flip" in causes else "no" if self._shows_flip else "cannot-tell",
            dropped=shapes.dropped_pixels(seen) if self.case.is_valid else None,
            shape_rule=() if rule == self.record.shape_rule else rule,
        )

    def _measured(self, tally: Tally) -> model.Measured | None:
        layers, axes = range(len(self._problems)), range(self._problems[0].rank)
        tables = [[tally.responses[layer, axis] for layer in layers] for axis in axes]
        fits = all(a.shape[1] == len(b) for chain in tables for a, b in itertools.pairwise(chain))
        return footprint.summarise(tables) if fits else None


@lru_cache(maxsize=4096)
def _shared(value: Any) -> Any:
    return value


def _check_state(
    judgement: Judgement, trial: Trial, tally: Tally, output: Array | None, declaration: Declaration
) -> Judgement:
    previous, tally.last_output = tally.last_output, output
    if output is None or previous is None or not trial.reuses_arrays:
        return judgement
    is_unchanged = previous.shape == output.shape and np.array_equal(
        previous, output, equal_nan=True
    )
    if trial.is_repeat and declaration.deterministic and not is_unchanged:
        varies = "In two calls on the same numbers it gave different results."
        return Judgement("mismatch", varies, aspect="repeatability")
    if judgement.verdict == "mismatch" and tally.worst.verdict == "agree":
        stale = "It was right at first, and wrong once its arrays had been refilled in place."
        return replace(judgement, detail=f"{stale} Is something cached? {judgement.detail}")
    return judgement

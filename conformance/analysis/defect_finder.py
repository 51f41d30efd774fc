"""Decide whether a known defect explains a failure. This needs the arrays and a live backend."""

from functools import partial

from conformance.analysis.defects import KnownDefect, known_defects
from conformance.backends.backend import Backend
from conformance.backends.messages import Outcome, encode_request
from conformance.backends.pool import Pool
from conformance.judge.claims import Claims, claims_of
from conformance.judge.verdict import judge
from conformance.reference.instance import Instance


class DefectFinder:
    """Matches failed calls to known defects, and runs a defect's examples to confirm it."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._may_call = pool, True
        self._is_present: dict[tuple[str, str], bool] = {}
        """By backend and defect, whether one of the defect's examples failed here."""

    def suspects(
        self, backend: Backend, instance: Instance, outcome: Outcome, claims: Claims
    ) -> list[str]:
        """Return the ids of the backend's defects whose condition and symptom fit a failed call."""
        built_in = backend.spec.built_in
        return [
            defect.id
            for defect in (known_defects().values() if built_in else ())
            if any(name.partition(",")[0] == built_in for name in defect.backends)
            and defect.explains(instance, outcome, claims)
        ]

    def confirm(self, backend: Backend, suspects: list[list[str]]) -> str | None:
        """Return a cell's defect, given the suspects of each of its calls that failed.

        Every such call needs a suspect that is really present in this environment.
        """
        if not (suspects and all(suspects)):
            return None
        present = [
            next(filter(partial(self._is_confirmed, backend), ids), None) for ids in suspects
        ]
        return present[0] if all(present) else None

    def stop_calling(self) -> None:
        """After an interrupt, confirm only the defects whose examples have already been run."""
        self._may_call = False

    def _is_confirmed(self, backend: Backend, name: str) -> bool:
        """Say whether the backend has this defect here. The examples run only the first time."""
        key, defect = (backend.spec.name, name), known_defects()[name]
        if key not in self._is_present and self._may_call:
            fails = partial(self._example_fails, backend, defect)
            self._is_present[key] = any(map(fails, defect.instances()))
        return self._is_present.get(key, False)

    def _example_fails(self, backend: Backend, defect: KnownDefect, example: Instance) -> bool:
        problem, declaration = example.problem, backend.declaration
        (outcome,) = self._pool.call(backend, [encode_request(problem, example.operands)])
        claims = claims_of(problem, declaration, outcome.reply)
        is_fault = judge(example, outcome, declaration).is_fault
        return is_fault and defect.explains(example, outcome, claims)

"""Choose and keep the numbers for the report's pictures while a run has them at hand."""

from conformance.backends.messages import Outcome
from conformance.casefile.case import Case
from conformance.judge.trials import Trial
from conformance.judge.verdict import Judgement
from conformance.results.pictures import Gallery


class Photographer:
    def see(
        self, case: Case, backend: str, trial: Trial, outcome: Outcome, judgement: Judgement
    ) -> None:
        """Look at one answer. Backends answer in any order, each in the order of the cases."""

    def gallery(self) -> Gallery:
        return Gallery()

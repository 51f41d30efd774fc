"""The contents of `results.json`, which docs/results.md describes."""

from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from conformance.backends.declaration import Declaration
from conformance.reference.convention import Cause, Convention
from conformance.reference.problem import Problem, Shape
from conformance.results.pictures import Gallery

FORMAT = 1

Verdict = Literal[
    "agree", "differs", "mismatch", "unsupported", "error", "crash", "timeout", "unavailable"
]
JUDGED = ("agree", "differs", "mismatch")
"""The verdicts that come of looking at an answer."""
NOT_RUN = ("unsupported", "unavailable")

ChangeKind = Literal["broken", "changed", "fixed", "differs", "removed", "added", "edited"]

Aspect = Literal[
    "values", "shape", "dtype", "validity", "arguments", "repeatability", "declaration"
]
FailureAspect = Literal[Aspect, "nan", "constant", "error", "crash", "timeout"]
Flip = Literal["no", "yes", "cannot-tell", "unknown"]
Dropped = tuple[tuple[int, ...], ...]


class Record(Struct, omit_defaults=True, kw_only=True, gc=False):
    pass


class FrozenRecord(Struct, frozen=True, omit_defaults=True, kw_only=True, gc=False):
    pass


class BackendRecord(Record, kw_only=True):
    """A column of the matrix."""

    name: str
    """The text given to `--backend`."""
    version: str
    library: str = ""
    environment: str = ""
    """Tells apart the columns of one backend in a merged report."""
    declaration: Declaration | None = None
    facts: dict[str, str] = {}
    """Python, platform, processor features and the library's switches."""
    unavailable: str | None = None
    in_python: bool = False
    """It was given as a Python object, so no command can name it."""
    strict: bool = False
    require: float | None = None
    options: tuple[str, ...] = ()
    """The other words of the command that a rerun needs."""
    selected: int = 0
    """How many cases it was given. With fewer cells, the column is incomplete."""
    shards: tuple[tuple[int, int], ...] = ()
    """The shards that the column holds, as (i, n); empty for a whole run."""
    times_broken: int = 0
    """How often an error left the worker broken, so that it was restarted."""
    selection: str = ""
    """Equal for shards that were cut from the same list of cases."""
    stale: tuple[str, ...] = ()
    """The cases in its baseline that no longer exist."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.environment})" if self.environment else self.name


class CaseRecord(Record, kw_only=True):
    """A row of the matrix: what the reference makes of one case."""

    id: str
    shape: Shape | None
    """The output's; null for an invalid problem."""
    dropped: Dropped | None
    parameters: int
    layers: tuple[Problem, ...]
    shape_rule: tuple[str, ...] = ()
    """For each axis, the formula of the output's size with the numbers filled in."""
    edges: str = ""
    """What becomes of the pixels beyond the last window."""
    receptive_field: Shape = ()
    family: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    file: str = ""
    """Empty for a shipped case."""
    shipped: bool = False
    definition: Any = None
    digest: str = ""
    """Equal for equal problems with equal numbers."""
    traits: tuple[str, ...] = ()
    unmet: tuple[str, ...] = ()
    """The parts of `expect` that the reference contradicts."""

    @property
    def has_output(self) -> bool:
        """It is valid and not empty, so that only a real convolution can pass it."""
        return self.shape is not None and self.layers[0].batch > 0


class Explanation(FrozenRecord, frozen=True, kw_only=True):
    """One convention that reproduces a cell's whole output, and what follows from it."""

    causes: tuple[Cause, ...]
    detail: str
    convention: Convention
    flip: Flip
    dropped: Dropped | None
    shape_rule: tuple[str, ...] = ()


class Measured(FrozenRecord, frozen=True, kw_only=True):
    """Which pixels the backend really reads, measured with one line of ones at a time."""

    dropped: Dropped
    coverage: tuple[tuple[int, ...], ...]
    """For each axis, the windows over each pixel; a pixel's count is the product over the axes."""
    receptive_field: Shape


class Damage(FrozenRecord, frozen=True, kw_only=True):
    """How a cell fails, over all its calls. A baseline excuses only this."""

    aspects: tuple[FailureAspect, ...]
    wrong: int = 0
    """How many values are wrong."""
    error: float = 0
    """The largest finite error among them."""


class Cell(FrozenRecord, frozen=True, kw_only=True):
    """One backend on one case. Analysis and the gate return new cells, and never change one."""

    case: str
    backend: str
    verdict: Verdict
    causes: tuple[Cause, ...]
    ok: bool
    shape: Shape | None
    dropped: Dropped | None
    emulated: tuple[str, ...]
    flip: Flip
    environment: str = ""
    detail: str = ""
    aspect: Aspect = "values"
    """What is wrong with a mismatch."""
    damage: Damage | None = None
    digest: str = ""
    """Equal for wrong cells of one case whose outputs are the same, bit for bit."""
    brief_search: bool = False
    """The search budget ran out, so only the causes found in earlier cells were tried."""
    convention: Convention | None = None
    shape_rule: tuple[str, ...] = ()
    """Left out where it is the case's."""
    declared: bool = False
    """The backend declares this difference."""
    defect: str | None = None
    """The id of the known defect that this is."""
    baselined: bool = False
    """The baseline lists this failure, or this unsupported case."""
    surprise: str = ""
    """How the cell contradicts the baseline, which fails it whatever its verdict."""
    proves_nothing: bool = False
    """The tolerance is so wide that a gross error, such as all zeros, would have passed."""
    explanations: tuple[Explanation, ...] = ()
    """Every convention that fits, where there are several or the fit could be chance."""
    inconclusive: bool = False
    needs_support: bool = False
    """The fit is claimed only if other cells show the same causes beyond doubt."""
    location: str = ""
    """Where an inconclusive cell is wrong, for when its fit is not claimed."""
    layer: int = 0
    """In a stack, the layer that the verdict is about."""
    call: str = ""
    measured: Measured | None = None
    site: str = ""
    """Where an overrun is, such as `past the end of the input`."""
    after: tuple[str, ...] = ()
    """The earlier cases without which this one passes."""

    @property
    def has_fault_cause(self) -> bool:
        """Its cause is a fault of memory or of threads, and not a convention."""
        return bool(self.causes) and self.verdict != "differs"

    def is_judged(self, case: CaseRecord) -> bool:
        """Say whether a wrong answer would have failed."""
        return case.has_output and self.verdict in JUDGED and not self.proves_nothing

    @property
    def is_right(self) -> bool:
        """It agrees, or differs as the backend declares."""
        return self.verdict == "agree" or self.declared

    @property
    def is_wrong(self) -> bool:
        """There is an answer, and it is not right."""
        return self.verdict in JUDGED and not self.is_right

    @property
    def has_failed(self) -> bool:
        """It is wrong, or the call raised, crashed or hung."""
        return self.verdict not in NOT_RUN and not self.is_right

    @property
    def fitting_conventions(self) -> list[Convention]:
        if self.explanations:
            return [fit.convention for fit in self.explanations]
        return [self.convention] if self.convention else []

    def explained_by(self, explanation: Explanation) -> "Cell":
        return replace(
            self,
            verdict="differs",
            causes=explanation.causes,
            convention=explanation.convention,
            detail=f"The backend {explanation.detail}.",
            flip=explanation.flip,
            dropped=explanation.dropped,
            shape_rule=explanation.shape_rule,
        )

    def unexplained(self, detail: str) -> "Cell":
        return replace(
            self,
            verdict="mismatch",
            causes=(),
            convention=None,
            detail=detail,
            flip="unknown",
            dropped=None,
            shape_rule=(),
        )


class Defect(FrozenRecord, frozen=True, kw_only=True):
    """A known defect that some cell met."""

    id: str
    library: str
    versions: str
    """Those in which it has been seen."""
    reason: str


class Finding(FrozenRecord, frozen=True, kw_only=True):
    """The cells of one backend that have one cause."""

    backend: str
    environment: str = ""
    verdict: Verdict
    causes: tuple[Cause, ...] = ()
    defect: str | None = None
    ok: bool
    count: int
    example: str
    """The id of the clearest case."""
    detail: str
    """That case's detail."""
    shared: str = ""
    """What these cases have in common that the passing ones lack."""
    cases: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """The earlier cases without which the example passes."""


class Change(FrozenRecord, frozen=True, kw_only=True):
    """The cells of one backend that changed in the same way from one column to another."""

    backend: str
    old_environment: str = ""
    environment: str = ""
    old_version: str
    version: str
    kind: ChangeKind
    before: str
    """The verdict with its causes, as in `differs: flip + padding`."""
    after: str
    cases: tuple[str, ...]
    detail: str = ""
    """What the first case showed, on the side where it does not agree."""


class Results(Record, kw_only=True):
    format: Literal[1]
    backends: list[BackendRecord]
    cases: list[CaseRecord]
    cells: list[Cell]
    version: str = ""
    """Of conv-conformance."""
    interrupted: bool = False
    merged: bool = False
    """Merged results claim to be whole, so a missing shard makes them incomplete."""
    carried: list[tuple[int, str]] = []
    """The status and the reason of each merged part that did not pass, or did not come."""
    defects: list[Defect] = []
    findings: list[Finding] = []
    changes: list[Change] = []
    """In merged results, what changed from each column of a backend to its next."""
    gallery: Gallery = field(default_factory=Gallery)
    status: int | None = None
    """The exit status, once the gate has decided."""
    reasons: list[str] = []
    """Why the status is not 0."""

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def strict(self) -> bool:
        return any(backend.strict for backend in self.backends)

    @property
    def shards(self) -> list[tuple[int, int]]:
        return sorted({shard for backend in self.backends for shard in backend.shards})

    def column(self, backend: BackendRecord) -> list[Cell]:
        key = backend.name, backend.environment
        return [cell for cell in self.cells if (cell.backend, cell.environment) == key]

"""Choose swarms, and learn to avoid the settings that a backend declines."""

import random
from collections import Counter
from collections.abc import Collection
from typing import Any

from conformance.backends.declaration import Declaration
from conformance.cases.generator import KNOBS, Swarm
from conformance.reference.dtypes import DTYPES

# A declined setting keeps a little weight, since it may be declined only together with others.
_LEAST_WEIGHT = 0.01


class Swarms:
    """Draws swarms within a backend's declaration. False if a knob has no allowed setting."""

    def __init__(
        self, declaration: Declaration, rng: random.Random, ops: Collection[str] = ()
    ) -> None:
        self._rng = rng
        allowed: dict[str, Collection[Any] | None] = {
            "op": [op for op in declaration.ops if op in ops or not ops],
            "rank": declaration.ranks,
            # Few kernels support uint32 or int64, so those are drawn only if declared.
            "dtype": declaration.dtypes or set(DTYPES) - {"uint32", "int64"},
            "memory": declaration.memory,
            "border": declaration.borders,
        }
        if (features := declaration.features) is not None:
            allowed |= {
                k: [False] for k in ("stride", "dilation", "groups", "bias") if k not in features
            }
            allowed |= {"padding": ["none"]} if "pads" not in features else {}
            allowed |= {"border": ["zeros"]} if "border" not in features else {}
        self._knobs = {
            name: {
                k: w
                for k, w in settings.items()
                if (kept := allowed.get(name)) is None or k in kept
            }
            for name, settings in KNOBS.items()
        }
        self._tried: Counter[tuple[str, Any]] = Counter()
        self._wasted: Counter[tuple[str, Any]] = Counter()

    def __bool__(self) -> bool:
        return all(self._knobs.values())

    def draw(self, count: int) -> list[Swarm]:
        columns = [
            self._rng.choices(
                list(settings),
                [w * self._weight_factor(name, k) for k, w in settings.items()],
                k=count,
            )
            for name, settings in self._knobs.items()
        ]
        return [dict(zip(self._knobs, row, strict=True)) for row in zip(*columns, strict=True)]

    def learn(self, swarm: Swarm, was_useful: bool) -> None:
        self._tried.update(swarm.items())
        if not was_useful:
            self._wasted.update(swarm.items())

    def _weight_factor(self, name: str, setting: Any) -> float:
        """Return a factor that falls as more of a setting's cases go unjudged."""
        tried = self._tried[name, setting] + 2
        share = (tried - self._wasted[name, setting]) / tried
        return max(share**3, _LEAST_WEIGHT * share)

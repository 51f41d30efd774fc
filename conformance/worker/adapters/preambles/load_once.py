"""Keep a runtime's loaded model between inferences, as a deployed program does."""

from typing import Any, Callable

loaded: list[Any] = []


def load_once(model: object, load: Callable[[], Any]) -> Any:
    """Return what `load()` made of this model, and call it again only for another model."""
    if not loaded or loaded[0] != model:
        loaded[:] = model, load()
    return loaded[1]

"""The numbers behind the report's pictures, as `results.json` stores them."""

from collections.abc import Sequence

from msgspec import Struct


class Gallery(Struct, omit_defaults=True):
    pass


def merge_galleries(parts: Sequence[tuple[Gallery, dict[str, str]]]) -> Gallery:
    """Join galleries. Each comes with the environment that each of its backends was given."""
    return Gallery()

"""Which of two columns of a backend is the older one, where their versions can tell."""

import re
from collections.abc import Collection

from packaging.version import InvalidVersion, Version

from conformance.results.schema import BackendRecord

# `git describe` gives the last tag, the number of commits since, and the commit.
_DESCRIBED = re.compile(r"(.+)-[1-9]\d*-g[0-9a-f]{4,}(-dirty)?")

Release = tuple[Version, bool]
"""A release, and whether the build has later commits on top of it."""


def is_older(one: BackendRecord, other: BackendRecord, older: Collection[str] = ()) -> bool:
    """`older` has the environments or versions that the user named as the older ones."""
    if is_named(one, older) != is_named(other, older):
        return is_named(one, older)
    first, second = release_of(one.version), release_of(other.version)
    return first is not None and second is not None and first < second


def is_named(backend: BackendRecord, names: Collection[str]) -> bool:
    return backend.environment in names or backend.version in names


def release_of(version: str) -> Release | None:
    """Leave out a local part such as `+cpu`, which names a build and says nothing of its age."""
    described = _DESCRIBED.fullmatch(version)
    try:
        return Version(Version(described[1] if described else version).public), bool(described)
    except InvalidVersion:
        return None

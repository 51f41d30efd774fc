"""Which of two columns of a backend is the older one, where their versions can tell."""

import re
from collections.abc import Collection

from packaging.version import InvalidVersion, Version

from conformance.results.schema import BackendRecord

# `git describe` gives the last tag, the number of commits since, and the commit.
_DESCRIBED = re.compile(r"(.+)-[1-9]\d*-g[0-9a-f]{4,}(-dirty)?")
# A short commit hash or a day-first date would parse as a version, but has no such order.
_ORDERED = re.compile(r"v?(\d{1,4}|(?!\d+\.\d+\.(19|20)\d\d$)\d+\.\d.*)")

Release = tuple[Version, bool]
"""A release, and whether the build has later commits on top of it."""


def is_older(one: BackendRecord, other: BackendRecord, older: Collection[str] = ()) -> bool:
    """`older` has the environments or versions that the user named as the older ones."""
    if is_named(one, older) != is_named(other, older):
        return is_named(one, older)
    first, second = release_of(one.version), release_of(other.version)
    if first is None or second is None:
        return False
    # Commits on top of 1.0 may be older or newer than 1.0.post1.
    return first < second and not (first[1] and first[0].release == second[0].release)


def age_of(backend: BackendRecord, older: Collection[str]) -> tuple[object, ...]:
    """Sort columns from old to new. A version that cannot be ordered goes last."""
    release = release_of(backend.version)
    return not is_named(backend, older), release is None, release or ()


def is_named(backend: BackendRecord, names: Collection[str]) -> bool:
    return backend.environment in names or backend.version in names


def release_of(version: str) -> Release | None:
    """Leave out a local part such as `+cpu`, which names a build and says nothing of its age."""
    described = _DESCRIBED.fullmatch(version)
    if not _ORDERED.fullmatch(tag := described[1] if described else version):
        return None
    try:
        return Version(Version(tag).public), bool(described)
    except InvalidVersion:
        return None

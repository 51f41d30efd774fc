"""Write an imported case file and its weights, but never over what the user wrote or edited."""

import re
from collections.abc import Mapping
from pathlib import Path

from conformance.support.files import (
    check_replaceable,
    checksum,
    is_unedited,
    with_checksum,
    write_atomically,
)

_KIND = "an imported case file"
_UNSEALED_HEADER = re.compile(rb"# The convolutions of .*\n(# (Note:|Skipped) .*\n)*(?=cases:\n)")


def check_case_file(path: Path) -> None:
    """Refuse a file that is plainly the user's, before the model is read."""
    check_replaceable(
        path, lambda old: is_unedited(old) or _unsealed_cases(old) is not None, _KIND, "--out"
    )


def write_case_file(
    path: Path, header: list[str], cases: str, weights: Mapping[str, bytes]
) -> None:
    """Write the cases and their weights. `weights` maps relative file names to contents."""
    # Release 0.1.0 wrote no checksum, so its file counts as unedited only if its cases equal the
    # new ones.
    check_replaceable(
        path, lambda old: is_unedited(old) or _unsealed_cases(old) == cases.encode(), _KIND, "--out"
    )
    # The case file lists its weights' checksums, so that the next import can tell if they were
    # edited.
    listing = [_listed(name, data) for name, data in weights.items()]
    known = {*listing, *(path.read_text("utf-8").splitlines() if path.is_file() else ())}
    for name in weights:
        _check_weights(path.parent, name, known)
    for name, data in weights.items():
        write_atomically(path.parent / name, data)
    lines = [*[f"# {line}" for line in header], cases.removesuffix("\n"), *listing]
    write_atomically(path, with_checksum("".join(f"{line}\n" for line in lines)))


def _unsealed_cases(path: Path) -> bytes | None:
    """Return the text after the header of a file from release 0.1.0, or None for another file."""
    header = _UNSEALED_HEADER.match(data := path.read_bytes())
    return data[header.end() :] if header else None


def _listed(name: str, data: bytes) -> str:
    return f"# Checksum of {Path(name).name}: {checksum(data)}"


def _check_weights(folder: Path, name: str, known: set[str]) -> None:
    check_replaceable(
        folder / name, lambda old: _listed(name, old.read_bytes()) in known, "a tensor", "--out"
    )

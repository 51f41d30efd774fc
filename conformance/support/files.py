"""Write files atomically, and never overwrite a file that the user wrote or edited."""

import itertools
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from conformance.errors import InputError

Recogniser = Callable[[Path], bool]
"""Says from a file's contents whether conformance wrote it."""

RESULTS = "results.json"
SUPERSEDED = ".superseded"
"""Ends the name of an earlier run's file once a later run has started."""

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d{1,9})")
_SEAL = "This file was generated, and is replaced only while it is unedited. Checksum:"


def is_stream(path: Path) -> bool:
    """Say whether this is a pipe, a device or an open descriptor, which has nothing to replace."""
    is_special = os.path.exists(path) and not (path.is_file() or path.is_dir())  # noqa: PTH110
    return is_special or _descriptor(path) is not None


def is_empty(path: Path) -> bool:
    """Say whether writing here would lose nothing: the path is no regular file, or an empty one."""
    return not os.path.isfile(path) or is_stream(path) or not path.stat().st_size  # noqa: PTH113


def real(path: Path) -> Path:
    """Follow links. `Path.resolve` would raise on a loop."""
    return Path(os.path.realpath(path))


def check_writable(path: Path) -> None:
    """Refuse a file that cannot be written, before any work is spent on its contents."""
    if is_stream(path):
        return
    there = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))  # noqa: PTH110
    if there.is_dir() == (there is path):
        kind = "a folder" if there is path else "not a folder"
        raise InputError(f"cannot write {path}: {there} is {kind}")
    folder = there.resolve().parent if there.is_file() else there
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {folder}")


def check_replaceable(path: Path, is_ours: Recogniser, kind: str, option: str) -> None:
    """Refuse to overwrite a user's file. `option` names the option that chose the path."""
    check_writable(path)
    with writing(path):
        if not (is_empty(path) or is_ours(path)):
            raise InputError(
                f"{path} would be overwritten, but it is not {kind} as conformance wrote it. "
                f"Give {option} another path, or move the file away."
            )


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def with_checksum(text: str, comment: str = "# {}") -> bytes:
    """End a text with a comment that holds its checksum, so that a later edit shows."""
    data = text.encode()
    return data + comment.format(f"{_SEAL} {checksum(data)}").encode() + b"\n"


def is_unedited(path: Path) -> bool:
    """Say whether a file still matches the checksum that `with_checksum` appended."""
    *lines, last = path.read_bytes().splitlines(keepends=True)
    return f"{_SEAL} {checksum(b''.join(lines))}".encode() in last


def write_beside_edits(folder: Path, name: str, texts: Callable[[str], Mapping[str, str]]) -> str:
    """Write files that share a name, each with its checksum, and return the name used.

    `texts` gives each suffix's text for a name. If the user has edited one of the old files, all
    are kept, and the new ones are called `name_2`, `name_3` and so on.
    """
    for stem in numbered(name, "_"):
        files = {folder / f"{stem}{suffix}": text for suffix, text in texts(stem).items()}
        if all(
            is_empty(f) or is_unedited(f) or f.read_bytes() == t.encode() for f, t in files.items()
        ):
            break
    for file, text in files.items():
        write_atomically(file, with_checksum(text))
    return stem


def numbered(name: str, separator: str) -> Iterator[str]:
    """Yield `name`, and then `name` with the numbers 2, 3 and so on."""
    yield name
    yield from (f"{name}{separator}{number}" for number in itertools.count(2))


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one as it was."""
    parts = [data] if isinstance(data, bytes) else data
    if is_stream(path):
        append(path, b"".join(parts))
        return
    with writing(path):
        target = real(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def append(path: Path, data: bytes) -> None:
    # Opened again by name, a redirected /dev/stdout would have an offset of its own, and what the
    # command prints next would land on top of the data.
    descriptor = _descriptor(path)
    with writing(path), open(path if descriptor is None else os.dup(descriptor), "ab") as file:  # noqa: PTH123
        file.write(data)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an OSError into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _descriptor(path: Path) -> int | None:
    named = _DESCRIPTOR.fullmatch(os.fspath(path))
    return None if named is None else int(named[2] or {"out": 1, "err": 2}[named[1]])

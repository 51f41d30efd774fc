"""Write files so that each is either whole or as it was."""

import os
from collections.abc import Iterable
from pathlib import Path

from conformance.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse a file that cannot be written, before any work is spent on its contents."""
    there = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))  # noqa: PTH110
    if there.is_dir() == (there is path):
        kind = "a folder" if there is path else "not a folder"
        raise InputError(f"cannot write {path}: {there} is {kind}")
    folder = there.resolve().parent if there.is_file() else there
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {folder}")


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one as it was."""
    parts = [data] if isinstance(data, bytes) else data
    try:
        if path.exists() and not path.is_file():  # A pipe or a terminal is not to be replaced.
            path.write_bytes(b"".join(parts))
            return
        target = Path(os.path.realpath(path))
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
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None

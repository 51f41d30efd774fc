"""Read and write results. A file is either whole or not there."""

import os
from pathlib import Path

import msgspec

from conformance.errors import InputError
from conformance.results.model import FORMAT, Results


class _Stamp(msgspec.Struct):
    format: int


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one as it was."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def save_results(results: Results, path: Path) -> None:
    write_atomically(path, msgspec.json.encode(results))


def load_results(path: Path) -> Results:
    try:
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_Stamp).format) != FORMAT:
            raise InputError(f"{path} has format {found}, and this release reads format {FORMAT}")
        return msgspec.json.decode(data, type=Results)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a whole results file: {error}") from None

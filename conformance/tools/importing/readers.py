"""Choose the reader for a model, and refuse file formats that can run code when loaded."""

import importlib.util
import os
from pathlib import Path
from typing import Any

from conformance.errors import InputError, UsageError
from conformance.tools.importing.contents import ModelContents
from conformance.tools.importing.inputs import RequestedSizes

_PYTHON_ONLY = {
    ".pt", ".pth", ".pt2", ".ckpt", ".bin", ".pkl", ".pickle", ".joblib", ".h5", ".hdf5", ".keras"
}  # fmt: skip
_ARCHIVE_MARKS = (b"PK\x03\x04", b"\x89HDF", *[bytes([0x80, protocol]) for protocol in range(2, 6)])
_USE_PYTHON = (
    "Export it to ONNX, or load it yourself and call "
    "conformance.import_model(model, example_input, out='cases.yaml') from Python."
)


def read_model(model: Any, example: Any, sizes: RequestedSizes, contents: ModelContents) -> None:
    # Recognise the framework by the names of the base classes, so that none need be imported.
    lineage = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}
    if example is not None and (sizes.dims or sizes.shapes):
        raise UsageError("give an example input, or `dims` and `shapes`, not both")
    if isinstance(model, str | os.PathLike) or type(model).__name__ == "ModelProto":
        if isinstance(model, str | os.PathLike):
            model = Path(model)
            _check_file(model)
        if importlib.util.find_spec("onnx") is None:
            raise UsageError("reading ONNX needs onnx: pip install 'conv-conformance[onnx]'")
        from conformance.tools.importing.onnx_model import read_onnx

        read_onnx(model, example, sizes, contents)
    elif ("keras", "Layer") in lineage:  # On the torch engine, a Keras layer is a Module too.
        from conformance.tools.importing.keras_model import read_keras

        read_keras(model, example, sizes, contents)
    elif ("torch", "Module") in lineage:
        from conformance.tools.importing.torch_model import read_torch

        read_torch(model, example, contents)
    else:
        raise UsageError(
            f"cannot import a {type(model).__name__}; give an ONNX file, a torch.nn.Module "
            "or a Keras 3 model"
        )


def _check_file(path: Path) -> None:
    refusal = InputError(
        f"{path} is not ONNX, and a saved Python model is never opened here, because loading one "
        f"can run code. {_USE_PYTHON}"
    )
    if path.suffix.lower() in _PYTHON_ONLY:
        raise refusal
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not an ONNX file. {_USE_PYTHON}")
        with path.open("rb") as file:
            if file.read(4).startswith(_ARCHIVE_MARKS):
                raise refusal
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None

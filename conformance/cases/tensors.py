"""One tensor of a case: its shape in our axis order, and where its numbers come from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from conformance.cases import schema
from conformance.cases.case import DEFAULT_FILL, Fill, MistakeError, Source
from conformance.cases.integers import EXACT_BELOW, check_integers, large_integers, unrepresentable
from conformance.cases.tensor_files import path_of, read_image, read_npy
from conformance.errors import InputError, suggest
from conformance.reference.dtypes import DTYPES, Array, DType
from conformance.reference.problem import Shape
from conformance.support.validation import KeyPath

_EDGES = {"sobel": [1, 2, 1], "prewitt": [1, 1, 1], "scharr": [3, 10, 3]}
KERNELS: dict[str, Any] = {
    "box": np.full((3, 3), 1 / 9),
    "gaussian": np.outer([1, 2, 1], [1, 2, 1]) / 16,
    "sharpen": [[0, -1, 0], [-1, 5, -1], [0, -1, 0]],
    "laplacian": [[0, 1, 0], [1, -4, 1], [0, 1, 0]],
    "emboss": [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]],
    "identity": [[0, 0, 0], [0, 1, 0], [0, 0, 0]],
    **{f"{name}-x": np.outer(smoothing, [-1, 0, 1]) for name, smoothing in _EDGES.items()},
    **{f"{name}-y": np.outer([-1, 0, 1], smoothing) for name, smoothing in _EDGES.items()},
}

Given = list[Any] | str | schema.TensorSpec


class ShapedSource(Struct, gc=False):
    """A tensor's shape and the source of its numbers."""

    shape: Shape
    """Includes the two leading axes, even where the file left them out."""
    source: Source
    is_plane: bool = False
    """The file gave only spatial axes."""
    is_ambiguous: bool = False
    """The file gave three axes and no layout, so the tensor was read as 1-D."""


class TensorReader:
    """Reads the tensors of one case file. Each file that the tensors name is read only once."""

    def __init__(self, folder: Path, arrays: Mapping[str, Array] | None = None) -> None:
        """`arrays` stand in for files of those names."""
        self._folder = folder
        self._arrays = arrays or {}
        self._files: dict[Any, Array] = {}

    def read(
        self, given: Given, key: KeyPath, dtype: DType, leading: str, channels: int | None = None
    ) -> ShapedSource:
        """Read one tensor, and arrange its axes in the reference's order.

        `leading` holds the letters of the first two axes, such as "nc" or "oi". `channels` is
        passed to `read_image`.
        """
        if isinstance(given, str):
            given = schema.TensorSpec(values=np.asarray(KERNELS[given]).tolist())
        elif isinstance(given, list):
            given = schema.TensorSpec(values=given)
        layout, array = given.layout and given.layout.lower(), None
        if given.file is not None and given.values is not None:
            raise MistakeError(key, "give `file` or `values`, not both")
        if given.values is not None:
            array = numbers(given.values, _storage_dtype(given, dtype), key)
        elif given.file is not None:
            array, layout = self._file(given.file, (*key, "file"), layout, leading, channels)
        elif given.shape is None:
            raise MistakeError(key, "give a `shape` to generate, a `file` to read or `values`")
        shape = tuple(given.shape or ()) if array is None else array.shape
        order = axis_order(layout, len(shape), leading, key)
        ours = _arranged_shape(shape, order)
        if 0 in (ours[1:] if leading == "nc" else ours):
            raise MistakeError(
                key, f"the shape {list(shape)} is empty; only the batch size may be 0"
            )
        edits = tuple(_edit(edit, shape, order, dtype, key) for edit in given.set)
        if array is None:
            source: Source = _fill(given, edits, dtype, key)
        else:
            if given.fill is not None or given.seed is not None:
                raise MistakeError(
                    key,
                    "`fill` and `seed` generate numbers, so they cannot go with `file` or `values`",
                )
            if given.shape is not None and tuple(given.shape) not in (shape, ours, ours[2:]):
                raise MistakeError(
                    (*key, "shape"),
                    f"the data have the shape {list(shape)}, not {given.shape}. "
                    "Correct `shape`, or remove it.",
                )
            source = self._cast(arrange(array, order), given, edits, dtype, key, (*order, channels))
        return ShapedSource(
            ours, source, order[:2] == [None, None], len(shape) == 3 and layout is None
        )

    def read_like(self, given: Given, key: KeyPath, dtype: DType, shape: Shape) -> Source:
        """Read a tensor whose shape follows from the problem, and so may be left out."""
        if isinstance(given, schema.TensorSpec) and not (given.shape or given.file or given.values):
            order = list[int | None](range(len(shape)))
            edited = tuple(_edit(edit, shape, order, dtype, key) for edit in given.set)
            return _fill(given, edited, dtype, key)
        tensor = self.read(given, key, dtype, "nc")
        if tensor.shape[-len(shape) :] != shape or (len(shape) == 1 and not tensor.is_plane):
            found = tensor.shape[2:] if tensor.is_plane else tensor.shape
            raise MistakeError(key, f"it must have the shape {list(shape)}, not {list(found)}")
        if isinstance(source := tensor.source, Fill):
            edits = [schema.Edit(at=e.at[-len(shape) :], value=e.value) for e in source.edits]
            return Fill(source.name, source.seed, source.scale, source.offset, tuple(edits))
        return source.reshape(shape)

    def _file(
        self, name: str, key: KeyPath, layout: str | None, leading: str, channels: int | None
    ) -> tuple[Array, str | None]:
        if name in self._arrays:
            return self._arrays[name], layout
        path = path_of(name, self._folder)
        is_image = path.suffix.lower() != ".npy"
        if (path, channels) not in self._files:
            try:
                if not path.is_file():
                    siblings = [sibling.name for sibling in path.parent.glob("*")][:50]
                    hint = suggest(path.name, siblings) if siblings else ""
                    raise InputError(f"there is no file {path}. {hint}")
                self._files[path, channels] = (
                    read_image(path, channels) if is_image else read_npy(path)
                )
            except (InputError, OSError, ValueError) as error:
                raise MistakeError(key, str(error)) from None
        array = self._files[path, channels]
        if not is_image:
            return array, layout
        return (array[0], None) if len(array) == 1 else (array, f"{leading[1]}hw")

    def _cast(
        self,
        array: Array,
        given: schema.TensorSpec,
        edits: tuple[schema.Edit, ...],
        dtype: DType,
        key: KeyPath,
        arrangement: tuple[int | None, ...],
    ) -> Array:
        """Scale, edit and cast given numbers. Cases that use a file unchanged share one array."""
        is_edited = edits or _is_scaled(given)
        shared = given.file, arrangement, dtype.name
        if given.file and not is_edited and shared in self._files:
            return self._files[shared]
        storage = _storage_dtype(given, dtype)
        check_integers(large_integers(array, storage), storage, key)
        if is_edited:
            array = adjust(array.astype(np.float64), *_scaling(given, key), edits)
        cast = cast_exactly(array, dtype, key)
        if given.file and not is_edited:
            self._files[shared] = cast
        return cast


def numbers(nested: list[Any], dtype: DType, key: KeyPath) -> Array:
    """Return nested lists as an array, and refuse ragged ones and anything but numbers."""
    shape, level = [], [nested]
    while level and all(isinstance(item, list) for item in level):
        lengths = {len(item) for item in level}
        if len(lengths) > 1:
            raise MistakeError(key, f"the lists are ragged: they have lengths {sorted(lengths)}")
        shape.append(lengths.pop())
        level = [item for items in level for item in items]
    for item in level:
        if isinstance(item, list):
            raise MistakeError(key, "the lists are ragged: numbers and lists stand side by side")
        if isinstance(item, bool) or not isinstance(item, int | float):
            hint = " Separate numbers with commas." if " " in str(item) else ""
            raise MistakeError(key, f"{item!r:.40} is not a number.{hint}")
    check_integers(level, dtype, key)
    return np.array(level, np.float64).reshape(shape)


def adjust(array: Array, scale: float, offset: float, edits: tuple[schema.Edit, ...]) -> Array:
    with np.errstate(all="ignore"):
        array = array * scale + offset
    for edit in edits:
        array[tuple(edit.at)] = edit.value
    return array


def cast_exactly(array: Array, dtype: DType, key: KeyPath) -> Array:
    """Cast given numbers. A float may be rounded but not overflow; an integer must be kept."""
    with np.errstate(all="ignore"):
        cast = np.ascontiguousarray(array.astype(dtype.numpy))
        lost = np.isinf(cast) & np.isfinite(array)
        if dtype.is_integer:  # Past 2^53, neither a typed number nor the reference is exact.
            lost = (cast != array) | (np.abs(array.astype(np.float64)) >= EXACT_BELOW)
    if lost.any():
        raise unrepresentable(array[lost][0].item(), dtype, key)
    cast.flags.writeable = False
    return cast


def axis_order(layout: str | None, ndim: int, leading: str, key: KeyPath) -> list[int | None]:
    """Return the index in `layout` of each of the reference's axes, or None for a missing axis."""
    if not 1 <= ndim <= 5:
        raise MistakeError(
            key,
            f"this tensor has {ndim} axes. Give 1 or 2 for a signal or a plane, "
            "or 3, 4 or 5 for a 1-D, 2-D or 3-D layer.",
        )
    if layout is None:
        return [None, None, *range(ndim)] if ndim <= 2 else [*range(ndim)]
    spatial = "".join(sorted(set(layout) - set(leading), key="dhwl".find))
    if len(set(layout)) != len(layout) or spatial not in ("w", "l", "hw", "dhw"):
        examples = ("nchw", "nhwc", "hwc", "chw") if leading == "nc" else ("oihw", "hwio", "ohwi")
        raise MistakeError(
            (*key, "layout"), f"unknown layout '{layout}'. {suggest(layout, examples)}"
        )
    if len(layout) != ndim:
        raise MistakeError(
            (*key, "layout"), f"'{layout}' names {len(layout)} axes, but there are {ndim}"
        )
    return [layout.find(letter) if letter in layout else None for letter in leading + spatial]


def arrange(array: Array, order: list[int | None]) -> Array:
    """Return the array with its axes in the reference's order, given its `axis_order`."""
    present = [axis for axis in order if axis is not None]
    return array.transpose(present).reshape(_arranged_shape(array.shape, order))


def _arranged_shape(shape: Shape, order: list[int | None]) -> Shape:
    return tuple([1 if axis is None else shape[axis] for axis in order])


def _is_scaled(given: schema.TensorSpec) -> bool:
    return given.scale != 1 or given.offset != 0


def _storage_dtype(given: schema.TensorSpec, dtype: DType) -> DType:
    """Return the dtype that must hold a tensor's numbers before any scale or offset is applied."""
    return DTYPES["float64"] if _is_scaled(given) else dtype


def _scaling(given: schema.TensorSpec, key: KeyPath) -> tuple[float, float]:
    if _is_scaled(given):
        check_integers((given.scale, given.offset), DTYPES["float64"], key)
    return float(given.scale), float(given.offset)


def _fill(
    given: schema.TensorSpec, edits: tuple[schema.Edit, ...], dtype: DType, key: KeyPath
) -> Fill:
    name = DEFAULT_FILL.name if given.fill is None else given.fill
    scale, offset = _scaling(given, key)
    if not dtype.is_integer and max(abs(scale), abs(offset)) > dtype.highest:
        cast_exactly(np.array([scale, offset]), dtype, key)
    constants = [edit.value for edit in edits]
    if not isinstance(name, str):
        check_integers([name], _storage_dtype(given, dtype), key)
        name = float(name)
        constants.append(name * scale + offset)
    if constants:
        cast_exactly(np.array(constants), dtype, key)
    fill = Fill(name, given.seed, scale, offset, edits)
    return DEFAULT_FILL if fill == DEFAULT_FILL else fill


def _edit(
    edit: schema.Edit, shape: Shape, order: list[int | None], dtype: DType, key: KeyPath
) -> schema.Edit:
    fits = len(edit.at) == len(shape) and all(
        -n <= i < n for i, n in zip(edit.at, shape, strict=True)
    )
    if not fits:
        raise MistakeError((*key, "set"), f"{edit.at} is not an index into the shape {list(shape)}")
    check_integers([edit.value], dtype, key)
    return schema.Edit(
        at=[0 if axis is None else edit.at[axis] for axis in order], value=float(edit.value)
    )

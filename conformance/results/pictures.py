"""The numbers behind the report's pictures, as `results.json` stores them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from conformance.reference.problem import Shape

SMALL_RUN = 128
"""With at most this many cases, every cell has pictures."""
BUDGET = 2_500_000
"""The bytes of tensors that a larger run keeps."""
WHOLE = ".whole"
"""Ends the name of the picture of a whole tensor, as in `input.whole`."""

Sign = Literal["out-of-range", "fractions", "nan-contained", "nan-spread"]
"""What only a case's numbers can tell, and the table of conventions needs to know."""


class Box(Struct, frozen=True, omit_defaults=True, gc=False):
    """A box of values cut from a tensor, or a scaled-down picture of the whole tensor."""

    shape: Shape
    """The whole tensor's."""
    start: Shape
    """For a picture, the leading indices of the plane that it shows."""
    size: Shape
    dtype: Literal["int8", "float32", "float64", "photo", "heat-map", "error-map"]
    """The narrowest number format that holds the box exactly, or the kind of picture."""
    data: bytes
    """Little-endian and in C order, or a PNG. Bytes carry NaN and Inf, which JSON does not."""
    span: tuple[float, float] | None = None
    """The values at the two ends of a picture's scale."""


class Scene(Struct, frozen=True, omit_defaults=True, gc=False):
    """What is known of a call beyond the boxes that were cut from its tensors."""

    layer: int = 0
    is_measurement: bool = False
    """The call lit one line of pixels in each image, in place of using the case's numbers."""
    focus: Shape = ()
    """The output's index on which the boxes are centred: the worst error, if there is one."""
    wrong: int = 0
    """How many elements of the whole output are not the reference's."""
    signs: tuple[Sign, ...] = ()


class Picture(Struct, omit_defaults=True, gc=False):
    case: str
    backend: str
    priority: int
    """Where there is not room for all, the lowest stay."""
    scene: Scene
    tensors: dict[str, int] = {}
    """Indices into the gallery's tensors: by role, and for `expected`, `actual` and `wrong`."""
    environment: str = ""


class Gallery(Struct, omit_defaults=True):
    pictures: list[Picture] = []
    tensors: list[Box] = []
    """Each is stored once, however many cells show it."""
    is_whole: bool = False
    """It comes of a small run, and has every cell."""


LoosePicture = tuple[Picture, dict[str, Box]]
"""A picture that is in no gallery yet, with its tensors."""


def assemble(loose: Iterable[LoosePicture], *, has_every_cell: bool) -> Gallery:
    """Keep one picture of each cell and layer: all of a small run, or what the budget holds."""
    by_cell: dict[tuple[str, str, str, int], LoosePicture] = {}
    for item in sorted(loose, key=lambda item: (item[0].priority, *_cell(item[0]))):
        by_cell.setdefault(_cell(item[0]), item)
    is_whole = has_every_cell and len({case for case, *_ in by_cell}) <= SMALL_RUN
    pictures, room = [], BUDGET
    numbers: dict[Box, int] = {}
    for picture, tensors in by_cell.values():
        cost = sum([len(tensor.data) for tensor in set(tensors.values()) if tensor not in numbers])
        if is_whole or cost <= room:
            room -= cost
            indices = {role: numbers.setdefault(t, len(numbers)) for role, t in tensors.items()}
            pictures.append(replace(picture, tensors=indices))
    return Gallery(pictures, list(numbers), is_whole)


def merge_galleries(parts: Sequence[tuple[Gallery, dict[str, str]]]) -> Gallery:
    """Join galleries. Each comes with the environment that each of its backends was given."""
    loose = (item for gallery, given in parts for item in _unpacked(gallery, given))
    return assemble(loose, has_every_cell=all(gallery.is_whole for gallery, _ in parts))


def _unpacked(gallery: Gallery, given: dict[str, str]) -> Iterator[LoosePicture]:
    columns = Counter(name for name, _ in {(p.backend, p.environment) for p in gallery.pictures})
    for picture in gallery.pictures:
        # In results that were merged before, one name may stand for several columns.
        if columns[picture.backend] == 1 and picture.backend in given:
            picture = replace(picture, environment=given[picture.backend])
        yield picture, {role: gallery.tensors[number] for role, number in picture.tensors.items()}


def _cell(picture: Picture) -> tuple[str, str, str, int]:
    return picture.case, picture.backend, picture.environment, picture.scene.layer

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

Sign = Literal["out-of-range", "fractions", "nan-contained", "nan-spread"]
"""What only a case's numbers can tell, and the table of conventions needs to know."""


class Box(Struct, frozen=True, gc=False):
    """A box cut from a tensor."""

    shape: Shape
    """The whole tensor's."""
    start: Shape
    size: Shape
    dtype: Literal["int8", "float32", "float64"]
    """The narrowest of these that holds the box exactly."""
    data: bytes
    """Little-endian, in C order. Bytes carry NaN and Inf, which JSON's numbers do not."""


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


Shot = tuple[Picture, dict[str, Box]]
"""A picture that is in no gallery yet, with its tensors."""


def assemble(shots: Iterable[Shot], *, has_every_cell: bool) -> Gallery:
    """Keep one shot of each cell: all of a small run, and otherwise as many as the budget holds."""
    by_cell: dict[tuple[str, str, str], Shot] = {}
    for shot in sorted(shots, key=lambda shot: (shot[0].priority, *_cell(shot[0]))):
        by_cell.setdefault(_cell(shot[0]), shot)
    is_whole = has_every_cell and len({case for case, _, _ in by_cell}) <= SMALL_RUN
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
    shots = (shot for gallery, given in parts for shot in _shots(gallery, given))
    return assemble(shots, has_every_cell=all(gallery.is_whole for gallery, _ in parts))


def _shots(gallery: Gallery, given: dict[str, str]) -> Iterator[Shot]:
    columns = Counter(name for name, _ in {(p.backend, p.environment) for p in gallery.pictures})
    for picture in gallery.pictures:
        # In results that were merged before, one name may stand for several columns.
        if columns[picture.backend] == 1 and picture.backend in given:
            picture = replace(picture, environment=given[picture.backend])
        yield picture, {role: gallery.tensors[number] for role, number in picture.tensors.items()}


def _cell(picture: Picture) -> tuple[str, str, str]:
    return picture.case, picture.backend, picture.environment

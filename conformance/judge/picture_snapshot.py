"""What the report keeps of one call: crops at the worst error, and overviews of large tensors."""

import numpy as np

from conformance.cases.trials import Trial
from conformance.judge import picture_overviews as overviews
from conformance.judge.picture_crops import LONGEST_SIDE, Cropper, space_of_input, space_of_output
from conformance.reference.convention import REFERENCE, Convention, problem_under
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem, Shape
from conformance.reference.tensors import INPUT, OUTPUT, ROLES
from conformance.results.pictures import WHOLE, Box, Scene, Sign

Snapshot = tuple[Scene, dict[str, Box]]


def snapshot(
    trial: Trial, output: Array | None, is_right: bool, convention: Convention = REFERENCE
) -> Snapshot:
    """`convention` is the one that reproduces the output, if any does."""
    instance, problem = trial.instance, trial.instance.problem
    arrays, focus, count = instance.operands.read_by(problem.op), tuple[int, ...](), 0
    # What a library returns for an invalid problem may be uninitialised memory: never publish it.
    if problem.is_valid and problem.batch:
        arrays["expected"] = expected = instance.expectation().values
        if output is not None and output.ndim == expected.ndim and output.dtype.kind != "c":
            arrays["actual"] = output
            if not is_right and output.shape == expected.shape:
                arrays["wrong"] = wrong = instance.expectation().wrong(output)
                count = int(np.count_nonzero(wrong))
                focus = _worst(expected, output, wrong) if count else ()
        focus = focus or _point_of_interest(instance)
    arrays, cropper = {name: a for name, a in arrays.items() if a.size}, Cropper(problem, focus)
    with np.errstate(all="ignore"):
        boxes = {name: cropper.cut(array, _space(name, problem)) for name, array in arrays.items()}
        boxes |= {f"{name}{WHOLE}": box for name, box in _overviews(arrays, boxes, focus).items()}
    signs = signs_of(instance, output, convention)
    return Scene(trial.layer, trial.measured_axis is not None, focus, count, signs), boxes


def signs_of(instance: Instance, output: Array | None, convention: Convention) -> tuple[Sign, ...]:
    """Say what the sums that the backend really took can show of integers and of NaN."""
    problem = problem_under(convention, instance.problem)
    if output is None or not output.size or problem.op != "conv" or not problem.is_valid:
        return ()
    sums, dtype = instance.expectation(convention).sums, OUTPUT.dtype(problem)
    if dtype.is_integer:
        values, signs = sums.values, list[Sign]()
        if values.min() < dtype.lowest - 1 or values.max() > dtype.highest + 1:
            signs.append("out-of-range")
        if sums.is_finite and not sums.is_integral:
            # Only such sums tell rounding to nearest from truncating, whatever a tie does.
            rounds_up = (values > 0) & (values < min(dtype.highest, 1 << 12)) & (values % 1 > 0.6)
            signs += ["fractions"] if rounds_up.any() else []
        return tuple(signs)
    if sums.is_finite or output.shape != sums.values.shape or output.dtype.kind == "c":
        return ()
    reached = np.count_nonzero((sums.forced != 0) | sums.may_be_nan)
    non_finite = output.size - np.count_nonzero(np.isfinite(output))
    if not non_finite or reached == output.size:
        return ()
    return ("nan-spread",) if non_finite > reached else ("nan-contained",)


def _space(name: str, problem: Problem) -> str:
    if name not in ROLES:
        return space_of_output(problem)
    if name == INPUT.name:
        return space_of_input(problem)
    role = ROLES[name]
    if role.layout != "image":
        return role.layout
    return "windows" if role.stage == "products" else space_of_output(problem)


def _overviews(arrays: dict[str, Array], boxes: dict[str, Box], focus: Shape) -> dict[str, Box]:
    """Return a picture of the whole input and of each output, if any of them has been cut."""
    shown = {name: arrays[name] for name in ("input", "expected", "actual") if name in arrays}
    if all(max(array.shape[2:][-2:]) <= LONGEST_SIDE for array in shown.values()):
        return {}
    spans = {"input": overviews.photo_range(shown["input"])} if "input" in shown else {}
    if (span := spans.get("input")) and "expected" in shown:
        spans["expected"] = spans["actual"] = overviews.range_beside(span, shown["expected"])
    found: dict[str, Box] = {}
    for name, array in shown.items():
        box, leading = boxes[name], array.ndim - min(array.ndim - 2, 2)
        wanted = box.start if name == "input" or not focus else focus
        at = tuple([min(index, size - 1) for index, size in zip(wanted, array.shape, strict=True)])
        if (span := spans.get(name)) and array.shape[1] in (1, 3):
            found[name] = overviews.photo(array, at[0], span)
        else:
            found[name] = overviews.heat_map(array, at[:leading])
    if "wrong" in arrays:
        found["wrong"] = overviews.error_map(arrays["actual"], arrays["expected"], arrays["wrong"])
    return found


def _worst(expected: Array, output: Array, wrong: Array) -> Shape:
    with np.errstate(all="ignore"):
        errors = output.astype(expected.dtype, copy=False) - expected
    np.abs(errors, out=errors)
    if not wrong.flat[worst := int(errors.argmax())]:  # `argmax` takes a NaN for the largest.
        worst = int(np.where(wrong, errors, -1).argmax())
    return _index(worst, wrong.shape)


def _point_of_interest(instance: Instance) -> Shape:
    """Choose where to look at a right output: at a NaN, at dropped pixels, or at the start."""
    problem, sums = instance.problem, instance.expectation().sums
    if not sums.is_finite:
        return _index(int((sums.forced != 0).argmax()), sums.values.shape)
    can_drop = problem.op in ("conv", "grad-input")
    axes = zip(problem.axes, problem.output_shape[2:], strict=True)
    return (0, 0, *[size - 1 if can_drop and a.remainder > a.after else 0 for a, size in axes])


def _index(flat: int, shape: Shape) -> Shape:
    return tuple(map(int, np.unravel_index(flat, shape)))

"""What the sampler keeps, and how tensors are cut."""

import io
import random
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from PIL import Image

from conformance.cases.loader import load_cases
from conformance.cases.trials import trials_of
from conformance.judge.picture_sampler import PictureSampler
from conformance.judge.verdict import AGREE, Judgement
from conformance.results import pictures
from conformance.results.pictures import SMALL_RUN, Gallery, merge_galleries

MISMATCH = Judgement("mismatch", "No convention reproduces it.")


def right(case, trial):
    instance = trial.instance
    return instance.expectation().values.astype(instance.problem.dtype), AGREE


def wrong_at(index, value=1000):
    def backend(case, trial):
        output = right(case, trial)[0].copy()
        output[index] += value
        return output, MISMATCH

    return backend


def sample(cases, backends, seed=0):
    """Interleave the backends' answers at random, each in the order of the cases."""
    calls = [(case, trial) for case in cases for trial in trials_of(case)]
    queues = {name: iter(calls) for name in backends}
    turns = [name for name in backends for _ in calls]
    random.Random(seed).shuffle(turns)
    sampler = PictureSampler()
    for name in turns:
        case, trial = next(queues[name])
        output, judgement = backends[name](case, trial)
        sampler.see(case, name, trial, SimpleNamespace(output=output), judgement)
    return msgspec.json.decode(msgspec.json.encode(sampler.gallery()), type=Gallery)


def box(gallery, picture, role):
    """Return a picture's values, and the index that cuts them from the whole tensor."""
    tensor = gallery.tensors[picture.tensors[role]]
    index = tuple(slice(a, a + n) for a, n in zip(tensor.start, tensor.size, strict=True))
    return np.frombuffer(tensor.data, tensor.dtype).reshape(tensor.size), index


@pytest.fixture
def cases(write):
    return lambda *lines: load_cases([write("cases.yaml", "cases:\n- " + "\n- ".join(lines))])


@pytest.fixture
def many(cases):
    """A sweep from large to small, and after it one case that somebody wrote."""
    widths = list(range(SMALL_RUN + 80, 3, -1))
    return cases(
        f"{{id: s, input: {{shape: [3, $n]}}, kernel: box, sweep: {{$n: {widths}}}}}",
        "{id: written, input: {shape: [9, 99]}, kernel: box}",
    )


def test_a_small_run_has_every_cell_and_stores_equal_tensors_once(cases):
    loaded = cases("{id: s, input: {shape: [5, $n]}, kernel: sobel-x, sweep: {$n: [4, 5, 6]}}")
    refuses = lambda case, trial: (None, Judgement("unsupported"))  # noqa: E731
    gallery = sample(loaded, {"a": right, "b": right, "c": refuses})
    assert {(p.case, p.backend) for p in gallery.pictures} == {
        (case.id, name) for case in loaded for name in "abc"
    }
    assert len(gallery.tensors) == 3 + 3 + 1  # The inputs, the outputs and the kernel.


def test_a_large_run_keeps_written_cases_and_the_smallest_failure(many):
    gallery = sample(many, {"good": right, "bad": wrong_at((0, 0, 0, 0))})
    kept = {
        name: [p.case for p in gallery.pictures if p.backend == name] for name in ("good", "bad")
    }
    assert kept["good"] == ["written"]
    assert kept["bad"][0] == "s[n=4]"
    assert {"written", many[0].id} <= set(kept["bad"])
    assert len(kept["bad"]) < SMALL_RUN / 2


def test_the_order_of_answers_changes_nothing(many):
    backends = {"good": right, "bad": wrong_at((0, 0, 0, 0)), "worse": wrong_at((0, 0, 0, 1))}
    first, *others = [sample(many, backends, seed) for seed in range(3)]
    assert others == [first, first]


@pytest.mark.parametrize(
    ("keys", "index"),
    [
        ("input: {shape: [3, 2, 90, 200]}, kernel: {shape: [40, 2, 3, 3]}", (2, 33, 70, 150)),
        ("input: {shape: [1, 2, 5000]}, kernel: {shape: [3, 2, 4]}", (0, 2, 4000)),
        ("input: {shape: [1, 1, 20, 40, 40]}, kernel: {shape: [2, 1, 2, 2, 2]}", (0, 1, 17, 37, 0)),
        (
            "op: conv-transpose, input: {shape: [1, 2, 40, 40]}, kernel: {shape: [2, 9, 3, 3]},"
            " stride: 2",
            (0, 8, 80, 3),
        ),
        ("op: grad-input, input: {shape: [70, 70]}, kernel: {shape: [3, 3]}", (0, 0, 60, 60)),
        (
            "op: grad-kernel, input: {shape: [1, 30, 5, 5]}, kernel: {shape: [30, 30, 3, 3]}",
            (29, 28, 1, 2),
        ),
    ],
)
def test_a_large_tensor_is_cut_around_its_worst_error(cases, keys, index):
    [case] = cases(f"{{id: big, {keys}}}")
    gallery = sample([case], {"bad": wrong_at(index)})
    [picture] = gallery.pictures
    assert (picture.scene.focus, picture.scene.wrong) == (index, 1)
    instance = next(trials_of(case)).instance
    whole = instance.operands.tensors | {"expected": instance.expectation().values}
    for role in whole.keys() & picture.tensors.keys():
        values, cut = box(gallery, picture, role)
        assert np.array_equal(values, whole[role][cut])
        assert values.size <= 3072
    actual, expected, wrong = (box(gallery, picture, r)[0] for r in ("actual", "expected", "wrong"))
    assert (actual - expected)[wrong == 1].tolist() == [1000]
    assert np.count_nonzero(actual != expected) == 1


def test_an_answer_within_its_tolerance_keeps_its_own_numbers(cases):
    loaded = cases("{id: a, input: [[1, 2]], kernel: [[3]]}")
    noisy = lambda *call: (right(*call)[0] + 2**-20, AGREE)  # noqa: E731
    gallery = sample(loaded, {"direct": right, "fft": noisy})
    firsts = {p.backend: box(gallery, p, "actual")[0].flat[0] for p in gallery.pictures}
    assert firsts == {"direct": 3, "fft": 3 + 2**-20}


@pytest.mark.parametrize(
    "output",
    [
        np.ones((), "f4"),
        np.ones((1, 1, 0, 2), "f4"),
        np.ones((1, 1, 99, 1), "bfloat16"),
        *[np.ones((1, 1, 1, 2), dtype) for dtype in ("bool", "uint64", "complex64", "longdouble")],
    ],
)
def test_an_output_of_any_shape_and_dtype_leaves_a_picture(cases, output):
    loaded = cases(
        "{id: a, input: [[1, .nan]], kernel: [[3]]}",
        "{id: b, input: [[1, 2]], kernel: [[0.7]], dtype: uint8}",
    )
    gallery = sample(loaded, {"a": lambda *_: (output, MISMATCH)})
    assert ["expected" in picture.tensors for picture in gallery.pictures] == [True, True]


def test_nan_infinity_and_every_bit_of_a_double_survive(cases):
    loaded = cases("{id: odd, input: [[.nan, .inf, -.inf, 0.1]], kernel: [[1]], dtype: float64}")
    gallery = sample(loaded, {"a": right})
    values, _ = box(gallery, gallery.pictures[0], "actual")
    assert np.array_equal(values.ravel(), [np.nan, np.inf, -np.inf, 0.1], equal_nan=True)


def test_a_nan_is_the_worst_error(cases):
    loaded = cases("{id: a, input: {shape: [1, 4]}, kernel: [[1]]}")
    gallery = sample(loaded, {"a": wrong_at((0, 0, 0), [1e9, 0, np.nan, 0])})
    assert gallery.pictures[0].scene.focus == (0, 0, 0, 2)


def test_the_answer_to_an_invalid_problem_is_not_published(cases):
    loaded = cases("{id: a, input: {shape: [2, 2]}, kernel: box, expect: {error: true}}")
    gallery = sample(loaded, {"a": lambda *_: (np.ones((1, 1, 2, 2), "f4"), MISMATCH)})
    assert set(gallery.pictures[0].tensors) == {"input", "kernel"}


def test_a_stack_has_a_picture_of_each_layer(cases):
    loaded = cases("{id: a, input: {shape: [9, 9]}, layers: [{kernel: box, repeat: 3}]}")

    def backend(case, trial):
        return (wrong_at((0, 0, 0, 0)) if trial.layer == 1 else right)(case, trial)

    scenes = [picture.scene for picture in sample(loaded, {"a": backend}).pictures]
    assert {scene.layer: scene.wrong for scene in scenes} == {0: 0, 1: 1, 2: 0}


@pytest.mark.parametrize("index", [(0, 0, 0, 0), (0, 1, 997, 1497), (0, 1, 501, 333)])
def test_one_wrong_pixel_shows_in_the_picture_of_a_whole_output(cases, index):
    loaded = cases("{id: a, input: {shape: [1, 1, 1000, 1500]}, kernel: {shape: [2, 1, 3, 3]}}")
    gallery = sample(loaded, {"a": wrong_at(index, 1)})
    whole = gallery.tensors[gallery.pictures[0].tensors["wrong.whole"]]
    opacity = np.asarray(Image.open(io.BytesIO(whole.data)).convert("RGBA"))[..., 3]
    [place] = np.argwhere(opacity)
    assert np.allclose(place / opacity.shape, np.divide(index[2:], (998, 1498)), atol=0.02)


def test_merging_names_the_environments_and_keeps_each_cell_its_own_numbers(cases):
    loaded = cases("{id: a, input: [[1, 2]], kernel: [[3]]}")
    old, new = (sample(loaded, {"lib": b}) for b in (right, wrong_at((0, 0, 0, 1), 4)))
    merged = merge_galleries([(old, {"lib": "1.0"}), (new, {"lib": "2.0"})])
    outputs = {p.environment: box(merged, p, "actual")[0].ravel().tolist() for p in merged.pictures}
    assert outputs == {"1.0": [3, 6], "2.0": [3, 10]}
    assert merge_galleries([(merged, {"lib": "2.0"})]) == merged


def test_the_budget_holds_and_spares_the_examples(many, monkeypatch):
    monkeypatch.setattr(pictures, "BUDGET", 3000)
    shards = [sample(many[n::3], {"bad": wrong_at((0, 0, 0, 0))}) for n in range(3)]
    assert sum(len(shard.pictures) for shard in shards) == len(many)
    merged = merge_galleries([(shard, {}) for shard in shards])
    assert sum(len(tensor.data) for tensor in merged.tensors) <= 3000
    assert "s[n=4]" in {picture.case for picture in merged.pictures}

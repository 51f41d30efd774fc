import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from conformance import InputError, UsageError
from conformance.cases import schema
from conformance.cases.covering import cover
from conformance.cases.data import operands_of
from conformance.cases.generator import KNOBS, draw
from conformance.cases.loader import load_cases
from conformance.cases.selection import select
from conformance.cases.tensor_files import SUITE
from conformance.cases.writer import definition_of, dump_cases
from conformance.judge.row import record_of
from conformance.support.yamlio import read_yaml

CLEAN = """\
cases:
  - id: a
    input: {shape: [10, 10], fill: uniform, scale: 0.001}
    kernel: sobel-x
    bias: true
    stride: 2
    padding: same-lower
    border: reflect
    dtype: float64
"""
PLAIN = "input: {shape: [4, 4]}, kernel: box"


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "case.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_cases([path])

    return load


@pytest.fixture
def one(load):
    return lambda keys: load(f"cases: [{{id: a, {keys}}}]")[0]


def contents(case):
    (layer,) = case.layers
    return layer.problem, {k: v.tobytes() for k, v in operands_of(layer).tensors.items()}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper(),
        CLEAN.title(),
        f"---\n{CLEAN}...\n",
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", "1/1000"),
        CLEAN.replace("[10, 10]", "[010, 10.0]"),
        CLEAN.replace("stride: 2", "stride: '2'"),
        CLEAN.replace("true", "Yes"),
        CLEAN.replace("same-lower", "SAME_LOWER").replace("sobel-x", "sobel_x"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert contents(load(saved)[0]) == contents(load(CLEAN)[0])


@pytest.mark.parametrize("text", ["010", "1e3", "no", "null", "1.10", "2024-01-02"])
def test_an_id_stays_text(load, text):
    assert load(f"cases: [{{id: {text}, {PLAIN}}}]")[0].id == text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stride", "strides", ":6: strides: unknown key. Did you mean 'stride'?"),
        ("reflect", "reflct", ":8: border: unknown value 'reflct'. Did you mean 'reflect'?"),
        ("sobel-x", "sobel", ":4: kernel: unknown value 'sobel'. Did you mean 'sobel-"),
        ("fill", "fil", ":3: input.fil: unknown key. Did you mean 'fill'?"),
        ("stride: 2", "stride: 0", ":6: stride: expected a whole number >= 1"),
        ("stride: 2", "stride: 1.5", ":6: stride: expected a whole number"),
        (
            "stride: 2",
            "stride: [1, 2, 3]",
            ":6: stride: give one number, or one for each of: height, width",
        ),
        ("bias: true", "bias: [1, 2]", ":5: bias: it must have the shape [1], not [2]"),
        ("bias: true", "Stride: 1", ":6: stride: this key is given twice"),
        ("bias: true", "groups: 2", ":5: groups: 2 must divide"),
        ("sobel-x", "[[1, 2], [3]]", ":4: kernel: the lists are ragged"),
        (
            "sobel-x",
            "[[1 2], [3 4]]",
            ":4: kernel: '1 2' is not a number. Separate numbers with commas.",
        ),
        ("sobel-x", "{shape: [1, 3, 3, 3]}", "Did you mean [1, 1, 3, 3]"),
        ("sobel-x", "{file: absent.npy}", ":4: kernel.file: there is no file"),
        (
            "[10, 10]",
            "[3, 10, 10]",
            ":3: input: three axes are ambiguous beside this kernel; add `layout",
        ),
        ("[10, 10]", "[0, 10]", ":3: input: the shape [0, 10] is empty"),
        ("    bias", "\tbias", "Indent with spaces"),
        ("    kernel: sobel-x\n", "", "the key 'kernel' is missing"),
        ("sobel-x", "!!python/object/apply:os.getcwd []", ":4: the tag"),
        ("cases", "case", "Did you mean 'cases'?"),
        (CLEAN, "", ":1: the file is empty"),
        (CLEAN, "cases: []", ":1: cases: expected a list of length >= 1"),
        (CLEAN, CLEAN + CLEAN[7:], ":10: id: 'a' is a duplicate of the id at"),
        (CLEAN, f"{CLEAN}---\n{CLEAN}", "a second document"),
    ],
)
def test_a_mistake_gives_file_line_key_and_a_suggestion(load, old, new, message):
    with pytest.raises(InputError, match=r"case\.yaml:\d+") as raised:
        load(CLEAN.replace(old, new))
    assert message in str(raised.value)


def test_the_command_exits_with_2_on_a_mistake(command, write):
    done = command("run", write("bad.yaml", CLEAN.replace("stride", "strid")), "-b", "opencv")
    assert done.status == 2
    assert "bad.yaml:6: strid: unknown key" in done.err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("input: {shape: [2, 2]}, kernel: box", "add `expect: {error: true}`"),
        (f"{PLAIN}, bias: 1", "give `true`, or a list such as [1]"),
        ("input: {shape: [3, 3], fill: 300}, kernel: box, dtype: uint8", "uint8 cannot hold 300"),
        (f"{PLAIN}, expect: {{error: true, shape: [2, 2]}}", "has no output"),
        (f"{PLAIN}, expect: {{shape: }}", "expect.shape: it is blank"),
        (f"{PLAIN}, Expect: {{coverage: {{corner: }}}}", "it is blank"),
        (f"{PLAIN}, expect: {{}}", "expect: it is blank"),
        ("input: [[300]], kernel: [[1]], dtype: uint8", "uint8 cannot hold 300"),
        ("input: [[0.5]], kernel: [[1]], dtype: uint8", "uint8 cannot hold 0.5"),
        ("input: [[1e39]], kernel: [[1]]", "float32 cannot hold 1e+39"),
        ("input: [[1e400]], kernel: [[1]]", "'1e400' is not a number"),
        ("input: {shape: [4, 4], scale: 1e5}, kernel: box, dtype: float16", "cannot hold 100000"),
        ("input: [[1]], kernel: box, sweep: {bias: [true]}", "every combination is invalid"),
        (f"{PLAIN}, stride:\N{NO-BREAK SPACE}2", "no-break space"),
        (f"{PLAIN}, sweep: {{strid: [1]}}", "sweep.strid: unknown key. Did you mean 'stride'?"),
        (f"{PLAIN}, sweep: {{stride: [1, 0]}}", "sweep.stride[1]: expected a whole number >= 1"),
        (f"{PLAIN}, sweep: {{$n: [1]}}", "not used"),
        (f"{PLAIN}, stride: $s, sweep: {{bias: [true]}}", "$s is not in the sweep"),
    ],
)
def test_keys_that_do_not_fit_together(one, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        one(keys)


BOMB = "anchors:\n  - &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
HUNDRED = list(range(1, 101))
FIFTY = HUNDRED[:50]


@pytest.mark.parametrize(
    "text",
    [
        BOMB,
        "cases: " + "[" * 100_000,
        "anchors:\n  - &a0 []\n" + "".join(f"  - &a{n + 1} [*a{n}]\n" for n in range(2000)),
        "cases: [{id: a, input: {shape: [100000, 100000]}, kernel: box}]",
        f"cases: [{{id: a, {PLAIN}, padding: 1000000, stride: 1000000}}]",
        "cases: [{id: a, input: {shape: [1, 1, 9000, 9000]}, kernel: {shape: [64, 1, 1, 1]}}]",
        "cases: [{id: a, input: {shape: [8000, 8000]}, kernel: {shape: [999, 999]}}]",
        f"cases: [{{id: a, {PLAIN},"
        f" sweep: {{stride: {HUNDRED}, padding: {HUNDRED}, calls: {HUNDRED}}}}}]",
        "#" * (65 << 20),
        f"anchors: [&long {'x' * (1 << 20)}]\ncases: [{{tags: [{'*long, ' * 5000}]}}]",
        "cases:\n"
        + f"- {{id: a, {PLAIN}, sweep: {{stride: {HUNDRED}, padding: {HUNDRED}}}}}\n" * 101,
        f"cases: [{{id: a, {PLAIN}, combine: triples,"
        f" sweep: {{stride: {FIFTY}, padding: {FIFTY}, calls: {FIFTY}, dilation: {FIFTY}}}}}]",
        f"cases: [{{id: a, {PLAIN}, dilation: 100000, expect: {{error: true}}}}]",
        "cases: [{id: a, input: [[1]], layers: [{kernel: [[1]], repeat: 999}, {repeat: 2}]}]",
    ],
    ids=[
        "aliases",
        "nesting",
        "nested-aliases",
        "input",
        "padded",
        "output",
        "work",
        "sweep",
        "file",
        "aliased-text",
        "many-sweeps",
        "triples",
        "dilated",
        "layers",
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, text):
    (tmp_path / "big.yaml").write_text(text)
    script = 'ulimit -v 2000000; exec "$0" -m conformance run big.yaml -b exec:true'
    done = subprocess.run(
        ["sh", "-c", script, sys.executable],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (
        done.returncode,
        bool(re.search("limit|maximum", done.stderr)),
        "Traceback" in done.stderr,
    ) == (2, True, False)


def test_layouts_are_put_in_our_order(one, tmp_path):
    image, kernel = np.arange(24.0).reshape(2, 4, 3), np.arange(12.0).reshape(1, 2, 3, 2)
    np.save(tmp_path / "x.npy", np.asfortranarray(image.astype(">f4")))
    case = one(
        f"input: {{file: x.npy, layout: HWC}}, kernel: {{values: {kernel.tolist()}, layout: hwio}}"
    )
    operands = operands_of(case.layers[0])
    assert np.array_equal(operands.input, image.transpose(2, 0, 1)[None])
    assert np.array_equal(operands.kernel, kernel.transpose(3, 2, 0, 1))


COLOUR = np.arange(60, dtype=np.uint8).reshape(4, 5, 3) * 4
GREY = COLOUR[..., 0]


@pytest.mark.parametrize(
    ("image", "kernel", "planes"),
    [
        (Image.fromarray(GREY), "box", GREY[None]),
        (Image.fromarray(GREY).convert("LA"), "box", GREY[None]),
        (Image.fromarray(GREY).convert("P"), "box", GREY[None]),
        (Image.fromarray(GREY).convert("RGB"), "{shape: [1, 1, 1, 1]}", GREY[None]),
        (Image.fromarray(GREY.astype(np.uint16) * 256), "box", GREY[None] * 256.0),
        (Image.fromarray(COLOUR), "box", COLOUR.transpose(2, 0, 1)),
        (Image.fromarray(COLOUR).quantize(), "box", COLOUR.transpose(2, 0, 1)),
        (
            Image.fromarray(COLOUR).convert("RGBA"),
            "{shape: [2, 3, 1, 1]}",
            COLOUR.transpose(2, 0, 1),
        ),
        (
            Image.fromarray(np.dstack([COLOUR, GREY])),
            "{shape: [1, 4, 1, 1]}",
            np.dstack([COLOUR, GREY]).transpose(2, 0, 1),
        ),
    ],
)
def test_images_give_their_pixel_values(one, tmp_path, image, kernel, planes):
    image.save(tmp_path / "photo.PNG")
    case = one(f"input: {{file: photo.PNG}}, kernel: {kernel}")
    assert np.array_equal(operands_of(case.layers[0]).input, planes[None])


def test_files_that_cannot_be_read_whole_are_refused(one, tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}]), allow_pickle=True)
    (tmp_path / "cut.png").write_bytes((SUITE / "shapes.png").read_bytes()[:400])
    (tmp_path / "deep.ppm").write_bytes(b"P6 4 4 65535 " + bytes(96))
    (tmp_path / "twelve.ppm").write_bytes(b"P6 4 4 4095 " + bytes(96))
    (tmp_path / "script.png").write_bytes(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 4 4\n")
    page = Image.fromarray(GREY)
    page.save(tmp_path / "pages.tiff", save_all=True, append_images=[page])
    for name, message in (
        ("pickled.npy", "not a .npy"),
        ("cut.png", "cannot be read"),
        ("deep.ppm", "16-bit"),
        ("twelve.ppm", "would be rescaled"),
        ("script.png", "is none of"),
        ("pages.tiff", "several frames"),
    ):
        with pytest.raises(InputError, match=message):
            one(f"input: {{file: {name}}}, kernel: box")


def test_a_sweep_makes_a_case_for_each_combination(load):
    cases = load(
        "cases: [{id: s, input: {shape: [1, $g*2, 5, 5]}, kernel: {shape: [$g, 2, 3, 3]},"
        " groups: $g, sweep: {$g: [1, 3], padding: [same, [0, 1]]}}]"
    )
    assert [case.id for case in cases] == [
        f"s[g={g},padding={p}]" for g in (1, 3) for p in ("same", "0x1")
    ]
    assert cases[3].layers[0].problem.output_shape == (1, 3, 3, 5)


@pytest.mark.parametrize("strength", [2, 3])
def test_a_covering_array_meets_every_combination_that_is_allowed(strength):
    sizes, rows = [3, 2, 4, 3, 2, 3], []
    cover(sizes, strength, lambda row: row[:2] != (0, 0) and not rows.append(row), "key")
    allowed = [row for row in itertools.product(*map(range, sizes)) if row[:2] != (0, 0)]
    for columns in itertools.combinations(range(len(sizes)), strength):
        assert {tuple(r[c] for c in columns) for r in rows} == {
            tuple(r[c] for c in columns) for r in allowed
        }
    assert len(rows) < len(allowed) / 4


def test_the_numbers_are_the_same_everywhere(one):
    # Stored results and fuzzed cases depend on this stream, so it must never change.
    operands = operands_of(
        one("input: {shape: [1, 5]}, kernel: {shape: [1, 2], fill: uniform}").layers[0]
    )
    assert operands.input.ravel().tolist() == [8, 9, -9, -7, 7]
    assert operands.kernel.ravel().tolist() == [0.641442060470581, 0.007575818337500095]


@pytest.mark.parametrize(
    ("expect", "is_met"),
    [
        ("values: [[0.33, 0.67]]", True),
        ("values: [[0.3, 0.7]]", True),
        ("values: [[0.30, 0.70]]", False),
        ("values: [[0, 1]]", False),
        ("values: [[1/3, 2/3]]", True),
        ("values: [[0.33]]", False),
        ("shape: [1, 2], dropped: [[], []], parameters: 1, receptive_field: 1", True),
        ("shape: [1, 1, 2, 1]", False),
        ("dropped: [[], [1]]", False),
        ("parameters: 2", False),
        ("receptive_field: [1, 2]", False),
        ("coverage: [[1, 1]]", True),
        ("coverage: [[1, 2]]", False),
        ("coverage: {corner: 2}", False),
        ("error: true", False),
    ],
)
def test_expectations_are_checked_against_the_reference(one, expect, is_met):
    case = one(f"input: [[1, 2]], kernel: [[1/3]], expect: {{{expect}}}")
    assert (record_of(case).unmet == ()) == is_met


def test_selection(load):
    cases = load(
        "cases:\n" + "".join(f"- {{id: c{n}, tags: [t{n % 2}], {PLAIN}}}\n" for n in range(5))
    )

    def ids(**how):
        return "".join(case.id[1] for case in select(cases, **how))

    assert ids(keyword="T1") == "13"
    assert ids(keyword="not (t1 or c0) and case") == "24"
    assert ids(ids=["c3"]) == "3"
    assert [ids(shard=(n, 2)) for n in (1, 2)] == ["024", "13"]
    for how in {"keyword": "a b"}, {"keyword": "a (b)"}, {"ids": ["c9"]}:
        with pytest.raises(UsageError):
            ids(**how)


def test_only_shipped_cases_are_left_out_for_being_slow(load, tmp_path):
    assert len(load(f"cases: [{{id: a, tags: slow, {PLAIN}}}]")) == 1
    copy = tmp_path / "stacks.yaml"
    copy.write_bytes((SUITE / "stacks.yaml").read_bytes())
    assert all(case.is_shipped and "slow" not in case.tags for case in load_cases([copy]))
    assert any("slow" in case.tags for case in load_cases([copy], slow=True))
    copy.write_text(copy.read_text() + "# edited\n")
    assert not any(case.is_shipped for case in load_cases([copy]))


def test_the_published_schema_is_current_and_takes_the_suite():
    published = json.loads((Path(__file__).parents[1] / "docs" / "cases.schema.json").read_text())
    assert published == schema.json_schema(), "run: conformance schema > docs/cases.schema.json"
    validator = jsonschema.Draft202012Validator(published)
    for name in "flip", "shapes", "stacks", "geometry", "transposed":
        validator.validate(read_yaml(SUITE / f"{name}.yaml", schema.TEXT_KEYS))
    assert not validator.is_valid({"cases": [{"id": "a", "input": [[1]], "strides": 2}]})


@given(st.randoms(use_true_random=True))
def test_a_written_case_loads_as_it_was(tmp_path_factory, rng):
    case = draw(rng.choice, {name: rng.choice(list(knob)) for name, knob in KNOBS.items()}).case()
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(dump_cases([{"id": "a", **definition_of(case.layers[0])}]))
    assert contents(load_cases([path])[0]) == contents(case)


JUNK = [
    "",
    "0",
    "-1",
    "1e9",
    ".nan",
    "[]",
    "{}",
    "[[]]",
    "null",
    "true",
    "*x",
    "&x ",
    "$k",
    "é",
    "\0",
    "? ",
    "9" * 30,
]
WORDS = [
    *schema.CaseSpec.__struct_fields__,
    *schema.TensorSpec.__struct_fields__,
    *schema.Expect.__struct_fields__,
    "sweep",
    "<<",
]


@settings(max_examples=400)
@given(st.randoms(use_true_random=True), st.sampled_from(["flip", "stacks", "edges", "borders"]))
def test_a_damaged_file_loads_or_is_refused_in_words(tmp_path_factory, rng, name):
    tokens = re.findall(r"\s+|[\w.$-]+|.", (SUITE / f"{name}.yaml").read_text())
    for _ in range(rng.randint(1, 3)):
        words = [index for index, token in enumerate(tokens) if re.match(r"\w", token)]
        tokens[rng.choice(words)] = rng.choice(JUNK + WORDS)
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text("".join(tokens))
    try:
        outcome = [record_of(case).id for case in load_cases([path])]
    except InputError as error:
        outcome = re.match(r".*damaged\.yaml:\d+: ", str(error))
    assert outcome


def test_a_baseline_in_a_folder_of_cases_is_passed_over(write):
    write("folder/baseline.yaml", "baseline: 1\nbackends: []")
    assert len(load_cases([write("folder/cases.yaml", CLEAN).parent])) == 1


@pytest.mark.parametrize("text", [CLEAN + "---\n", CLEAN + "anchors: [&a 1, &a 2]\n"])
def test_a_mistake_is_placed_in_any_file_that_can_be_read(load, text):
    with pytest.raises(InputError, match=r"case\.yaml:6: strid: unknown key"):
        load(text.replace("stride", "strid"))


def test_a_long_run_of_digits_is_no_number(one):
    with pytest.raises(InputError, match="is not a number"):
        one(f"input: [[{'1' * 1_000_000}x]], kernel: box")


def test_one_file_serves_a_kernel_and_its_transpose(load, tmp_path):
    np.save(tmp_path / "k.npy", np.arange(4.0).reshape(1, 1, 2, 2))
    keys = "input: {shape: [1, 2, 3, 3]}, kernel: {file: k.npy, layout: hwio}"
    cases = load(f"cases: [{{id: a, {keys}}}, {{id: b, op: conv-transpose, {keys}}}]")
    kernels = [case.layers[0].sources["kernel"].ravel().tolist() for case in cases]
    assert kernels == [[0, 2, 1, 3], [0, 1, 2, 3]]


def test_a_linked_folder_is_read_and_a_hidden_one_is_not(write, tmp_path):
    for folder in "cases", "cases/.hidden", "elsewhere":
        write(f"{folder}/c.YML", f"cases: [{{id: {folder}, {PLAIN}}}]")
    for name, target in {"more": "../elsewhere", "loop": ".", "again": "."}.items():
        (tmp_path / "cases" / name).symlink_to(target)
    assert [case.id for case in load_cases([tmp_path / "cases"])] == ["cases", "elsewhere"]

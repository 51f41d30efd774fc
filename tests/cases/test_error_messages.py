"""A mistake in a case file is refused with its place and a suggestion."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance import InputError
from conformance.cases import schema
from conformance.cases.loader import load_cases
from conformance.cases.tensor_files import SUITE
from conformance.judge.row import record_of
from tests.helpers.case_files import CLEAN_FILE, PLAIN_KEYS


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
        (CLEAN_FILE, "", ":1: the file is empty"),
        (CLEAN_FILE, "cases: []", ":1: cases: expected a list of length >= 1"),
        (CLEAN_FILE, CLEAN_FILE + CLEAN_FILE[7:], ":10: id: 'a' is a duplicate of the id at"),
        (CLEAN_FILE, f"{CLEAN_FILE}---\n{CLEAN_FILE}", "a second document"),
    ],
)
def test_a_mistake_gives_file_line_key_and_a_suggestion(load_text, old, new, message):
    with pytest.raises(InputError, match=r"case\.yaml:\d+") as raised:
        load_text(CLEAN_FILE.replace(old, new))
    assert message in str(raised.value)


def test_the_command_exits_with_2_on_a_mistake(command, write):
    done = command("run", write("bad.yaml", CLEAN_FILE.replace("stride", "strid")), "-b", "opencv")
    assert done.status == 2
    assert "bad.yaml:6: strid: unknown key" in done.err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("input: {shape: [2, 2]}, kernel: box", "add `expect: {error: true}`"),
        (f"{PLAIN_KEYS}, bias: 1", "give `true`, or a list such as [1]"),
        ("input: {shape: [3, 3], fill: 300}, kernel: box, dtype: uint8", "uint8 cannot hold 300"),
        (f"{PLAIN_KEYS}, expect: {{error: true, shape: [2, 2]}}", "has no output"),
        (f"{PLAIN_KEYS}, expect: {{shape: }}", "expect.shape: this key or item has no value"),
        (f"{PLAIN_KEYS}, Expect: {{coverage: {{corner: }}}}", "has no value"),
        (f"{PLAIN_KEYS}, expect: {{}}", "expect: this key has no value"),
        ("input: [[300]], kernel: [[1]], dtype: uint8", "uint8 cannot hold 300"),
        ("input: [[0.5]], kernel: [[1]], dtype: uint8", "uint8 cannot hold 0.5"),
        ("input: [[1e39]], kernel: [[1]]", "float32 cannot hold 1e+39"),
        ("input: [[1e400]], kernel: [[1]]", "'1e400' is not a number"),
        ("input: {shape: [4, 4], scale: 1e5}, kernel: box, dtype: float16", "cannot hold 100000"),
        ("input: [[1]], kernel: box, sweep: {bias: [true]}", "every combination is invalid"),
        (f"{PLAIN_KEYS}, stride:\N{NO-BREAK SPACE}2", "no-break space"),
        (
            f"{PLAIN_KEYS}, sweep: {{strid: [1]}}",
            "sweep.strid: unknown key. Did you mean 'stride'?",
        ),
        (
            f"{PLAIN_KEYS}, sweep: {{stride: [1, 0]}}",
            "sweep.stride[1]: expected a whole number >= 1",
        ),
        (f"{PLAIN_KEYS}, sweep: {{$n: [1]}}", "not used"),
        (f"{PLAIN_KEYS}, stride: $s, sweep: {{bias: [true]}}", "$s is not in the sweep"),
    ],
)
def test_keys_that_do_not_fit_together(load_case, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_case(keys)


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


@pytest.mark.slow
@settings(max_examples=400)
@given(st.randoms(use_true_random=True), st.sampled_from(["flip", "stacks", "edges", "borders"]))
def test_a_damaged_file_loads_or_is_refused_with_its_line(tmp_path_factory, rng, name):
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


@pytest.mark.parametrize("text", [CLEAN_FILE + "---\n", CLEAN_FILE + "anchors: [&a 1, &a 2]\n"])
def test_a_mistake_gets_its_line_in_any_file_that_can_be_read(load_text, text):
    with pytest.raises(InputError, match=r"case\.yaml:6: strid: unknown key"):
        load_text(text.replace("stride", "strid"))


def test_a_million_digits_with_a_letter_are_refused_as_not_a_number(load_case):
    with pytest.raises(InputError, match="is not a number"):
        load_case(f"input: [[{'1' * 1_000_000}x]], kernel: box")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("stride:", ":5: stride"),
        ("description:", ":5: description"),
        ("bias: {fill: }", ":5: bias.fill"),
        ("layers:\n  - stride: 1\n  - border:", ":7: layers[1].border"),
        ("sweep:\n    stride:\n    - 1\n    -", ":8: sweep.stride[1]"),
        ("sweep: {setting: {plain: {padding}}}", ":5: sweep.setting.plain.padding"),
        ("stride: 1\nanchors: {common: {border: }}", ":6: anchors.common.border"),
    ],
)
def test_a_blank_key_is_refused_at_any_depth(write, text, place):
    path = write("case.yaml", f"cases:\n- id: a\n  input: [[1]]\n  kernel: [[1]]\n  {text}\n")
    with pytest.raises(InputError, match=re.escape(f"{place}: this key or item has no value")):
        load_cases([path])


def test_none_and_null_are_not_blank_and_a_baseline_may_have_blanks(load_case, write):
    said = load_case(f"{PLAIN_KEYS}, bias: none, stride: ~, border: null, description: ''")
    assert said.layers[0].problem == load_case(PLAIN_KEYS).layers[0].problem
    assert load_cases([write("b.yaml", "baseline: 1\nbackends:\n- entries:\n  - reason:")]) == []

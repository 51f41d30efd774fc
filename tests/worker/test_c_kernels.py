"""C kernels in shared libraries: the example, with one fault after another planted in it."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import conformance
from conformance.errors import UsageError
from conformance.worker.native import HEADER
from tests.helpers.paths import EXAMPLES

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")]

TILED = (EXAMPLES / "kernels" / "tiled.c").read_text()
# Each crash costs a restart, so a faulty kernel gets only a share of the suite.
SHARD = 1, 11
SOME_CASES = "--shard", "1/11"
DECLARATION = '"library": "tiled",'
STORE = "memcpy(to, &sums, lanes * sizeof(float));"
LAST_LINE = "    return CONFORMANCE_OK;"
PAST_THE_INPUT = (
    LAST_LINE,
    "if (p->batch) (void)((const volatile float *)input)[p->batch * image_size];" + LAST_LINE,
)
ALIGNED_LOAD = "memcpy(&loaded, from, sizeof loaded)", "loaded = *(const volatile vector *)from"
ONLY_WHOLE_VECTORS = '"only": {"out_per_group": [4, 8, 16, 32, 64]},'

# Each fault's edits to the source, its cause, and words that its finding must have.
FAULTS = {
    "reads past the end": (
        [
            ("x >= 0 && x < p->in_w", "x >= 0 && x < p->in_w + 1"),
            ("? row[", "? (x < p->in_w) * row["),
        ],
        "out-of-bounds",
        "past the end of the input",
    ),
    "reads before the start": (
        [("x >= 0 && x < p->in_w", "x >= -1 && x < p->in_w"), ("? row[", "? (x >= 0) * row[")],
        "out-of-bounds",
        "before the start of the input",
    ),
    "reads whole vectors of the bias": (
        [("load(bias + filter, lanes)", "load(bias + filter, LANES)")],
        "out-of-bounds",
        "past the end of the bias",
    ),
    "writes 4 bytes past the end": (
        [(LAST_LINE, "if (p->out_w % 4 == 1) ((float *)output)[rows * row_size] = 0;" + LAST_LINE)],
        "out-of-bounds",
        "writes past the end of the output",
    ),
    "adds past the end, within its alignment": (
        [
            (DECLARATION, '"alignment": 32,'),
            (
                LAST_LINE,
                "if (rows * row_size % 8) ((float *)output)[rows * row_size] += 1;" + LAST_LINE,
            ),
        ],
        "out-of-bounds",
        "writes past the end of the output",
    ),
    "leaves the last tile unwritten": (
        [("out_x < p->out_w; out_x += TILE", "out_x + TILE <= p->out_w; out_x += TILE")],
        "unwritten-output",
        "never writes",
    ),
    "adds to the output": (
        [(STORE, "sums += load(to, lanes);" + STORE)],
        "reads-output",
        "must overwrite the output",
    ),
    "assumes alignment": (
        [ALIGNED_LOAD, (DECLARATION, DECLARATION + ONLY_WHOLE_VECTORS)],
        "alignment",
        "declare `alignment`",
    ),
    "shares its sums between threads": (
        [("vector sums[TILE] = {0};", "static vector sums[TILE]; memset(sums, 0, sizeof sums);")],
        "nondeterminism",
        "race",
    ),
}


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Compile a source with some edits, and return the backend's name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "4")

    def build(*edits, source=TILED, symbol="tiled_conv", options=("-fopenmp",)):
        for old, new in edits:
            assert source.count(old) == 1, old
            source = source.replace(old, new)
        Path("mine.c").write_text(source)
        words = ["cc", "-O2", "-shared", "-fPIC", f"-I{HEADER.parent}", "mine.c", *options]
        subprocess.run([*words, "-o", "libmine.so"], check=True)
        return f"./libmine.so:{symbol}"

    return build


def test_the_clean_kernel_passes_with_the_header_that_the_command_prints(build, command):
    Path("conformance.h").write_text(command("header").out)
    done = command("run", "-b", build(options=["-fopenmp", "-Wall", "-Werror", "-std=gnu99"]))
    assert done.status == 0, done.out
    assert sum(cell["verdict"] == "agree" for cell in done.results["cells"]) > 1500


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_named_and_its_rerun_fails(build, command, name):
    edits, cause, words = FAULTS[name]
    done = command("run", *SOME_CASES, "-b", build(*edits))
    assert done.status == 1
    finding = next(f for f in done.results["findings"] if not f["ok"])
    assert (finding["causes"], words in finding["detail"]) == ([cause], True), done.out
    assert {c for cell in done.results["cells"] for c in cell["causes"]} == {cause}, done.out
    rerun = command(*shlex.split(re.search("rerun: conformance (.*)", done.out)[1]))
    assert (rerun.status, f": {cause} in 1 case" in rerun.out) == (1, True), rerun.out


def test_an_overrun_comes_with_its_condition(build, command):
    done = command("run", *SOME_CASES, "-b", build(*FAULTS["reads whole vectors of the bias"][0]))
    [finding] = [f for f in done.results["findings"] if not f["ok"]]
    assert "there is a bias" in finding["shared"]


@pytest.mark.parametrize(
    ("edits", "declared", "status"),
    [
        ([PAST_THE_INPUT], '"overread": 4,', 0),
        ([PAST_THE_INPUT], '"overread": 0,', 1),
        ([ALIGNED_LOAD], '"alignment": 16,' + ONLY_WHOLE_VECTORS, 0),
        ([ALIGNED_LOAD], '"alignment": 8,' + ONLY_WHOLE_VECTORS, 1),
    ],
)
def test_a_declared_need_is_met_and_no_more(build, edits, declared, status):
    backend = build(*edits, (DECLARATION, declared))
    assert conformance.run(backends=backend, shard=SHARD).status == status


@pytest.mark.parametrize("when", ["1", "first && first != p->in_h"])
def test_a_wild_pointer_is_not_blamed_on_alignment(build, when):
    """The second crashes only after other calls, so that any control in a fresh worker passes."""
    wild = f"static int first; if ({when}) *(volatile int *)(1ull << 63) = 0; first = p->in_h;"
    results = conformance.run(backends=build((LAST_LINE, wild + LAST_LINE)), k="textbook")
    assert {(c.verdict, c.causes) for c in results.cells if not c.ok} == {("crash", ())}


def test_a_caller_that_has_already_used_openmp_can_still_fork_a_worker():
    script = """if True:
        import ctypes, conformance
        from tests.helpers.backends import right
        team = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        start_threads = lambda: ctypes.CDLL("libgomp.so.1").GOMP_parallel(team, None, 2, 0)
        def backend(input, kernel, bias, stride, pads, dilation, groups, border):
            start_threads()
            return right(input, kernel, bias, stride, pads, dilation, groups, border)
        start_threads()
        conformance.assert_conforms(backend, ids="impulse", timeout=10)
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=EXAMPLES.parent)


def test_the_fuzzer_finds_one_kind_for_one_overrun(build, command):
    done = command(
        "fuzz",
        "-b",
        build(*FAULTS["writes 4 bytes past the end"][0]),
        "--cases",
        100,
        "--seconds",
        2,
    )
    assert "FAILED: 1 kind of failure" in done.out, done.out
    assert command(*shlex.split(re.search("rerun: +conformance (.*)", done.out)[1])).status == 1


def test_the_fuzzers_script_calls_the_library_without_us(build, command):
    backend = build(("- p->pad_left;", "- p->pad_top;"))
    done = command("fuzz", "-b", backend, "--cases", 50, "--seconds", 2)
    script = [sys.executable, re.search(r"script: (.*\.py)", done.out)[1]]
    assert "AssertionError" in subprocess.run(script, capture_output=True, text=True).stderr
    build()
    subprocess.run(script, check=True)


def test_a_fault_in_a_thread_that_cannot_take_pythons_lock_is_a_crash_not_a_hang(build, write):
    source = """
        #include <pthread.h>
        static void *fault(void *address) { return *(void *volatile *)address; }
        void run(void) { pthread_t t; pthread_create(&t, 0, fault, 0); pthread_join(t, 0); }
    """
    build(source=source, options=["-pthread"])
    write("held.py", "import ctypes\ndef f(x, w): ctypes.PyDLL('./libmine.so').run()")
    [cell] = conformance.run(backends="held.py:f", ids="6x6-k3", timeout=30).cells
    assert cell.verdict == "crash"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            ("CONFORMANCE_KERNEL(tiled_conv)", "CONFORMANCE_KERNEL(other)"),
            "exports no 'tiled_conv'",
        ),
        ((DECLARATION, "library: 1,"), "its declaration is not JSON"),
        (('"hwio"', '"hwco"'), "an order of the letters oihw"),
        ((DECLARATION, '"alignment": 24,'), "a power of two"),
    ],
)
def test_a_mistake_in_the_library_is_a_usage_error(build, edit, message):
    with pytest.raises(UsageError, match=message):
        conformance.run(backends=build(edit), ids="impulse")


@pytest.mark.skipif(not Path("/usr/include/xnnpack.h").exists(), reason="needs libxnnpack-dev")
def test_xnnpack_passes_with_its_documented_overread_and_not_without(build):
    xnnpack = {
        "source": (EXAMPLES / "kernels" / "xnnpack.c").read_text(),
        "symbol": "xnnpack_conv",
        "options": ["-lXNNPACK"],
    }
    conformance.assert_conforms(build(**xnnpack))
    results = conformance.run(backends=build(('"overread": 16,', ""), **xnnpack), shard=SHARD)
    assert {cell.causes for cell in results.cells if not cell.ok} == {("out-of-bounds",)}

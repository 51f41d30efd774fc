"""The forms of a user's backend, and backends that misbehave."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import needs
from hypothesis import given, settings
from hypothesis import strategies as st
from making import EXAMPLES, FIVE, HEAD, NAIVE, cells, instance

import conformance
from conformance.backends import client
from conformance.backends.messages import ProtocolError, ReplyReader, Request, encode_request
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_spec


@pytest.fixture
def run(write):
    """Run a function `f`, given as source, on five cases whose heights are 5 to 9."""

    def run(source, cases=FIVE, **options):
        backend = f"{write('mine.py', HEAD + source)}:f"
        return conformance.run(write("cases.yaml", cases), backend, **options)

    return run


def verdicts(results):
    return [cell.verdict for cell in results.cells]


def test_the_naive_example_passes_the_whole_suite(command):
    done = command("run", "--backend", NAIVE)
    assert done.status == 0, done.out
    assert {cell["verdict"] for cell in done.results["cells"]} == {"agree", "unsupported"}
    assert cells(done.results)["border-reflect"]["detail"] == "takes no `border` parameter"


def test_the_declared_example_differs_only_as_it_says():
    backend = f"{EXAMPLES / 'declared.py'}:FFT"
    results = conformance.assert_conforms(backend, k="flip or large-kernels or scales")
    assert {cell.causes for cell in results.cells if cell.verdict == "differs"} == {("flip",)}
    assert conformance.run(backends=backend, ids=["impulse"], strict=True).status == 1


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_example_passes_the_whole_suite(command, tmp_path):
    subprocess.run(
        ["cc", "-O2", "-Wall", "-Werror", "-o", tmp_path / "conv", EXAMPLES / "conv.c"], check=True
    )
    done = command("run", "--backend", "exec:./conv")
    assert done.status == 0, done.out
    assert sum(cell["verdict"] == "agree" for cell in done.results["cells"]) > 1000


@pytest.mark.skipif(
    not os.environ.get("CONFORMANCE_OLD_PYTHON"), reason="set CONFORMANCE_OLD_PYTHON"
)
def test_another_interpreter_needs_nothing_of_ours(command):
    python = os.environ["CONFORMANCE_OLD_PYTHON"]
    done = command("run", "-k", "values or state or integers", "--backend", f"{NAIVE}@{python}")
    assert done.status == 0, done.out
    facts = done.results["backends"][0]["facts"]
    assert (facts["python"][:3], facts["numpy"][:4]) == ("3.9", "1.21")


def test_a_module_and_an_entry_point(command, write):
    write("mine.py", HEAD + "f = right")
    write("mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    write("mine-1.0.dist-info/entry_points.txt", "[conformance.backends]\nregistered = mine:f\n")
    done = command("run", write("cases.yaml", FIVE), "-b", "mine:f", "-b", "registered")
    assert (done.status, len(done.results["cells"])) == (0, 10)


def test_a_closure_and_a_decorated_class(write):
    namespace = {}
    exec(HEAD, namespace)
    right, path = namespace["right"], write("cases.yaml", FIVE)

    @conformance.backend(conventions={"flip": True}, dtypes=[np.float32], version="2.1")
    class Flipping:
        def __call__(self, input, kernel):
            return right(input, kernel[:, :, ::-1, ::-1])

    assert conformance.assert_conforms(Flipping, path).backends[0].version == "2.1"
    with pytest.raises(AssertionError, match="turns the kernel 180°"):
        conformance.assert_conforms(lambda x, w: Flipping()(x, w), path)


@needs("torch")
def test_a_callable_from_a_process_that_has_used_torch(write):
    script = f"""
        import torch, conformance
        torch.nn.functional.conv2d(torch.ones(4, 8, 99, 99), torch.ones(8, 8, 3, 3))
        def f(x, w):
            return torch.nn.functional.conv2d(torch.from_numpy(x), torch.from_numpy(w))
        print(len(conformance.assert_conforms(f, {str(write("cases.yaml", FIVE))!r}).cells))
    """
    assert (
        subprocess.check_output([sys.executable, write("main.py", script)], timeout=120) == b"5\n"
    )


def test_a_function_gets_what_it_names_as_the_case_lays_it_out(run):
    source = """
def f(x, w, /, padding, *, bias, unrelated=7):
    seen = padding, bias, unrelated, x.dtype.name, np.sign(x.strides).tolist()
    raise NotImplementedError(repr(seen))
"""
    cases = (
        "cases: [{id: a, input: {shape: [5, 5]}, kernel: box, dtype: bfloat16, memory: reversed,"
        " sweep: {padding: [same, 1]}}]"
    )
    assert [cell.detail for cell in run(source, cases).cells] == [
        f"({padding}, None, 7, 'bfloat16', [-1, -1, -1, -1])"
        for padding in ("'same'", "((1, 1), (1, 1))")
    ]


@pytest.mark.parametrize(
    ("parameters", "rest"),
    [
        ("x, w", "bias border dilation groups pads stride"),
        ("x, w, stride", "bias border dilation groups pads"),
        ("x, w, bias, /, groups=1, unrelated=7", "border dilation pads stride"),
        ("x, w, padding", "bias border dilation groups pads stride"),
        ("*args", "bias border dilation groups pads stride"),
        ("x, *args, pads", "bias border dilation groups stride"),
    ],
)
def test_kwargs_gets_every_basic_parameter_that_is_not_named(run, parameters, rest):
    source = f"def f({parameters}, **kwargs): raise NotImplementedError(' '.join(sorted(kwargs)))"
    assert run(source).cells[0].detail == rest


def test_a_function_that_ignores_one_of_its_kwargs_fails(run):
    source = "def f(x, w, stride, **kwargs): return right(x, w, kwargs['pads'])"
    cases = "cases: [{id: a, input: {shape: [7, 7]}, kernel: {shape: [3, 2]}, dilation: 2}]"
    results = run(source, cases)
    assert (results.status, results.cells[0].causes) == (1, ("dilation",))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x, w, strides=1): ...", "unknown parameter 'strides'. Did you mean 'stride'?"),
        ("def f(x, w, speed): ...", "unknown parameter 'speed'"),
        ("def f(x): ...", "first two parameters"),
        ("def g(x, w): ...", "has no 'f'"),
        ("f = 3", "expected a function or a class"),
        ("def f(:", "SyntaxError"),
        ("f = right; f.conformance = {'dtype': []}", "Did you mean 'dtypes'?"),
        ("f = right; f.conformance = {'algorithm': {'fft': {'tap': 3}}}", "Did you mean 'taps'?"),
        ("f = right; f.conformance = {'conventions': {'bias': 0}}", "cannot be declared"),
        (
            "f = right; f.conformance = {'ops': ['conv', 'conv-transpose']}",
            "must take the parameter `op`",
        ),
    ],
)
def test_a_misused_function_is_a_usage_error(run, source, message):
    with pytest.raises(conformance.UsageError) as raised:
        run(source)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("right(x, w[:, :, ::-1, ::-1])", "flip"),
        ("right(x, w, ((1, 0), (0, 0)))[:, :, :-1]", "padding"),
        ("right(x, w)[:, :, :, :-1]", "padding"),
    ],
    ids=["flips", "shifts", "crops"],
)
def test_an_undeclared_difference_turns_the_run_red(run, change, cause):
    results = run(f"def f(x, w): return {change}")
    assert results.status == 1
    assert {(cell.verdict, cell.causes, cell.ok) for cell in results.cells} == {
        ("differs", (cause,), False)
    }


def test_a_declaration_excuses_only_what_it_reproduces(run):
    results = run(
        "def f(x, w): return right(x, w[:, :, ::-1])\n"
        "f.conformance = {'conventions': {'flip': True}}"
    )
    assert (results.status, results.cells[0].causes) == (1, ("flip-axis",))


@pytest.mark.parametrize(
    ("misdeed", "verdict", "words"),
    [
        ("os.abort()", "crash", "SIGABRT"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crash", "SIGSEGV"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crash", "SIGKILL"),
        ("print('bye', flush=True); os._exit(0)", "crash", "status 0. It last printed: bye"),
        ("os.fork() and os.abort(); time.sleep(99)", "crash", "SIGABRT"),
        ("time.sleep(99)", "timeout", "no answer in 3 s"),
        ("[print('x' * 9999) for _ in iter(int, 1)]", "timeout", "no answer"),
        ("sys.exit(3)", "error", "SystemExit"),
        ("np.ones(1 << 45)", "error", "MemoryError"),
        ("1 / 0", "error", "ZeroDivisionError: division by zero (at mine.py:"),
        ("np.einsum('ab', x)", "error", "(at mine.py:"),
        ("[(os.write(4, b'.'), time.sleep(0.4)) for _ in iter(int, 1)]", "timeout", "no answer"),
        ("[os.write(4, b'.' * 9999) for _ in iter(int, 1)]", "error", "no line end"),
        ("return np.zeros((1, 1, 5000, 5000), 'f')", "error", "too large to read"),
        ("return None", "error", "returned NoneType"),
        ("return right(x, w).astype(str)", "error", "not of numbers"),
        ("os.write(4, b'noise\\n')", "error", "broke the protocol"),
        ("return right(x, w).astype(float)", "mismatch", "Expected dtype float32, got float64"),
        ("return right(x, w)[0, 0]", "mismatch", "Expected shape 1×1×5×7, got 5×7"),
        ("y = right(x, w); x[...] = 0; return y", "mismatch", "modified its input"),
    ],
)
def test_a_misdeed_costs_its_own_cell_alone(run, misdeed, verdict, words):
    results = run(
        f"def f(x, w):\n    if x.shape[2] == 7:\n        {misdeed}\n    return right(x, w)",
        timeout=3,
    )
    assert verdicts(results) == ["agree", "agree", verdict, "agree", "agree"]
    assert words in results.cells[2].detail
    assert results.status == 1


def test_a_backend_with_threads_is_restarted_after_a_crash(run):
    source = """
import threading
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
def f(x, w):
    return os.abort() if x.shape[2] in (5, 8) else right(x, w)
"""
    assert verdicts(run(source)) == ["crash", "agree", "agree", "crash", "agree"]


def test_noise_and_forks_do_no_harm(run):
    source = """
print('{"protocol": 9}')
def f(x, w):
    os.write(1, b'x' * 3_000_000)
    sys.stdin.read()
    os.fork()
    return right(x, w)
"""
    assert verdicts(run(source)) == ["agree"] * 5


def test_a_backend_that_always_hangs_is_given_up(run, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 0.1)
    results = run("def f(x, w): time.sleep(99)", timeout=0.25)
    assert (verdicts(results), results.status) == (["timeout"] * 3 + ["unavailable"] * 2, 1)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("cache = {}\ndef f(x, w): return right(x, cache.setdefault(w.shape, w.copy()))", "cached"),
        ("cache = {}\ndef f(x, w): return right(x, cache.setdefault(id(w), w.copy()))", "cached"),
        (
            "y = np.zeros((1, 1, 4, 4), 'f')\ndef f(x, w): y[...] = right(x, w); return y",
            "overwrote",
        ),
        (
            "n = iter(range(9))\n"
            "def f(x, w): return right(x, w) * np.float32(1 + next(n) // 2 * 2**-22)",
            "Two calls",
        ),
    ],
)
def test_state_between_calls_is_caught(run, source, words):
    cases = (
        "cases: [{id: a, input: {shape: [6, 6], fill: uniform}, kernel: {shape: [3, 3]}, calls: 3}]"
    )
    (cell,) = run(source, cases).cells
    assert (cell.verdict, words in cell.detail) == ("mismatch", True), cell.detail


def test_an_invalid_problem_must_be_refused_or_give_nothing(run):
    cases = "cases: [{id: a, input: {shape: [2, 2]}, kernel: box, expect: {error: true}}]"
    bodies = (
        "return right(x, w)",
        "return x[:, :, :0]",
        "return x",
        "os.abort()",
        "raise NotImplementedError",
    )
    found = [verdicts(run(f"def f(x, w): {body}", cases))[0] for body in bodies]
    assert found == ["agree", "agree", "mismatch", "crash", "unsupported"]


def test_a_missing_library_gives_3_the_install_command_and_a_report(command, write, tmp_path):
    write("shadow/cv2.py", "raise ModuleNotFoundError(\"No module named 'cv2'\")")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "shadow")}
    done = command("run", write("c.yaml", FIVE), "-b", "opencv", "-b", NAIVE, env=environment)
    assert done.status == 3
    assert "pip install" in done.out
    assert "[opencv]" in done.out
    assert [cell["verdict"] for cell in done.results["cells"]] == ["unavailable", "agree"] * 5
    assert (tmp_path / "reports" / "index.html").is_file()


@pytest.mark.parametrize(
    "backend", ["exec:./absent", "exec:false", "exec:sh -c 'echo hello >&4'", "opencv@./absent"]
)
def test_a_program_that_cannot_serve_is_unavailable(write, backend):
    results = conformance.run(write("c.yaml", FIVE), backend)
    assert (results.status, set(verdicts(results))) == (3, {"unavailable"})


def test_an_interpreter_may_have_an_at_sign_in_its_path():
    spec = parse_spec("a@b/mine.py:f@/opt/python@3.9/bin/python")
    assert (spec.target, spec.python) == ("a@b/mine.py:f", "/opt/python@3.9/bin/python")


ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 5)
    | st.integers()
    | st.sampled_from(["ok", "error", "float32", "O", ""]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=400)
@given(
    st.dictionaries(
        st.sampled_from(["id", "status", "dtype", "shape", "bytes", "emulated"]),
        ANY_JSON,
        max_size=2,
    ),
    st.binary(max_size=3),
)
def test_a_damaged_reply_is_refused_or_read_whole(damage, noise):
    header = {"id": 1, "status": "ok", "dtype": "float32", "shape": [1, 2], "bytes": 8} | damage
    reader = ReplyReader()
    reader.feed(noise * (not damage) + json.dumps(header).encode() + b"\n" + bytes(8))
    try:
        outcome = reader.outcome(Request(1, instance().problem, b""))
    except ProtocolError:
        return
    if outcome is not None and outcome.output is not None:
        assert (list(outcome.output.shape), outcome.output.nbytes) == (
            header["shape"],
            header["bytes"],
        )


def test_a_path_that_forgets_the_declared_flip_fails(run):
    source = """
def f(x, w): return right(x, w if x.shape[2] == 7 else w[:, :, ::-1, ::-1])
f.conformance = {'conventions': {'flip': True}}
"""
    results = run(source)
    assert [cell.ok for cell in results.cells] == [True, True, False, True, True]
    assert "declares that it turns the kernel 180°" in results.cells[2].detail


def test_a_convention_may_be_declared_for_one_op(run):
    source = """
def f(x, w): return right(x, w[:, :, ::-1, ::-1])
f.conformance = {'op_conventions': {'conv': {'flip': True}}}
"""
    assert run(source).status == 0


def test_a_convention_may_be_declared_for_one_dtype(run):
    source = """
def f(x, w): return right(x, w[:, :, ::-1, ::-1])
f.conformance = {'dtype_conventions': {'float32': {'flip': True}}}
"""
    cases = (
        "cases: [{id: a, input: {shape: [5, 5]}, kernel: {shape: [3, 3]},"
        " sweep: {dtype: [float32, float64]}}]"
    )
    assert [cell.ok for cell in run(source, cases).cells] == [True, False]


def test_a_backend_that_runs_out_of_memory_costs_one_cell(run):
    source = """
import resource
def f(x, w):
    if x.shape[2] == 7:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, resource.RLIM_INFINITY))
        hoard = [bytes(1 << 24) for _ in iter(int, 1)]
    return right(x, w)
"""
    assert verdicts(run(source)) == ["agree", "agree", "error", "agree", "agree"]


def test_what_a_backend_prints_is_shown_when_asked(run, capfd):
    source = "def f(x, w):\n    print('height', x.shape[2])\n    return right(x, w)"
    run(source)
    assert capfd.readouterr().err == ""
    run(source, show_output=True)
    assert capfd.readouterr().err == "".join(f"height {n}\n" for n in range(5, 10))


def test_declined_calls_keep_their_place_in_the_order(write):
    path, order = write("mine.py", HEAD + "def f(x, w): return right(x, w)"), []
    with Pool([parse_spec(f"{path}:f")]) as pool:
        for stride in 1, 2, 1:
            made = instance(stride=stride)
            request = encode_request(made.problem, made.operands)
            pool.workers[0].submit(request, lambda outcome: order.append(outcome.failure))
        pool.wait_until_idle()
    assert order == [None, "unsupported", None]


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"algorithm": {"fft": {"fractions": True}}}, "cannot depend on the numbers"),
        (
            {"conventions": {"flip": True}, "op_conventions": {"conv": {"flip": False}}},
            "not switch 'flip' off",
        ),
        (
            {"conventions": {"flip": True}, "dtype_conventions": {"uint8": {"flip": False}}},
            "Declare it under each dtype",
        ),
        ({"dtype_conventions": {"float32": {"bias": 0}}}, "cannot be declared"),
        ({"algorithm": {"fft": [{"rank": 2}, {"tap": 3}]}}, "Did you mean 'taps'"),
    ],
)
def test_a_declaration_that_could_have_no_effect_is_refused(run, declaration, message):
    with pytest.raises(conformance.UsageError, match=message):
        run(f"def f(x, w): pass\nf.conformance = {declaration}")


def test_a_declared_difference_that_takes_any_output_proves_nothing(run):
    source = "def f(x, w): return x * 0 + 7\nf.conformance = {'conventions': {'overflow': 'wrap'}}"
    results = run(source, "cases: [{id: a, dtype: uint8, input: [[100, 200]], kernel: [[1e9]]}]")
    assert (results.cells[0].proves_nothing, results.status) == (True, 3)


def test_a_border_that_small_pads_cannot_tell_is_named_by_the_wide_ones(run):
    source = """
def f(x, w, pads, border):
    return right(np.pad(x, ((0, 0), (0, 0), *pads), "symmetric"), w)
"""
    cases = (
        "cases: [{id: b, input: {shape: [6, 7]}, kernel: {shape: [3, 3]}, border: reflect,"
        " sweep: {padding: [1, 2]}}]"
    )
    narrow, wide = (results := run(source, cases)).cells
    assert (narrow.convention.border, wide.convention.border) == ("symmetric", "symmetric")
    assert "cannot tell that from border: a backend that uses the border replicate" in narrow.detail
    assert results.findings[0].detail == "The backend uses the border symmetric instead of reflect."


def test_the_rerun_of_a_function_object_is_no_command(write, tmp_path):
    junit = tmp_path / "junit.xml"
    with pytest.raises(AssertionError, match=r"rerun: the same call with ids=\['n5'\]"):
        conformance.assert_conforms(lambda x, w: x, write("cases.yaml", FIVE), junit=junit)
    assert "rerun: the same call with ids=['n5']" in junit.read_text()


def test_a_border_does_not_make_a_rival_with_more_causes_win(run):
    source = "def f(x, w, pads): return right(x, w[..., ::-1], pads)"
    cases = (
        "cases: [{id: a, input: {shape: [2, 2]}, kernel: {shape: [2, 3]},"
        " padding: [[0, 0], [1, 0]]}]"
    )
    assert run(source, cases).cells[0].causes == ("flip-axis",)

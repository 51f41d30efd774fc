"""What a declared convention excuses, and what it does not."""


def test_a_declaration_excuses_only_what_it_reproduces(run_function):
    results = run_function(
        "def f(x, w): return right(x, w[:, :, ::-1])\n"
        "f.conformance = {'conventions': {'flip': True}}"
    )
    assert (results.status, results.cells[0].causes) == (1, ("flip-axis",))


def test_a_code_path_that_omits_the_declared_flip_fails(run_function):
    source = """
def f(x, w): return right(x, w if x.shape[2] == 7 else w[:, :, ::-1, ::-1])
f.conformance = {'conventions': {'flip': True}}
"""
    results = run_function(source)
    assert [cell.ok for cell in results.cells] == [True, True, False, True, True]
    assert "declares that it turns the kernel 180°" in results.cells[2].detail


def test_a_convention_may_be_declared_for_one_op(run_function):
    source = """
def f(x, w): return right(x, w[:, :, ::-1, ::-1])
f.conformance = {'op_conventions': {'conv': {'flip': True}}}
"""
    assert run_function(source).status == 0


def test_a_convention_may_be_declared_for_one_dtype(run_function):
    source = """
def f(x, w): return right(x, w[:, :, ::-1, ::-1])
f.conformance = {'dtype_conventions': {'float32': {'flip': True}}}
"""
    cases = (
        "cases: [{id: a, input: {shape: [5, 5]}, kernel: {shape: [3, 3]},"
        " sweep: {dtype: [float32, float64]}}]"
    )
    assert [cell.ok for cell in run_function(source, cases).cells] == [True, False]


def test_a_declared_difference_that_takes_any_output_proves_nothing(run_function):
    source = "def f(x, w): return x * 0 + 7\nf.conformance = {'conventions': {'overflow': 'wrap'}}"
    results = run_function(
        source, "cases: [{id: a, dtype: uint8, input: [[100, 200]], kernel: [[1e9]]}]"
    )
    assert (results.cells[0].proves_nothing, results.status) == (True, 3)

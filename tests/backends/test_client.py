"""The host's side of a worker: the order of calls, and the worker's output."""

from conformance.backends.messages import encode_request
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_spec
from tests.helpers.backends import BACKEND_HEADER
from tests.helpers.instances import instance


def test_what_a_backend_prints_is_shown_when_asked(run_function, capfd):
    source = "def f(x, w):\n    print('height', x.shape[2])\n    return right(x, w)"
    run_function(source)
    assert capfd.readouterr().err == ""
    run_function(source, show_output=True)
    assert capfd.readouterr().err == "".join(f"height {n}\n" for n in range(5, 10))


def test_declined_calls_keep_their_place_in_the_order(write):
    path, order = write("mine.py", BACKEND_HEADER + "def f(x, w): return right(x, w)"), []
    with Pool([parse_spec(f"{path}:f")]) as pool:
        for stride in 1, 2, 1:
            made = instance(stride=stride)
            request = encode_request(made.problem, made.operands)
            pool.workers[0].submit(request, lambda outcome: order.append(outcome.failure))
        pool.wait_until_idle()
    assert order == [None, "unsupported", None]

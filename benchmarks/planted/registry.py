"""Turns a few lines over `Call` into a function that the harness can run, and records faults.

fault = family("groups")

@fault("flip", when=lambda call: call.is_depthwise)
def depthwise_flips(call: Call) -> Array:
    '''The depthwise path flips the kernel.'''
    return flip(call).run()
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .call import Array, Call

Body = Callable[[Call], Array]
Implementation = Callable[..., Array]

FORWARD_PARAMETERS = ("input", "kernel", "bias", "stride", "pads", "dilation", "groups", "border")
OP_PARAMETERS = ("op", "output_padding", "grad_output")


@dataclass(frozen=True)
class Fault:
    """A wrong convolution.

    `causes` is what a diagnosis should name. It is empty unless the fault is a change of
    convention for the whole output of the calls that it touches. One call may show only some of
    the causes: a wrong border is invisible without padding.
    """

    name: str
    family: str
    summary: str
    causes: frozenset[str]
    function: Implementation


FAULTS: dict[str, Fault] = {}
STATE: dict[Any, Any] = {}  # Whatever faults keep between calls.


def reset_state() -> None:
    """Make every fault behave as in a new process."""
    STATE.clear()


def implementation(
    body: Body, *, names_padding: bool = False, **declaration: Any
) -> Implementation:
    """Give `body` the harness's signature and a declaration (`ops`, `ranks`, `algorithm` ...)."""

    def function(*args: Any, **kwargs: Any) -> Array:
        call = Call(*args, **kwargs)
        call.validate()
        with np.errstate(all="ignore"):  # NaN and overflow are ordinary data here.
            return body(call)

    names = FORWARD_PARAMETERS
    names += ("padding",) if names_padding else ()
    names += OP_PARAMETERS if "ops" in declaration else ()
    function.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    )
    function.__name__, function.__doc__ = body.__name__, body.__doc__
    if declaration:
        function.conformance = declaration
    return function


def family(family_name: str) -> Callable[..., Callable[[Body], Body]]:
    """Make the decorator for one family: `@fault(*causes, when=..., **options)`.

    Calls for which `when` is false get the right answer. The options go to `implementation`.
    """

    def fault(
        *causes: str, when: Callable[[Call], bool] = lambda call: True, **options: Any
    ) -> Callable[[Body], Body]:
        def register(body: Body) -> Body:
            def faulty(call: Call) -> Array:
                return body(call) if when(call) else call.run()

            name = body.__name__.replace("_", "-")
            if name in FAULTS:
                raise ValueError(f"two faults are named {name}")
            faulty.__name__, faulty.__doc__ = body.__name__, body.__doc__
            function = implementation(faulty, **options)
            summary = " ".join((body.__doc__ or "").split())
            FAULTS[name] = Fault(name, family_name, summary, frozenset(causes), function)
            return body

        return register

    return fault

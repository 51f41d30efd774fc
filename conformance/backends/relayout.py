"""Declared layouts for a program that speaks the protocol. A Python worker applies its own."""

from collections.abc import Mapping

from msgspec.structs import replace

from conformance.backends.messages import Outcome, Request
from conformance.reference.tensors import Operands
from conformance.worker.layouts import inverse, order_of, result_order


def in_their_layouts(request: Request, layouts: Mapping[str, str]) -> Request:
    tensors = {
        name: tensor.transpose(order)
        if (order := order_of(layouts, name, request.problem.rank))
        else tensor
        for name, tensor in request.operands.tensors.items()
    }
    return request.changed(Operands(tensors))


def in_our_layout(outcome: Outcome, request: Request, layouts: Mapping[str, str]) -> Outcome:
    order = result_order(layouts, request.problem.op, request.problem.rank)
    if order is None or outcome.output is None or outcome.output.ndim != len(order):
        return outcome
    return replace(outcome, output=outcome.output.transpose(inverse(order)).copy())

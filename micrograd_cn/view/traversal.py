"""The walks over a graph that pictures, explanations and the checker share."""

from collections.abc import Iterable

from ..engine import Value


def in_written_order(*outputs: Value) -> list[Value]:
    """Each node after its inputs, and those from left to right, as a reader would number them.

    >>> [node.data for node in in_written_order(Value(2.0) * Value(3.0) + Value(4.0))]
    [2.0, 3.0, 6.0, 4.0, 10.0]
    """
    order: dict[Value, None] = {}
    stack = [(y, iter(y.inputs)) for y in reversed(outputs)]
    while stack:
        for node in stack[-1][1]:
            if node not in order:
                stack.append((node, iter(node.inputs)))
                break
        else:
            order[stack.pop()[0]] = None
    return [*order]


def downstream(sources: Iterable[Value], nodes: Iterable[Value]) -> dict[Value, None]:
    """The sources, and then each of `nodes` that they lead to. `nodes` has inputs first.

    >>> x = Value(2.0)
    >>> [node.data for node in downstream([x], in_written_order(x * 3 + Value(4.0)))]
    [2.0, 6.0, 10.0]
    """
    reached = dict.fromkeys(sources)
    for gate in nodes if reached else ():
        if not reached.keys().isdisjoint(gate.inputs):
            reached[gate] = None
    return reached

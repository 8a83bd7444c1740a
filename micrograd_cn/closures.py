"""micrograd's way of adding an operation: `_children`, `_op` and a `_backward` closure.

The closure is run when it is assigned, to measure the local gradients, and is then dropped. So the
engine sees an ordinary gate, and no reference cycle is left behind.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from .modes import mode, refuse_if_tracing
from .ops import CUT, Op


class Opaque(Op):
    """A gate whose local gradients are known only as numbers, at the point it was made."""

    def __init__(self, name: str, why: str, numbers: Sequence[float] = ()) -> None:
        super().__init__(name, name, self._refuse, self._refuse)
        self.why, self.numbers = why, numbers

    def _refuse(self, *args: object) -> NoReturn:
        raise NotImplementedError(f"cannot differentiate the {self.name!r} gate again: {self.why}")

    def __reduce__(self) -> Any:
        return Opaque, (self.name, self.why, self.numbers)


class Unrecorded(Op):
    """Marks a result computed under `no_grad`."""

    OP: Unrecorded

    def __init__(self) -> None:
        self.name = self.symbol = ""

    def __reduce__(self) -> Any:
        return getattr, (Unrecorded, "OP")

    @staticmethod
    def refuse_unless_mixed(nodes: Iterable[Any]) -> None:
        """Beside a real leaf such a result is a constant; alone, it has lost its gradient."""
        if all(node.inputs or node.rule is Unrecorded.OP for node in nodes):
            raise RuntimeError(
                "this result was computed under mg.no_grad(), so no graph leads to its inputs: "
                "compute it again outside the `with` block"
            )


Unrecorded.OP = Unrecorded()

_CLOSURE = "its rule is a _backward closure; define it with mg.primitive instead"


class _NoRule(tuple[float, ...]):
    """The local gradients of a node that was given children and never a `_backward`."""

    def __iter__(self, *position: Any) -> NoReturn:
        raise RuntimeError(
            "a Value was given _children but no rule for their gradients: "
            "assign its _backward, or define the operation with mg.primitive"
        )

    __getitem__ = __iter__

    def __reduce__(self) -> Any:
        return _NoRule, ()


class MicrogradNames:
    """The part of `Value` that micrograd spells with a leading underscore."""

    __slots__ = ()
    rule: Op | None
    local_grads: tuple[float, ...]

    def _adopt(self: Any, children: Iterable[Any], op: str) -> None:
        if isinstance(children, str):
            raise TypeError(
                f"the second argument of Value is its children: write label={children!r}"
            )
        inputs = tuple(dict.fromkeys(children))
        if not all(isinstance(child, MicrogradNames) for child in inputs):
            raise TypeError("the _children of a Value must be Values")
        if inputs and not mode.recording:
            self.rule = Unrecorded.OP
            return
        self.rule = Opaque(op, _CLOSURE, [child._data for child in inputs])
        self.operands = self.inputs = inputs
        self.local_grads = _NoRule() if inputs else ()
        self.scope = mode.scope

    @property
    def _prev(self: Any) -> set[Any]:
        return set(self.inputs)

    @_prev.setter
    def _prev(self: Any, children: Iterable[Any]) -> None:
        self._adopt(children, self.op)

    @property
    def _op(self: Any) -> str:
        if self.op == "**" and isinstance(self.operands[1], float):
            return f"**{self.operands[1]:g}"
        return "ReLU" if self.op == "relu" else str(self.op)

    @_op.setter
    def _op(self: Any, op: str) -> None:
        self.rule = Opaque(op, "its _op was assigned by hand", [x._data for x in self.inputs])
        self.operands = self.inputs

    @property
    def _backward(self: Any) -> Callable[[], None]:
        """One step of the backward pass: hand this node's `grad` on to its inputs."""
        local_grads = self.local_grads

        def step() -> None:
            for node, local in zip(self.inputs, local_grads, strict=True):
                if local is not CUT:
                    node.grad += local * self.grad

        return step

    @_backward.setter
    def _backward(self: Any, closure: Callable[[], None]) -> None:
        refuse_if_tracing("assigns a _backward closure")
        if self.rule is Unrecorded.OP:
            return
        self.local_grads = _measure(self, closure)
        self.rule = Opaque(self._op, _CLOSURE, [x._data for x in self.inputs])
        self.operands = self.inputs


def _captured(closure: Any) -> list[Any]:
    """The Values that a closure holds, directly or in a list."""
    held = list(getattr(closure, "__defaults__", None) or ())
    for cell in getattr(closure, "__closure__", None) or ():
        try:
            held.append(cell.cell_contents)
        except ValueError:  # a variable that is not bound yet
            continue
    for item in list(held):
        if isinstance(item, (list, tuple)):
            held += item
    return [item for item in held if isinstance(item, MicrogradNames)]


def _measure(gate: Any, closure: Callable[[], None]) -> tuple[float, ...]:
    """What the closure adds to each input's `grad` for an upstream gradient of 1."""
    saved = {node: node._grad for node in (*gate.inputs, *_captured(closure), gate)}

    def run(upstream: float) -> dict[Any, float]:
        for node in saved:
            node._grad = 0.0
        gate._grad = upstream
        closure()
        return {node: node._grad / upstream for node in saved if node is not gate}

    try:
        unit, scaled = run(1.0), run(-1024.0)
    finally:
        for node, grad in saved.items():
            node._grad = grad
    if any(a == a and not math.isclose(a, scaled[node]) for node, a in unit.items()):
        raise ValueError("a _backward closure must add (local gradient) * out.grad to each input")
    local_grads = tuple(unit.pop(node, 0.0) for node in gate.inputs)
    if any(unit.values()):
        raise ValueError("a _backward closure gives a gradient to a Value not among its _children")
    return local_grads

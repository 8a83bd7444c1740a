"""micrograd's way of adding an operation: `_children`, `_op` and a `_backward` closure.

The closure is run when it is assigned, to measure the local gradients, and is then dropped. So the
engine sees an ordinary gate, and no reference cycle is left behind.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from .modes import Scope, mode, refuse_if_tracing, using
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
            "assign its _backward once its data is set, or define the operation with mg.primitive"
        )

    __getitem__ = __iter__

    def __reduce__(self) -> Any:
        return _NoRule, ()


class MicrogradNames:
    """The part of `Value` that micrograd spells with a leading underscore."""

    __slots__ = ()
    rule: Op | None
    scope: Scope | None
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
        measured, name = _measure(self, closure), self._op  # also for Values not among _children
        self.operands = self.inputs = tuple(measured)
        self.local_grads = tuple(measured.values())
        self.rule = Opaque(name, _CLOSURE, [x._data for x in self.inputs])

    def _forget_closure(self: Any) -> None:
        """Its closure was measured with the old `data`, so those local gradients are void."""
        if getattr(self.rule, "why", None) == _CLOSURE:
            self.local_grads = _NoRule()


def _measure(gate: Any, closure: Callable[[], None]) -> dict[Any, float]:
    """What the closure adds to each Value's `grad` for an upstream gradient of 1."""
    saved: dict[Any, float] = {}

    def borrow(node: Any) -> None:
        if node not in saved:
            saved[node], node._grad = node._grad, 0.0

    def run(upstream: float) -> dict[Any, float]:
        for node in (gate, *gate.inputs):
            borrow(node)
        for node in saved:
            node._grad = 0.0
        gate._grad = upstream
        try:
            with using("on_grad", borrow):
                closure()
        except ArithmeticError:  # only values raise
            return dict.fromkeys(gate.inputs, math.nan)
        return {node: node._grad for node in saved if node is not gate}

    try:
        unit, scaled = run(1.0), {upstream: run(upstream) for upstream in (-(2.0**80), 2.0**-80)}
    finally:
        for node, grad in saved.items():
            node._grad = grad
    for upstream, found in scaled.items():
        for node, amount in found.items():
            expected = unit.get(node, 0.0) * upstream
            if math.isfinite(expected) and not math.isclose(amount, expected, abs_tol=1e-300):
                raise ValueError(
                    "a _backward closure must add (local gradient) * out.grad to each input"
                )
    return unit

"""`Value`, a number that remembers the gate it came from, and `backward()`, the chain rule.

>>> x, y, z = Value(-2), Value(5), Value(-4)
>>> f = (x + y) * z
>>> f.backward()
>>> f.data, x.grad, y.grad, z.grad
(-12.0, -4.0, -4.0, 3.0)
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from . import ops
from .closures import MicrogradNames, Unrecorded
from .domain import outside_domain
from .maths import IEEE, is_real, to_float
from .modes import Scope, active, before_using_grad, mode, refuse_if_tracing
from .ops import CUT, Op
from .pickling import Picklable

# Walks keep their notes on the nodes themselves (`_walk`, `_flow`), so they take turns.
walking = threading.RLock()

_blank = object.__new__  # an instance, without the checks in __init__


def topological_order(*roots: Value) -> list[Value]:
    """Every node under the roots, each after all of its inputs, and those from left to right.

    >>> [node.data for node in topological_order(Value(2) * Value(3) + Value(4))]
    [2.0, 3.0, 6.0, 4.0, 10.0]
    """
    with walking:
        return _walk_down(roots)


def _walk_down(roots: Iterable[Value]) -> list[Value]:
    walk, order, unread = object(), [], iter(roots)
    path = []  # each gate that we have gone down through, with the nodes still unread beside it
    while True:
        for node in unread:
            if node._walk is not walk:
                node._walk = walk
                node._flow = CUT  # no gradient has reached it yet
                if node.inputs:
                    path.append((node, unread))
                    unread = iter(node.inputs)
                    break
                order.append(node)
        else:
            if not path:
                return order
            node, unread = path.pop()
            order.append(node)


def backpropagate(root: Value, instead: Mapping[Value, Sequence[Any]] | None = None) -> list[Value]:
    """Leave ∂root/∂node in the `_flow` of each node, and return the nodes. Hold `walking`.

    `instead` replaces the recorded local gradients of some gates.
    """
    order = _walk_down((root,))
    if order[0].rule is Unrecorded.OP:
        Unrecorded.refuse_unless_mixed(order)
    root._flow = 1.0
    for gate in reversed(order):
        upstream = gate._flow
        if gate.inputs and upstream is not CUT:
            local_grads = instead.get(gate, gate.local_grads) if instead else gate.local_grads
            position = 0
            for node in gate.inputs:
                local = local_grads[position]
                position += 1  # noqa: SIM113  (counting is much quicker than zip here)
                if local is not CUT:
                    node._flow += local * upstream  # the chain rule, summed over fan-out
    return order


def record(
    rule: Op,
    data: float,
    operands: tuple[Any, ...],
    inputs: tuple[Value, ...],
    local_grads: tuple[float, ...],
) -> Value:
    """Make a gate whose value and local gradients are already worked out."""
    gate = _blank(Value)
    gate.scope = gate._walk = None
    if active:
        if mode.recording:
            gate.scope = mode.scope
        else:
            rule, operands, inputs, local_grads = Unrecorded.OP, (), (), ()
    gate._data = data
    gate._grad = 0.0
    gate.rule = rule
    gate.operands = operands
    gate.inputs = inputs
    gate.local_grads = local_grads
    gate.label = ""
    return gate


def apply(op: Op, *operands: Any) -> Value:
    """The forward pass of one gate: look up its value and local gradients in the table."""
    if active and mode.tracer:
        return mode.tracer.apply(op, operands)
    numbers, constants = [], False
    for x in operands:
        if isinstance(x, Value):
            numbers.append(x._data)
        else:
            numbers.append(to_float(x))
            constants = True
    try:
        data = op.value(op.floats, *numbers)
    except (ArithmeticError, ValueError) as error:
        data = outside_domain(op, operands, numbers, error)
    local_grads = op.local_grads(IEEE, data, *numbers)
    if not constants:
        return record(op, data, operands, operands, local_grads)
    kept, inputs, slopes = [], [], []  # a plain number is no input: it collects no gradient
    for x, number, local in zip(operands, numbers, local_grads, strict=True):
        if isinstance(x, Value):
            inputs.append(x)
            slopes.append(local)
        kept.append(x if isinstance(x, Value) else number)
    return record(op, data, tuple(kept), tuple(inputs), tuple(slopes))


# Most gates have one or two operands. These two shortcuts spare them the loops in `apply`.


def apply_unary(op: Op, x: Value) -> Value:
    if active and mode.tracer:
        return apply(op, x)
    try:
        data = op.value(op.floats, number := x._data)
    except (ArithmeticError, ValueError):
        return apply(op, x)
    inputs = (x,)
    return record(op, data, inputs, inputs, op.local_grads(IEEE, data, number))


def _binary(op: Op, a: Any, b: Any) -> Value:
    left, right = isinstance(a, Value), isinstance(b, Value)
    if not (left and right) and not is_real(b if left else a):
        return NotImplemented  # let the other type try: an array will
    if active and mode.tracer:
        return apply(op, a, b)
    x, y = a._data if left else float(a), b._data if right else float(b)
    try:
        data = op.value(op.floats, x, y)
    except (ArithmeticError, ValueError):
        return apply(op, a, b)
    both = op.local_grads(IEEE, data, x, y)
    if not left:
        return record(op, data, (x, b), (b,), both[1:])
    if not right:
        return record(op, data, (a, y), (a,), both[:1])
    pair = (a, b)
    return record(op, data, pair, pair, both)


class Value(MicrogradNames, Picklable):
    """A node of the computation graph: a leaf that you made, or the output of a gate.

    A gate has `inputs`, and in `local_grads` its derivative with respect to each of them.
    `operands` are the inputs together with any plain numbers, as they were written.
    """

    __slots__ = (  # noqa: RUF023
        "_data", "_grad", "rule", "operands", "inputs", "local_grads", "label", "scope",
        "_walk", "_flow", "__dict__", "__weakref__",
    )  # fmt: skip
    _flow: Any
    scope: Scope | None  # the group of gates that it was made in
    cell: Any = None  # its place in an array: see `arrays.Cell`

    def __init__(
        self, data: Any, _children: Iterable[Value] = (), _op: str = "", label: str = ""
    ) -> None:
        if active and mode.tracer:
            data = mode.tracer.call("Value", self, data, _children)
        self._data: float = data if type(data) is float else to_float(data)
        self._grad = 0.0
        self.rule = None
        self.operands: tuple[Any, ...] = ()
        self.inputs: tuple[Value, ...] = ()
        self.local_grads = ()
        self._walk: object = None
        self.label = label
        self.scope = None
        if _children or _op:
            self._adopt(_children, _op)

    @property
    def data(self) -> float:
        """The value from the forward pass."""
        if active:
            refuse_if_tracing("reads .data")
        return self._data

    @data.setter
    def data(self, number: Any) -> None:
        if active:
            refuse_if_tracing("writes .data")
        self._data = number if type(number) is float else to_float(number)
        if self.inputs:
            self._forget_closure()

    @property
    def grad(self) -> float:
        """The sum of the derivatives that `backward()` calls have left here."""
        if active:
            before_using_grad(self)
        return self._grad

    @grad.setter
    def grad(self, number: Any) -> None:
        if active:
            before_using_grad(self)
        self._grad = number if type(number) is float else to_float(number)

    @property
    def op(self) -> str:
        """The name of the gate's operation; "" for a leaf."""
        return self.rule.name if self.rule else ""

    def backward(self) -> None:
        """Add ∂self/∂node to the `grad` of every node under this one."""
        if active:
            refuse_if_tracing("calls backward()")
        with walking:
            for node in backpropagate(self):
                node._grad += node._flow

    def zero_grad(self) -> None:
        """Set the `grad` of every node under this one to 0."""
        refuse_if_tracing("writes .grad")
        for node in topological_order(self):
            node._grad = 0.0

    def named(self, label: str) -> Value:
        """Set the label, and return this same Value."""
        self.label = label
        return self

    def find(self, label: str) -> Value:
        """The one node under this one that has the label."""
        nodes = topological_order(self)
        found = [node for node in nodes if node.label == label]
        if len(found) > 1:
            raise ValueError(f"{len(found)} nodes are labelled {label!r}: rename one with named()")
        if not found:
            known = [*dict.fromkeys(node.label for node in nodes if node.label)]
            raise KeyError(f"no node is labelled {label!r}; labels include {known[:20]}")
        return found[0]

    def detach(self) -> Value:
        """A new leaf with the same number, so that no gradient flows back through it."""
        if active and mode.tracer:
            return mode.tracer.call("detach", self)
        return Value(self._data)

    # + − × are the commonest gates, so they skip the table. A test ties them to it.

    def __add__(self, other: Any) -> Value:
        if not active and isinstance(other, Value):
            pair = (self, other)
            return record(ops.ADD, self._data + other._data, pair, pair, (1.0, 1.0))
        if not active and type(other) is float:
            return record(ops.ADD, self._data + other, (self, other), (self,), (1.0,))
        return _binary(ops.ADD, self, other)

    def __sub__(self, other: Any) -> Value:
        if not active and isinstance(other, Value):
            pair = (self, other)
            return record(ops.SUB, self._data - other._data, pair, pair, (1.0, -1.0))
        return _binary(ops.SUB, self, other)

    def __mul__(self, other: Any) -> Value:
        if not active and isinstance(other, Value):
            a, b, pair = self._data, other._data, (self, other)
            return record(ops.MUL, a * b, pair, pair, (b, a))
        if not active and type(other) is float:
            return record(ops.MUL, self._data * other, (self, other), (self,), (other,))
        return _binary(ops.MUL, self, other)

    # fmt: off
    def __radd__(self, other: Any) -> Value:     return _binary(ops.ADD, other, self)
    def __rsub__(self, other: Any) -> Value:     return _binary(ops.SUB, other, self)
    def __rmul__(self, other: Any) -> Value:     return _binary(ops.MUL, other, self)
    def __truediv__(self, other: Any) -> Value:  return _binary(ops.DIV, self, other)
    def __rtruediv__(self, other: Any) -> Value: return _binary(ops.DIV, other, self)
    def __pow__(self, other: Any) -> Value:      return _binary(ops.POW, self, other)
    def __rpow__(self, other: Any) -> Value:     return _binary(ops.POW, other, self)
    def __pos__(self) -> Value:                  return self
    def conjugate(self) -> Value:                return self  # for np.var and np.std
    def __neg__(self) -> Value:                  return apply_unary(ops.NEG, self)
    def __abs__(self) -> Value:                  return apply_unary(ops.ABS, self)

    def exp(self) -> Value:                      return apply_unary(ops.EXP, self)
    def log(self) -> Value:                      return apply_unary(ops.LOG, self)
    def sqrt(self) -> Value:                     return apply_unary(ops.SQRT, self)
    def reciprocal(self) -> Value:               return apply_unary(ops.RECIPROCAL, self)
    def sin(self) -> Value:                      return apply_unary(ops.SIN, self)
    def cos(self) -> Value:                      return apply_unary(ops.COS, self)
    def sigmoid(self) -> Value:                  return apply_unary(ops.SIGMOID, self)
    def softplus(self) -> Value:                 return apply_unary(ops.SOFTPLUS, self)
    def tanh(self) -> Value:                     return apply_unary(ops.TANH, self)
    def relu(self) -> Value:                     return apply_unary(ops.RELU, self)
    def step(self) -> Value:                     return apply_unary(ops.STEP, self)
    def max(self, other: Any) -> Value:          return apply(ops.MAX, self, other)
    def min(self, other: Any) -> Value:          return apply(ops.MIN, self, other)

    def leaky_relu(self, slope: Any = 0.01) -> Value: return apply(ops.LEAKY_RELU, self, slope)

    def __lt__(self, other: Any) -> bool:        return self._compare("<", operator.lt, other)
    def __le__(self, other: Any) -> bool:        return self._compare("<=", operator.le, other)
    def __gt__(self, other: Any) -> bool:        return self._compare(">", operator.gt, other)
    def __ge__(self, other: Any) -> bool:        return self._compare(">=", operator.ge, other)
    # fmt: on

    def _compare(self, symbol: str, test: Callable[[Any, Any], bool], other: Any) -> bool:
        if not isinstance(other, Value) and not is_real(other):
            return NotImplemented
        if active and mode.tracer:
            return mode.tracer.compare(symbol, self, other)
        return bool(test(self._data, other._data if isinstance(other, Value) else other))

    def __eq__(self, other: object) -> bool:
        """Identity between Values, which live in sets and lists; the data against a number."""
        if isinstance(other, Value):
            return self is other
        return self._compare("==", operator.eq, other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        refuse_if_tracing("branches on data")
        return bool(self._data)

    def __float__(self) -> NoReturn:
        refuse_if_tracing("turns a Value into a float")
        raise TypeError(
            "turning a Value into a float, as math.exp(v) does, would drop its gradient: "
            "write v.exp() to keep it, or v.data for the plain number"
        )

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self.data}, grad={self.grad}{label})"

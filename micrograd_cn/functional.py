"""The operations as functions. Given only plain numbers, they return a plain float.

>>> sigmoid(0), dot([1, 2], [Value(3), 4]).data
(0.5, 11.0)
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from . import ops
from .domain import outside_domain
from .engine import Value, apply, apply_unary
from .maths import IEEE, is_real, to_float
from .modes import active, mode
from .ops import Op

T = TypeVar("T")


def number_of(x: Any) -> float:
    """A Value's data, or a plain number as a float."""
    return x.data if isinstance(x, Value) else to_float(x)


def evaluate(op: Op, *operands: Any) -> Any:
    """A gate if any operand is a Value, else the operation's value as a float."""
    for x in operands:
        if isinstance(x, Value):
            return apply(op, *operands)
    numbers = [to_float(x) for x in operands]
    try:
        return op.value(op.floats, *numbers)
    except (ArithmeticError, ValueError) as error:
        return outside_domain(op, operands, numbers, error)


def elementwise(op: Op, *operands: Any) -> Any:
    """`evaluate`, element by element if an operand is a NumPy array."""
    if not any(getattr(x, "ndim", 0) for x in operands):
        return evaluate(op, *operands)
    import numpy as np

    result = np.frompyfunc(lambda *xs: evaluate(op, *xs), len(operands), 1)(*operands)
    return result if any(isinstance(x, Value) for x in result.flat) else result.astype(float)


def _function(op: Op, doc: str) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        return apply_unary(op, x) if isinstance(x, Value) else elementwise(op, x)

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = doc
    return function


exp = _function(ops.EXP, "eˣ")
log = _function(ops.LOG, "The natural logarithm, ln x.")
sqrt = _function(ops.SQRT, "√x")
reciprocal = _function(ops.RECIPROCAL, "1/x")
sin = _function(ops.SIN, "The sine of x radians.")
cos = _function(ops.COS, "The cosine of x radians.")
sigmoid = _function(ops.SIGMOID, "σ(x) = 1 / (1 + e⁻ˣ)")
softplus = _function(ops.SOFTPLUS, "ln(1 + eˣ)")
tanh = _function(ops.TANH, "The hyperbolic tangent.")
relu = _function(ops.RELU, "max(0, x), with gradient 0 at 0.")
step = _function(ops.STEP, "1 where x ≥ 0, else 0. Its gradient is 0.")


def leaky_relu(x: Any, slope: Any = 0.01) -> Any:
    """x where it is positive, else slope·x."""
    return elementwise(ops.LEAKY_RELU, x, slope)


def maximum(a: Any, b: Any) -> Any:
    """The larger of the two. A tie splits the gradient evenly."""
    return elementwise(ops.MAX, a, b)


def minimum(a: Any, b: Any) -> Any:
    """The smaller of the two. A tie splits the gradient evenly."""
    return elementwise(ops.MIN, a, b)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two branches. A branch given as a lambda is run only if it is taken.

    >>> x = Value(-1.0)
    >>> where(x > 0, lambda: x.log(), 0).data
    0.0
    """
    if not callable(if_true) and not callable(if_false):
        return elementwise(ops.WHERE, condition, if_true, if_false)
    if active and mode.tracer:
        return mode.tracer.call("where", condition, if_true, if_false)
    taken = choose(
        condition if isinstance(condition, Value) else to_float(condition), if_true, if_false
    )
    return Value(taken) if is_real(taken) else taken


def choose(test: Any, if_true: Any, if_false: Any) -> Any:
    """The branch that a plain condition takes, called if it is a lambda."""
    taken = if_true if test else if_false
    return taken() if callable(taken) else taken


def whole_number(index: Any, lowest: int, count: int, what: str) -> int:
    """`index` as an int from `lowest` up to `count` − 1, or an error that calls it `what`."""
    number = number_of(index)
    if not number.is_integer():
        raise ValueError(f"{what} must be a whole number, got {number}")
    if not lowest <= number < count:
        raise IndexError(f"{what} {int(number)} is out of range: there are {count}, counted from 0")
    return int(number)


def take(values: Sequence[T], index: Any) -> T:
    """`values[index]`, in a form that `compile` can follow when the index is data.

    >>> take([[1, 2], [3, 4]], 1.0)
    [3, 4]
    """
    if active and mode.tracer and isinstance(index, Value):
        return mode.tracer.call("take", values, index)
    return values[whole_number(index, -len(values), len(values), "the index")]


def flatten(values: Iterable[Any]) -> list[Any]:
    """The elements of a sequence, or of an array of any shape."""
    if isinstance(values, Value):
        raise TypeError("expected a sequence, got one Value: put it in a list")
    return list(getattr(values, "flat", values))


def _some(values: Iterable[Any], name: str) -> list[Any]:
    items = flatten(values)
    if not items:
        raise ValueError(f"{name} needs at least one value")
    return items


def sum(values: Iterable[Any]) -> Any:
    """Σ values, as one gate."""
    return evaluate(ops.SUM, *flatten(values))


def mean(values: Iterable[Any]) -> Any:
    """Σ values / n"""
    items = _some(values, "mean")
    return evaluate(ops.SUM, *items) / len(items)


def dot(ws: Iterable[Any], xs: Iterable[Any], bias: Any = None) -> Any:
    """Σ wᵢ·xᵢ, plus the bias if there is one, as one gate."""
    ws, xs = list(ws), list(xs)
    if len(ws) != len(xs):
        raise ValueError(f"dot needs two sequences of one length, got {len(ws)} and {len(xs)}")
    return evaluate(ops.DOT, *ws, *xs, *(() if bias is None else (bias,)))


def logsumexp(values: Iterable[Any]) -> Any:
    """ln Σ eˣ, as one gate that never overflows."""
    return evaluate(ops.LOGSUMEXP, *_some(values, "logsumexp"))


def softmax(values: Iterable[Any]) -> Any:
    """eˣⁱ / Σ eˣʲ for each i: a list, or an array if it was given one.

    >>> softmax([1000, 1000])
    [0.5, 0.5]
    """
    if getattr(values, "ndim", 1) != 1:
        raise ValueError("softmax takes one vector: call it on each row of a matrix")
    items = _some(values, "softmax")
    if any(isinstance(x, Value) for x in items):
        chances = ops.softmax(VALUES, items)
    else:
        chances = ops.softmax(IEEE, [to_float(x) for x in items])
    if hasattr(values, "ndim"):
        import numpy as np

        return np.array(chances)
    return chances


class ValueMaths:
    """The table's maths functions over Values: with these, a rule builds a graph."""

    exp, log, sqrt = staticmethod(exp), staticmethod(log), staticmethod(sqrt)
    sin, cos, tanh = staticmethod(sin), staticmethod(cos), staticmethod(tanh)

    def log1p(self, x: Any) -> Any:
        return log(1 + x)

    def divide(self, a: Any, b: Any) -> Any:
        return evaluate(ops.DIV, a, b)

    def power(self, a: Any, b: Any) -> Any:
        return evaluate(ops.POW, a, b)

    def equal(self, a: Any, b: Any) -> bool:
        return number_of(a) == number_of(b)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        return a if condition else b

    def peak(self, xs: Sequence[Any]) -> Any:
        if active and mode.tracer:
            return mode.tracer.call("peak", xs)
        return IEEE.peak([*map(number_of, xs)])


VALUES = ValueMaths()

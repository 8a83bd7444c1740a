"""The table of operations: each one's name, symbol, value and local gradients, stated once.

`value(m, *inputs)` is the forward pass. `local_grads(m, y, *inputs)` is ∂y/∂input for each input,
where y is that value. `m` holds the maths functions (see `maths`).

>>> from micrograd_cn.maths import IEEE
>>> MUL.value(IEEE, 3.0, -4.0), MUL.local_grads(IEEE, -12.0, 3.0, -4.0)
(-12.0, (-4.0, 3.0))
"""

from collections.abc import Callable, Sequence
from operator import mul
from typing import Any

from .maths import IEEE, STRICT, Maths


class _Cut(float):
    def __reduce__(self) -> str:
        return "CUT"


# The local gradient of a branch that a gate has cut off. It equals 0, but unlike a 0 that came
# out of arithmetic it passes nothing on, even against an infinite upstream gradient.
CUT = _Cut(0.0)

TABLE: dict[str, "Op"] = {}


class Op:
    """One kind of gate. A `partial` one has inputs at which it raises DomainError."""

    def __init__(
        self,
        name: str,
        symbol: str,
        value: Callable[..., Any],
        local_grads: Callable[..., tuple[Any, ...]],
        partial: bool = False,
    ) -> None:
        self.name, self.symbol = name, symbol
        self.value, self.local_grads = value, local_grads
        self.partial = partial
        self.floats = STRICT if partial else IEEE

    def __reduce__(self) -> Any:
        return _named, (self.name,)

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


def _named(name: str) -> Op:
    return TABLE[name]


def _op(name: str, symbol: str, *rules: Callable[..., Any], partial: bool = False) -> Op:
    value, local_grads = rules
    TABLE[name] = Op(name, symbol, value, local_grads, partial)
    return TABLE[name]


def _power_grads(m: Maths, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """b·a^(b−1) and y·ln a, with their limits where the base is 0."""
    zero_base = m.equal(a, 0)
    exponent = m.where(zero_base, m.where(m.equal(b, 0), 0.0, b - 1), b - 1)
    return b * m.power(a, exponent), y * m.log(m.where(zero_base, 1.0, a))


def _softplus(m: Maths, x: Any) -> Any:
    """ln(1 + eˣ), which for a positive x is x + ln(1 + e⁻ˣ)."""
    top = m.peak((x, 0.0))
    return top + m.log1p(m.exp(x - top - top))


def _compare(m: Maths, a: Any, b: Any, above: Any, below: Any, tie: Any) -> Any:
    """One of three results. A NaN on either side takes `tie`."""
    return m.where(a > b, above, m.where(a < b, below, tie))


def _route(m: Maths, a: Any, b: Any) -> tuple[Any, Any]:
    """The whole gradient goes to the larger of a and b; a tie splits it evenly."""
    return _compare(m, a, b, 1.0, CUT, 0.5), _compare(m, a, b, CUT, 1.0, 0.5)


def _tied(m: Maths, a: Any, b: Any) -> Any:
    """The value of a tie, or the NaN that looked like one."""
    return m.where(m.equal(a, b), a, a + b)


# fmt: off
# Arithmetic: add distributes the upstream gradient, mul switches it.
ADD = _op("+", "+",   lambda m, a, b: a + b,          lambda m, y, a, b: (1.0, 1.0))
SUB = _op("-", "−",   lambda m, a, b: a - b,          lambda m, y, a, b: (1.0, -1.0))
MUL = _op("*", "×",   lambda m, a, b: a * b,          lambda m, y, a, b: (b, a))
NEG = _op("neg", "−", lambda m, x: -x,                lambda m, y, x: (-1.0,))
POW = _op("**", "^",  lambda m, a, b: m.power(a, b),  _power_grads, partial=True)
DIV = _op("/", "÷",   lambda m, a, b: m.divide(a, b),
          lambda m, y, a, b: (m.divide(1.0, b), -m.divide(y, b)), partial=True)
RECIPROCAL = _op("reciprocal", "1/x", lambda m, x: m.divide(1.0, x),
                 lambda m, y, x: (-y * y,), partial=True)

# Smooth functions.
EXP  = _op("exp", "exp", lambda m, x: m.exp(x),  lambda m, y, x: (y,), partial=True)
LOG  = _op("log", "ln",  lambda m, x: m.log(x),  lambda m, y, x: (m.divide(1.0, x),), partial=True)
SQRT = _op("sqrt", "√",  lambda m, x: m.sqrt(x), lambda m, y, x: (m.divide(0.5, y),), partial=True)
SIN  = _op("sin", "sin", lambda m, x: m.sin(x),  lambda m, y, x: (m.cos(x),), partial=True)
COS  = _op("cos", "cos", lambda m, x: m.cos(x),  lambda m, y, x: (-m.sin(x),), partial=True)

# Activations. The sigmoid is not partial: where e⁻ˣ overflows, 1/∞ is the right answer.
SIGMOID  = _op("sigmoid", "σ", lambda m, x: m.divide(1.0, 1 + m.exp(-x)),
               lambda m, y, x: ((1 - y) * y,))
TANH     = _op("tanh", "tanh", lambda m, x: m.tanh(x), lambda m, y, x: (1 - y * y,))
SOFTPLUS = _op("softplus", "softplus", _softplus,      lambda m, y, x: (m.exp(x - y),))
RELU     = _op("relu", "ReLU", lambda m, x: m.where(x <= 0, 0.0, x),
               lambda m, y, x: (m.where(x <= 0, CUT, 1.0),))
LEAKY_RELU = _op("leaky_relu", "leaky ReLU", lambda m, x, slope: m.where(x > 0, x, slope * x),
                 lambda m, y, x, slope: (m.where(x > 0, 1.0, slope), m.where(x > 0, CUT, x)))
STEP     = _op("step", "step", lambda m, x: m.where(x >= 0, 1.0, m.where(x < 0, 0.0, x)),
               lambda m, y, x: (CUT,))

# Choices: max routes the upstream gradient to the input that it chose.
ABS   = _op("abs", "|x|", lambda m, x: abs(x), lambda m, y, x: (_compare(m, x, 0, 1.0, -1.0, 0.0),))
MAX   = _op("max", "max", lambda m, a, b: _compare(m, a, b, a, b, _tied(m, a, b)),
            lambda m, y, a, b: _route(m, a, b))
MIN   = _op("min", "min", lambda m, a, b: _compare(m, a, b, b, a, _tied(m, a, b)),
            lambda m, y, a, b: _route(m, b, a))
WHERE = _op("where", "where", lambda m, test, a, b: m.where(test, a, b),
            lambda m, y, test, a, b: (CUT, m.where(test, 1.0, CUT), m.where(test, CUT, 1.0)))
# fmt: on


# Gates with any number of inputs.


def dot(ws: tuple[Any, ...], xs: tuple[Any, ...], b: Any) -> Any:
    """Σ wᵢ·xᵢ + b"""
    return sum(map(mul, ws, xs), b)


def dot_grads(ws: tuple[Any, ...], xs: tuple[Any, ...], b: Any) -> tuple[Any, ...]:
    return xs + ws + (1.0,)


def _halves(inputs: tuple[Any, ...]) -> tuple[Any, Any, Any]:
    """A dot gate's inputs are (w₁ … wₙ, x₁ … xₙ, b), where b is optional."""
    n = len(inputs) // 2
    return inputs[:n], inputs[n : 2 * n], inputs[-1] if len(inputs) % 2 else 0.0


def _exponentials(m: Maths, xs: Sequence[Any]) -> tuple[Any, list[Any]]:
    top = m.peak(xs)
    return top, [m.exp(x - top) for x in xs]


def _logsumexp(m: Maths, *xs: Any) -> Any:
    top, terms = _exponentials(m, xs)
    return top + m.log(sum(terms))


def softmax(m: Maths, xs: Sequence[Any]) -> list[Any]:
    """eˣⁱ / Σ eˣʲ, which is also the gradient of logsumexp."""
    _, terms = _exponentials(m, xs)
    total = sum(terms)
    return [m.divide(term, total) for term in terms]


def _cross_entropy(m: Maths, label: Any, *scores: Any) -> Any:
    """−ln softmax(scores)[label]. The peak cancels first, so huge scores lose no digits."""
    top, terms = _exponentials(m, scores)
    right = sum(m.where(m.equal(label, i), score, 0.0) for i, score in enumerate(scores))
    return m.log(sum(terms)) - (right - top)


def _cross_entropy_grads(m: Maths, y: Any, label: Any, *scores: Any) -> tuple[Any, ...]:
    """The predicted probabilities, less 1 at the right class."""
    chances = softmax(m, scores)
    return CUT, *(p - m.where(m.equal(label, i), 1.0, 0.0) for i, p in enumerate(chances))


SUM = _op("sum", "Σ", lambda m, *xs: sum(xs, 0.0), lambda m, y, *xs: (1.0,) * len(xs))
DOT = _op(
    "dot",
    "Σwx",
    lambda m, *xs: dot(*_halves(xs)),
    lambda m, y, *xs: dot_grads(*_halves(xs))[: len(xs)],
)
LOGSUMEXP = _op("logsumexp", "logsumexp", _logsumexp, lambda m, y, *xs: tuple(softmax(m, xs)))
CROSS_ENTROPY = _op("cross_entropy", "cross-entropy", _cross_entropy, _cross_entropy_grads)

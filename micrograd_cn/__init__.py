"""A scalar autograd engine to learn and teach backpropagation with, in Chinese and English.

>>> import micrograd_cn as mg
>>> x = mg.Value(3.0)
>>> (x * x).backward()
>>> x.grad
6.0
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .arrays import array, data, grads
from .compat import trace
from .derivatives import grad, hessian, jacobian
from .engine import Value
from .errors import CompileError, DomainError, StaleGraphError
from .functional import (
    cos,
    dot,
    exp,
    leaky_relu,
    log,
    logsumexp,
    maximum,
    mean,
    minimum,
    reciprocal,
    relu,
    sigmoid,
    sin,
    softmax,
    softplus,
    sqrt,
    step,
    take,
    tanh,
    where,
)
from .functional import sum as sum
from .gates import gate, primitive
from .language import set_language
from .modes import no_grad
from .naming import label, variables

__version__ = "0.1.0"

# These load on first use, each from the module named here. Editors read the imports below.
_LAZY = {
    "compile": ".compiler",
    "draw": ".view.drawing",
    "draw_dot": ".view.drawing",
    "explain": ".view.explanation",
    "explore": ".view.sliders",
    "formula": ".formulas",
    "FormulaError": ".formulas",
    "replay": ".view.replaying",
    "symbolic": ".view.closed_form",
}

if TYPE_CHECKING:
    from . import nn as nn
    from .compiler import compile as compile

# `sum` and `compile` are left out, so that a star import shadows no builtin.
__all__ = [
    "CompileError",
    "DomainError",
    "StaleGraphError",
    "Value",
    "array",
    "cos",
    "data",
    "dot",
    "exp",
    "gate",
    "grad",
    "grads",
    "hessian",
    "jacobian",
    "label",
    "leaky_relu",
    "log",
    "logsumexp",
    "maximum",
    "mean",
    "minimum",
    "no_grad",
    "primitive",
    "reciprocal",
    "relu",
    "set_language",
    "sigmoid",
    "sin",
    "softmax",
    "softplus",
    "sqrt",
    "step",
    "take",
    "tanh",
    "trace",
    "variables",
    "where",
]


def __getattr__(name: str) -> Any:
    if name in ("nn", "testing"):
        return import_module(f".{name}", __name__)
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(_LAZY[name], __name__), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY, "nn", "testing"})

"""A scalar autograd engine to learn and teach backpropagation with, in Chinese and English.

>>> import micrograd_cn as mg
>>> x = mg.Value(3.0)
>>> (x * x).backward()
>>> x.grad
6.0
"""

from typing import TYPE_CHECKING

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
from .lazy import lazily
from .modes import no_grad
from .naming import label, variables

__version__ = "0.1.0"

if TYPE_CHECKING:
    from . import nn, testing
    from .compiler import compile as compile
    from .formulas import FormulaError, formula
    from .view import plots
    from .view.closed_form import symbolic
    from .view.drawing import draw, draw_dot
    from .view.explanation import explain
    from .view.replaying import replay
    from .view.sliders import explore
else:  # the same names, loaded on first use
    __getattr__, __dir__ = lazily(
        globals(),
        {
            "compile": ".compiler",
            "draw": ".view.drawing",
            "draw_dot": ".view.drawing",
            "explain": ".view.explanation",
            "explore": ".view.sliders",
            "formula": ".formulas",
            "FormulaError": ".formulas",
            "nn": ".nn",
            "plots": ".view.plots",
            "replay": ".view.replaying",
            "symbolic": ".view.closed_form",
            "testing": ".testing",
        },
    )

# `sum` and `compile` are left out, so that a star import shadows no builtin.
__all__ = [
    "CompileError",
    "DomainError",
    "FormulaError",
    "StaleGraphError",
    "Value",
    "array",
    "cos",
    "data",
    "dot",
    "draw",
    "draw_dot",
    "exp",
    "explain",
    "explore",
    "formula",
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
    "nn",
    "no_grad",
    "plots",
    "primitive",
    "reciprocal",
    "relu",
    "replay",
    "set_language",
    "sigmoid",
    "sin",
    "softmax",
    "softplus",
    "sqrt",
    "step",
    "symbolic",
    "take",
    "tanh",
    "testing",
    "trace",
    "variables",
    "where",
]

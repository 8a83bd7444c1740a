"""Neurons, networks, losses, optimisers and training."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    half_squared_error,
    hinge,
    l2,
    mse,
    multiclass_hinge,
)
from .module import Module
from .networks import MLP, Layer
from .neurons import MPNeuron, Neuron
from .optimisers import SGD, Adam, AdamW, Optimizer, RMSprop

# These need NumPy, so they load on first use. Editors read the imports below.
_LAZY = {
    "History": ".history",
    "fit": ".training",
    "load": ".files",
    "matrix_backprop": ".matrices",
    "perceptron": ".perceptron",
    "save": ".files",
}

if TYPE_CHECKING:
    from .history import History
    from .training import fit

__all__ = [
    "MLP",
    "SGD",
    "Adam",
    "AdamW",
    "History",
    "Layer",
    "MPNeuron",
    "Module",
    "Neuron",
    "Optimizer",
    "RMSprop",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "fit",
    "half_squared_error",
    "hinge",
    "l2",
    "mse",
    "multiclass_hinge",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(_LAZY[name], __name__), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})

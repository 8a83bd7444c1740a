"""Activation functions by name."""

from collections.abc import Callable
from typing import Any

from .. import functional
from ..maths import is_real

Activation = str | Callable[[Any], Any] | None

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "step": functional.step,
    "sigmoid": functional.sigmoid,
    "tanh": functional.tanh,
    "relu": functional.relu,
    "leaky_relu": functional.leaky_relu,
    "softplus": functional.softplus,
}


def spelling(name: str) -> str:
    """A name without its case and separators, so that "Leaky ReLU" finds leaky_relu."""
    return "".join(filter(str.isalnum, name.lower()))


def look_up(name: str, choices: dict[str, Any], what: str) -> str:
    """The key of `choices` that `name` spells."""
    for key in choices:
        if isinstance(name, str) and spelling(key) == spelling(name):
            return key
    raise ValueError(f"unknown {what} {name!r}: use one of {', '.join(choices)}")


def read_activation(activation: Activation, nonlin: bool = True) -> Activation:
    """The standard name of a built-in activation, None for none, or the user's own function."""
    if not is_real(nonlin):
        raise TypeError(f"nonlin is True or False: write activation={nonlin!r}")
    if activation is None or not nonlin:
        return None
    if callable(activation):
        return next((key for key, known in ACTIVATIONS.items() if known is activation), activation)
    key = look_up(activation, {**ACTIVATIONS, "linear": None, "identity": None}, "activation")
    return key if key in ACTIVATIONS else None

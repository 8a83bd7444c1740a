"""Neurons, networks, losses, optimisers and training."""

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

__all__ = [
    "MLP",
    "Layer",
    "MPNeuron",
    "Module",
    "Neuron",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "half_squared_error",
    "hinge",
    "l2",
    "mse",
    "multiclass_hinge",
]

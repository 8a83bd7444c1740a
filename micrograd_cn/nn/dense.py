"""A built-in model read as matrices: what saving, exporting and the matrix view all start from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..functional import number_of
from .activations import Activation
from .networks import MLP, Layer
from .neurons import MPNeuron, Neuron, StoredWeights


class Dense(NamedTuple):
    """One layer, Y = A(W·X + b). An MP neuron's b is −θ."""

    W: NDArray[np.float64]  # outputs × inputs
    b: NDArray[np.float64]
    activations: list[Activation]  # one for each neuron


def kind_of(part: Any) -> type | None:
    """The built-in class whose forward pass `part` has, if any."""
    for kind in (MLP, Layer, Neuron, MPNeuron):
        if isinstance(part, kind):
            own = (getattr(type(part), x, 0) is getattr(kind, x, 0) for x in ("__call__", "_sum"))
            return kind if all(own) else None
    return None


def _require(part: Any, kinds: tuple[type, ...], where: str, action: str) -> None:
    if kind_of(part) not in kinds:
        expected = " or ".join(f"nn.{kind.__name__}" for kind in kinds)
        own = " with a forward pass of its own" if isinstance(part, kinds) else ""
        raise TypeError(f"cannot {action}: {where} is a {type(part).__name__}{own}, not {expected}")


def _numbers(weights: list[Any]) -> Any:
    stored = StoredWeights.of(weights)
    return stored.data() if stored else [*map(number_of, weights)]


def read_layers(model: Any, action: str) -> list[Dense]:
    """The model's weights as they are now. Errors say "cannot `action`".

    >>> read_layers(MPNeuron([1, 1], threshold=2), "read it")
    [Dense(W=array([[1., 1.]]), b=array([-2.]), activations=['step'])]
    """
    _require(model, (MLP, Layer, Neuron, MPNeuron), "the model", action)
    if isinstance(model, (Neuron, MPNeuron)):
        return [_dense([model])]
    layers: list[Dense] = []
    for number, layer in enumerate(model.layers if isinstance(model, MLP) else [model], 1):
        _require(layer, (Layer,), f"layer {number}", action)
        for neuron in layer.neurons:
            _require(neuron, (Neuron,), f"a neuron of layer {number}", action)
        widths = {len(neuron.w) for neuron in layer.neurons}
        if len(widths) != 1 or (layers and widths != {len(layers[-1].b)}):
            raise ValueError(
                f"cannot {action}: the neurons of layer {number} take {sorted(widths)} inputs, "
                "which does not fit what the layer is given"
            )
        layers.append(_dense(layer.neurons))
    if not layers:
        raise ValueError(f"cannot {action}: it has no layers")
    return layers


def _dense(neurons: list[Any]) -> Dense:
    return Dense(
        np.array([_numbers(neuron.w) for neuron in neurons]),
        np.array(
            [number_of(n.b) if isinstance(n, Neuron) else -number_of(n.threshold) for n in neurons]
        ),
        [neuron.activation for neuron in neurons],
    )


def require_named_activations(layers: list[Dense], action: str) -> None:
    for number, layer in enumerate(layers, 1):
        if own := next(filter(callable, layer.activations), None):
            raise ValueError(
                f"cannot {action}: layer {number} has your own activation function "
                f"({getattr(own, '__name__', own)}), and only the built-in ones carry over"
            )

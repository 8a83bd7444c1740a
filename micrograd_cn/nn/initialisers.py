"""Ways to draw a layer's first weights. Biases start at 0."""

import math
import operator
import random
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from .activations import look_up

# Each draws one weight of a layer with `nin` inputs and `nout` outputs.
INITIALISERS: dict[str, Callable[[Any, int, int], float]] = {
    "uniform": lambda rng, nin, nout: rng.uniform(-1, 1),
    "xavier": lambda rng, nin, nout: rng.uniform(-1, 1) * math.sqrt(6 / (nin + nout)),
    "he": lambda rng, nin, nout: rng.gauss(0, math.sqrt(2 / nin)),
    "zero": lambda rng, nin, nout: 0.0,
}
_OTHER_NAMES = {"glorot": "xavier", "kaiming": "he", "zeros": "zero"}


def draw_weights(sizes: list[int], init: str, seed: int | None) -> list[float]:
    """The parameters of a network, neuron by neuron: its weights, then its bias.

    Without a seed they come from the `random` module's generator, so `random.seed` repeats them.
    """
    name = look_up(init, {**INITIALISERS, **_OTHER_NAMES}, "initialiser")
    draw = INITIALISERS[_OTHER_NAMES.get(name, name)]
    rng = random if seed is None else random.Random(operator.index(seed))
    numbers = []
    for nin, nout in pairwise(sizes):
        for _ in range(nout):
            numbers += [draw(rng, nin, nout) for _ in range(nin)]
            numbers.append(0.0)
    return numbers

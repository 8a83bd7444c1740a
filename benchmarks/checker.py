"""Typical checks beside `torch.autograd.gradcheck`.

gradcheck has one job, finite differences at one point, so it does that in every row.
"""

from collections.abc import Iterator
from typing import Any

import torch

from micrograd_cn.testing import check_gradients

from .harness import OURS, Contender, Race

NEURON = "y = 1/(1 + exp(-(w0*x0 + w1*x1 + w2)))"
AT = {"w0": 2.0, "x0": -1.0, "w1": -3.0, "x1": -2.0, "w2": -3.0}
NUMBERS = {"w0": -0.20, "x0": 0.39, "w1": -0.39, "x1": -0.59, "w2": 0.20}
FORMULAS = {"w0": "y(1-y)x0", "x0": "y(1-y)w0", "w1": "y(1-y)x1", "x1": "y(1-y)w1", "w2": "y(1-y)"}
NORM, ARRAYS = "q = W@x; ‖q‖²", {"W": [[0.1, 0.5], [-0.3, 0.8]], "x": [0.2, 0.4]}


def _gradcheck(function: Any, at: dict[str, Any]) -> Contender:
    inputs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in at.values()]
    return Contender(lambda: float(torch.autograd.gradcheck(function, inputs)))


def _race(name: str, peer: Contender, *args: Any, passes: bool = True, **options: Any) -> Race:
    ours = Contender(lambda: float(check_gradients(*args, **options).ok == passes))
    return Race(name, {OURS: ours, "gradcheck": peer})


def races() -> Iterator[Race]:
    neuron = _gradcheck(lambda w0, x0, w1, x1, w2: 1 / (1 + (-(w0 * x0 + w1 * x1 + w2)).exp()), AT)
    norm = _gradcheck(lambda W, x: ((W @ x) ** 2).sum(), ARRAYS)
    slip = FORMULAS | {"w0": "x0"}
    yield _race("Check 5 rounded numbers at one point", neuron, NEURON, NUMBERS, AT, decimals=2)
    yield _race("Check 5 formulas at one point", neuron, NEURON, FORMULAS, AT)
    yield _race("Check 5 formulas at 24 points", neuron, NEURON, FORMULAS)
    yield _race("The same, and diagnose a slip", neuron, NEURON, slip, passes=False)
    yield _race("Check 2 matrix formulas", norm, NORM, {"W": "2q·xᵀ", "x": "2Wᵀq"}, ARRAYS)
    yield _race("Finite differences at one point", neuron, NEURON, None, AT)

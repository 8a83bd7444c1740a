"""How soon a new process gets going."""

import os
import subprocess
import sys
from collections.abc import Iterator

from .harness import OURS, Contender, Race

_DATA = """
import numpy as np
rng = np.random.default_rng(0)
X, y, W1, W2 = (rng.normal(size=shape) for shape in ((100, 2), 100, (16, 2), (1, 16)))
"""

_OUR_STEP = """
import micrograd_cn as mg
from micrograd_cn import nn
model = nn.MLP.from_weights([W1, W2])
optimizer = nn.SGD(model.parameters(), lr=0.1)
mg.compile(lambda x, t: nn.mse(model(x), t)).mean(X, y).backward()
optimizer.step()
print(model.parameters()[0].data)
"""

_JAX_STEP = """
import jax
jax.config.update("jax_enable_x64", True)
def loss(p):
    return (((jax.nn.relu(X @ p[0].T + p[1]) @ p[2].T + p[3])[:, 0] - y) ** 2).mean()
step = jax.jit(lambda p: jax.tree.map(lambda w, g: w - 0.1 * g, p, jax.grad(loss)(p)))
print(np.asarray(step((W1, np.zeros(16), W2, np.zeros(1)))[0])[0, 0])
"""


def _process(code: str) -> Contender:
    """The first run, which is not timed, leaves bytecode behind as an installer would."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", code]
    return Contender(lambda: float(subprocess.check_output(command, env=environment)))


def _importing(module: str) -> Contender:
    """Timed inside the process, so that the interpreter's own start is left out."""
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return Contender(_process(code).run, lambda _: 0, times_itself=True)


def races() -> Iterator[Race]:
    yield Race(
        "New process to the first compiled training step",
        {OURS: _process(_DATA + _OUR_STEP), "JAX": _process(_DATA + _JAX_STEP)},
        {"JAX": 2},
    )
    yield Race(
        "`import micrograd_cn`",
        {OURS: _importing("micrograd_cn"), "NumPy": _importing("numpy")},
        {"NumPy": 3},
    )

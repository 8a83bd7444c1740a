"""What a default `draw` costs, against building the same graph and running it backward."""

import random
from collections.abc import Callable, Iterator

import micrograd_cn as mg
from micrograd_cn import nn

from .harness import OURS, Contender, Race


def loss_of(model: Callable, parameters: list[mg.Value]) -> mg.Value:
    """micrograd's demo loss on 100 samples."""
    rng = random.Random(0)
    rows = [([rng.random(), rng.random()], rng.choice([-1, 1])) for _ in range(100)]
    terms = [(1 - target * model(x)).relu() for x, target in rows]
    return sum(terms) / len(terms) + 1e-4 * sum(p * p for p in parameters)


def gate_by_gate(model: nn.MLP) -> Callable:
    """The same network as micrograd writes it, with a gate for each product and each sum."""

    def call(x: list) -> mg.Value:
        for layer in model.layers:
            x = [sum(map(lambda w, v: w * v, n.w, x), n.b) for n in layer.neurons]
            x = [s.relu() for s in x] if layer.neurons[0].nonlin else x
        return x[0]

    return call


def chain(gates: int) -> mg.Value:
    y = mg.Value(0.5)
    for _ in range(gates // 2):
        y = y * 0.999 + 0.001
    return y


def refusal(y: mg.Value) -> bool:
    try:
        mg.draw(y, fold=False)
    except ValueError:
        return True
    return False


def races() -> Iterator[Race]:
    model = nn.MLP(2, [16, 16, 1], seed=0)
    graphs = {
        "the moons loss in dot gates": lambda: loss_of(model, model.parameters()),
        "the moons loss in scalar gates": lambda: loss_of(gate_by_gate(model), model.parameters()),
        "a chain": lambda: chain(100_000),
    }
    for name, build in graphs.items():
        y = build()
        y.backward()
        about = f"{name}, {sum(bool(node.inputs) for node in mg.trace(y)[0]):,} gates"
        base = {"building it and `backward()`": Contender(lambda b=build: b().backward() is None)}
        drawing = Contender(lambda y=y: b"<svg" in mg.draw(y).pipe())
        yield Race(f"`draw` to SVG: {about}", {OURS: drawing, **base}, yardstick=True)
    refusing = Contender(lambda: refusal(y))
    yield Race(f"Refusing `fold=False`: {about}", {OURS: refusing, **base}, yardstick=True)

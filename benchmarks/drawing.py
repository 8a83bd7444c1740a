"""What a default `draw` costs, against building the same graph and running it backward.

python benchmarks/drawing.py
"""

import random
import timeit
from collections.abc import Callable

import micrograd_cn as mg
from micrograd_cn import nn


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


def best(action: Callable) -> float:
    """Milliseconds, with the garbage collector on, as users have it."""
    return 1000 * min(timeit.repeat(action, "gc.enable()", number=1, repeat=5))


def refusal(y: mg.Value) -> None:
    try:
        mg.draw(y, fold=False)
    except ValueError:
        return
    raise AssertionError("a graph this large should be refused")


def main() -> None:
    model = nn.MLP(2, [16, 16, 1], seed=0)
    graphs = {
        "2-16-16-1 loss, dot gates": lambda: loss_of(model, model.parameters()),
        "2-16-16-1 loss, scalar gates": lambda: loss_of(gate_by_gate(model), model.parameters()),
        "chain": lambda: chain(100_000),
    }
    print("| Graph | Gates | Build and backward | draw to SVG | Ratio | Refusing fold=False |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, build in graphs.items():
        base = best(lambda build=build: build().backward())
        y = build()
        y.backward()
        drawn, refused = best(lambda y=y: mg.draw(y).pipe()), best(lambda y=y: refusal(y))
        gates = sum(bool(node.inputs) for node in mg.trace(y)[0])
        print(
            f"| {name} | {gates:,} | {base:.0f} ms | {drawn:.0f} ms | {drawn / base:.1f}× "
            f"| {refused:.0f} ms |"
        )


if __name__ == "__main__":
    main()

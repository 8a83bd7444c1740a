"""CS231n's examples and a few more, each after its backward pass."""

import micrograd_cn as mg
from micrograd_cn import nn


def backward(y):
    y.backward()
    return y


@mg.gate("σ")
def sigma(z):
    return ((-z).exp() + 1).reciprocal()


@mg.gate("×")
def times(W, x):
    return W @ x


def first():
    x, y, z = mg.variables(x=-2, y=5, z=-4)
    return backward(((x + y).named("q") * z).named("f"))


def sigmoid_neuron():
    w0, x0, w1, x1, w2 = mg.variables(w0=2, x0=-1, w1=-3, x1=-2, w2=-3)
    return backward(sigma((w0 * x0 + w1 * x1 + w2).named("s")).named("y"))


def patterns():
    x, y, z, w = mg.variables(x=3, y=-4, z=2, w=-1)
    return backward(2 * (x * y + z.max(w)))


def fan_out():
    x, y = mg.variables(x=3, y=-4)
    return backward((x + y.sigmoid()) / (x.sigmoid() + (x + y) ** 2))


def vectors():
    W, x = mg.array([[0.1, 0.5], [-0.3, 0.8]], label="W"), mg.array([0.2, 0.4], label="x")
    return backward(nn.l2(mg.array(times(W, x), label="q")).named("f"))


def classifier():
    W, x = mg.array([[0.2, -0.5], [1.5, 1.3], [0.1, 0.25]], "W"), mg.array([1, 2], "x")
    return backward(nn.multiclass_hinge(mg.array(times(W, x), "s"), 0) + 0.1 * nn.l2(W))


def scores():
    items = [mg.Value(s, label=f"s{i}") for i, s in enumerate((3.2, 5.1, -1.7))]
    return backward(nn.multiclass_hinge(items, 0))


CS231N = [first, sigmoid_neuron, patterns, fan_out, vectors, classifier, scores]


def network_loss(model, samples):
    """micrograd's demo loss: hinge, plus a regulariser."""
    terms = [(1 + (-1) ** i * model([i / 50, 1.0])).relu() for i in range(samples)]
    return backward(sum(terms) / samples + 1e-4 * sum(p * p for p in model.parameters()))


def chain(gates):
    y = mg.Value(0.5, label="x")
    for _ in range(gates // 2):
        y = y * 0.999 + 0.001
    return backward(y)


def tangle(random, steps):
    """A random graph, with fan-out, branches that are cut off and nested named gates."""
    pool = [mg.Value(random.uniform(-2, 2), label=f"x{i}") for i in range(random.randint(1, 5))]
    moves = [
        lambda a, b: a + b,
        lambda a, b: b - a,
        lambda a, b: (a * b).tanh(),
        lambda a, b: a.max(b),
        lambda a, b: a.relu(),
        lambda a, b: mg.sum([a, b, random.choice(pool)]),
        lambda a, b: a * mg.Value(0.5),
    ]

    def grow(count, depth):
        for _ in range(count):
            if depth < 2 and random.random() < 0.2:
                mg.gate(random.choice("fg"))(grow)(random.randint(1, 3), depth + 1)
            else:
                pool.append(random.choice(moves)(random.choice(pool[-3:]), random.choice(pool)))

    grow(steps, 0)
    return backward(pool[-1] + random.choice(pool))

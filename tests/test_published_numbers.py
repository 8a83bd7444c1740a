"""Worked examples from courses, papers and books."""

import math
import random

import numpy as np
import pytest
from sklearn.datasets import make_moons

import micrograd_cn as mg
from micrograd_cn import Value, nn

EXAMPLES = {
    "CS231n (x+y)z": (lambda x, y, z: (x + y) * z, (-2, 5, -4), -12, (-4, -4, 3)),
    "CS231n neuron": (
        lambda w0, w1, w2, x0, x1: 1 / (1 + mg.exp(-(w0 * x0 + w1 * x1 + w2))),
        (2, -3, -3, -1, -2),
        0.7310585786,
        (-0.1966119332, -0.3932238665, 0.1966119332, 0.3932238665, -0.5898357997),
    ),
    "CS231n patterns": (
        lambda x, y, z, w: 2 * (x * y + mg.maximum(z, w)),
        (3, -4, 2, -1),
        -20,
        (-8, 6, 2, 0),
    ),
    "CS231n staged": (
        lambda x, y: (x + mg.sigmoid(y)) / (mg.sigmoid(x) + (x + y) ** 2),
        (3, -4),
        1.5456448841,
        (2.0595697956, 1.5922327515),
    ),
    "CS231n hinge": (lambda *s: nn.multiclass_hinge(s, 0), (3.2, 5.1, -1.7), 2.9, (-1, 1, 0)),
    "CS231n cross-entropy": (
        lambda *s: nn.cross_entropy(s, 0),
        (3.2, 5.1, -1.7),
        2.0403551528,
        (-0.870017461, 0.869049535, 0.000967926),
    ),
    "Olah": (lambda a, b: (a + b) * (b + 1), (2, 1), 6, (2, 5)),
    "Baydin et al.": (
        lambda a, b: mg.log(a) + a * b - mg.sin(b),
        (2, 5),
        11.6520714552,
        (5.5, 1.7163378145),
    ),
    "Karpathy": (
        lambda x1, x2, w1, w2: mg.tanh(x1 * w1 + x2 * w2 + 6.8813735870195432),
        (2, 0, -3, 1),
        0.7071067812,
        (-1.5, 0.5, 1, 0),
    ),
    "邱锡鹏": (lambda w, b: 1 / (mg.exp(-(w * 1 + b)) + 1), (0, 0), 0.5, (0.25, 0.25)),
}


@pytest.mark.parametrize("wrap", [lambda f: f, mg.compile], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_value_and_gradients(name, wrap):
    function, point, value, gradients = EXAMPLES[name]
    xs = [Value(x) for x in point]
    y = wrap(function)(*xs)
    y.backward()
    assert y.data == pytest.approx(value, abs=1e-9)
    assert [x.grad for x in xs] == pytest.approx(gradients, abs=1e-9)


def test_gradient_at_the_sigmoid_neurons_exp_gate():
    e = (-Value(1)).exp()
    (1 / (1 + e)).backward()
    assert e.grad == pytest.approx(-0.534447, abs=1e-6)


def test_squared_norm_of_a_matrix_product():
    W, x = mg.array([[0.1, 0.5], [-0.3, 0.8]]), mg.array([0.2, 0.4])
    q = W @ x
    f = mg.sum(q**2)
    f.backward()
    assert f.data == pytest.approx(0.116)
    np.testing.assert_allclose(mg.grads(q), [0.44, 0.52])
    np.testing.assert_allclose(mg.grads(W), [[0.088, 0.176], [0.104, 0.208]])
    np.testing.assert_allclose(mg.grads(x), [-0.112, 0.636])


def test_newtons_method_by_second_derivatives():
    x, path = Value(2.0), []
    for _ in range(10):
        y = x**4 - 2 * x**2
        x.data -= mg.grad(y, x) / mg.hessian(y, [x])[0][0]
        path.append(x.data)
    assert path[:3] == pytest.approx([1.4545454545, 1.1510467894, 1.0253259290], abs=1e-9)
    assert path[-1] == pytest.approx(1)


def test_zhou_zhihuas_logic_neurons():
    hidden = [nn.MPNeuron([1, -1], 0.5), nn.MPNeuron([-1, 1], 0.5)]
    AND, OR, NOT = nn.MPNeuron([1, 1], 2), nn.MPNeuron([1, 1], 0.5), nn.MPNeuron([-0.6, 0], -0.5)
    for a, b in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        xor = OR([neuron([a, b]) for neuron in hidden])
        found = [y.data for y in (AND([a, b]), OR([a, b]), NOT([a, b]), xor)]
        assert found == [a & b, a | b, 1 - a, a ^ b]


@pytest.mark.parametrize("compiled", [False, True])
def test_micrograds_moons_demo(compiled):
    X, y = make_moons(n_samples=100, noise=0.1, random_state=1337)
    y = 2 * y - 1
    random.seed(1337)
    model = nn.MLP(2, [16, 16, 1])
    assert len(model.parameters()) == 337

    def margin(row, target):
        return (1 - target * model(list(map(Value, row)))).relu()

    fast, losses = mg.compile(margin), []
    for k in range(100):
        data_loss = fast.mean(X, y) if compiled else sum(map(margin, X, y)) / 100
        total = data_loss + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        total.backward()
        for p in model.parameters():
            p.data -= (1 - 0.9 * k / 100) * p.grad
        losses.append(total.data)
    assert math.isclose(losses[0], 0.8958441028683222, rel_tol=1e-12)
    assert math.isclose(losses[99], 0.010978370135492717, rel_tol=1e-9)

import copy
import pickle
import random

import numpy as np
import pytest

import micrograd_cn as mg
from micrograd_cn import Value, nn


def test_default_weights_are_drawn_as_micrograd_draws_them():
    random.seed(7)
    expected = [random.uniform(-1, 1) for _ in range(6)]
    random.seed(7)
    model = nn.MLP(2, [2, 1])
    neurons = [neuron for layer in model.layers for neuron in layer.neurons]
    assert [w.data for neuron in neurons for w in neuron.w] == expected
    assert [(n.b.data, n.nonlin) for n in neurons] == [(0, True), (0, True), (0, False)]
    assert repr(model.layers[1]) == "Layer of [LinearNeuron(2)]"


def test_a_seed_repeats_the_weights_and_leaves_the_global_generator_alone():
    state = random.getstate()
    first, second = (mg.data(nn.MLP(3, [4], init="he", seed=1).parameters()) for _ in range(2))
    assert first.tolist() == second.tolist()
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("init", "variance"), [("uniform", 1 / 3), ("Xavier", 2 / 250), ("he", 2 / 200), ("zero", 0)]
)
def test_initialisers_have_their_published_variance(init, variance):
    weights = mg.data([neuron.w for neuron in nn.Layer(200, 50, init=init, seed=0).neurons])
    assert weights.var() == pytest.approx(variance, rel=0.05)


def test_a_neuron_is_one_dot_gate_and_an_activation():
    neuron = nn.Neuron(1000, seed=0)
    x = [Value(w.data) for w in neuron.w]
    y = neuron(x)
    y.backward()
    assert (y.op, y.inputs[0].op, len(mg.trace(y)[0])) == ("relu", "dot", 2003)
    assert mg.grads(x).tolist() == mg.data(neuron.w).tolist()


@pytest.mark.parametrize("x", [[1, -2.0], np.array([1, -2]), (Value(1), -2), mg.array([1, -2])])
def test_from_weights_computes_the_matrix_form(x):
    W1, b1, W2 = np.array([[1, 2], [3, -4], [0.5, 0]]), np.array([1, 0, -1]), [[1, -1, 2]]
    net = nn.MLP.from_weights([W1, W2], [b1, [0.5]], activation=lambda s: s * s)
    s = W1 @ [1, -2] + b1
    y = net(x)
    y.backward()
    assert y.data == (W2 @ s**2)[0] + 0.5
    expected = np.outer(2 * s * W2[0], [1, -2])
    assert mg.grads([n.w for n in net.layers[0].neurons]).tolist() == expected.tolist()


def test_a_network_names_itself_as_the_textbook_does():
    net = nn.MLP(2, [2, 2, 2], activation="sigmoid", output_activation="sigmoid", seed=0)
    loss = nn.half_squared_error(net([1, 2]), [0, 1])
    loss.backward()
    assert loss.find("w12") is net.layers[2].neurons[1].w[1]
    assert loss.find("w12").grad == pytest.approx(loss.find("s6").grad * loss.find("y4").data)
    assert loss.find("b6").grad == loss.find("s6").grad


def test_a_layer_of_one_may_be_hidden_and_sizes_may_be_a_tuple():
    assert len(nn.MLP(3, (1, 2))([1, 2, 3])) == 2


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: nn.Neuron(3)([1.0]), ValueError, "3 inputs.*given 1"),
        (lambda: nn.MPNeuron([1, 1])([1]), ValueError, "2 inputs.*given 1"),
        (lambda: nn.MLP(2, [1])([[1, 2], [3, 4]]), TypeError, "predict"),
        (lambda: nn.MLP(2, 3), TypeError, r"\[3\]"),
        (lambda: nn.MLP(2, [0]), ValueError, "at least 1"),
        (lambda: nn.MLP(2, []), ValueError, "one layer"),
        (lambda: nn.MLP(2, [1], activation="rleu"), ValueError, "relu"),
        (lambda: nn.Neuron(2, "tanh"), TypeError, "activation='tanh'"),
        (lambda: nn.MLP.from_weights([[[1, 2]], [[1, 2]]]), ValueError, "outputs × inputs"),
        (lambda: nn.MLP.from_weights([[[1, 2]]], [[1, 2]]), ValueError, "b1"),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_replaced_weights_are_used_and_zeroed():
    model = nn.MLP(2, [1], init="zero")
    model([1, 1]).backward()
    model.zero_grad()
    neuron, new = model.layers[0].neurons[0], Value(5)
    for replace in (lambda: neuron.w.__setitem__(0, new), lambda: setattr(neuron, "w", [new, 0])):
        replace()
        y = model([2, 1])
        y.backward()
        assert (y.data, new.grad) == (10, 2)
        model.zero_grad()
        assert new.grad == 0


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_model_and_optimiser_train_on_alone(clone):
    model, X, y = nn.MLP(2, [9, 1], seed=0), [[0, 1], [1, 0]], [1, 2]
    optimizer = nn.Adam(model.parameters())
    nn.fit(model, X, y, optimizer=optimizer, epochs=2, compiled=True)
    before = model.predict(X)
    twin, its_optimizer = clone((model, optimizer))
    nn.fit(twin, X, y, optimizer=its_optimizer, epochs=2, compiled=True)
    assert model.predict(X).tolist() == before.tolist()
    nn.fit(model, X, y, optimizer=optimizer, epochs=2, compiled=True)
    assert twin.predict(X).tolist() == model.predict(X).tolist() != before.tolist()


def test_a_users_module_finds_its_parameters():
    class Own(nn.Module):
        def __init__(self):
            self.layer, self.more = nn.Layer(1, 1), {"k": [Value(1)], "W": mg.array([2, 3])}
            self.again, self.result = self.layer, Value(1) * 2

    assert len(Own().parameters()) == 5


def test_a_large_model_and_a_large_graph_have_short_displays():
    model = nn.MLP(3, [500, 1], init="zero")
    assert repr(model) == "MLP of [Layer of [500 × ReLUNeuron(3)], Layer of [LinearNeuron(500)]]"
    assert repr(model([1, 2, 3])) == "Value(data=0.0, grad=0.0, label='y501')"
    assert repr(nn.Module()) == "Module(0 parameters)"

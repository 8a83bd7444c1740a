import math

import numpy as np
import pytest
from scipy import special
from sklearn import metrics

import micrograd_cn as mg
from micrograd_cn import Value, nn

Z, T = np.array([0.3, -1.2, 2.0]), np.array([1.0, 0.0, 1.0])
P = special.expit(Z)


@pytest.mark.parametrize(
    ("loss", "prediction", "target", "value", "gradient"),
    [
        (nn.mse, Z, T, metrics.mean_squared_error(T, Z), 2 * (Z - T) / 3),
        (nn.half_squared_error, Z, T, 1.5 * metrics.mean_squared_error(T, Z), Z - T),
        (nn.cross_entropy, Z, 1, -special.log_softmax(Z)[1], special.softmax(Z) - [0, 1, 0]),
        (nn.binary_cross_entropy, P, T, metrics.log_loss(T, P), (P - T) / (P * (1 - P)) / 3),
        (nn.binary_cross_entropy_with_logits, Z, T, metrics.log_loss(T, P), (P - T) / 3),
        (nn.hinge, Z, 2 * T - 1, metrics.hinge_loss(2 * T - 1, Z), [-1 / 3, 0, 0]),
        (nn.cross_entropy, [1e300, 1e300], 0, math.log(2), [-0.5, 0.5]),
        (nn.cross_entropy, [-1e3, 1e3], 0, 2e3, [-1, 1]),
        (nn.binary_cross_entropy_with_logits, [-1e308], [1], 1e308, [-1]),
        (nn.binary_cross_entropy_with_logits, [1e308], [1], 0, [0]),
        (nn.binary_cross_entropy, [1, 0], [1, 0], 0, [-0.5, 0.5]),
        (nn.binary_cross_entropy, [0], [1], 100, [0]),
    ],
)
@pytest.mark.parametrize("wrap", [lambda f: f, mg.compile], ids=["eager", "compiled"])
def test_values_and_gradients(loss, prediction, target, value, gradient, wrap):
    y = mg.array(prediction)
    result = wrap(loss)(y, target)
    assert result.data == pytest.approx(value) == loss(prediction, target)
    assert mg.grad(result, y) == pytest.approx(gradient)


def test_l2_is_the_sum_of_squares():
    W = mg.array([[1, 2], [3, 4]])
    assert (nn.l2(W).data, mg.grad(nn.l2(W), W).tolist()) == (30, [[2, 4], [6, 8]])


@pytest.mark.parametrize(
    ("loss", "prediction", "target", "words"),
    [
        (nn.mse, [1, 2], 1, "2 value.*1"),
        (nn.hinge, 0.5, 0, r"\+1 or -1"),
        (nn.binary_cross_entropy, Value(1.5), 1, "with_logits"),
        (nn.binary_cross_entropy_with_logits, 0, -1, "between 0 and 1"),
        (nn.cross_entropy, Value(1), 0, "one score for each class"),
        (nn.cross_entropy, [1, 2], [0, 1], "argmax"),
        (nn.cross_entropy, [1, 2], -1, "out of range"),
    ],
)
def test_targets_that_do_not_suit_are_named(loss, prediction, target, words):
    with pytest.raises((ValueError, IndexError), match=words):
        loss(prediction, target)

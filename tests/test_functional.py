import copy
import math

import numpy as np
import pytest

import micrograd_cn as mg
from micrograd_cn import Value


def test_functions_of_plain_numbers_give_floats_and_raise_alike():
    assert (mg.exp(0), mg.maximum(1, 2), mg.where(False, 1, 2), mg.sum([])) == (1, 2, 2, 0)
    assert type(mg.relu(np.int8(3))) is float
    with pytest.raises(mg.DomainError, match="log"):
        mg.log(-1)


def test_functions_apply_to_each_element_of_an_array():
    assert mg.relu(np.array([-1, 2])).tolist() == [0, 2]
    x = mg.array([-1, 2])
    mg.sum(mg.maximum(x, 0) * np.exp(x)).backward()
    assert mg.grads(x) == pytest.approx([0, 3 * math.exp(2)])


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: mg.dot([1, 2], [1]), ValueError, "2 and 1"),
        (lambda: mg.mean([]), ValueError, "at least one"),
        (lambda: mg.take([1, 2], 2), IndexError, "out of range"),
        (lambda: mg.take([1, 2], 0.5), ValueError, "whole"),
        (lambda: mg.softmax(np.ones((2, 2))), ValueError, "each row"),
        (lambda: mg.array([[1, 2], [3]]), ValueError, "same length"),
        (lambda: mg.array(["1"]), TypeError, "str"),
    ],
)
def test_bad_arguments_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_label_names_values_lists_and_arrays_but_keeps_existing_labels():
    a, kept, rows = Value(1), Value(2, label="k"), [[Value(3)]]
    W = mg.array([[1, 2]])
    mg.label({"_": a, "pair": [a, kept], "a": a, "rows": rows, "W": W, "text": "x"})
    assert [a.label, kept.label, rows[0][0].label] == ["a", "k", "rows[0][0]"]
    assert (W[0, 1].label, W[0, 1].cell.array.label) == ("W[0,1]", "W")


def test_a_copied_array_element_is_independent():
    [x] = mg.array([1])
    twin = copy.copy(x)
    twin.data = 5
    assert x.data == 1

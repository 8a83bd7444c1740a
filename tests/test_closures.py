"""Programs written for micrograd."""

import math

import pytest

import micrograd_cn as mg
from micrograd_cn.engine import Value


def times(a, b, rule=None):
    out = Value(a.data * b.data, (a, b), "times")

    def backward():
        a.grad += b.data * out.grad
        b.grad += a.data * out.grad

    out._backward = backward if rule is None else lambda: rule(out)
    return out


def test_a_closure_adds_an_operation_at_the_point_it_was_recorded():
    x = Value(3)
    x.grad = 1
    y = times(x, x).log()
    x.data = 100
    y.backward()
    assert x.grad == pytest.approx(1 + 2 / 3)
    assert (y.inputs[0]._op, y.inputs[0]._prev) == ("times", {x})


def test_backward_can_be_stepped_by_hand():
    x = Value(2)
    n = x * 3
    out = n.tanh()
    out.grad = 1.0
    out._backward()
    assert (n.grad, x.grad) == (pytest.approx(1 / math.cosh(6) ** 2), 0)
    n._backward()
    x._backward()
    assert x.grad == 3 * n.grad


def test_children_without_a_rule_raise_and_leave_gradients_alone():
    x = Value(2)
    y = Value(4, (x,), "square") * x
    with pytest.raises(RuntimeError, match="no rule"):
        y.backward()
    assert (x.grad, y.grad) == (0, 0)


def test_a_closure_that_is_no_chain_rule_is_refused():
    a, b, outsider = Value(1), Value(2), Value(3)
    with pytest.raises(ValueError, match="local gradient"):
        times(a, b, lambda out: setattr(a, "grad", min(out.grad, 0.5)))
    out = Value(1, (a,))
    with pytest.raises(ValueError, match="_children"):
        out._backward = lambda: setattr(outsider, "grad", out.grad)
    assert (a.grad, outsider.grad) == (0, 0)


def test_compile_and_higher_derivatives_refuse_closures():
    x = Value(2)
    with pytest.raises(NotImplementedError, match="primitive"):
        mg.hessian(times(x, x), [x])
    with pytest.raises(mg.CompileError):
        mg.compile(lambda v: times(v, v))(x)


def test_subclasses_attributes_and_micrograds_names():
    class Weight(Value):
        def __init__(self, data):
            super().__init__(data, label="w")
            self.m = 0

    w = Weight(2)
    y = (w**2).relu()
    y.backward()
    nodes, edges = mg.trace(y)
    assert (w.grad, w.m, len(nodes), len(edges)) == (4, 0, 3, 2)
    assert {node._op for node in nodes} == {"", "**2", "ReLU"}
    assert repr(Value(1)) == "Value(data=1.0, grad=0.0)"

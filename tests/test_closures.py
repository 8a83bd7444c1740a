"""Programs written for micrograd."""

import math
import types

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


@pytest.mark.parametrize("limit", [0.5, 1e9])
def test_a_closure_that_is_no_chain_rule_is_refused(limit):
    a, b = Value(1), Value(2)
    with pytest.raises(ValueError, match="local gradient"):
        times(a, b, lambda out: setattr(a, "grad", max(-limit, min(out.grad, limit))))
    assert a.grad == 0


def test_a_closure_may_reach_a_value_that_is_not_among_its_children():
    holder = types.SimpleNamespace(w=Value(3))
    holder.w.grad = 1
    out = Value(6, (Value(2),))

    def backward():
        holder.w.grad += 2 * out.grad

    out._backward = backward
    assert holder.w.grad == 1
    (out * 5).backward()
    assert holder.w.grad == 11


def test_data_set_after_the_closure_voids_it():
    out = times(Value(1), Value(2))
    out.data = 5
    with pytest.raises(RuntimeError, match="once its data is set"):
        out.backward()


def test_a_closure_that_divides_by_zero_does_not_stop_the_forward_pass():
    a = Value(0)
    out = times(a, a, lambda out: setattr(a, "grad", out.grad / a.data))
    assert math.isnan(mg.grad(out, a))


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

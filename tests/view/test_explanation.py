import math
import random
from itertools import pairwise

import pytest

import micrograd_cn as mg
from micrograd_cn import Value, nn
from tests.programs import ENGINE, STEPS


@pytest.fixture(autouse=True)
def english():
    mg.set_language("en")
    yield
    mg.set_language(None)


def textbook_loss(activation="sigmoid", loss=nn.half_squared_error):
    weights = [[[0.1, 0.2], [0.3, 0.4]], [[0.5, -0.6], [0.7, 0.8]], [[0.9, 0.1], [-0.2, 0.3]]]
    net = nn.MLP.from_weights(weights, activation=activation, output_activation=activation)
    return loss(net([1, 2]), [0, 1])


@mg.gate("σ")
def sigma(z):
    return (1 + (-z).exp()).reciprocal()


@pytest.mark.parametrize("activation", ["sigmoid", "relu", sigma, lambda s: s * s.sigmoid()])
@pytest.mark.parametrize("loss", [nn.half_squared_error, nn.mse])
def test_the_output_weight_reads_as_in_the_textbook(activation, loss):
    explanation = mg.explain(textbook_loss(activation, loss), "w12")
    assert "∂ℓ/∂w₁₂ = ∂ℓ/∂y₆ · A′(s₆) · y₄\n" in explanation.text
    assert r"\partial y_{6}} \cdot A'\left(s_{6}\right) \cdot y_{4}" in explanation.latex
    assert explanation._repr_latex_() == f"$\\displaystyle {explanation.latex}$"


def test_the_numbers_follow_the_symbols():
    loss = textbook_loss()
    y6, y4 = loss.find("y6").data, loss.find("y4").data
    factors = (y6 - 1, y6 * (1 - y6), y4)
    explanation = mg.explain(loss, "w12", decimals=3)
    [path] = explanation.paths
    assert path.nodes == (loss, *map(loss.find, ("y6", "s6", "w12")))
    assert path.local_grads == pytest.approx(factors)
    assert explanation.gradient == pytest.approx(math.prod(factors))
    assert "= (−0.468) × 0.249 × 0.738\n" in explanation.text
    assert "= −0.086\n" in explanation.text and "A = σ" in explanation.text


def test_a_first_layer_weight_sums_four_paths_and_ends_in_its_input():
    explanation = mg.explain(textbook_loss(), "w2", lang="zh")
    assert len(explanation.paths) == 4 and "4 条路径" in explanation.text
    assert "+ ∂ℓ/∂y₆ · A′(s₆) · w₁₂ · A′(s₄) · w₇ · A′(s₁) · x₂\n" in explanation.text
    assert explanation.paths[-1] == explanation.paths[2:][1] == [*explanation.paths][3]


def test_past_the_limit_each_node_comes_from_its_consumers():
    text = mg.explain(textbook_loss(), "w1", max_paths=3).text
    assert "4 paths, step by step" in text
    assert "∂ℓ/∂y₄ = ∂ℓ/∂s₅ · w₁₀ + ∂ℓ/∂s₆ · w₁₂ = 0.1461 × 0.1 + (−0.1165) × 0.3 = −0.0203" in text


@pytest.mark.parametrize("fold", [True, False])
def test_path_products_add_up_to_the_gradient_on_random_graphs(fold):
    checked = 0
    for seed in range(150):
        rng = random.Random(seed)
        nodes = [Value(rng.uniform(-2, 2), label=name) for name in "abc"]
        for _ in range(6):
            step, arguments = rng.choice(STEPS), rng.choices(nodes[-4:], k=3)
            nodes.append((mg.gate("g")(step) if rng.random() < 0.4 else step)(ENGINE, *arguments))
        w = rng.choice(nodes[:5])
        explanation = mg.explain(nodes[-1], w, fold=fold)
        paths = [*explanation.paths]
        assert len({tuple(map(id, path.nodes)) for path in paths}) == explanation.path_count
        assert sum(path.product for path in paths) == pytest.approx(mg.grad(nodes[-1], w))
        assert all(node.grad == 0 for node in nodes)
        checked += len(paths) > 1
    assert checked > 30


def test_paths_are_counted_without_being_listed():
    y = x = Value(0.1, label="x")
    for _ in range(15_000):
        y = y.sin() * y.cos()
    explanation = mg.explain(y, x)
    assert explanation.path_count == 2**15_000
    assert "≈10^4515 paths" in explanation.text and len(explanation.text) < 4000
    first = explanation.paths[0].nodes
    assert first[-1] is x and all(b in a.inputs for a, b in pairwise(first))


def test_a_folded_gate_is_one_factor_unless_it_is_opened():
    z = Value(0.0, label="z")
    y = (3 * sigma(z).named("a")).named("y")
    assert "∂y/∂z = 3 · σ′(z)\n" in mg.explain(y, z).text
    assert len(mg.explain(y, z, fold=False).paths[0].nodes) == 6
    inner = y.find("a").inputs[0]
    assert mg.explain(y, inner).gradient == -0.75


def test_a_gate_with_two_outputs_keeps_true_gradients_for_both():
    @mg.gate("pair")
    def pair(x):
        a = (x * x).named("a")
        return a, (5 * a).named("b")

    a, b = pair(x := Value(3.0, label="x"))
    text = mg.explain(a + b, x, max_paths=1).text
    assert "∂f/∂a = ∂f/∂b · ∂b/∂a + 1 = 1 × 5 + 1 = 6" in text


def test_names_are_never_shared_and_invented_ones_are_defined():
    x, f, u1 = mg.variables(x=3, f=2, u1=5)
    text = mg.explain((x * f).named("h") * (x + u1).named("h") + x, x).text
    assert "∂h⁽¹⁾/∂x" in text and "∂h⁽²⁾/∂x" in text and "(∂y/∂x)[direct]" in text
    assert "u₂ = h⁽¹⁾·h⁽²⁾" in text and "y  = u₂ + x" in text


def test_a_compound_label_holds_together():
    x, w = Value(2.0, label="x"), Value(3.0, label="a + b")
    assert "= (a + b)\n" in mg.explain(x * w, x).text


def test_a_cut_branch_passes_zero_against_infinity():
    x = Value(-1.0, label="x")
    explanation = mg.explain(x.relu().sqrt(), x)
    assert explanation.paths[0].product == explanation.gradient == 0
    assert "∞ × 0" in explanation.text and "exactly 0" in explanation.text


def test_gates_without_a_formula_are_shown_by_name():
    x = Value(2.0, label="x")
    cube = mg.primitive("cube", lambda a: a**3, lambda a: 3 * a**2)
    opaque = mg.primitive("erf", math.erf, lambda a: 2 * math.exp(-a * a) / math.sqrt(math.pi))
    closure = Value(4.0, (x,), "twice")

    def backward():
        x.grad += 2 * closure.grad

    closure._backward = backward
    assert "= 3·x²\n" in mg.explain(cube(x), x).text
    assert "= erf′(x)\n" in mg.explain(opaque(x), x).text
    assert "= twice′(x)\n" in mg.explain(closure, x).text


def test_a_compiled_batch_is_one_gate():
    model = nn.MLP(2, [3, 1], activation="tanh", seed=0)
    loss = mg.compile(lambda x, t: nn.mse(model(x), t)).mean([[1, 2], [3, 4]], [0, 1])
    w = model.parameters()[0]
    explanation = mg.explain(loss, w)
    assert [path.product for path in explanation.paths] == [mg.grad(loss, w)]
    assert explanation.text.count("∂f/∂w₁") == 1


def test_no_path_gives_zero_and_a_value_by_itself_gives_one():
    x, z = mg.variables(x=1, z=2)
    assert "No path leads from z" in mg.explain(x.exp(), z).text
    assert (mg.explain(x.exp(), z).gradient, [*mg.explain(x.exp(), z).paths]) == (0, [])
    assert [path.product for path in mg.explain(x, x).paths] == [1]


def test_a_formula_takes_a_point_or_stays_in_symbols():
    formula = "q = x₁ + y; q * z"
    assert mg.explain(formula, "x₁", x1=-2, y=5, z=-4).gradient == -4
    assert mg.explain(mg.formula(formula), "q", at={"x1": -2, "y": 5, "z": 7}).gradient == 7
    assert mg.explain("sum((W@x)^2)", "W[0,1]", W=[[1, 2]], x=[3, 4]).gradient == 88
    assert mg.explain("x^2", x := Value(3), x=x).gradient == 6
    bare = mg.explain("ln(-x)", "x")
    assert bare.gradient is None and "= 1/u₁ · (−1)\nwhere" in bare.text


def test_bad_questions_say_what_is_wrong():
    x = Value(2.0, label="x")
    y = x * x
    with pytest.raises(KeyError, match="no node is labelled 'w'"):
        mg.explain(y, "w")
    with pytest.raises(TypeError, match="one element"):
        mg.explain(y, [x])
    with pytest.raises(TypeError, match="one Value or a formula"):
        mg.explain([y], x)
    with pytest.raises(TypeError, match="'language'"):
        mg.explain(y, x, language="zh")
    with pytest.raises(ValueError, match="depend on the point"):
        mg.explain("where(x > 0, x, 0)", "x")
    x.data = 3
    with pytest.raises(mg.StaleGraphError):
        mg.explain(y, x)

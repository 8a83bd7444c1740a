import math

import matplotlib
import numpy as np
import pandas as pd
import pytest

import micrograd_cn as mg
from micrograd_cn import nn
from micrograd_cn.view.plots import plot_activation, plot_boundary, plot_gradients, plot_history

# A missing glyph is such a warning.
pytestmark = pytest.mark.filterwarnings("error:.*[Gg]lyph")

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
HISTORY = nn.History([3, 2, 1], [0.2, 0.5, 0.9], [4, 3, 2], [0.1, 0.4, 0.8])
AND = nn.MPNeuron([1, 1], threshold=1.5)
PLOTS = [
    lambda **options: plot_history({"随机 $a^$": HISTORY, "b": HISTORY}, log=True, **options),
    lambda **options: plot_boundary(AND, CORNERS, ["否 $_$"] * 3 + ["是"], **options),
    lambda **options: plot_activation("sigmoid", **options),
    lambda **options: plot_gradients(nn.MLP(2, [3, 1], seed=0), CORNERS, [0, 1, 1, 0], **options),
]


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def border(plot):
    """The points on the drawn lines between classes."""
    lines = [c for c in plot.axes[0].collections if getattr(c, "filled", True) is False]
    return np.vstack([path.vertices for line in lines for path in line.get_paths()])


@pytest.mark.parametrize(
    ("plot", "suffix"), [*zip(PLOTS, ["png", "pdf", "svg", "PNG"], strict=True)]
)
def test_plots_are_saved_with_chinese_glyphs_and_leave_rcparams_alone(plot, suffix, tmp_path):
    before = dict(matplotlib.rcParams.copy())
    plot(path=tmp_path / f"图.{suffix}", lang="zh", theme="dark")
    assert suffix.lower().encode() in (tmp_path / f"图.{suffix}").read_bytes()[:200].lower()
    assert dict(matplotlib.rcParams.copy()) == before


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"\.png"):
        plot_activation("relu", tmp_path / "a.docx")
    assert not [*tmp_path.iterdir()]


def test_a_notebook_shows_a_plot_exactly_once_with_or_without_pyplot():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = [
        "from micrograd_cn.view.plots import *\nplot_activation('tanh')",
        "import matplotlib.pyplot as plt\nplt.close(plt.figure())\nplot_activation('tanh')",
        "plot_activation('tanh').show()",
        "unshown = plot_activation('tanh')",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.execute(notebook)
    shown = [["image/png" in x.get("data", {}) for x in cell.outputs] for cell in notebook.cells]
    assert shown == [[True], [True], [True], []]


def test_a_history_has_a_panel_for_each_measure_that_it_holds():
    loss, accuracy = HISTORY.plot(lang="zh").axes
    assert loss.lines[0].get_xydata().tolist() == [[1, 3], [2, 2], [3, 1]]
    assert [*accuracy.lines[1].get_ydata()] == HISTORY.val_accuracy
    assert legend(loss) == ["训练集", "验证集"] and accuracy.get_ylabel() == "准确率"
    [alone] = plot_history(nn.History([1.0])).axes
    assert len(alone.lines) == 1 and alone.get_legend() is None
    with pytest.raises(TypeError, match=r"nn\.fit"):
        plot_history([1, 2])


@pytest.mark.parametrize(
    ("weights", "bias", "output", "y", "level"),
    [
        ([1, 0], -0.3, None, [-1, -1, 1, 1], 0.3),  # a score
        ([10, 0], -3, None, [0, 0, 1, 1], 0.3),  # a logit
        ([10, 0], -3, "sigmoid", [0, 0, 1, 1], 0.3),
    ],
)
def test_one_output_is_cut_where_classify_cuts_it(weights, bias, output, y, level):
    model = nn.MLP.from_weights([[weights]], [bias], output_activation=output)
    assert border(plot_boundary(model, CORNERS, y))[:, 0] == pytest.approx(level, abs=1e-3)


def test_a_model_fitted_to_0_and_1_is_cut_half_way():
    model = nn.MLP.from_weights([[[1, 0]]])
    nn.fit(model, CORNERS, [0, 0, 1, 1], epochs=1)
    assert border(plot_boundary(model, CORNERS, [0, 0, 1, 1]))[:, 0] == pytest.approx(0.5)


def test_the_threshold_can_be_given():
    model = nn.MLP.from_weights([[[1, 1]]])
    plot = plot_boundary(model, CORNERS, [0, 0, 0, 1], threshold=1.25, lang="en")
    assert border(plot).sum(axis=1) == pytest.approx(1.25)
    assert plot.axes[0].get_title().endswith("output = 1.25")


def test_points_take_the_colour_of_the_region_that_the_model_gives_their_class():
    model = nn.MLP.from_weights([[[1, 0], [0, 1], [-1, -1]]])
    model.classes = ["east", "north", "far"]
    X = pd.DataFrame({"length": [0, -2, 2], "width": [2, -2, 0]})
    [axes] = plot_boundary(model, X, ["north", "far", "east"]).axes
    regions = [c for c in axes.collections if getattr(c, "filled", False)]
    dots = [c for c in axes.collections if not hasattr(c, "filled")]
    for region, dot in zip(regions, dots, strict=True):
        assert region.get_paths()[0].contains_point(dot.get_offsets()[0])
        assert (region.get_facecolor()[0, :3] == dot.get_facecolor()[0, :3]).all()
    assert legend(axes) == model.classes and axes.get_xlabel() == "length"


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2, 3]], [0], "2 columns"),
        (CORNERS, [0, 1], "4 rows"),
        (CORNERS, [0, 1, 2, 3], "2 classes"),
        (CORNERS, [0, None, 1, 1], "row 1 of y is missing"),
    ],
)
def test_data_that_does_not_suit_a_boundary_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        plot_boundary(AND, X, y)


@pytest.mark.parametrize("activation", ["Tanh", mg.tanh, lambda s: 2 * (2 * s).sigmoid() - 1])
def test_an_activation_is_drawn_with_its_derivative(activation):
    (xs, ys), (_, slopes) = (
        line.get_data() for line in plot_activation(activation).axes[0].lines[2:]
    )
    assert ys == pytest.approx(np.tanh(xs)) and slopes == pytest.approx(np.cosh(xs) ** -2)


def test_jumps_and_undefined_stretches_are_gaps():
    value, slope = plot_activation("relu").axes[0].lines[2:]
    assert [np.isnan(line.get_ydata()).sum() for line in (value, slope)] == [0, 1]
    xs, ys = plot_activation(mg.log).axes[0].lines[2].get_data()
    assert np.isnan(ys[xs < 0]).all() and ys[-1] == math.log(5)


def test_gradient_sizes_are_the_engines_and_vanish_through_sigmoids():
    model = nn.MLP(2, [4, 4, 4, 4, 1], activation="sigmoid", seed=0)
    left, _ = plot_gradients(model, CORNERS, [0, 1, 1, 0], "mse").axes
    loss = mg.mean(nn.mse(model(x), t) for x, t in zip(CORNERS, [0, 1, 1, 0], strict=True))
    weights = [[w for n in layer.neurons for w in n.w] for layer in model.layers]
    sizes = [np.abs(mg.grad(loss, layer)).mean() for layer in weights]
    assert [bar.get_height() for bar in left.patches] == pytest.approx(sizes)
    assert sizes[0] < sizes[-1] / 100 and left.get_yscale() == "log"


@pytest.mark.parametrize(("first", "shown"), [(1, "1/2"), (-1, "2/2")])
def test_dead_units_are_counted(first, shown):
    model = nn.MLP.from_weights([[[first, 0], [-1, -1]], [[1, 1]]])
    _, right = plot_gradients(model, CORNERS, [0, 1, 1, 0]).axes
    assert [text.get_text() for text in right.texts] == [shown, "0/1"]

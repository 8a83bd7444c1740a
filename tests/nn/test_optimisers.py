import numpy as np
import pytest

import micrograd_cn as mg
from micrograd_cn import Value, nn

SETTINGS = [
    ("SGD", {"lr": 0.05}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.1}),
    ("RMSprop", {"weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"lr": 0.05, "betas": (0.8, 0.9), "weight_decay": 0.1}),
    ("AdamW", {"lr": 0.05}),
]
X, Y = np.linspace(-1, 2, 10).reshape(5, 2), np.array([1.0, 0, 2, -1, 0.5])

# PyTorch's third weight after 25 steps, for each of the settings: see the last test.
FROM_PYTORCH = [
    -0.16720624823380062,
    -0.083187729735665,
    -0.11528543015506686,
    -0.1426159867394954,
    -0.11689827500554165,
    -0.4978992267532028,
]


def network():
    model = nn.MLP(2, [4, 1], activation="tanh", seed=0)
    model.layers[0].neurons[1].b = Value(0.0)  # one plain Value among the stored ones
    return model


def trained(name, settings, way):
    model = network()
    optimizer = getattr(nn, name)(model.parameters(), **settings)
    loss = mg.compile(lambda x, y: nn.mse(model(x), y))
    if way == "fit":
        nn.fit(model, X, Y, optimizer=optimizer, epochs=25, compiled=True)
    for _ in range(0 if way == "fit" else 25):
        optimizer.zero_grad()
        (loss.mean(X, Y) if way == "compiled" else mg.mean(map(loss.function, X, Y))).backward()
        optimizer.step()
    return mg.data(model.parameters())


@pytest.mark.parametrize("way", ["eager", "compiled", "fit"])
@pytest.mark.parametrize("case", range(len(SETTINGS)))
def test_each_way_of_stepping_follows_pytorch(case, way):
    assert trained(*SETTINGS[case], way)[3] == pytest.approx(FROM_PYTORCH[case], rel=1e-10)


def test_the_learning_rate_may_change_and_a_shared_weight_steps_once():
    [w] = mg.array([0])
    optimizer = nn.SGD([w, w], lr=1)
    mg.compile(lambda x: w * x)(1).backward()
    optimizer.step()
    optimizer.lr = 0.5
    optimizer.step()
    assert w.data == -1.5


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: nn.SGD(network()), r"model.parameters\(\)"),
        (lambda: nn.SGD([]), "no parameters"),
        (lambda: nn.SGD([Value(1) * 2]), "leaves"),
        (lambda: nn.SGD([Value(1)], lr=-1), "lr"),
        (lambda: nn.Adam([Value(1)], betas=(0.9, 1)), "betas"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mistake()


def by_pytorch(torch, name, settings):
    p = torch.tensor(mg.data(network().parameters()), requires_grad=True)
    optimizer = getattr(torch.optim, name)([p], **settings)
    for _ in range(25):
        optimizer.zero_grad()
        first = p[:12].reshape(4, 3)
        hidden = torch.tanh(torch.tensor(X) @ first[:, :2].T + first[:, 2])
        torch.nn.functional.mse_loss(hidden @ p[12:16] + p[16], torch.tensor(Y)).backward()
        optimizer.step()
    return p.detach().numpy()


@pytest.mark.parametrize("case", range(len(SETTINGS)))
def test_every_weight_against_pytorch_itself_where_it_is_installed(case):
    expected = by_pytorch(pytest.importorskip("torch"), *SETTINGS[case])
    np.testing.assert_allclose(trained(*SETTINGS[case], "fit"), expected, rtol=1e-10)
    assert expected[3] == pytest.approx(FROM_PYTORCH[case], rel=1e-12)

"""Held-out scores beside scikit-learn's MLP of the same shape: `python -m benchmarks.accuracy`."""

import warnings

import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from micrograd_cn import nn

NAMES = ["iris", "wine", "breast_cancer", "digits", "diabetes"]
HIDDEN, EPOCHS, BATCH, RATE = 32, 100, 32, 0.001


def scores(name: str, seed: int) -> tuple[float, float]:
    """Ours and scikit-learn's, on one split: accuracy, or R² for diabetes."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    regression = name == "diabetes"
    y = (y - y.mean()) / y.std() if regression else y
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=seed)
    scaler = StandardScaler().fit(X_train)
    X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)

    classes = 1 if regression else len(set(y))
    loss = {1: "half_squared_error", 2: "binary_cross_entropy_with_logits"}.get(
        classes, "cross_entropy"
    )
    model = nn.MLP(X.shape[1], [HIDDEN, classes if classes > 2 else 1], init="xavier", seed=seed)
    nn.fit(model, X_train, y_train, loss, nn.Adam(model.parameters(), RATE), EPOCHS, BATCH, seed)
    if regression:
        ours = r2_score(y_test, model.predict(X_test))
    else:
        ours = np.mean(model.classify(X_test) == y_test)

    theirs = (MLPRegressor if regression else MLPClassifier)(
        hidden_layer_sizes=[HIDDEN],
        alpha=0,
        batch_size=BATCH,
        learning_rate_init=RATE,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return ours, theirs.fit(X_train, y_train).score(X_test, y_test)


if __name__ == "__main__":
    print("| Data | Ours | scikit-learn |\n|---|--:|--:|")
    for name in NAMES:
        means = np.mean([scores(name, seed) for seed in range(30)], axis=0)
        cells = [f"R² {x:.3f}" if name == "diabetes" else f"{x:.1%}" for x in means]
        print(f"| {name.replace('_', ' ')} | {' | '.join(cells)} |", flush=True)

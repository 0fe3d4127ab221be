"""Labels come from 16-bit products on wide rows and float32 on narrow ones, and must not change."""

import numpy as np
import pytest

import karush

KERNELS = [{"kernel": "rbf"}, {"kernel": "poly", "coef0": 1}, {"kernel": "poly", "degree": 2}]


def scaled_rows(seed, classes, widths):
    random = np.random.default_rng(seed)
    columns = int(random.integers(*widths))
    y = np.arange(600) % classes
    X = random.normal(size=(600, columns)) + 0.2 * random.normal(size=(classes, columns))[y]
    X *= np.exp(random.choice([0, 0.5]) * random.normal(size=(600, 1)))
    X *= np.exp(random.choice([0, 1]) * random.normal(size=columns))
    return X * 10 ** random.uniform(-6, 6), y


def exact_labels(model, X):
    """Fewer than 256 rows at a time are labelled in float64."""
    return np.concatenate([model.predict(part) for part in np.array_split(X, len(X) // 200 + 1)])


@pytest.mark.parametrize(
    ("seed", "widths"),
    [(seed, (64, 200)) for seed in range(12)] + [(seed, (8, 60)) for seed in range(0, 36, 6)],
)
def test_rows_on_the_boundary_get_the_labels_of_float64(seed, widths):
    X, y = scaled_rows(seed, 2 + seed % 2, widths)
    model = karush.SVC(C=10.0 ** (seed % 4), **KERNELS[seed % 3]).fit(X, y)
    labels = exact_labels(model, X)
    # Bisection between rows of two labels gives rows at every distance from the boundary.
    inside, outside = X[labels == 0][:100].copy(), X[labels != 0][:100].copy()
    rows = [X]
    for _ in range(30):
        middle = (inside + outside) / 2
        is_inside = model.predict(middle) == 0
        inside[is_inside], outside[~is_inside] = middle[is_inside], middle[~is_inside]
        rows.append(middle)
    rows = np.vstack([*rows, 1e3 * X[:50], 0 * X[:1]])
    assert (model.predict(rows) == exact_labels(model, rows)).all()

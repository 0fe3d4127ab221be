"""Plain arrays skip scikit-learn's checks, and others are converted in blocks."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

from karush import SVC, SVR, LinearSVC

X = np.random.default_rng(0).integers(0, 9, (60, 100))
y = np.arange(60) % 2


def with_value(array, value):
    changed = array.astype(float)
    changed.flat[7] = value
    return changed


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (with_value(X, np.nan), y),
        (with_value(X, np.inf).astype(np.float32), y),
        (X / 1, with_value(y, np.nan)),
        (X / 1, with_value(y, 0.5)),
        (X / 1, y[1:]),
        (X[:0] / 1, y[:0]),
        (X[:, :0] / 1, y),
    ],
)
def test_an_array_gets_the_error_that_a_view_of_it_gets(rows, labels):
    class Other(np.ndarray):
        pass

    with pytest.raises(ValueError, match=r"\w") as plain:
        SVC().fit(rows, labels)
    with pytest.raises(ValueError, match=r"\w") as checked:
        SVC().fit(rows.view(Other), labels.view(Other))
    assert str(plain.value) == str(checked.value)


@pytest.mark.parametrize(
    "convert",
    [np.uint8, np.float32, lambda rows: np.asfortranarray(rows, np.float32), sp.csr_matrix],
)
def test_a_prediction_never_copies_all_the_rows(convert):
    model = LinearSVC().fit(X, y)
    many = convert(np.tile(X.astype(np.uint8), (2500, 1)))
    tracemalloc.start()
    values = model.decision_function(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * many.size
    assert np.array_equal(values, np.tile(model.decision_function(X), 2500))


def test_a_bad_value_in_a_later_block_is_named_by_its_own_row():
    many = np.zeros((30_000, 100), order="F")
    many[29_000, 3] = np.nan
    with pytest.raises(ValueError, match="row 29000, column 3"):
        SVR().fit(X, y).predict(many)

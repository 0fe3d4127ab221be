"""With many rows, those far from the margin take short cuts, which must change no certificate."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone

import karush

ESTIMATORS = [
    karush.SVC(C=3),
    karush.NuSVC(nu=0.1),
    karush.SVR(epsilon=0.9),
    karush.NuSVR(nu=0.05),
    karush.OneClassSVM(nu=0.05),
]


def clouds(rows, columns, distance):
    random = np.random.default_rng(0)
    X, y = random.standard_normal((rows, columns), np.float32), random.integers(2, size=rows)
    X[:, 0] += distance * y
    return X, y


def assert_same_certificate(model, X, y):
    """`verify` computes every row in float64."""
    fitted, verified = model.certificate_, model.verify(X, y)
    assert fitted.status == verified.status == "optimal"
    scale = abs(verified.primal_objective)
    assert fitted.kkt_violation == pytest.approx(verified.kkt_violation, abs=1e-9)
    assert fitted.primal_objective == pytest.approx(verified.primal_objective, abs=1e-10 * scale)
    assert fitted.duality_gap == pytest.approx(verified.duality_gap, abs=1e-10 * scale)


@pytest.mark.parametrize("tol", [1e-3, 1e-7])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_screened_rows_change_no_figure(estimator, tol):
    X, y = clouds(9000, 6, 3.6)
    if "SVR" in type(estimator).__name__:
        y = np.sin(X[:, 0]) + 0.5 * np.random.default_rng(1).normal(size=len(y))
    assert_same_certificate(clone(estimator).set_params(tol=tol).fit(X, y), X, y)


def test_rows_placed_on_the_margin_are_not_screened():
    X, y = clouds(9000, 6, 3.6)
    first = karush.SVC(gamma=0.2, tol=1e-9).fit(X, y)
    values = first.decision_function(X)
    beyond, within = X[values > 1.2][:300].astype(float), X[np.abs(values) < 1][:300].astype(float)
    rows = [X]
    for step in range(24):
        middle = (beyond + within) / 2
        is_beyond = first.decision_function(middle) > 1
        beyond[is_beyond], within[~is_beyond] = middle[is_beyond], middle[~is_beyond]
        rows += [middle[step::24]]
    X = np.vstack(rows)
    y = np.concatenate([y, np.ones(len(X) - len(y), int)])
    assert_same_certificate(karush.SVC(gamma=0.2, tol=1e-7).fit(X, y), X, y)


def test_a_start_from_a_sample_on_rows_read_in_place():
    X, y = clouds(130_000, 32, 7)
    model = karush.SVC(n_jobs=2).fit(X, y)
    assert_same_certificate(model, X, y)
    copied = karush.SVC(n_jobs=1).fit(sp.csr_matrix(X), y)
    assert_array_equal(copied.support_, model.support_)
    assert_array_equal(copied.intercept_, model.intercept_)

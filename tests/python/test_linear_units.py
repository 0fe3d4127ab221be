"""Linear models and the linear kernel on columns in any units, at any offset, and at any C."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

import karush


def noisy_sides(rows, columns, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X[:, 0] + noise * rng.normal(size=rows) > 0


def assert_proved(model, X, y, weights=None):
    assert model.certificate_.status == model.verify(X, y, weights).status == "optimal"


@pytest.mark.parametrize("rows", [300, 1000, 4000])
@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVR"])
def test_large_features_under_a_linear_kernel_take_few_steps(name, rows):
    X, y = noisy_sides(rows, 30)
    model = getattr(karush, name)(kernel="linear", max_iter=50_000).fit(1000 * X, y)
    assert_proved(model, 1000 * X, y)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_columns_in_very_different_units_reach_the_linear_programs_optimum(container, seed):
    # With all of w this cheap, the SVM is an LP, whose optimum does not depend on the units.
    X, y = noisy_sides(400, 6, seed=seed)
    rng = np.random.default_rng(seed)
    X *= rng.random(X.shape) < 0.6
    weights, signs = 10 ** rng.uniform(-1, 1, 400), 2.0 * y - 1
    margins = np.c_[signs[:, None] * np.c_[X, np.ones(400)], np.eye(400)]
    costs, lower = np.r_[np.zeros(7), weights], np.r_[np.full(7, -np.inf), np.zeros(400)]
    least = scipy.optimize.linprog(
        costs, -margins, -np.ones(400), bounds=[(low, None) for low in lower]
    ).fun
    rows = container(X * 10.0 ** rng.uniform(3, 8, 6))
    model = karush.SVC(kernel="linear").fit(rows, y, weights)
    assert_proved(model, rows, y, weights)
    assert weights @ np.maximum(1 - signs * model.decision_function(rows), 0) == pytest.approx(
        least
    )


@pytest.mark.parametrize("unit", [1e-6, 100])
def test_nu_svc_is_the_same_in_any_unit(unit):
    X, y = noisy_sides(600, 8)
    X[:, 1:] *= 10.0 ** np.arange(1, 8) / 1e4
    usual = karush.NuSVC(kernel="linear", nu=0.7, tol=1e-6).fit(X, y)
    other = karush.NuSVC(kernel="linear", nu=0.7).fit(unit * X, y)
    assert_allclose(other.decision_function(unit * X), usual.decision_function(X), atol=0.01)


def test_one_class_on_large_features_around_the_origin():
    X = 1e5 * noisy_sides(1000, 10)[0]
    assert_proved(karush.OneClassSVM(kernel="linear", nu=0.3).fit(X), X, None)


def test_probability_folds_on_large_features():
    X, y = noisy_sides(1000, 10)
    losses = [
        log_loss(y, model.fit(unit * X, y).predict_proba(unit * X))
        for unit in (1, 1e4)
        for model in [karush.SVC(kernel="linear", probability=True, random_state=0)]
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.01)


def test_the_interior_point_method_does_not_depend_on_threads_or_containers():
    X, y = noisy_sides(1500, 40)
    one = karush.SVC(kernel="linear", n_jobs=1).fit(1e4 * X, y)
    three = karush.SVC(kernel="linear", n_jobs=3).fit(sp.csr_matrix(1e4 * X), y)
    assert_array_equal(one.coef_, sp.csr_matrix(three.coef_).toarray())


LINEAR_MODELS = [
    karush.LinearSVC(),
    karush.LinearSVC(loss="hinge"),
    karush.LinearSVC(penalty="l1"),
    karush.LinearSVR(),
    karush.LinearSVR(loss="squared_epsilon_insensitive"),
]


@pytest.mark.parametrize("model", LINEAR_MODELS, ids=repr)
@pytest.mark.parametrize("sparse", [False, True])
def test_an_offset_moves_only_the_intercept(model, sparse):
    X, y = noisy_sides(1000, 3)
    moved = X + 1.7e9
    if sparse:
        rest = sp.random(1000, 40, 0.05, random_state=0)
        X, moved = (sp.hstack([part, rest], format="csr") for part in (X, moved))
    expected = clone(model).fit(X, y)
    shifted = clone(model).fit(moved, y)
    assert_proved(shifted, moved, y)
    assert_allclose(shifted.coef_, expected.coef_, atol=1e-3)
    assert np.mean(np.abs(1.0 * shifted.predict(moved) - expected.predict(X))) < 2e-3


@pytest.mark.parametrize("shape", [(2000, 10), (300, 150)])
@pytest.mark.parametrize(("loss", "slope"), [("hinge", 1), ("squared_hinge", 2)])
def test_at_a_tiny_c_w_is_the_difference_of_the_classes_sums(loss, slope, shape):
    X = noisy_sides(*shape)[0]
    signs = np.where(X[:, 0] > np.median(X[:, 0]), 1, -1)
    model = karush.LinearSVC(loss=loss, C=1e-8).fit(X, signs)
    assert_proved(model, X, signs)
    assert_allclose(model.coef_[0] / 1e-8, slope * signs @ X, rtol=1e-3, atol=0.1)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_separable_rows_at_a_huge_c_reach_the_hard_margin(loss):
    X, y = noisy_sides(300, 12, noise=0)
    hard = karush.SVC(kernel="linear", C=np.inf).fit(1e7 * X, y)
    model = karush.LinearSVC(loss=loss, C=1000).fit(1e7 * X, y)
    assert_proved(model, 1e7 * X, y)
    assert_allclose(1e7 * model.coef_, 1e7 * hard.coef_, rtol=1e-3, atol=1e-2)

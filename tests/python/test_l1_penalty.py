"""LinearSVC(penalty="l1")."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.feature_selection import SelectFromModel

import karush


def l1_svc(**settings):
    return karush.LinearSVC(penalty="l1", **settings)


@pytest.mark.parametrize(("C", "w"), [(0.1, 0), (0.25, 0), (1, 0.75), (100, 0.9975)])
def test_two_points_by_hand(C, w):
    # |w| + 2C(1 − w)² is least at w = max(0, 1 − 1/4C).
    model = l1_svc(C=C).fit([[99], [101]], [-1, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [w, -100 * w], atol=1e-9)
    assert model.certificate_.dual_objective == pytest.approx(w + 2 * C * (1 - w) ** 2)


@pytest.mark.parametrize("shape", [(300, 20), (60, 400)])
def test_without_an_intercept_liblinear_selects_the_same_columns(shape):
    X, y = make_classification(*shape, n_informative=5, n_redundant=0, n_classes=3, random_state=0)
    settings = {"penalty": "l1", "fit_intercept": False, "tol": 1e-9, "max_iter": 10**5, "C": 0.05}
    ours, theirs = (module.LinearSVC(**settings).fit(X, y) for module in (karush, svm))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_the_optimality_conditions_hold_on_unscaled_weighted_rows(C):
    X, y = load_breast_cancer(return_X_y=True)
    signs, weights = 2.0 * y - 1, np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = l1_svc(C=C, tol=1e-6).fit(X, y, weights)
    assert model.certificate_.status == model.verify(X, y, weights).status == "optimal"
    assert model.verify(X, y, 2 * weights).status == "not_optimal"
    w = model.coef_[0]
    beta = 2 * C * weights * signs * np.maximum(1 - signs * model.decision_function(X), 0)
    assert_allclose((beta @ X)[w != 0], np.sign(w[w != 0]), atol=1e-3)
    assert np.all(np.abs(beta @ X)[w == 0] <= 1 + 1e-3)
    assert abs(beta.sum()) <= 1e-6 * np.abs(beta).sum()


@pytest.mark.parametrize("density", [0.02, 0.7])
def test_containers_threads_and_files_change_nothing(density, tmp_path):
    rows = sp.random(600, 300, density, random_state=0, format="csr")
    y = np.argmax(rows[:, :30].toarray(), axis=1) % 3
    model = l1_svc(C=0.1, n_jobs=1).fit(rows.toarray(), y)
    l1_svc(C=0.1, n_jobs=3).fit(rows, y).save(tmp_path / "model")
    for copy in (karush.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.penalty == "l1"
        assert_array_equal(copy.coef_, model.coef_)
        assert copy.verify(rows, y).status == "optimal"


@pytest.mark.parametrize("C", [100, 1e4])
def test_separable_classes_under_a_weak_penalty(C):
    X, y = load_digits(return_X_y=True)
    assert l1_svc(C=C).fit(X[:600], y[:600]).certificate_.status == "optimal"


def test_select_from_model_keeps_the_informative_columns():
    X = np.random.default_rng(0).normal(size=(500, 50))
    selector = SelectFromModel(l1_svc(C=0.005)).fit(X, X[:, 3] - X[:, 17] + X[:, 40] > 0)
    assert_array_equal(selector.get_support(indices=True), [3, 17, 40])


def test_the_plain_hinge_is_refused():
    with pytest.raises(ValueError, match="squared_hinge"):
        l1_svc(loss="hinge").fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"class_weight": "balanced"}])
def test_l1_min_c_is_where_the_first_column_enters(classes, options):
    rows = np.random.default_rng(1).normal(3, 1, size=(200, 8))
    labels = np.digitize(rows[:, 2], np.linspace(3.5, 4.5, classes - 1))
    least = karush.l1_min_c(rows, labels, **options)
    for factor in 0.999, 1.001:
        model = karush.LinearSVC("l1", C=factor * least, tol=1e-12, **options).fit(rows, labels)
        assert model.coef_.any() == (factor > 1)


def test_l1_min_c_ignores_a_class_of_no_weight():
    rows = np.random.default_rng(1).normal(3, 1, size=(200, 8))
    labels = np.arange(200) % 3
    options = {"fit_intercept": False, "class_weight": {2: 0}}
    least = karush.l1_min_c(rows, labels, **options)
    for factor in 0.999, 1.001:
        model = l1_svc(C=factor * least, tol=1e-12, **options).fit(rows, labels)
        assert model.coef_.any() == (factor > 1)


def test_l1_min_c_takes_no_memory_for_empty_columns():
    rows = sp.csr_matrix(np.random.default_rng(1).normal(size=(40, 4)))
    labels = np.arange(40) % 2
    wide = sp.csr_matrix((rows.data, rows.indices, rows.indptr), shape=(40, 2**31 - 1))
    assert karush.l1_min_c(wide, labels) == pytest.approx(karush.l1_min_c(rows, labels))

"""scikit-learn's own checks of an estimator, and its ways of running many."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import karush

TIGHT = {"tol": 1e-10}
GRID = {"Cs": [1, 10], "cv": 2}


def cannot_hold(estimator):
    if getattr(estimator, "probability", False):
        reason = "random folds split a row's copies, and cannot split its weight"
        checks = {
            f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")
        }
        if isinstance(estimator, karush.LinearSVC):
            checks["check_classifiers_train"] = "a probability of ½ is not at a decision value of 0"
        return checks
    if isinstance(estimator, karush.NuSVC):
        return {"check_class_weight_classifiers": "at weights of 1000 to 0.0001, ν ≤ 2e-7"}
    return {}


@parametrize_with_checks(
    [
        karush.SVC(**TIGHT),
        karush.SVC(kernel="linear", **TIGHT),
        karush.SVC(probability=True),
        karush.NuSVC(nu=0.3, **TIGHT),
        karush.SVR(**TIGHT),
        karush.NuSVR(**TIGHT),
        karush.OneClassSVM(**TIGHT),
        karush.LinearSVC(**TIGHT),
        karush.LinearSVC(loss="hinge", **TIGHT),
        karush.LinearSVR(**TIGHT),
        karush.SVCCV(**GRID, **TIGHT),
        karush.SVRCV(**GRID, **TIGHT),
        karush.LinearSVCCV(**GRID, **TIGHT),
        karush.LinearSVC(probability=True),
    ],
    expected_failed_checks=cannot_hold,
)
# Some checks fit ν-SVC to pure noise, where the margin is too small for float64.
@pytest.mark.filterwarnings("ignore:.*float64 cannot reach")
def test_estimator_checks(estimator, check):
    check(estimator)


def fit_and_decide(_=None):
    X, y = make_classification(3000, random_state=0)
    return karush.SVC().fit(X, y).decision_function(X)


@pytest.mark.posix
def test_threads_processes_and_fork_agree():
    expected = fit_and_decide()
    with ThreadPoolExecutor(3) as threads, multiprocessing.get_context("fork").Pool(2) as forks:
        for values in [
            *threads.map(fit_and_decide, range(3)),
            *forks.map(fit_and_decide, range(2)),
        ]:
            assert_array_equal(values, expected)
    assert cross_val_score(karush.SVC(), *load_iris(return_X_y=True), n_jobs=2).mean() > 0.95


def test_a_callable_kernel_may_take_strings():
    def shared_letters(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left])

    model = karush.SVC(kernel=shared_letters, C=10).fit(["ab", "ac", "xy", "xz"], [0, 0, 1, 1])
    assert_array_equal(model.predict(["a", "yz"]), [0, 1])


def test_probabilities_agree_with_predictions_and_match_libsvms_loss():
    X, y = make_classification(1500, n_informative=6, n_classes=4, flip_y=0.1, random_state=0)
    ours = karush.SVC(probability=True, random_state=0).fit(X[:1000], y[:1000])
    p = ours.predict_proba(X[1000:])
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(p.argmax(axis=1), ours.predict(X[1000:]))
    if "probability" not in svm.SVC().get_params():
        pytest.skip("this scikit-learn has no probabilities to compare with")
    theirs = svm.SVC(probability=True, random_state=0).fit(X[:1000], y[:1000])
    assert log_loss(y[1000:], p) <= 1.03 * log_loss(y[1000:], theirs.predict_proba(X[1000:]))


def test_warm_start_resumes():
    X, y = make_classification(1000, random_state=0)
    model = karush.SVC(warm_start=True).fit(X, y)
    assert model.fit(X, y).n_iter_ == 0
    cold = karush.SVC(C=1.1).fit(X, y)
    assert model.set_params(C=1.1).fit(X, y).n_iter_ < cold.n_iter_
    assert_allclose(model.decision_function(X), cold.decision_function(X), atol=5e-3)


@pytest.mark.parametrize("cv", [3, ShuffleSplit(2, random_state=0)])
@pytest.mark.parametrize("kind", ["SVC", "SVR"])
def test_a_search_matches_grid_search(kind, cv):
    if kind == "SVC":
        X, y = make_classification(300, n_informative=5, n_classes=3, random_state=0)
    else:
        X, y = make_regression(300, 5, noise=5, random_state=0)
    Cs, gammas = [0.5, 8, 100], [0.01, 0.1]
    ours = getattr(karush, kind + "CV")(Cs=Cs, gammas=gammas, cv=cv, tol=1e-8).fit(X, y)
    theirs = GridSearchCV(getattr(svm, kind)(tol=1e-8), {"C": Cs, "gamma": gammas}, cv=cv).fit(X, y)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert ours.best_params_ == theirs.best_params_
    for column in ("mean_test_score", "std_test_score", "split0_test_score"):
        assert_allclose(ours.cv_results_[column], theirs.cv_results_[column], atol=1e-5)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)

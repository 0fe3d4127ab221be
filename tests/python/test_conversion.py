"""Fitted models to and from scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import karush

rng = np.random.default_rng(0)
X, NEW = rng.normal(1, size=(2, 80, 4)) * (rng.random((2, 80, 4)) < 0.8)
NEW[0] = 0  # Exactly on the boundary of a linear model without an intercept.
VALUES = X[:, 0] - X[:, 1] + 0.2 * rng.normal(size=80)
TARGETS = {
    "two": VALUES > 0,
    "many": np.array(["d", "b", "c", "a"])[np.argsort(np.argsort(VALUES)) // 20],
    "values": VALUES,
}


def cubic(a, b):
    return (a @ b.T / 4 + 1) ** 3


KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"},
    {"kernel": "sigmoid", "gamma": 0.05, "coef0": -0.1},
    {"kernel": "precomputed"},
    {"kernel": cubic},
]
CASES = [
    *((name, t, k) for name in ("SVC", "NuSVC") for t in ("two", "many") for k in KERNELS),
    *((name, "values", k) for name in ("SVR", "NuSVR", "OneClassSVM") for k in KERNELS),
    ("SVC", "many", {"class_weight": {"a": 3}, "decision_function_shape": "ovo"}),
    ("SVC", "many", {"class_weight": "balanced", "break_ties": True}),
    ("SVR", "values", {"epsilon": 100}),
    ("LinearSVC", "two", {}),
    ("LinearSVC", "two", {"fit_intercept": False}),
    ("LinearSVC", "two", {"penalty": "l1", "C": 0.1}),
    ("LinearSVC", "many", {"fit_intercept": False, "class_weight": "balanced"}),
    ("LinearSVR", "values", {"loss": "squared_epsilon_insensitive"}),
]


def assert_alike(one, other, rows):
    if is_classifier(one):
        assert_array_equal(one.predict(rows), other.predict(rows), strict=True)
    for method in "decision_function", "score_samples", "predict":
        if hasattr(one, method) and not (method == "predict" and is_classifier(one)):
            assert_allclose(getattr(one, method)(rows), getattr(other, method)(rows), 0, 1e-9)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(("name", "target", "parameters"), CASES)
def test_both_directions_and_round_trips(name, target, parameters, form):
    ours, theirs = getattr(karush, name), getattr(sklearn.svm, name)
    train, new, y = form(X), form(NEW), TARGETS[target]
    if parameters.get("kernel") in ("precomputed", cubic):
        train, new = (X, NEW) if callable(parameters["kernel"]) else (cubic(X, X), cubic(NEW, X))

    model = ours(**parameters).fit(train, y)
    exported = model.as_sklearn()
    assert type(exported) is theirs
    assert_alike(exported, model, new)
    back = ours.from_sklearn(exported)
    assert_alike(back, model, new)
    assert back.get_params() == model.get_params()

    original = theirs(**parameters, tol=1e-5).fit(train, y)
    imported = ours.from_sklearn(original)
    assert_alike(imported, original, new)
    assert_alike(imported.as_sklearn(), original, new)
    assert not imported.certificate_.checked
    assert vars(exported).keys() >= vars(original).keys()
    if not name.startswith("Linear"):
        solved = "stationary" if parameters.get("kernel") == "sigmoid" else "optimal"
        assert back.verify(train, y).status == solved
        assert imported.verify(train, y).kkt_violation < 1e-3


@pytest.mark.parametrize("target", ["two", "many"])
def test_probabilities_cross_as_sigmoids(target, tmp_path):
    frame, new = (pd.DataFrame(rows, columns=list("abcd")) for rows in (X, NEW))
    y = TARGETS[target]
    original = sklearn.svm.SVC(probability=True, random_state=0).fit(frame, y)
    karush.SVC.from_sklearn(original).save(tmp_path / "model")
    imported = karush.load(tmp_path / "model")
    assert_alike(imported, original, new)
    # LIBSVM couples probabilities to a tolerance of 0.005 / classes.
    assert_allclose(imported.predict_proba(new), original.predict_proba(new), atol=5e-3)
    assert_allclose(imported.as_sklearn().predict_proba(new), original.predict_proba(new), 0, 1e-9)

    model = karush.SVC(probability=True, random_state=0).fit(frame, y)
    exported = pickle.loads(pickle.dumps(model.as_sklearn()))
    assert_allclose(exported.predict_proba(new), model.predict_proba(new), atol=5e-3)
    back = karush.SVC.from_sklearn(exported)
    assert_alike(back, model, new)
    assert_allclose(back.predict_proba(new), model.predict_proba(new), 0, 1e-9)


def test_a_search_leaves_as_its_best_estimator_which_refits():
    search = karush.SVCCV(Cs=[3, 30], gammas=[0.01, 0.1], cv=2).fit(X, TARGETS["many"])
    exported = search.as_sklearn()
    assert {"C": exported.C, "gamma": exported.gamma} == search.best_params_
    assert_alike(exported, search, NEW)
    refitted = clone(exported).fit(X, TARGETS["many"])
    assert_allclose(refitted.intercept_, search.intercept_, atol=0.01)


@pytest.mark.parametrize("target", TARGETS)
def test_a_linear_kernel_on_timestamps_decides_alike_in_scikit_learn(target):
    rows = np.c_[1.7e9 + 1e6 * X[:, 0], X[:, 1:]]
    kind = karush.SVR if target == "values" else karush.SVC
    model = kind(kernel="linear").fit(rows, TARGETS[target])
    assert model.score(rows, TARGETS[target]) > 0.8
    assert_alike(model.as_sklearn(), model, rows)


def test_a_scaled_intercept_is_imported_exactly():
    original = sklearn.svm.LinearSVC(intercept_scaling=10).fit(X, TARGETS["many"]).sparsify()
    imported = karush.LinearSVC.from_sklearn(original)
    assert_alike(imported, original, NEW)
    assert imported.verify(X, TARGETS["many"]).status == "not_optimal"


def test_what_cannot_cross_is_refused_by_name():
    y = TARGETS["many"]
    with pytest.raises(NotFittedError):
        karush.SVC().as_sklearn()
    with pytest.raises(NotFittedError):
        karush.SVC.from_sklearn(sklearn.svm.SVC())
    with pytest.raises(TypeError, match=r"sklearn\.svm\.NuSVC, not .*SVC"):
        karush.NuSVC.from_sklearn(sklearn.svm.SVC().fit(X, y))
    with pytest.raises(TypeError, match=r"karush\.SVC\.from_sklearn"):
        karush.SVCCV.from_sklearn(sklearn.svm.SVC().fit(X, y))
    with pytest.raises(ValueError, match="probability=False"):
        karush.LinearSVC(probability=True).fit(X, y).as_sklearn()
    joint = sklearn.svm.LinearSVC(multi_class="crammer_singer", C=0.01, tol=0.1).fit(X, y)
    with pytest.raises(ValueError, match="crammer_singer"):
        karush.LinearSVC.from_sklearn(joint)

"""The searches, beside GridSearchCV."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_classification, make_regression
from sklearn.metrics import f1_score, make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold

import karush

CS, GAMMAS = [0.3, 10], [0.01, 0.1]
TIGHT = {"tol": 1e-8}


def rows(classes, count=240):
    shares = np.arange(1, classes + 1) / sum(range(classes + 1))
    X, y = make_classification(
        count, 8, n_informative=5, n_classes=classes, weights=list(shares), random_state=0
    )
    return X, np.array(["ant", "bee", "cat", "dog"])[y]


def assert_alike(ours, theirs, tolerance=1e-6):
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for column in ("mean_test_score", "split0_test_score", "split1_test_score"):
        assert_allclose(ours.cv_results_[column], theirs.cv_results_[column], atol=tolerance)
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize(
    ("classes", "scoring", "settings"),
    [
        (4, "f1_macro", {}),
        (4, "balanced_accuracy", {"class_weight": "balanced"}),
        (4, "top_k_accuracy", {}),
        (4, None, {"break_ties": True}),
        (2, "roc_auc", {}),
        (2, make_scorer(f1_score, pos_label="ant"), {"class_weight": {"ant": 3}}),
    ],
)
def test_scorers_and_groups(classes, scoring, settings):
    X, y = rows(classes)
    groups = np.arange(len(y)) % 17
    how = {"cv": GroupKFold(3), "scoring": scoring}
    ours = karush.SVCCV(Cs=CS, gammas=GAMMAS, **how, **settings, **TIGHT).fit(X, y, groups=groups)
    theirs = GridSearchCV(svm.SVC(**settings, **TIGHT), {"C": CS, "gamma": GAMMAS}, **how)
    assert_alike(ours, theirs.fit(X, y, groups=groups))
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_a_search_with_probabilities_scores_as_its_fits_predict(classes, scoring):
    X, y = rows(classes, 600)
    settings = {"probability": True, "random_state": 0}
    ours = karush.SVCCV(Cs=[0.02, 3], gammas=[0.1], cv=3, scoring=scoring, **settings).fit(X, y)
    grid = {"C": [0.02, 3], "gamma": [0.1]}
    theirs = GridSearchCV(karush.SVC(**settings), grid, cv=3, scoring=scoring).fit(X, y)
    assert_alike(ours, theirs, 0.011)


@pytest.mark.parametrize("offset", [1e4, 1e6, 1e8])
@pytest.mark.parametrize("classes", [2, 3])
def test_clusters_far_apart(offset, classes):
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = np.where(X[:, 0] * X[:, 1] > 0, 0, 1 + (classes == 3) * (X[:, 0] > 0))
    X[::2] += offset
    theirs = GridSearchCV(karush.SVC(), {"C": [10], "gamma": [1]}, cv=3).fit(X, y)
    assert_alike(karush.SVCCV(Cs=[10], gammas=[1], cv=3).fit(X, y), theirs, 0.011)


@pytest.mark.parametrize("classes", [2, 3])
def test_wide_rows_share_their_kernel_values(classes):
    X, y = make_classification(600, 150, n_informative=6, n_classes=classes, random_state=0)
    X[1], y[1] = X[0], y[0]
    grid = {"C": [0.3, 3, 30], "gamma": [0.002]}
    how = {"cv": 3, "scoring": "roc_auc" if classes == 2 else "accuracy"}
    one, three = (
        karush.SVCCV(Cs=grid["C"], gammas=[0.002], n_jobs=n, **how).fit(X, y) for n in (1, 3)
    )
    assert_alike(one, three, 0)
    theirs = GridSearchCV(karush.SVC(), grid, **how).fit(X, y)
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (one, theirs)), atol=0.006)


@pytest.mark.parametrize("unit", [1e-2, 1, 1e4])
def test_epsilon_is_searched_in_any_unit(unit, tmp_path):
    X, y = make_regression(300, 3, noise=5, random_state=0)
    y *= unit / y.std()
    grid = {"C": [unit, 10 * unit], "epsilon": [0, unit / 10, unit / 2], "gamma": GAMMAS}
    ours = karush.SVRCV(Cs=grid["C"], epsilons=grid["epsilon"], gammas=GAMMAS, cv=3).fit(X, y)
    theirs = GridSearchCV(karush.SVR(), grid, cv=3).fit(X, y)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (ours, theirs)), atol=0.02)
    ours.save(tmp_path / "model")
    assert karush.load(tmp_path / "model").epsilon == ours.best_params_["epsilon"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_linear_search(classes, loss):
    X, y = rows(classes)
    how = {"cv": 3, "scoring": "roc_auc" if classes == 2 else "f1_macro"}
    ours = karush.LinearSVCCV(Cs=[0.001, 0.1, 5], loss=loss, **how).fit(X, y)
    theirs = GridSearchCV(karush.LinearSVC(loss=loss), {"C": [0.001, 0.1, 5]}, **how).fit(X, y)
    assert_alike(ours, theirs)
    assert_allclose(ours.best_estimator_.coef_, theirs.best_estimator_.coef_, atol=1e-5)


def test_a_scorer_may_ask_the_estimator_anything():
    X, y = rows(3)
    frame = pd.DataFrame(X).add_prefix("x")

    def small_and_robust(model, X, y):
        return model.score(X + 0.1, y) + (model.predict(X) == y).mean() - model.n_support_.sum()

    how = {"cv": 2, "scoring": small_and_robust}
    theirs = GridSearchCV(karush.SVC(**TIGHT), {"C": CS, "gamma": GAMMAS}, **how).fit(frame, y)
    assert_alike(karush.SVCCV(Cs=CS, gammas=GAMMAS, **how, **TIGHT).fit(frame, y), theirs)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("scoring", [None, "f1_macro"])
def test_weights_and_repeated_rows_count_alike(kernel, scoring):
    X, y = rows(3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    splits = list(KFold(2).split(X))
    repeated = [[np.repeat(part, weights[part]) for part in split] for split in splits]
    how = {"Cs": CS, "kernel": kernel, "scoring": scoring, "class_weight": "balanced", **TIGHT}
    how["gammas"] = GAMMAS if kernel == "rbf" else None
    weighted = karush.SVCCV(cv=splits, **how).fit(X, y, weights)
    assert_alike(weighted, karush.SVCCV(cv=repeated, **how).fit(X, y))


def test_a_precomputed_kernel():
    X, y = rows(3)
    how = {"cv": 2, "scoring": "f1_macro"}
    K = rbf_kernel(X, gamma=0.1)
    theirs = GridSearchCV(svm.SVC(kernel="precomputed", **TIGHT), {"C": CS}, **how).fit(K, y)
    assert_alike(karush.SVCCV(Cs=CS, kernel="precomputed", **how, **TIGHT).fit(K, y), theirs)


@pytest.mark.parametrize("search", [karush.SVCCV, karush.LinearSVCCV])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("probability", [False, True])
def test_a_split_that_trains_on_one_class_predicts_it(search, classes, probability):
    X, y = rows(classes)
    split = np.flatnonzero(y == "bee"), np.arange(len(y))
    fitted = search(Cs=[1], cv=[split], probability=probability).fit(X, y)
    assert fitted.best_score_ == pytest.approx(np.mean(y == "bee"))


def test_the_best_estimator_is_a_plain_one_and_threads_change_nothing():
    X, y = rows(3, 700)
    frame = pd.DataFrame(X).add_prefix("x")
    one, three = (
        karush.SVCCV(Cs=CS, gammas=GAMMAS, scoring="top_k_accuracy", n_jobs=n).fit(frame, y)
        for n in (1, 3)
    )
    assert_alike(one, three, 0)
    best = pickle.loads(pickle.dumps(one)).best_estimator_
    assert type(best) is karush.SVC
    assert best.get_params() == karush.SVC(**one.best_params_, n_jobs=1).get_params()
    assert_array_equal(best.predict(frame), one.predict(frame))
    assert not hasattr(best, "cv_results_")
    assert not hasattr(karush.SVCCV(), "best_estimator_")


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"scoring": "f2"}, ValueError, "f2"),
        ({"scoring": ["f1", "accuracy"]}, ValueError, "one scorer"),
        ({"scoring": "neg_log_loss"}, AttributeError, "probability=True"),
        ({"scoring": lambda *_: np.nan}, ValueError, "no point of the grid"),
        ({"scoring": lambda *_: 1 / 0}, ZeroDivisionError, "zero"),
        ({"cv": GroupKFold()}, ValueError, "groups"),
    ],
)
def test_a_search_that_cannot_be_scored_says_why(settings, error, cause):
    with pytest.raises(error, match=cause):
        karush.SVCCV(Cs=[1], gammas=[1], **{"cv": StratifiedKFold(2)} | settings).fit(*rows(2))


def test_r2_on_one_test_row_is_warned_of():
    X, y = make_regression(8, 2, random_state=0)
    with pytest.warns(UserWarning, match="one test row"):
        karush.SVRCV(Cs=[1], gammas=[1], cv=8).fit(X, y)


@pytest.mark.parametrize("scored", [False, True, "importance"])
def test_metadata_is_routed_as_by_grid_search(scored):
    X, y = rows(3)
    weights, groups = np.where(y == "bee", 20.0, 1.0), np.arange(len(y)) % 4
    given = {"sample_weight": weights, "groups": groups}
    given |= {scored: 1 / weights} if isinstance(scored, str) else {}
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(f1_score, average="macro").set_score_request(sample_weight=scored)
        shared = {"scoring": scorer, "cv": GroupKFold(4)}
        single = karush.SVC(**TIGHT).set_fit_request(sample_weight=True)
        theirs = GridSearchCV(single, {"C": CS, "gamma": GAMMAS}, **shared).fit(X, y, **given)
        ours = karush.SVCCV(Cs=CS, gammas=GAMMAS, **shared, **TIGHT).fit(X, y, **given)
    assert_alike(ours, theirs)

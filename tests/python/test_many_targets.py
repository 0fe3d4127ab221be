import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

import karush

X = np.random.default_rng(0).normal(size=(150, 5))
Y = np.sin(X[:, :3]) + X[:, 3:4]
LABELS = (Y > 0.3).astype(int)
MODELS = [
    karush.SVR(),
    karush.NuSVR(kernel="linear"),
    karush.LinearSVR(loss="squared_epsilon_insensitive"),
    karush.SVC(class_weight="balanced", probability=True, random_state=0),
    karush.LinearSVC(),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_each_target_has_the_parts_of_its_own_fit_after_saving(model, tmp_path):
    y = LABELS if is_classifier(model) else Y
    fitted = clone(model).set_params(tol=1e-9).fit(X, y)
    fitted.save(tmp_path / "model")
    for many in fitted, karush.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert many.verify(X, y).status == "optimal"
        assert len(many.certificate_.parts) == 3
        for t, column in enumerate(y.T):
            own = clone(fitted).fit(X, column)
            assert_allclose(many.predict(X)[:, t], own.predict(X), atol=1e-5)
            assert_allclose(many.explain(X, y).margin[:, t], own.explain(X, column)[1], atol=1e-5)
            values = many.shapley_values(X[:2], X[2:9])
            assert_allclose(values[..., t], own.shapley_values(X[:2], X[2:9]), atol=1e-5)
            if hasattr(own, "coef_"):
                assert_allclose(many.coef_[t], np.ravel(own.coef_), atol=1e-5)
            if hasattr(own, "predict_proba"):
                assert_allclose(many.predict_proba(X)[:, t], own.predict_proba(X)[:, 1], atol=0.02)


def test_dual_coef_has_a_row_for_each_target():
    model = karush.SVR(kernel="linear").fit(X, Y)
    assert len(set(model.support_)) == len(model.support_)
    assert_allclose(model.dual_coef_ @ model.support_vectors_, model.coef_, atol=1e-9)


def test_labels_may_be_sparse_or_boolean():
    expected = karush.SVC().fit(X, LABELS).predict(X)
    for y in sp.csr_matrix(LABELS), LABELS > 0, LABELS.tolist():
        assert_array_equal(karush.SVC().fit(X, y).predict(X), expected)


@pytest.mark.parametrize(
    ("search", "scoring"),
    [
        (karush.SVRCV(gammas=[0.1]), None),
        (karush.SVRCV(gammas=[0.1]), "neg_mean_absolute_error"),
        (karush.SVCCV(gammas=[0.1]), None),
        (karush.SVCCV(gammas=[0.1]), "roc_auc"),
        (karush.LinearSVCCV(), "f1_macro"),
    ],
)
def test_a_search_scores_as_grid_search_does(search, scoring):
    y = LABELS if is_classifier(search) else Y
    search.set_params(Cs=[0.1, 10], scoring=scoring, tol=1e-8, cv=3).fit(X, y)
    theirs = GridSearchCV(search.best_estimator_, {"C": [0.1, 10]}, scoring=scoring, cv=3).fit(X, y)
    means = search.cv_results_["mean_test_score"]
    assert_allclose(means, theirs.cv_results_["mean_test_score"], atol=1e-5)
    assert search.predict(X).shape == y.shape


def test_what_does_not_fit_is_named():
    with pytest.raises(ValueError, match="must be 0 or 1, and that of row 0, target 0 is 2"):
        karush.SVC().fit(X, np.full((150, 2), 2))
    with pytest.raises(ValueError, match="y of many targets must hold numbers"):
        karush.SVC().fit(X, np.full((150, 2), "a"))
    with pytest.raises(ValueError, match=r"class_weight must be among \[0, 1\]"):
        karush.SVC(class_weight={0: 1, 1: 2, 2: 5}).fit(X, LABELS)
    with pytest.raises(karush.NotSeparableError, match="classes of target 1 are not"):
        karush.SVC(kernel="linear", C=np.inf).fit(X, np.c_[X[:, 0] > 0, X[:, 0] ** 2 > 1])
    model = karush.SVR().fit(X, Y)
    with pytest.raises(ValueError, match="the data has 2 targets, and the model 3"):
        model.verify(X, Y[:, :2])
    with pytest.raises(ValueError, match="cannot hold many targets"):
        model.as_sklearn()

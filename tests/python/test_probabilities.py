"""Probabilities are claims about the rows: weights' units and class weights must not bend them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

import karush


def halves(shares, rows=3000, **settings):
    X, y = make_classification(
        rows, 10, n_informative=5, n_classes=len(shares), weights=shares, random_state=0, **settings
    )
    return train_test_split(X, y, test_size=0.5, random_state=0)


@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1e6])
@pytest.mark.parametrize("uneven", [False, True])
def test_only_the_product_of_c_and_the_weights_matters(unit, uneven):
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, _ = train_test_split(scale(X), y, random_state=0)
    weights = np.random.default_rng(0).lognormal(sigma=float(uneven), size=len(y))

    def probabilities(unit):
        model = karush.SVC(C=1 / unit, probability=True, random_state=0)
        return model.fit(X, y, sample_weight=unit * weights).predict_proba(X_test)

    assert_allclose(probabilities(unit), probabilities(1), atol=0.02)


@pytest.mark.parametrize("shares", [[0.97, 0.03], [0.8, 0.15, 0.05]])
@pytest.mark.parametrize("class_weight", ["balanced", {1: 20}])
def test_class_weights_move_the_boundary_and_leave_probabilities_calibrated(shares, class_weight):
    X, X_test, y, y_test = halves(shares, 6000, flip_y=0.005)
    model = karush.SVC(class_weight=class_weight, probability=True, random_state=0).fit(X, y)
    assert_allclose(
        model.predict_proba(X_test).mean(0), np.bincount(y_test) / len(y_test), rtol=0.15
    )
    plain = karush.SVC(class_weight=class_weight).fit(X, y)
    assert_array_equal(model.predict(X_test), plain.predict(X_test))
    assert (model.predict(X_test) != model.predict_proba(X_test).argmax(1)).any()


def test_a_saved_model_keeps_its_weighted_boundary(tmp_path):
    X, X_test, y, _ = halves([0.8, 0.15, 0.05], 1000)
    settings = {"class_weight": "balanced", "break_ties": True}
    karush.SVC(probability=True, **settings).fit(X, y).save(tmp_path / "model")
    expected = karush.SVC(**settings).fit(X, y).predict(X_test)
    assert_array_equal(karush.load(tmp_path / "model").predict(X_test), expected)


def test_sample_weights_say_how_common_a_row_is():
    X, X_test, y, y_test = halves([0.5, 0.5])
    model = karush.SVC(class_weight="balanced", probability=True, random_state=0)
    p = model.fit(X, y, sample_weight=np.where(y, 0.02, 1)).predict_proba(X_test)[:, 1]
    weights = np.where(y_test, 0.02, 1)
    assert np.average(p, weights=weights) == pytest.approx(
        np.average(y_test, weights=weights), rel=0.2
    )


@pytest.mark.parametrize("C", [1e-9, 1e-3])
def test_tiny_decision_values_still_give_probabilities(C):
    X, X_test, y, y_test = halves([0.7, 0.3], n_clusters_per_class=1)
    p = karush.SVC(C=C, tol=C / 100, probability=True, random_state=0).fit(X, y).predict_proba
    assert log_loss(y_test, p(X_test)) < 0.7 * log_loss(y_test, np.full(len(y_test), y.mean()))


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.6, 0.3, 0.1]])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_linear_classifiers_probabilities(shares, class_weight, tmp_path):
    X, X_test, y, y_test = halves(shares)
    plain = karush.LinearSVC(class_weight=class_weight).fit(X, y)
    model = karush.LinearSVC(class_weight=class_weight, probability=True, random_state=0).fit(X, y)
    p = model.predict_proba(X_test)
    assert_array_equal(model.coef_, plain.coef_)
    assert_array_equal(
        model.predict(X_test), plain.predict(X_test) if class_weight else p.argmax(1)
    )
    assert_allclose(p.sum(1), 1)
    theirs = CalibratedClassifierCV(plain, ensemble=False).fit(X, y).predict_proba(X_test)
    assert log_loss(y_test, p) < 1.01 * log_loss(y_test, theirs)
    model.save(tmp_path / "model")
    assert_array_equal(karush.load(tmp_path / "model").predict_proba(X_test), p)
    assert not hasattr(plain, "predict_proba")


def test_a_linear_classifier_with_a_lone_row_and_a_class_of_no_weight():
    X, y = np.array([[-5, 0], [5, 0], [5, 1], [6, 0], [0, 9], [0, 8]]), [0, 1, 1, 1, 2, 2]
    model = karush.LinearSVC(probability=True, random_state=0)
    p = model.fit(X, y, [1, 1, 1, 1, 0, 0]).predict_proba(X)
    assert_array_equal(p[:4].argmax(1), y[:4])
    assert p[:, 2].max() < 1e-6


@pytest.mark.parametrize("estimator", [karush.SVC, karush.LinearSVC])
def test_predict_by_chooses_the_votes_or_the_most_probable_class(estimator, tmp_path):
    rows = np.random.default_rng(2).normal(size=(400, 2))
    labels = np.digitize(rows[:, 0] + np.random.default_rng(3).normal(size=400), [0, 1.5])
    for weights in None, "balanced":
        votes = estimator(class_weight=weights).fit(rows, labels).predict(rows)
        for rule in "votes", "probability":
            options = {"class_weight": weights, "probability": True, "random_state": 0}
            estimator(predict_by=rule, **options).fit(rows, labels).save(tmp_path / "model")
            model = karush.load(tmp_path / "model")
            likeliest = model.predict_proba(rows).argmax(axis=1)
            assert (votes != likeliest).any()
            assert (model.predict(rows) == (votes if rule == "votes" else likeliest)).all()


def test_threads_never_change_a_probability():
    X, y = make_classification(100_000, 8, random_state=0)
    model = karush.LinearSVC(probability=True, n_jobs=1).fit(X[:2000], y[:2000])
    alone = model.predict_proba(X)
    assert_array_equal(model.set_params(n_jobs=2).predict_proba(X), alone)

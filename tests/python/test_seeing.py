"""Each row's α, margin and slack, and the pictures of pipelines, searches and tubes."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs, make_moons
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import karush

matplotlib.use("Agg")
X, y = make_moons(80, noise=0.2, random_state=0)
VALUES = np.sin(2 * X[:, 0]) + X[:, 1] / 4


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_a_known_answer():
    rows, labels = [[2, 2], [3, 3], [0, 0], [-1, 0]], ["b", "b", "a", "a"]
    model = karush.SVC(kernel="linear", C=np.inf).fit(rows, labels)
    expected = [[0.25, 0, 0.25, 0], [1, 2, 1, 1.5], [0, 0, 0, 0]]
    assert_allclose(model.explain(rows, labels), expected, atol=1e-9)
    with pytest.raises(ValueError, match="not trained on this data"):
        model.explain(rows[::-1], labels)


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        (karush.SVC(C=2), y),
        (karush.LinearSVC(C=2, loss="hinge"), y),
        (karush.SVR(C=2), VALUES),
        (karush.LinearSVR(C=2, epsilon=0.2), VALUES),
    ],
)
def test_the_slack_adds_up_to_the_primal_objective(model, targets):
    alpha, _, slack = model.set_params(tol=1e-8).fit(X, targets).explain(X, targets)
    objective = 0.5 / model.margin_**2 + 2 * slack.sum()
    assert objective == pytest.approx(model.certificate_.primal_objective, rel=1e-6)
    assert_allclose(alpha[slack > 1e-3], 2, rtol=1e-3)


def test_many_classes_have_a_column_for_each_problem():
    points, labels = make_blobs(60, centers=3, random_state=0)
    alpha, margin, slack = karush.SVC().fit(points, labels).explain(points, labels)
    pair = labels != 1  # The second pair is of classes 0 and 2.
    gamma = 1 / (2 * points.var())
    alone = karush.SVC(gamma=gamma).fit(points[pair], labels[pair])
    assert_allclose(margin[pair, 1], alone.explain(points[pair], labels[pair]).margin, atol=5e-3)
    assert np.isnan(margin[~pair, 1]).all()
    assert not alpha[~pair, 1].any()
    assert not slack[~pair, 1].any()
    model = karush.LinearSVC().fit(points, labels)
    signs = 2 * np.eye(3)[labels] - 1
    assert_allclose(model.explain(points, labels).margin, signs * model.decision_function(points))


@pytest.mark.parametrize(
    "model",
    [
        karush.LinearSVC(loss="hinge"),
        karush.SVCCV(Cs=[1, 10], gammas=[1], cv=2),
        make_pipeline(PolynomialFeatures(3), StandardScaler(), karush.LinearSVC()),
        GridSearchCV(make_pipeline(StandardScaler(), karush.SVC()), {"svc__C": [1, 10]}, cv=2),
        sklearn.svm.SVC(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_boundary_rings_the_rows_within_the_margin_in_the_users_units(model):
    frame = pd.DataFrame(X * [1, 3] + 2, columns=["a", "b"])
    ax = karush.plot.boundary(model.fit(frame, y), frame, y)
    ringed = np.isin(frame["a"], ax.collections[-1].get_offsets()[:, 0])
    margins = (2 * y - 1) * model.decision_function(frame)
    assert margins[ringed].max() < 1.01
    assert margins[~ringed].min() > 0.99
    assert ax.get_xlabel() == "a"


def test_a_pipeline_that_reduces_to_two_features_is_drawn_in_those():
    wide = np.c_[X, X.sum(axis=1)]
    model = make_pipeline(PCA(2), karush.SVC()).fit(wide, y)
    rings = karush.plot.boundary(model, wide, y).collections[-1].get_offsets()
    assert_allclose(rings, model[0].transform(wide)[np.sort(model[-1].support_)])


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        karush.NuSVR(),
        karush.LinearSVR(epsilon=0.3, tol=1e-8),
        make_pipeline(StandardScaler(), karush.SVR()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_tube_holds_just_the_rows_that_are_not_ringed(model, columns):
    rows = X[:, :columns]
    dots, band, rings = karush.plot.tube(model.fit(rows, VALUES), rows, VALUES).collections
    points = np.asarray(dots.get_offsets())
    assert_array_equal(points[:, 1], VALUES)
    ringed = np.isin(VALUES, rings.get_offsets()[:, 1])
    clear = (
        np.abs(
            np.abs(VALUES - model.predict(rows)) - np.ptp(band.get_paths()[0].vertices[:2, 1]) / 2
        )
        > 0.01
    )
    clear &= (points[:, 0] > points[:, 0].min()) & (points[:, 0] < points[:, 0].max())
    assert_array_equal(band.get_paths()[0].contains_points(points)[clear], ~ringed[clear])

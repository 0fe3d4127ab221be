"""What the pictures hold, as opposed to how they look."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import karush

matplotlib.use("Agg")
X, y = make_moons(80, noise=0.2, random_state=0)


@pytest.fixture(autouse=True)
def render_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_boundary_rings_the_support_vectors_by_alpha():
    frame = pd.DataFrame(X, columns=["$cost$ in \\$", "$\\size$"])
    model = karush.SVC(C=10).fit(frame, y)
    rings = karush.plot.boundary(model, frame, y).collections[-1]
    order = np.argsort(model.support_)
    assert_array_equal(rings.get_offsets(), model.support_vectors_[order])
    assert np.corrcoef(rings.get_sizes(), np.abs(model.dual_coef_[0, order]))[0, 1] > 0.999


def test_boundary_takes_many_classes_and_one():
    points, labels = make_blobs(60, centers=3, random_state=0)
    ax = karush.plot.boundary(karush.SVC().fit(points, labels), points, labels)
    assert [text.get_text() for text in ax.get_legend().get_texts()][:3] == ["0", "1", "2"]
    ax = karush.plot.boundary(karush.OneClassSVM().fit(points), points)
    assert "boundary" in [text.get_text() for text in ax.get_legend().get_texts()]
    with pytest.raises(ValueError, match="two features"):
        karush.plot.boundary(karush.SVC().fit(X[:, :1], y), X[:, :1], y)


@pytest.mark.parametrize(
    "model", [karush.SVC(), karush.SVR(), karush.NuSVR(), karush.OneClassSVM()]
)
def test_complementarity_is_a_step(model):
    ax = karush.plot.complementarity(model.fit(X, y), X, y)
    margins, alpha = ax.collections[1].get_offsets().T
    assert_allclose(margins[alpha < 1], ax.lines[0].get_xdata()[0], atol=1e-3)


def test_tuning_outlines_the_best_cell():
    search = karush.SVCCV(Cs=[0.01, 10], gammas=[1e-4, 1, 1e4]).fit(X, y)
    ax = karush.plot.tuning(search)
    assert ax.patches[0].get_xy() == (0.5, 0.5)
    assert ax.images[0].get_array()[1, 1] == search.best_score_


def test_tuning_places_each_score_by_its_parameters():
    Cs, gammas = [10, 0.01, 1], [1, 1e-4]
    ours = make_pipeline(karush.SVCCV(Cs=Cs, gammas=gammas, cv=2, tol=1e-8)).fit(X, y)
    theirs = GridSearchCV(karush.SVC(tol=1e-8), {"C": Cs, "gamma": gammas}, cv=2).fit(X, y)
    assert_allclose(*(karush.plot.tuning(s).images[0].get_array() for s in (ours, theirs)))


@pytest.mark.parametrize("part", [np.s_[::-1], np.s_[:, :1]])
def test_other_rows_than_the_training_rows_are_refused(part):
    X, y = np.arange(20.0).reshape(10, 2), np.arange(10) // 5
    with pytest.raises(ValueError, match="same order"):
        karush.plot.complementarity(karush.SVC().fit(X, y), X[part], y)

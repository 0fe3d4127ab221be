"""What every estimator offers around a fit: parameters, failures, help and printing."""

import inspect
import os
import pickle
import pydoc
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError

import karush

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
X, y = make_classification(60, 4, random_state=0)


@pytest.mark.parametrize("name", NAMES)
def test_scikit_learns_default_parameters_are_accepted(name, tmp_path):
    ours = getattr(karush, name)
    model = ours(**getattr(sklearn.svm, name)().get_params()).fit(X, y)
    model.save(tmp_path / "model")
    for copy in model, karush.load(tmp_path / "model"):
        assert not hasattr(copy, "predict_proba")
        assert_array_equal(copy.predict(X), ours().fit(X, y).predict(X))


@pytest.mark.parametrize("name", [*NAMES, "SVCCV", "SVRCV"])
def test_a_failed_refit_keeps_the_old_model(name):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = getattr(karush, name)().fit(frame, y)
    expected = model.predict(frame)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((60, 2), np.nan), y + 5)
    assert_array_equal(model.predict(frame), expected)
    assert list(model.feature_names_in_) == list("abcd")


def test_an_interrupted_fit_changes_nothing():
    def kernel(a, b):
        if len(b) < len(X):
            raise KeyboardInterrupt
        return a @ b.T

    model = karush.SVC(kernel=kernel)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:9], y[:9])
    with pytest.raises(NotFittedError):
        model.predict(X)
    expected = model.fit(X, y).decision_function(X)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:9], y[:9])
    assert_array_equal(model.decision_function(X), expected)


def test_the_linear_classifier_takes_its_penalty_and_loss_by_position():
    model = karush.LinearSVC("l2", "hinge")
    assert (model.penalty, model.loss) == ("l2", "hinge")


def test_help_opens_with_a_short_signature_that_loses_nothing():
    class Mine(karush.SVC):
        def __init__(self, depth=2):
            pass

    opening = pydoc.plain(pydoc.render_doc(karush.SVC)).splitlines()[:8]
    assert any("SVC(*, C=1.0, kernel='rbf'" in line for line in opening)
    assert max(map(len, opening)) <= 80
    assert inspect.signature(karush.SVC).parameters.keys() == karush.SVC().get_params().keys()
    assert list(inspect.signature(Mine).parameters) == ["depth"]


@pytest.mark.parametrize("name", ["SVC", "SVR", "LinearSVC"])
def test_a_subclass_is_fitted_with_what_it_hands_to_its_base(name, tmp_path):
    class Tagged(getattr(karush, name)):
        def __init__(self, tag=None):
            super().__init__(C=0.01)
            self.tag = tag

    model, plain = Tagged().fit(X, y), getattr(karush, name)(C=0.01).fit(X, y)
    assert_array_equal(model.intercept_, plain.intercept_)
    model.save(tmp_path / "model")
    assert karush.load(tmp_path / "model").C == model.as_sklearn().C == 0.01


@pytest.mark.filterwarnings("error")
def test_a_kernel_that_is_not_convex_ends_stationary_without_a_warning():
    model = karush.SVC(kernel="sigmoid").fit(X, y)
    assert (model.certificate_.status, model.fit_status_) == ("stationary", 0)
    assert "gap" not in str(model.certificate_)


@pytest.mark.posix
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_forked_during_a_first_prediction_can_predict():
    rows = np.random.default_rng(0).normal(size=(1500, 130))
    saved = pickle.dumps(karush.SVC(n_jobs=1).fit(rows, rows[:, :3].argmax(axis=1)))
    for attempt in range(12):
        model = pickle.loads(saved)
        thread = threading.Thread(target=model.predict, args=[rows])
        thread.start()
        time.sleep(attempt * 3e-4)
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            os._exit(len(model.predict(rows)) != len(rows))
        thread.join()
        assert os.waitpid(child, 0)[1] == 0


def test_a_certificate_prints_as_a_table():
    certificate = karush.SVC().fit(X, y).certificate_
    table = dict(line.strip().rsplit(maxsplit=1) for line in str(certificate).splitlines())
    assert table["status"] == "optimal"
    assert float(table["dual objective"]) == pytest.approx(certificate.dual_objective)
    assert len(repr(certificate)) <= 88


def test_classes_that_cannot_be_separated_are_named():
    model = karush.SVC(kernel="linear", C=np.inf)
    rows = np.tile([[9], [0], [2], [1]], (4, 1))
    with pytest.raises(karush.NotSeparableError, match="'bee' from 'cat'") as caught:
        model.fit(rows, ["ant", "cat", "cat", "bee"] * 4)
    assert pickle.loads(pickle.dumps(caught.value)).classes == ("bee", "cat")

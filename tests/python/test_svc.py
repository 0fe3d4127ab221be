"""SVC against scikit-learn's, against known answers, and as a Python object."""

import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning

import karush

INF = float("inf")


def blobs(n_classes=2, n=150, seed=0):
    return make_classification(n, 6, n_informative=4, n_classes=n_classes, random_state=seed)


def endless():
    """A fit that takes minutes."""
    rng = np.random.default_rng(0)
    model = karush.SVC(C=1e9, gamma=0.5, tol=1e-9)
    return model, rng.normal(size=(20000, 4)), rng.integers(2, size=20000)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_have_scikit_learns_layout(kernel, n_classes):
    X, y = blobs(n_classes)
    parameters = {"kernel": kernel, "tol": 1e-9, "class_weight": {0: 2}}
    ours, theirs = (m.SVC(**parameters).fit(X, y) for m in (karush, svm))
    for name in ("support_", "n_support_", "support_vectors_", "classes_", "class_weight_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    # LIBSVM keeps its kernel values in float32.
    for name in ("dual_coef_", "intercept_", *(["coef_"] if kernel == "linear" else [])):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    for shape in ("ovr", "ovo"):
        ours.decision_function_shape = theirs.decision_function_shape = shape
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert ours.n_iter_.shape == theirs.n_iter_.shape


def test_defaults_are_scikit_learns():
    for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"):
        theirs = getattr(svm, name)().get_params()
        theirs.pop("probability", None)
        assert theirs.items() <= getattr(karush, name)().get_params().items()


def test_iris_hard_margin():
    X, y = (part[:100] for part in load_iris(return_X_y=True))
    model = karush.SVC(kernel="linear", C=INF).fit(X, y)
    assert_array_equal(model.support_, [23, 41, 98])
    assert model.margin_ == pytest.approx(0.81756, abs=5e-6)
    assert model.certificate_.status == "optimal"
    assert model.certificate_.duality_gap == pytest.approx(0, abs=1e-9)


def test_a_pickle_names_no_private_module():
    content = pickle.dumps(karush.SVC().fit([[0], [1]], [0, 1]))
    assert b"karush._" not in content


def test_not_separable_carries_its_witness_through_pickle():
    with pytest.raises(karush.NotSeparableError, match=r"^the two classes are not") as caught:
        karush.SVC(kernel="linear", C=INF).fit([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
    assert isinstance(caught.value, ValueError)
    assert_allclose(pickle.loads(pickle.dumps(caught.value)).weights, 0.5)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_unsorted_read_only_csr_gives_the_dense_model(index_type, dtype):
    X, y = blobs(3)
    X = np.where(X > 0, X, 0).astype(dtype)
    rows = sp.csr_matrix(X[:, ::-1])
    rows.indices = (X.shape[1] - 1 - rows.indices).astype(index_type)
    rows.indptr = rows.indptr.astype(index_type)
    before = rows.indices.copy()
    for array in (rows.data, rows.indices, rows.indptr):
        array.flags.writeable = False
    dense, sparse = karush.SVC().fit(X.astype(float), y), karush.SVC().fit(rows, y)
    assert_array_equal(sparse.dual_coef_.toarray(), dense.dual_coef_)
    assert_array_equal(sparse.decision_function(rows), dense.decision_function(X))
    assert_array_equal(rows.indices, before)


@pytest.mark.parametrize("labels", [["b", "a", "é"], [7, -3, 2**60], [True, False, True]])
def test_pickle_and_files_keep_everything(labels, tmp_path):
    X, y = blobs(3)
    X, y = pd.DataFrame(X, columns=list("uvwxyz")), np.array(labels)[y]
    model = karush.SVC(C=2, class_weight={labels[0]: 3.0}, probability=True, random_state=1)
    model.fit(X, y).save(tmp_path / "model")
    for copy in (karush.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert copy.certificate_ == model.certificate_
        assert copy.predict(X).dtype == y.dtype
        assert_array_equal(copy.predict(X), model.predict(X))
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert_array_equal(copy.feature_names_in_, X.columns)
        assert copy.verify(X, y).status == "optimal"


def test_loading_says_what_is_wrong(tmp_path):
    with pytest.raises(FileNotFoundError):
        karush.load(tmp_path / "absent")
    (tmp_path / "text").write_text("hello")
    with pytest.raises(ValueError, match="text: this is not a karush model"):
        karush.load(tmp_path / "text")


def test_many_classes_have_a_certificate_for_each_pair():
    certificate = karush.SVC().fit(*blobs(4)).certificate_
    assert len(certificate.parts) == 6
    assert certificate.kkt_violation == max(part.kkt_violation for part in certificate.parts)


def test_limits_warn_and_keep_the_model():
    model, X, y = endless()
    for limit, status in ({"max_iter": 7}, "iteration_limit"), ({"time_limit": 0.05}, "time_limit"):
        model.set_params(**{"max_iter": -1, **limit})
        with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
            model.fit(X, y)
        assert model.certificate_.status == status
        assert model.fit_status_ == 1
        assert model.predict(X[:3]).shape == (3,)


@pytest.mark.posix
def test_ctrl_c_interrupts_a_fit_which_does_not_hold_the_gil():
    model, X, y = endless()
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "support_")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("C", -1),
        ("C", "1"),
        ("kernel", "gaussian"),
        ("gamma", "large"),
        ("degree", 2.5),
        ("probability", "yes"),
        ("class_weight", "auto"),
        ("class_weight", {5: 1}),
        ("decision_function_shape", None),
        ("n_jobs", 0),
        ("device", "gpu"),
        ("time_limit", -1),
    ],
)
def test_bad_parameters_are_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        karush.SVC(**{name: value}).fit(*blobs())

"""ONNX Runtime against the estimators."""

import os

import numpy as np
import onnxruntime
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx import to_onnx
from sklearn import ensemble, multiclass, multioutput
from sklearn.base import is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import karush
import karush.dask
import karush.onnx

pytestmark = pytest.mark.filterwarnings("ignore:Attribute `prob[AB]_`:FutureWarning")

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 100, 4)).astype(np.float32)
VALUES = X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=100)
RANKS = np.argsort(np.argsort(VALUES))
LABELS = {
    "two": np.where(RANKS < 40, 7, -2),
    "two texts": np.where(RANKS < 60, "sí", "no"),
    "three": (RANKS // 34).astype(float),
    "five texts": np.array(list("edbca"), dtype=object)[RANKS // 20],
}
KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1},
    {"kernel": "sigmoid", "gamma": 0.1, "coef0": -0.1},
]
CLASSIFIERS = [
    *(karush.SVC(**kernel) for kernel in KERNELS),
    karush.NuSVC(nu=0.7, decision_function_shape="ovo"),
    karush.SVC(break_ties=True, gamma=3, C=100),
    karush.SVC(class_weight="balanced"),
    karush.LinearSVC(),
    karush.LinearSVC(penalty="l1"),
    karush.LinearSVCCV(Cs=[1, 10], cv=2),
    karush.SVCCV(Cs=[1, 10], gammas=[0.1], cv=2),
]


def run(model, rows=NEW, **options):
    converted = to_onnx(model, X[:1], options=options or None)
    return onnxruntime.InferenceSession(converted.SerializeToString()).run(None, {"X": rows})


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=str)
def test_classifiers(model, labels):
    for probability in False, True:
        model.set_params(probability=probability, random_state=0).fit(X, LABELS[labels])
        predicted, scores = run(model, raw_scores=True, zipmap=False)
        assert_array_equal(predicted, model.predict(NEW))
        expected = model.decision_function(NEW)
        assert_allclose(scores[:, 1] if expected.ndim == 1 else scores, expected, 1e-5, 5e-5)
        predicted, scores = run(model, zipmap=False) if probability else run(model)
        assert_array_equal(predicted, model.predict(NEW))
        if probability:
            assert_allclose(scores, model.predict_proba(NEW), atol=2e-5)


@pytest.mark.parametrize(
    "model",
    [
        *(kind(**k) for kind in (karush.SVR, karush.NuSVR, karush.OneClassSVM) for k in KERNELS),
        karush.SVR(epsilon=100),
        karush.LinearSVR(),
        karush.SVRCV(Cs=[1, 10], gammas=[0.1], cv=2),
    ],
    ids=str,
)
def test_regressors_and_one_class(model):
    offset = 1 if isinstance(model, karush.OneClassSVM) else 0  # So that a linear w is not 0.
    predicted, *scores = run(model.fit(sp.csr_matrix(X + offset), VALUES))
    assert_allclose(predicted.ravel(), model.predict(NEW), 1e-5, 5e-5)
    if scores:
        assert_allclose(scores[0].ravel(), model.decision_function(NEW), 1e-5, 5e-5)


@pytest.mark.parametrize("labels", ["two", "five texts"])
def test_a_linear_kernel_on_unscaled_rows(labels):
    rows = (X + 3) * np.float32([1, 1, 1, 1000])
    model = karush.SVC(kernel="linear", C=1000, decision_function_shape="ovo")
    expected = model.fit(rows, LABELS[labels]).decision_function(rows)
    predicted, scores = run(model, rows, raw_scores=True)
    assert_array_equal(predicted, model.predict(rows))
    assert_allclose(scores[:, 1] if expected.ndim == 1 else scores, expected, 1e-5, 5e-5)
    model = karush.SVR(kernel="linear", C=1000).fit(rows, VALUES)
    assert_allclose(run(model, rows)[0].ravel(), model.predict(rows), 1e-5, 5e-5)


def test_a_pipeline_gives_dictionaries_of_probabilities_unless_told_not_to():
    model = make_pipeline(StandardScaler(), karush.SVC(probability=True, random_state=0))
    expected = model.fit(3 * X + 1, LABELS["five texts"]).predict_proba(NEW)
    predicted, rows = run(model)
    assert_array_equal(predicted, model.predict(NEW))
    assert_allclose([[row[c] for c in model.classes_] for row in rows], expected, atol=2e-5)
    assert_allclose(run(model, zipmap=False)[1], expected, atol=2e-5)
    for last in karush.SVC(), karush.LinearSVC(), karush.SVR():
        model = make_pipeline(StandardScaler(), last).fit(3 * X + 1, LABELS["three"])
        assert_allclose(run(model)[0].ravel(), model.predict(NEW), atol=5e-5)


def test_a_precomputed_kernel_is_refused():
    with pytest.raises(ValueError, match="precomputed"):
        run(karush.SVC(kernel="precomputed").fit(X @ X.T, LABELS["two"]))


def test_fractions_as_labels_stay_apart(tmp_path):
    model = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\nlabel 1.5 1.25\n"
    (tmp_path / "model").write_text(model + "nr_sv 1 0\nSV\n1 1:1 4:1\n")
    model = karush.load(tmp_path / "model")
    assert_array_equal(run(model)[0], np.where(NEW[:, 0] + NEW[:, 3] > 0, 1.5, 1.25))


def test_subclasses_convert():
    class Mine(karush.SVC):
        pass

    for model in Mine(), karush.dask.SVC():
        karush.SVC.fit(model, X, LABELS["three"])
        assert_array_equal(run(model)[0], model.predict(NEW))


def test_a_linear_kernel_takes_the_room_of_w_alone():
    rows = sp.random(500, 50_000, 0.001, format="csr", random_state=0)
    model = karush.SVC(kernel="linear").fit(rows, np.arange(500) % 2)
    assert to_onnx(model, rows[:1].toarray()).ByteSize() < 1e6


NAMES = ["SVC", "NuSVC", "LinearSVC", "SVR", "NuSVR", "LinearSVR", "OneClassSVM", "SVCCV", "SVRCV"]
COUNT, WITH_A_TIE = int(os.environ.get("KARUSH_PROBLEMS", "180")), 1368
AROUND_ANY = [lambda m: m, lambda m: make_pipeline(m)]
AROUND_CLASSIFIERS = [
    multiclass.OneVsRestClassifier,
    multiclass.OneVsOneClassifier,
    lambda m: GridSearchCV(m, {"tol": [1e-3]}, cv=2),
    lambda m: CalibratedClassifierCV(m, cv=2),
    lambda m: ensemble.VotingClassifier(
        [("a", m.set_params(probability=True))], voting="soft", flatten_transform=False
    ),
    lambda m: ensemble.BaggingClassifier(m.set_params(probability=True), 3, random_state=0),
    lambda m: ensemble.StackingClassifier([("a", m)], karush.LinearSVC(), cv=2),
    multioutput.MultiOutputClassifier,
]
AROUND_REGRESSORS = [
    lambda m: GridSearchCV(m, {"tol": [1e-3]}, cv=2),
    lambda m: ensemble.VotingRegressor([("a", m), ("b", karush.SVR())]),
    lambda m: ensemble.BaggingRegressor(m, 3, random_state=0),
    lambda m: ensemble.StackingRegressor([("a", m)], karush.LinearSVR(), cv=2),
    multioutput.MultiOutputRegressor,
]


def draw_model(rng, name):
    choices = {
        "C": 10 ** rng.uniform(-1, 4),
        "kernel": str(rng.choice(["rbf", "rbf", "linear", "poly", "sigmoid"])),
        "degree": int(rng.integers(2, 4)),
        "coef0": float(rng.choice([0, 1])),
        "nu": float(rng.choice([0.1, 0.4])),
        "probability": bool(rng.random() < 0.3),
        "random_state": 0,
        "Cs": [1, 100],
        "cv": 2,
    }
    model = getattr(karush, name)()
    model.set_params(**{k: v for k, v in choices.items() if k in model.get_params()})
    wrappers = AROUND_ANY + is_classifier(model) * AROUND_CLASSIFIERS
    return rng.choice(wrappers + is_regressor(model) * AROUND_REGRESSORS)(model)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", sorted({*range(COUNT), WITH_A_TIE}))
def test_a_random_model_gives_our_labels(seed):
    rng = np.random.default_rng(seed)
    model = draw_model(rng, NAMES[seed % len(NAMES)])
    plain = rng.normal(size=(160, rng.integers(2, 6)))
    unscaled = (plain + 3) * 10 ** rng.uniform(-2, 3, plain.shape[1])
    rows = [plain, plain.round().clip(-1, 1) + 2, unscaled][rng.integers(3)].astype(np.float32)
    y = plain[:80, 0] + plain[:80, 1] ** 2 / 2 + 0.3 * rng.normal(size=80)
    if is_classifier(model):
        y = np.array([7, -2, 3, 9])[np.argsort(np.argsort(y)) * rng.integers(2, 5) // 80]
    if type(model).__name__.startswith("MultiOutput"):
        y = np.c_[y, y[::-1]]
    try:
        model.fit(rows[:80], y)
    except ValueError:
        with pytest.raises(ValueError, match=r"margin is zero|fits failed"):
            raise
        return
    options = {"zipmap": False} if is_classifier(model) else None
    converted = to_onnx(model, rows[:1], options=options).SerializeToString()
    expected = model.predict(rows)
    predicted = onnxruntime.InferenceSession(converted).run(None, {"X": rows})[0]
    slack = 1e-5 * np.abs(expected).max() if is_regressor(model) else 0
    assert_allclose(predicted.reshape(expected.shape), expected, 0, slack)

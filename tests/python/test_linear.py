"""LinearSVC, LinearSVR and the linear hard margin."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import load_breast_cancer, make_classification, make_regression
from sklearn.exceptions import ConvergenceWarning

import karush

INF = float("inf")


def hard_margin(X, y):
    return karush.SVC(kernel="linear", C=INF).fit(X, y)


def separable(seed, n=80, d=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.sign(X @ rng.normal(size=d) + 0.3)


def test_unscaled_breast_cancer_is_separable():
    X, y = load_breast_cancer(return_X_y=True)
    model = hard_margin(X, y)
    assert model.margin_ == pytest.approx(4.1371e-05, abs=5e-10)
    assert len(model.support_) == 31
    assert np.min((2 * y - 1) * model.decision_function(X)) == pytest.approx(1, abs=1e-7)
    assert model.certificate_.status == model.verify(X, y).status == "optimal"


@pytest.mark.parametrize("seed", range(10))
def test_the_primal_qp_the_dual_qp_and_the_svm_agree(seed):
    X, y = separable(seed)
    n, d = X.shape
    signed = y[:, None] * X
    primal = karush.solve_qp(
        np.diag([1] * d + [0]), np.zeros(d + 1), -np.c_[signed, y], -np.ones(n)
    )
    dual = karush.solve_qp(signed @ signed.T, -np.ones(n), A=y, b=0, lb=0)
    model = hard_margin(X, y)
    alpha = np.zeros(n)
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    assert_allclose(primal.x, np.r_[model.coef_[0], model.intercept_], rtol=1e-6)
    assert_allclose(primal.z, alpha, rtol=1e-6)
    assert_allclose(dual.x, alpha, rtol=1e-6, atol=1e-6)
    assert_allclose(dual.y, model.intercept_, rtol=1e-6)
    assert primal.objective == pytest.approx(-dual.objective)
    assert primal.objective == pytest.approx(model.certificate_.dual_objective)


@pytest.mark.parametrize("seed", range(20))
def test_the_hard_margin_on_columns_from_tiny_to_huge(seed):
    X, y = separable(seed)
    X = np.c_[X, X[:, 0], np.ones(len(X))] * 10.0 ** np.random.default_rng(seed).uniform(-5, 5, 7)
    model = hard_margin(X, y)
    assert model.certificate_.status == "optimal"
    assert np.min(y * model.decision_function(X)) == pytest.approx(1, abs=1e-8)
    assert abs(model.certificate_.duality_gap) <= 1e-6 * model.certificate_.primal_objective


@pytest.mark.parametrize("seed", range(20))
def test_the_witness_holds_in_every_column_however_it_is_scaled(seed):
    rng = np.random.default_rng(seed)
    scales = 10.0 ** rng.uniform(-8, 8, 5)
    X, y = rng.normal(size=(80, 5)) * scales, rng.choice([-1, 1], 80)
    with pytest.raises(karush.NotSeparableError) as caught:
        hard_margin(X, y)
    weights = caught.value.weights
    assert weights.min() >= 0
    assert_allclose([weights[y > 0].sum(), weights[y < 0].sum()], 1)
    assert_allclose((weights * y) @ X / scales, 0, atol=1e-8)


def test_a_column_that_alone_separates_counts_however_small_it_is():
    X = np.array([[0, 0], [1e8, 0], [0, 1e-8], [1e8, 1e-8]])
    assert hard_margin(X, [0, 0, 1, 1]).margin_ == pytest.approx(5e-9)


def test_the_hard_margin_on_wide_sparse_rows():
    X = sp.random(60, 5000, 0.01, random_state=0, format="csr")
    y = np.arange(60) % 2 * 2 - 1
    assert np.min(y * hard_margin(X, y).decision_function(X)) == pytest.approx(1, abs=1e-8)


def test_the_intercept_is_not_penalised():
    model = karush.LinearSVC(loss="hinge").fit([[99], [101]], [-1, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [1, -100], rtol=1e-8)


def word_counts(rows, words):
    rng = np.random.default_rng(0)
    lengths = rng.integers(0, 90, rows)  # Some rows are empty.
    columns = (words ** rng.random(lengths.sum())).astype(int) - 1
    places = np.arange(rows).repeat(lengths), columns
    X = sp.csr_matrix((np.ones(len(columns)), places), shape=(rows, words))
    return X, X @ rng.normal(size=words) + rng.normal(size=rows)


@pytest.mark.parametrize("shape", [(600, 4000), (4100, 1000)])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_word_counts_are_solved_alike_in_any_container(shape, fit_intercept):
    X, score = word_counts(*shape)
    for model, y in [
        (karush.LinearSVC(loss="hinge"), score > 3),
        (karush.LinearSVC(), score > 3),
        (karush.LinearSVR(epsilon=0.5), score),
        (karush.LinearSVR(epsilon=0.5, loss="squared_epsilon_insensitive"), score),
    ]:
        model.set_params(C=0.1, fit_intercept=fit_intercept).fit(X, y)
        errors = (y if y is score else 2.0 * y - 1) - X @ model.coef_.ravel() - model.intercept_
        excess = np.maximum(np.abs(errors) - 0.5 if y is score else (2 * y - 1) * errors, 0)
        power = 2 if "squared" in model.loss else 1
        primal = np.sum(model.coef_**2) / 2 + 0.1 * np.sum(excess**power)
        assert model.certificate_.status == model.verify(X, y).status == "optimal"
        assert model.certificate_.dual_objective == pytest.approx(primal, rel=1e-4)
        assert_array_equal(model.coef_.copy(), model.fit(X.toarray(), y).coef_)


def test_word_counts_reach_the_kernel_solvers_optimum():
    X, score = word_counts(600, 4000)
    optimum = karush.SVC(kernel="linear", tol=1e-8).fit(X, score > 3).certificate_.dual_objective
    found = karush.LinearSVC(loss="hinge").fit(X, score > 3).certificate_
    assert found.dual_objective <= optimum * (1 + 1e-9) <= found.primal_objective * (1 + 2e-9)


@pytest.mark.parametrize("shape", [(400, 10), (60, 3000)])
@pytest.mark.parametrize("C", [0.01, 100])
def test_plain_losses_reach_the_kernel_solvers_optimum(shape, C):
    for ours, kernel, (X, y) in [
        (karush.LinearSVC(loss="hinge"), karush.SVC(), make_classification(*shape, random_state=0)),
        (
            karush.LinearSVR(epsilon=0.1),
            karush.SVR(),
            make_regression(*shape, noise=9, random_state=0),
        ),
    ]:
        ours.set_params(C=C).fit(X, y)
        optimum = (
            kernel.set_params(kernel="linear", C=C, tol=1e-8).fit(X, y).certificate_.dual_objective
        )
        assert ours.certificate_.dual_objective <= optimum * (1 + 1e-9)
        assert 1 - 1e-9 <= ours.certificate_.primal_objective / optimum <= 1 / (1 - 1e-4)
        assert ours.verify(X, y).status == "optimal"
        assert ours.verify(2 * X, y).status == "not_optimal"


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("LinearSVC", "hinge"),
        ("LinearSVC", "squared_hinge"),
        ("LinearSVR", "squared_epsilon_insensitive"),
    ],
)
def test_without_an_intercept_liblinear_solves_the_same_problem(name, loss):
    X, y = make_classification(200, 8, n_informative=5, n_classes=3, random_state=0)
    settings = {"loss": loss, "fit_intercept": False, "tol": 1e-10, "max_iter": 10**6, "C": 0.1}
    ours, theirs = (getattr(m, name)(**settings).fit(X, y) for m in (karush, svm))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.parametrize("density", [0.05, 0.7])
def test_containers_threads_and_files_change_nothing(density, tmp_path):
    rows = sp.random(3000, 40, density, random_state=0, format="csr")
    y = np.arange(3000) % 3
    model = karush.LinearSVC(loss="hinge", n_jobs=1).fit(rows.toarray(), y)
    karush.LinearSVC(loss="hinge", n_jobs=3).fit(rows, y).save(tmp_path / "model")
    copy = karush.load(tmp_path / "model")
    assert copy.loss == "hinge"
    assert_array_equal(copy.coef_, model.coef_)
    assert_array_equal(copy.predict(rows), model.predict(rows))


def test_a_class_of_no_weight_is_never_predicted():
    X, y = make_classification(200, n_informative=5, n_classes=3, random_state=0)
    assert set(karush.LinearSVC(class_weight={0: 0}).fit(X, y).predict(100 * X)) == {1, 2}


def test_limits_and_unsupported_values():
    X, y = make_classification(200, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert karush.LinearSVC(max_iter=1).fit(X, y).certificate_.status == "iteration_limit"
    for name, value in {"penalty": "elasticnet", "multi_class": "crammer_singer", "C": INF}.items():
        with pytest.raises(ValueError, match=name):
            karush.LinearSVC(**{name: value}).fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_unused_columns_change_nothing(classes, tmp_path):
    X, y = make_classification(200, 12, n_informative=6, n_classes=classes, random_state=0)
    columns = np.arange(12) * 40_000 + 7

    def spread(rows):
        places = np.tile(columns, len(rows)), np.arange(len(rows) + 1) * 12
        return sp.csr_matrix((rows.ravel(), *places), shape=(len(rows), 500_000))

    narrow, wide = karush.LinearSVC().fit(X, y), karush.LinearSVC().fit(spread(X), y)
    assert_array_equal(wide.coef_[:, columns], narrow.coef_)
    assert np.count_nonzero(wide.coef_) == narrow.coef_.size

    wide.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 20_000
    loaded = karush.load(tmp_path / "model")
    unseen = spread(X) + sp.eye(200, 500_000, k=10)
    assert_array_equal(loaded.decision_function(unseen), narrow.decision_function(X))
    assert loaded.verify(spread(X), y).status == "optimal"
    assert loaded.verify(unseen, y).status == "not_optimal"

"""The Tanimoto and Laplacian kernels, and Shapley values."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from skl2onnx import to_onnx
from sklearn.metrics.pairwise import laplacian_kernel

import karush
import karush.onnx

RANDOM = np.random.default_rng(0)
BITS = 1.0 * (RANDOM.random((300, 600)) < RANDOM.random(600) ** 8)
BITS[:2] = 0
REAL = RANDOM.normal(size=(300, 6))
y = np.arange(300) % 2


def tanimoto(X):
    products = X @ X.T
    union = np.add.outer(np.diag(products), np.diag(products)) - products
    return np.divide(products, union, out=np.ones_like(union), where=union > 0)


@pytest.mark.parametrize("X", [BITS, REAL], ids=["bits", "real"])
@pytest.mark.parametrize("kernel", ["tanimoto", "laplacian"])
def test_agrees_with_its_matrix_in_any_unit_and_container(kernel, X, tmp_path):
    K = tanimoto(X) if kernel == "tanimoto" else laplacian_kernel(X, gamma=1 / X.shape[1] / X.std())
    expected = karush.SVC(kernel="precomputed", tol=1e-8).fit(K, y).decision_function(K)
    for rows in X, sp.csr_matrix(X), X * 1e-100, X * 1e100:
        karush.SVC(kernel=kernel, tol=1e-8).fit(rows, y).save(tmp_path / "model")
        model = karush.load(tmp_path / "model")
        assert model.verify(rows, y).status == "optimal"
        assert_allclose(model.decision_function(rows), expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["tanimoto", "laplacian"])
def test_is_searched_and_refused_by_exports(kernel):
    search = karush.SVCCV(kernel=kernel, Cs=[1, 10]).fit(REAL, REAL[:, 0] > 0)
    assert search.best_score_ > 0.9
    assert ("gamma" in search.best_params_) == (kernel == "laplacian")
    for export in search.as_sklearn, lambda: to_onnx(search, REAL[:1]):
        with pytest.raises(ValueError, match=f"no {kernel} kernel"):
            export()


def test_shapley_values_have_an_axis_for_pairs_and_can_be_drawn():
    X = pd.DataFrame(REAL, columns=list("abcde$"))
    model = karush.SVC(decision_function_shape="ovo").fit(X, np.digitize(X["c"], [-0.5, 0.5]))
    values = model.shapley_values(X[:7], X[7:40])
    sums = model.decision_function(X[:7]) - model.decision_function(X[7:40]).mean(axis=0)
    assert_allclose(values.sum(axis=1), sums, atol=1e-11)
    for ax in (
        karush.plot.shapley(values[..., 1], X[:7]),
        karush.plot.shapley(values[0, :, 1], X.iloc[0], top=2),
    ):
        assert ax.get_yticklabels()[0].get_text() == "c"
    with pytest.raises(ValueError, match="one machine's"):
        karush.plot.shapley(values)


def test_shapley_values_name_what_does_not_fit():
    with pytest.raises(ValueError, match=r"background does not fit the model: .* 5 features"):
        karush.SVC().fit(REAL, y).shapley_values(REAL, REAL[:, :5])
    with pytest.raises(ValueError, match="not poly"):
        karush.SVC(kernel="poly").fit(REAL, y).shapley_values(REAL, REAL)

"""A kernel fit ends soon, and its status means the same in any units."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

import karush

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def noisy_sides(rows, columns, noise, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, X[:, 0] + noise * random.normal(size=rows) > 0


@pytest.mark.parametrize("max_iter", [-1, 1000])
def test_a_fit_that_can_take_no_step_ends(max_iter):
    X = np.random.default_rng(0).normal(size=(300, 5)) + 1
    model = karush.NuSVC(kernel="sigmoid", nu=0.2, max_iter=max_iter, time_limit=60)
    with pytest.raises(ValueError, match="margin is zero"):
        model.fit(X, X[:, 0] > 1)


@pytest.mark.parametrize("nu", [0.1, 0.2, 0.3])
def test_a_margin_near_zero_takes_few_steps(nu):
    X, y = make_moons(580, noise=0.4, random_state=0)
    try:
        model = karush.NuSVC(nu=nu, gamma=0.5).fit(X, y)
    except ValueError:
        with pytest.raises(ValueError, match="margin is zero"):
            raise
    else:
        assert model.certificate_.iterations < 1_000_000


@pytest.mark.parametrize("gamma", [1e-9, 1e-10, 1e-11, 1e-12])
@pytest.mark.parametrize("seed", [3, 4])
def test_fit_and_verify_agree_at_a_tiny_margin(gamma, seed):
    X, y = noisy_sides(300, 10, 0.3, seed)
    model = karush.NuSVC(nu=0.3, gamma=gamma).fit(X, y)
    assert (model.certificate_.status == "optimal") == (model.verify(X, y).status == "optimal")


@pytest.mark.parametrize("noise", [1e-15, 1e-13, 1e-11])
def test_rounding_in_the_weights_does_not_move_the_intercept(noise):
    X, y = np.random.default_rng(5).normal(size=(40, 2)), np.arange(40) % 2
    for seed in range(8):
        weights = 1 + noise * np.random.default_rng(seed).normal(size=40)
        assert abs(karush.SVC(C=1e-5).fit(X, y, sample_weight=weights).intercept_[0]) < 1e-3


@pytest.mark.parametrize("unit", [1e-4, 1e-12])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_regression_on_small_numbers_is_the_same_regression(unit, kernel):
    X, _ = noisy_sides(300, 3, 0)
    y = np.sin(X[:, 0]) + X[:, 1]
    plain = karush.SVR(kernel=kernel).fit(X, y)
    small = karush.SVR(kernel=kernel, C=unit, epsilon=0.1 * unit).fit(X, unit * y)
    assert small.certificate_.status == "optimal"
    assert small.predict(X) / unit == pytest.approx(plain.predict(X), abs=0.03)

"""Awkward random problems all end, hold no NaN, and say `optimal` only if `verify` and a plain
recomputation agree.

The small ones have parameters and units so extreme that float64 often cannot reach the tolerance.
The large ones have unscaled columns and the parameters of a wide grid search, and must be solved.
KARUSH_PROBLEMS sets how many small ones there are, and five times the number of large ones.
"""

import os
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp

import karush

COUNT = int(os.environ.get("KARUSH_PROBLEMS", 250))
#: Fits that converge very slowly, and roundings that a huge C magnifies.
TRICKY = [1057, 1738, 2045, 2074, 2166, 2933, 4105, 4422, 5551, 7387, 8936, 9675]
NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR", "hard margin"]
#: Problems that have no answer, and the words that say so.
REFUSALS = "infeasible|margin is zero|overflow|separa|semi-definite"
#: The recomputation's arithmetic, which is wider than float64 on Linux.
Wide = np.longdouble


def draw_data(rng, name):
    n, d = rng.integers(4, 70), rng.integers(1, 7)
    classes = np.arange(n) % rng.choice([2, 2, 3])
    X = rng.normal(size=(n, d)) + rng.choice([0, 2, 8]) * classes[:, None]
    y = (X[:, 0] + rng.normal(size=n)) * 10 ** rng.uniform(-3, 3) if "SVR" in name else classes
    if rng.random() < 0.3:
        X = np.round(X)
    if rng.random() < 0.3:
        X[rng.integers(n, size=n // 2)] = X[rng.integers(n, size=n // 2)]
    if rng.random() < 0.3:
        X[:, rng.integers(d)] = rng.choice([0, 1, 1000])
    X *= 10 ** rng.uniform(-8, 8, size=rng.choice([1, d])) if rng.random() < 0.7 else 1
    return X, y, 10 ** rng.uniform(-2, 2, n) if rng.random() < 0.3 else np.ones(n)


def draw_model(rng, name, X):
    choices = {
        "C": np.inf if name == "hard margin" else 10 ** rng.uniform(-6, 8),
        "kernel": str(rng.choice(["rbf", "rbf", "linear", "poly", "sigmoid"])),
        "gamma": 10 ** rng.uniform(-6, 6) / (X.var() or 1),
        "degree": int(rng.integers(1, 5)),
        "coef0": float(rng.choice([0, 1])),
        "nu": float(rng.choice([1e-4, 0.05, 0.3, 0.6, 1])),
        "epsilon": float(rng.choice([0, 0.1, 10])),
        "tol": float(rng.choice([1e-3, 1e-3, 1e-6])),
    }
    model = getattr(karush, name.replace("hard margin", "SVC"))()
    if "Linear" in name and rng.random() < 0.5:
        choices["loss"] = "hinge" if name == "LinearSVC" else "squared_epsilon_insensitive"
    return model.set_params(**{k: v for k, v in choices.items() if k in model.get_params()})


def kernel_matrix(model, X):
    X = X.astype(Wide)
    if model.kernel == "rbf":
        return np.exp(-model.gamma * ((X[:, None] - X) ** 2).sum(axis=2))
    if model.kernel == "linear":
        return X @ X.T
    inner = model.gamma * (X @ X.T) + model.coef0
    return inner**model.degree if model.kernel == "poly" else np.tanh(inner)


def contradiction(up, down, beta, lower, upper):
    """LIBSVM's measure. A multiplier within 1e-9 of its range from a bound is at it."""
    rounding = np.nan_to_num(1e-9 * (upper - lower), posinf=0)
    rises, falls = beta < upper - rounding, beta > lower + rounding
    return up[rises].max(initial=-np.inf) - down[falls].min(initial=np.inf)


def classifier_problems(model, y, table):
    for i, j in combinations(range(len(model.classes_)), 2):
        rows = np.flatnonzero((y == i) | (y == j))
        sign = np.where((y[rows] == i) == (len(model.classes_) > 2), 1, -1)
        beta = np.where(y[rows] == i, table[j - 1, rows], table[i, rows])
        yield rows, beta, sign


def kernel_violations(model, X, y, weights):
    """For each equality of each dual: the violation, and the rounding error in recomputing it."""
    K = kernel_matrix(model, X)
    table = np.zeros((model.dual_coef_.shape[0], len(y)), Wide)
    table[:, model.support_] = sp.csr_matrix(model.dual_coef_).toarray()
    if hasattr(model, "classes_"):
        problems = classifier_problems(model, y, table)
    else:
        problems = [(np.arange(len(y)), table[0], y)]
    for m, (rows, beta, target) in enumerate(problems):
        gram, w = K[np.ix_(rows, rows)], weights[rows]
        f = gram @ beta
        doubt = 64 * np.finfo(Wide).eps * (np.abs(gram) @ np.abs(beta)).max()
        if model.kernel == "linear":  # It predicts with w, which must be the multipliers' own.
            normal = sp.csr_matrix(model.coef_)[m].toarray()[0]
            # Where Σβ should be 0, what rounding leaves of it must not count the rows' mean.
            centred = X[rows] - (0 if isinstance(model, karush.OneClassSVM) else X[rows].mean(0))
            rounding = 4 * np.finfo(float).eps * np.abs(beta) @ np.abs(X[rows])
            misfit = np.maximum(np.abs(normal - beta @ centred) - rounding, 0)
            assert misfit @ misfit <= model.tol * normal @ normal
            f, doubt = X[rows].astype(Wide) @ normal, 0
        for violation in dual_violations(model, target - f, beta, target, w):
            yield violation, doubt


def dual_violations(model, residual, beta, target, w):
    if isinstance(model, karush.OneClassSVM):
        assert beta.sum() == pytest.approx(model.nu * w.sum(), rel=1e-9)
        yield contradiction(residual - target, residual - target, beta, 0 * w, w)
        return
    # ν-SVR's coefficient is α − α*, and the two may all but cancel.
    mass = model.C * model.nu * w.sum() if isinstance(model, karush.NuSVR) else np.abs(beta).sum()
    assert abs(beta.sum()) <= 1e-9 * mass
    # ν-SVC's multipliers come rescaled, and their sum shows by how much.
    bound = w * (
        np.abs(beta).sum() / (model.nu * w.sum()) if type(model) is karush.NuSVC else model.C
    )
    assert np.all(np.abs(beta) <= bound * (1 + 1e-9))
    if isinstance(model, karush.SVR):
        up = residual - np.where(beta < 0, -model.epsilon, model.epsilon)
        down = residual + np.where(beta > 0, -model.epsilon, model.epsilon)
        yield contradiction(up, down, beta, -bound, bound)
    elif isinstance(model, karush.NuSVR):
        for side in (1, -1):  # The tube may have no width, so only a row's own side is known.
            free = (side * beta > 1e-9 * bound) & (side * beta < (1 - 1e-9) * bound)
            yield np.ptp(residual[free]) if free.any() else 0
    else:
        lower, upper = np.where(target > 0, 0, -bound), np.where(target > 0, bound, 0)
        groups = [target > 0, target < 0] if isinstance(model, karush.NuSVC) else [target != 0]
        for g in groups:
            yield contradiction(residual[g], residual[g], beta[g], lower[g], upper[g])


def linear_objective(model, X, y, weights):
    values = X.astype(Wide) @ np.atleast_2d(model.coef_).T + model.intercept_
    if isinstance(model, karush.LinearSVR):
        excess = np.abs(y[:, None] - values) - model.epsilon
    else:
        excess = 1 - values * np.where(y[:, None] == model.classes_[-values.shape[1] :], 1, -1)
    loss = np.maximum(excess, 0) ** (2 if "squared" in model.loss else 1)
    return (model.coef_**2).sum() / 2 + model.C * (weights @ loss).sum()


def fit_and_verify(model, X, y, weights):
    """The fit's status, or "refused"."""
    try:
        model.fit(X, y, weights)
    except ValueError:
        with pytest.raises(ValueError, match=REFUSALS):
            raise
        return "refused"
    certificate = model.certificate_
    assert np.isfinite(getattr(model, "decision_function", model.predict)(X)).all()
    solved = "optimal" if certificate.convex else "stationary"
    assert not np.isnan(certificate.kkt_violation)
    assert np.isnan(certificate.duality_gap) != certificate.convex
    assert certificate.status in (solved, "precision_limit", "iteration_limit")
    assert (model.verify(X, y, weights).status == solved) == (certificate.status == solved)
    return certificate.status


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", sorted({*range(COUNT), *TRICKY}))
def test_a_random_problem(seed):
    rng = np.random.default_rng(seed)
    name = NAMES[seed % len(NAMES)]
    X, y, weights = draw_data(rng, name)
    model = draw_model(rng, name, X)
    rows = sp.csr_matrix(X) if rng.random() < 0.3 else X
    if fit_and_verify(model, rows, y, weights) not in ("optimal", "stationary"):
        return
    if "Linear" in name:
        objective = linear_objective(model, X, y, weights)
        assert objective - model.certificate_.dual_objective <= model.tol * objective
    else:
        for violation, doubt in kernel_violations(model, X, y, weights):
            assert violation <= model.tol + doubt


def draw_large_problem(seed):
    rng = np.random.default_rng([seed, 1])
    name = NAMES[seed % (len(NAMES) - 1)]
    n, d = int(300 * (4000 / 300) ** rng.random() ** 2), int(rng.choice([2, 5, 12, 30]))
    X = rng.normal(size=(n, d))
    y = X[:, 0] + X[:, 0] * X[:, 1] / 2 + rng.choice([0.1, 0.5]) * rng.normal(size=n)
    y = y if "SVR" in name else np.digitize(y, [[0], [-0.5, 0.5]][rng.random() < 0.2])
    X = (X + rng.choice([0, 3], size=d)) * 10 ** rng.uniform(-2, 3, size=rng.choice([1, d]))
    choices = {
        "C": 10 ** rng.uniform(-3, 3),
        "kernel": str(rng.choice(["rbf", "rbf", "linear", "poly", "sigmoid"])),
        "gamma": 10 ** rng.uniform(-2, 1) / (d * X.var()),
        "coef0": float(rng.choice([0, 1])),
        "nu": float(rng.choice([0.05, 0.3, 0.6])),
    }
    model = getattr(karush, name)()
    model.set_params(**{k: v for k, v in choices.items() if k in model.get_params()})
    return model, X, y, 10 ** rng.uniform(-1, 1, n) if rng.random() < 0.3 else np.ones(n)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_large_random_problems_seldom_end_at_a_limit():
    statuses = {seed: fit_and_verify(*draw_large_problem(seed)) for seed in range(COUNT // 5)}
    limits = {seed: status for seed, status in statuses.items() if status.endswith("_limit")}
    fits = sum(status != "refused" for status in statuses.values())
    assert len(limits) <= 0.02 * fits, limits
    assert fits >= 0.8 * len(statuses)

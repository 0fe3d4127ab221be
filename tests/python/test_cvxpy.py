"""CVXPY with karush as its solver, against known answers and Clarabel."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import karush
from karush.cvxpy import Karush


@pytest.mark.parametrize("quadratic", [False, True])
def test_values_and_duals_agree_with_clarabel(quadratic):
    random = np.random.default_rng(0)
    X = cp.Variable((4, 3), bounds=[-2, 2])
    loss = cp.sum_squares(random.normal(size=(2, 4)) @ X - 1) + cp.sum_squares(X)
    gain = cp.sum(cp.multiply(random.normal(size=(4, 3)), X)) + 7
    constraints = [cp.sum(X, axis=0) == 1, random.normal(size=(5, 4)) @ X <= 1]
    problem = cp.Problem(cp.Maximize(gain - loss if quadratic else gain), constraints)

    def answer(**settings):
        value = problem.solve(**settings)
        assert problem.status == "optimal"
        return np.concatenate([[value], X.value, *(c.dual_value for c in constraints)], axis=None)

    theirs = answer(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    assert_allclose(answer(solver=Karush()), theirs, atol=1e-6)
    assert problem.solver_stats.extra_stats.certificate.status == "optimal"


def test_warm_starts_pass_through_every_status(monkeypatch):
    set_ups, solver = [], karush.QpSolver
    monkeypatch.setattr(karush, "QpSolver", lambda **a: set_ups.append(a) or solver(**a))
    x, weight, most = cp.Variable(2), cp.Parameter(nonneg=True), cp.Parameter()
    constraints = [x[0] >= 1, x[0] <= most]
    objective = cp.Minimize(weight * cp.square(x[1]) - x[0] - 2 * x[1])
    problem = cp.Problem(objective, constraints)
    for weight.value, most.value, status, value in [
        (1, 3, "optimal", -4),
        (0, 3, "unbounded", -np.inf),
        (2, 5, "optimal", -5.5),
        (1, 0.5, "infeasible", np.inf),
    ]:
        assert problem.solve(solver=Karush()) == pytest.approx(value)
        assert problem.status == status
    # The ray: these multiples of x ≥ 1 and x ≤ 0.5 add up to 0 ≤ −1.
    assert_allclose([c.dual_value for c in constraints], [2, 2])
    assert len(set_ups) == 1
    problem.solve(solver=Karush(), warm_start=False)
    assert len(set_ups) == 2


def test_bounds_that_are_parameters():
    least = cp.Parameter(2, value=[1.0, 2])
    x = cp.Variable(2, bounds=[least, 5])
    problem = cp.Problem(cp.Minimize(cp.sum(x)))
    for least.value, value in ([1, 2], 3), ([6, 2], np.inf), ([0, 4], 4):
        assert problem.solve(solver=Karush()) == pytest.approx(value)


def test_limits_and_what_is_refused():
    x = cp.Variable(30)
    A = np.random.default_rng(1).normal(size=(60, 30))
    problem = cp.Problem(cp.Minimize(cp.norm1(A @ x - 1)))
    with pytest.warns(UserWarning, match="inaccurate"):
        problem.solve(solver=Karush(), max_iter=1)
    assert problem.status == "user_limit"
    with pytest.raises(ValueError, match="no setting eps"):
        problem.solve(solver=Karush(), eps=1e-3)
    for other in cp.norm2(x - 1), cp.square(cp.Variable(integer=True)):
        with pytest.raises(cp.SolverError, match="KARUSH"):
            cp.Problem(cp.Minimize(other)).solve(solver=Karush())

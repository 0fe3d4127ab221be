"""scipy.optimize.minimize with karush's method."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen, rosen_der

import karush


def minimize(*args, **kwargs):
    return optimize.minimize(*args, method=karush.scipy_method, **kwargs)


def distance(x, target):
    return np.sum((x - target) ** 2)


@pytest.mark.parametrize("jac", [None, "3-point", rosen_der, True])
def test_every_way_to_give_a_gradient(jac):
    fun = (lambda x: (rosen(x), rosen_der(x))) if jac is True else rosen
    result = minimize(fun, [-1.2, 1], jac=jac)
    assert isinstance(result, optimize.OptimizeResult)
    assert (result.success, result.status, result.certificate.status) == (True, 0, "optimal")
    assert_allclose(result.x, 1, atol=1e-6)
    assert result.nfev > result.nit > 0
    assert (result.njev > 0) == (jac is True or callable(jac))


@pytest.mark.parametrize("bounds", [[(None, 1), (0, None)], Bounds([-np.inf, 0], [1, np.inf])])
def test_both_forms_of_bounds(bounds):
    result = minimize(distance, [9, 9], args=([3, -1],), bounds=bounds)
    assert result.x.tolist() == [1, 0]
    assert_allclose(result.v, [[4, -2]], rtol=1e-6)


@pytest.mark.parametrize(
    ("constraint", "multipliers"),
    [
        ({"type": "ineq", "fun": lambda x, most: most - x.sum(), "args": (1,)}, [-3]),
        ({"type": "EQ", "fun": lambda x: x.sum() - 1, "jac": lambda x: [1, 1]}, [3]),
        (LinearConstraint([1, 1], -5, 1), [3]),
        (LinearConstraint(sp.csr_array([[-1.0, -1], [1, 0]]), [-1, -np.inf]), [-3, 0]),
        (NonlinearConstraint(lambda x: [x[0] ** 2, x.sum()], [0.25, 1], [9, 1]), [0, 3]),
        (NonlinearConstraint(np.sum, -np.inf, 1, jac=lambda x: sp.csr_array([[1, 1]])), [3]),
    ],
)
def test_every_form_of_constraint(constraint, multipliers):
    for given in constraint, [constraint]:
        result = minimize(distance, [1, 1], args=([3, 1],), constraints=given)
        assert result.success
        assert_allclose([*result.x, result.fun], [1.5, -0.5, 4.5], atol=1e-7)
        assert_allclose(result.v, [multipliers], atol=1e-6)


def test_mixed_constraints_agree_with_slsqp():
    problem = {
        "fun": lambda x: x[0] * x[3] * x[:3].sum() + x[2],
        "x0": [1, 5, 5, 1],
        "bounds": Bounds(1, 5),
        "constraints": [
            {"type": "ineq", "fun": lambda x: x.prod() - 25},
            NonlinearConstraint(lambda x: x @ x, 40, 40, jac=lambda x: 2 * x),
            LinearConstraint([0, 1, 1, 0], ub=8.5),
        ],
    }
    theirs = optimize.minimize(**problem, method="SLSQP", tol=1e-12)
    assert_allclose(minimize(**problem).x, theirs.x, atol=1e-5)


def test_a_callback_sees_each_iterate_and_can_stop():
    seen = []
    result = minimize(rosen, [-1.2, 1], callback=seen.append)
    assert len(seen) == result.nit
    assert_allclose(seen[-1], result.x)

    def stop_below_one(intermediate_result):
        if intermediate_result.fun < 1:
            raise StopIteration

    result = minimize(rosen, [-1.2, 1], callback=stop_below_one)
    assert (result.success, result.status) == (False, 99)
    assert 0.01 < result.fun < 1


def test_other_endings_are_no_success():
    result = minimize(rosen, [-1.2, 1], options={"maxiter": 2.0})
    assert (result.success, result.status, result.nit) == (False, 1, 2)
    result = minimize(rosen, [0, 0], bounds=Bounds(0, 1), constraints=LinearConstraint([1, 1], 3))
    assert (result.success, result.status, result.maxcv) == (False, 2, pytest.approx(1))
    with pytest.warns(optimize.OptimizeWarning, match="maxitr"):
        minimize(rosen, [1, 1], options={"maxitr": 9})
    result = minimize(rosen, [-1.2, 1], options={"maxfev": 20})
    assert (result.success, result.status) == (False, 1)


@pytest.mark.parametrize(
    "bounds",
    [
        [(None, None), (np.array([0.5]), np.array([4.0]))],
        np.array([[-np.inf, np.inf], [0.5, 4]]),
        zip([None, 0.5], [None, None], strict=True),
        Bounds([None, 0.5], [None, 4], keep_feasible=True),
        [(0.5, None)],
    ],
)
@pytest.mark.filterwarnings("error")
def test_every_form_of_bounds_and_the_options_of_other_methods(bounds):
    options = {"ftol": 1e-12, "eps": 1e-8, "maxiter": None, "maxcor": 5, "verbose": 0}
    result = minimize(lambda v: (v[0] - 2) ** 2 + v[1] ** 2, [0, 1], bounds=bounds, options=options)
    assert result.success
    assert result.x == pytest.approx([2, 0.5], abs=1e-5)


def test_a_function_may_change_its_argument():
    def risk(w):
        w /= w.sum()
        return w @ np.diag([1.0, 2, 3]) @ w

    budget = {"type": "eq", "fun": lambda w: w.sum() - 1}
    through_scipy = minimize(risk, [0.5] * 3, bounds=[(0, 1)] * 3, constraints=budget)
    direct = karush.minimize(risk, [0.5] * 3, h=budget["fun"], lb=0, ub=1)
    for result in through_scipy, direct:
        assert result.x == pytest.approx(np.array([6, 3, 2]) / 11, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": [(0, 1)] * 3}, "bounds must have limits for 2"),
        ({"bounds": [0, 1]}, r"bounds must be a Bounds, or a \(min, max\) pair"),
        ({"bounds": [(2, 1)] * 2}, "bounds has limits that no value"),
        ({"constraints": {"type": "less", "fun": sum}}, r"constraints\[0\] needs a 'type'"),
        ({"constraints": [sum]}, r"constraints\[0\] must be a dict"),
        ({"constraints": LinearConstraint([1, 1, 1], 0)}, "has 3 columns"),
        ({"constraints": NonlinearConstraint(sum, 0, 1, jac=lambda x: [1])}, "jac of constraints"),
        (
            {"constraints": NonlinearConstraint(lambda x: [*x, 0], 0, 1, lambda x: np.eye(2, 3))},
            r"shape \(3, 2\), not \(2, 3\)",
        ),
        ({"constraints": {"type": "ineq", "fun": lambda x: x[0] >= 2}}, "must return numbers"),
        ({"constraints": {"type": "eq", "fun": lambda x: None}}, "must return numbers"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        minimize(rosen, [0, 0], **arguments)

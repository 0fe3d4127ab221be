"""solve_qp and solve_lp, judged by residuals that are recomputed here."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

import karush

INF = float("inf")


def planted(seed, spread=3):
    """A QP with a known optimum, a singular P, repeated rows, degenerate constraints, and rows and
    columns whose sizes differ by up to 10^spread either way."""
    rng = np.random.default_rng(seed)
    n = rng.integers(5, 40)
    m, p = rng.integers(n, 2 * n), rng.integers(0, n // 2)
    x, root = rng.normal(size=n), rng.normal(size=(rng.integers(0, n), n))
    G, A = rng.normal(size=(m, n)), rng.normal(size=(p, n))
    G, A = np.vstack([G, G[:2]]), np.vstack([A, 2 * A[:1]])
    active = rng.random(len(G)) < 0.6
    z = active * rng.random(len(G)) * (rng.random(len(G)) < 0.6)
    h = G @ x + ~active * rng.random(len(G))
    at_lower = rng.random(n) < 0.3
    lb, ub = x - ~at_lower * (1 + rng.random(n)), np.where(rng.random(n) < 0.5, x + 1, INF)
    P = root.T @ root
    q = -(P @ x + G.T @ z + A.T @ rng.normal(size=len(A))) + at_lower * rng.random(n)
    c, r, e = (10.0 ** rng.uniform(-spread, spread, size) for size in (n, len(G), len(A)))
    problem = (
        *(P * np.outer(c, c), q * c),
        *(G * np.outer(r, c), h * r),
        *(A * np.outer(e, c), A @ x * e),
        *(lb / c, ub / c),
    )
    return problem, x @ P @ x / 2 + q @ x


def support(problem, s):
    _, _, _, h, _, b, lb, ub = problem
    bounds = np.where(s.z_box < 0, lb, np.where(s.z_box > 0, ub, 0))
    return h @ s.z + b @ s.y + bounds @ s.z_box


def worst_residual(problem, s):
    P, q, G, h, A, b, lb, ub = problem
    primal = np.r_[G @ s.x - h, np.abs(A @ s.x - b), lb - s.x, s.x - ub, -s.z]
    dual = np.abs(P @ s.x + q + G.T @ s.z + A.T @ s.y + s.z_box)
    return max(primal.max(), dual.max(), abs(s.x @ P @ s.x + q @ s.x + support(problem, s)))


def test_a_small_qp_by_hand():
    # The nearest point to (2, 2, 2) with x₀ + x₁ ≤ 2, x₀ ≤ 9, x₂ = 0.5 and x₁ ≥ 1.5.
    G, h = [[1, 1, 0], [1, 0, 0], [0, 1, 0]], [2, 9, INF]
    s = karush.solve_qp(np.eye(3), [-2, -2, -2], G, h, [0, 0, 1], [0.5], lb=[-INF, 1.5, -INF])
    assert s.status == "optimal"
    assert_allclose(s.x, [0.5, 1.5, 0.5], atol=1e-12)
    assert_allclose([s.z[0], s.y[0], s.z_box[1]], [1.5, 1.5, -1], atol=1e-12)
    assert_array_equal([s.z[1], s.z[2], s.z_box[0], s.z_box[2]], 0)
    assert_array_equal(s.active, [0])
    assert s.objective == pytest.approx(-3.625)


def test_degenerate_badly_scaled_problems_with_a_planted_optimum():
    solved = 0
    for seed in range(200):
        problem, optimum = planted(seed)
        s = karush.solve_qp(*problem, tol=1e-6, rtol=0)
        assert s.status in ("optimal", "precision_limit")
        if s.status == "optimal":
            assert worst_residual(problem, s) <= 1.01e-6
            assert s.objective == pytest.approx(optimum, abs=1e-2)
            solved += 1
    assert solved >= 190


def test_dense_and_sparse_input_agree():
    problem, _ = planted(1, spread=0)
    sparse = [sp.csc_matrix(part) if part.ndim == 2 else part for part in problem]
    assert_array_equal(karush.solve_qp(*problem).x, karush.solve_qp(*sparse).x)


@pytest.mark.parametrize("density", [1, 0.02])
def test_a_problem_with_a_dense_factor_on_any_number_of_threads(density):
    rng = np.random.default_rng(0)
    n = 400
    root = sp.random(n, n, density, random_state=0).toarray()
    G, A = (sp.random(100, n, density, random_state=seed).toarray() for seed in (1, 2))
    problem = (root.T @ root, rng.normal(size=n), G, np.ones(100), A, np.zeros(100))
    problem += (-np.ones(n), np.ones(n))
    s = karush.solve_qp(*problem, n_jobs=3)
    assert worst_residual(problem, s) <= 1e-6
    assert_array_equal(s.x, karush.solve_qp(*problem, n_jobs=1).x)


@pytest.mark.parametrize("seed", range(60))
def test_random_lps_end_as_an_independent_solver_says(seed):
    rng = np.random.default_rng(seed)
    n, m, p = 6, rng.integers(2, 12), rng.integers(0, 3)
    q, G, h, A, b = (rng.integers(-3, 4, size).astype(float) for size in (n, (m, n), m, (p, n), p))
    lb, ub = np.where(rng.random(n) < 0.7, 0, -INF), np.where(rng.random(n) < 0.3, 5, INF)
    problem = (np.zeros((n, n)), q, G, h, A, b, lb, ub)
    s = karush.solve_lp(*problem[1:])
    feasible = linprog(0 * q, G, h, A, b, np.c_[lb, ub]).success
    theirs = linprog(q, G, h, A, b, np.c_[lb, ub])
    if theirs.success:
        assert (s.status, s.objective) == ("optimal", pytest.approx(theirs.fun, abs=1e-7))
    elif feasible:
        assert s.status == "unbounded"
        assert q @ s.ray == pytest.approx(-1)
        for x in (s.x, s.x + 100 * s.ray):
            assert np.r_[G @ x - h, np.abs(A @ x - b), lb - x, x - ub].max() <= 1e-6
    else:
        assert (s.status, s.x) == ("infeasible", None)
        assert s.z.min() >= 0
        assert_allclose(G.T @ s.z + A.T @ s.y + s.z_box, 0, atol=1e-8)
        assert support(problem, s) == pytest.approx(-1)


def test_a_qp_is_unbounded_only_where_it_is_flat():
    s = karush.solve_qp(np.diag([1, 0]), [1, 2])
    assert s.status == "unbounded"
    assert_allclose(s.ray, [0, -0.5], atol=1e-9)
    assert_allclose(karush.solve_qp(np.diag([1, 1e-9]), [1, 2]).x, [-1, -2e9], rtol=1e-6)


def test_a_far_off_optimum_is_not_called_infeasible_or_unbounded():
    assert karush.solve_lp([1], [[-1e-6]], [-1e6]).objective == pytest.approx(1e12)
    assert karush.solve_lp([-1], lb=0, ub=1e12).objective == pytest.approx(-1e12)


def test_a_sparse_vector_is_one_row():
    s = karush.solve_qp(np.eye(2), [0, 0], G=sp.coo_array([1, 1]), h=-2)
    assert s.x == pytest.approx([-1, -1])


def test_convexity_has_room_for_rounding():
    s = karush.solve_qp([[1, 1], [1, 1 - 1e-6]], [1, -1], lb=0, ub=1)
    assert (s.status, s.certificate.convex) == ("optimal", False)
    with pytest.raises(ValueError, match="not convex"):
        karush.solve_qp([[1, 1], [1, 0.999]], [1, -1], lb=0, ub=1)


def test_limits_return_the_best_point_so_far():
    problem, _ = planted(3)
    assert karush.solve_qp(*problem, max_iter=2).status == "iteration_limit"
    s = karush.solve_qp(*problem, time_limit=0)
    assert s.status == "time_limit"
    assert np.isfinite(s.x).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"P": [[1, 1], [0, 1]]}, "not symmetric"),
        ({"P": np.eye(3)}, "P has 3 rows"),
        ({"q": [1, np.nan]}, r"q\[1\] is nan"),
        ({"G": [[1, np.inf]], "h": [1]}, "G: row 0, column 1"),
        ({"G": [[1, 1]]}, "G has 1 rows, and h has 0"),
        ({"b": [1]}, "b is given without A"),
        ({"A": [[1, 1, 1]], "b": [1]}, "A has 3 columns"),
        ({"lb": [0, 2], "ub": [1, 1]}, r"lb\[1\] = 2 is above"),
        ({"q": np.eye(2)}, "q must be a vector"),
        ({"tol": -1}, "tol"),
        ({"rtol": None}, "rtol must be a number"),
        ({"max_iter": 1e3}, "max_iter must be an integer"),
        ({"G": [[1, 2], [1]], "h": [1, 1]}, "G must be an array of numbers"),
        ({"P": sp.eye(2, dtype=complex)}, "P must hold real numbers"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        karush.solve_qp(**{"P": np.eye(2), "q": [1, 1], **change})

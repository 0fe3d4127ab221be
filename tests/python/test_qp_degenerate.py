"""Small QPs with dependent rows, or with a direction in which large terms cancel exactly."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import linprog

import karush

INF = float("inf")


@pytest.mark.parametrize(
    "problem",
    [
        {
            "P": np.outer([2, 3, -2, 2], [2, 3, -2, 2]),
            "q": [0, -2, 0, 0],
            "G": [[0, -3, -3, 3], [1, 0, 0, 1]],
            "h": [0, 0],
            "A": [[0, 0, 0, -2]],
            "b": [0],
            "lb": [-INF, -INF, -INF, 0],
        },
        {
            "P": np.outer([3, 0, -1, 0, 0], [3, 0, -1, 0, 0]),
            "q": [0, 1, 0, 0, 0],
            "A": [[-2, 2, 1, 0, 0]],
            "b": [0],
            "lb": [-INF, -INF, -INF, -INF, 0],
        },
        {"P": np.outer([0, 2, -2], [0, 2, -2]), "q": [0, 3, 0], "G": [[1, -1, 0]], "h": [-2]},
    ],
)
def test_a_point_so_far_along_a_ray_that_rounding_hides_the_cost_is_not_optimal(problem):
    assert karush.solve_qp(**problem).status == "unbounded"


def test_problems_whose_constraints_meet_at_the_origin_all_end_in_a_proof():
    rng = np.random.default_rng(0)

    def integers(*shape):
        return rng.integers(-3, 4, shape) * (rng.random(shape) < 0.6)

    for _ in range(600):
        n, m, p = rng.integers([1, 1, 0], [8, 8, 3])
        root = integers(rng.integers(3), n)
        P, q, G, A = root.T @ root, integers(n), integers(m, n), integers(p, n)
        h, lb = rng.choice([0, 0, 0, 1], m), rng.choice([0, -INF], n)
        result = karush.solve_qp(P, q, G, h, A, np.zeros(p), lb, rng.choice([2, INF, INF], n))
        assert result.status in ("optimal", "unbounded")
        assert result.certificate.kkt_violation < 1e-6
        assert (G @ result.x <= h + 1e-6).all()


def test_a_solve_is_not_judged_in_the_units_of_an_earlier_one():
    G = block_diag([[-3, -2], [1, 1]], [[2, 2, 1], [1, 1, 1]])
    solver = karush.QpSolver(None, [-2, -3, 1e-15, 0, -3e-15], G, [0, 1, 2e15, 1e15], lb=0)
    solver.solve()
    result = solver.solve(q=[-2, -3, 1, 0, -3], h=[0, 1, 0, 1])
    assert result.status == "optimal"
    assert result.x == pytest.approx([0, 1, 0, 0, 0])


def test_huge_multipliers_from_an_earlier_solve_do_not_hide_a_cost():
    G = block_diag([[-2, -3, 1], [1, 1, 1]], [[1, 2, -1], [1, -1, -2], [-2, -2, 2], [1, 1, 1]])
    q, h = [-3, 1, 0, -3e-15, 2e-15, 2e-15], [3, 1, 0, 1e-15, 0, 1e-15]
    solver = karush.QpSolver(None, q, G, h, lb=0)
    solver.solve()
    result = solver.solve(q=[-3, 1, 0, -2, 2, 1], h=[3, 1, 0, 0, 0, 1])
    assert result.status == "optimal"
    assert result.objective == pytest.approx(-3.5)


def test_a_saddle_is_not_optimal_when_time_ran_out_before_the_convexity_check():
    saddle = {"P": [[1, 2], [2, 1]], "q": [0, 0], "time_limit": 0}
    assert karush.solve_qp(**saddle).status == "time_limit"
    assert karush.QpSolver(**saddle).solve().status == "time_limit"


def degenerate(seed):
    """Small integers, a P of low rank, and often two opposite rows, which may contradict."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 8), rng.integers(0, 6)

    def draw(*shape):
        return 1.0 * rng.integers(-3, 4, shape) * (rng.random(shape) < 0.8)

    root, G, x = draw(rng.integers(3), n), draw(m, n), draw(n) * rng.integers(2)
    h = G @ x + np.abs(draw(m)) * rng.integers(2)
    if m > 1 and rng.random() < 0.5:
        G[1], h[0] = -2 * G[0], G[0] @ x
        h[1] = -2 * h[0] - (rng.random() < 0.3)
    lb = np.where(rng.random(n) < 0.3, x - np.abs(draw(n)), -INF)
    ub = np.where(rng.random(n) < 0.5, x + np.abs(draw(n)), INF)
    return {"P": root.T @ root, "q": draw(n), "G": G, "h": h, "lb": lb, "ub": ub}


def status_by_highs(P, q, G, h, lb, ub):
    if linprog(0 * q, G, h, bounds=np.c_[lb, ub]).status == 2:
        return "infeasible"
    box = np.c_[np.where(lb > -INF, 0, -1), np.where(ub < INF, 0, 1)]
    return "unbounded" if linprog(q, G, 0 * h, P, 0 * q, box).fun < -1e-7 else "optimal"


def test_no_tolerance_gives_a_wrong_status():
    count, solved = 400, 0
    for seed in range(count):
        problem = degenerate(seed)
        truth = status_by_highs(**problem)
        for settings in ({"tol": 1e-17, "rtol": 0}, {"tol": 1e-3, "rtol": 1e-3}, {}):
            status = karush.solve_qp(**problem, **settings).status
            assert status in (truth, "precision_limit", "iteration_limit"), (seed, settings)
        solved += status == truth
    assert solved >= 0.99 * count


def test_multipliers_of_opposite_rows_hide_no_cost():
    G = [[0, 0, 0, -1], [1, -2, 0, 0], [1, -1, 0, 0], [-2, 2, 0, 0]]
    assert karush.solve_lp([0, -2, 0, 1], G, [0] * 4, [[0, 1, 3, 0]], [0]).status == "unbounded"


def test_a_point_far_along_a_null_direction_hides_no_cost():
    root = np.array([3, 1, 2, 3, -1])
    bounds = {"lb": [3, -INF, -3, -INF, -INF], "ub": [4, 0, 0, -1, 0]}
    assert karush.solve_qp(np.outer(root, root), [0, -2, 3, 1, 2], **bounds).status == "unbounded"


def test_noise_beside_a_null_direction_is_no_ray():
    root = np.array([[3, -3, 0, 0, 3, -1, -3], [1, 0, 0, 0, 0, 0, 0]])
    G = [
        [1, 0, 3, 1, -2, -1, 0],
        [0, -3, -3, 3, -2, 3, 1],
        [-2, 0, 0, 2, 3, -2, 3],
        [0, 0, -3, 1, -2, -2, 2],
    ]
    lb, ub = np.full(7, -INF), np.full(7, INF)
    lb[3] = ub[3] = -2
    s = karush.solve_qp(
        root.T @ root, -np.eye(7)[0], G, [2, -4, -8, -2], lb=lb, ub=ub, tol=1e-17, rtol=0
    )
    assert s.status in ("optimal", "precision_limit", "iteration_limit")
    assert s.objective == pytest.approx(-0.5)


def test_one_huge_variable_excuses_no_slack_in_another():
    s = karush.solve_qp(np.eye(2), [1, 1], lb=[1e17, -INF], ub=[INF, 0])
    assert (s.status, s.x) == ("optimal", pytest.approx([1e17, -1]))


def test_huge_variables_excuse_no_contradiction_among_small_ones():
    # x₀ ≤ 0 and x₀ ≥ ½, beside three variables of 1e8.
    P, G = np.diag([0, 0, 1, 1, 1]), np.c_[[[1, 0], [-2, 0], [0, -2]], np.zeros((3, 3))]
    bounds = {"lb": [-INF, -INF, 1e8, 1e8, 1e8], "ub": [INF, 0, INF, INF, INF]}
    s = karush.solve_qp(P, [3, 0, 1e8, 1e8, 1e8], G, [0, -1, 0], **bounds)
    assert s.status in ("infeasible", "precision_limit")


def with_a_ray(seed, x_size, cost_size):
    """Whole numbers, with a ray that gains exactly 1. Returns the true status and the problem."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers([2, 1], 7)

    def draw(*shape):
        return 1.0 * rng.integers(-4, 5, shape) * (rng.random(shape) < 0.7)

    G, root, x, q = draw(m, n), draw(rng.integers(n), n), x_size * draw(n), cost_size * draw(n)
    if seed % 2:
        h, v = G @ x + np.abs(draw(m)), np.abs(draw(m))
        return "infeasible", (root.T @ root, q, np.r_[G, [-v @ G]], np.r_[h, -v @ h - 1])
    ray = np.r_[1, draw(n - 1)]
    root[:, 0] -= root @ ray
    G[:, 0] -= G @ ray + np.abs(draw(m)) * (rng.random(m) < 0.4)
    q[0] -= q @ ray + 1
    return "unbounded", (root.T @ root, q, G, G @ x + np.abs(draw(m)))


@pytest.mark.parametrize("sizes", [(1e4, 1), (1, 1e4), (1e5, 1e5)])
def test_a_ray_that_gains_little_beside_its_terms_is_found(sizes):
    count, solved = 1000, 0
    for seed in range(count):
        truth, problem = with_a_ray(seed, *sizes)
        status = karush.solve_qp(*problem).status
        assert status in (truth, "precision_limit"), seed
        solved += status == truth
    assert solved >= 0.99 * count


def test_a_point_so_far_out_that_rounding_hides_a_contradiction_is_not_feasible():
    # Three times the third row plus the fourth is 0 ≤ −1.
    G = [[-1, -2, 4, -1, 0, 3], [-4, 4, -4, 1, 0, 3], [-1, 0, -3, 0, 0, -1], [3, 0, 9, 0, 0, 3]]
    assert karush.solve_lp([0, 4, 4, 2, 0, 0], G, [-21, 8, 9, -28]).status == "infeasible"


def test_a_small_p_beside_large_costs_hides_no_ray():
    # The ray is (1, 3).
    assert (
        karush.solve_qp([[36, -12], [-12, 4]], [59999, -20000], [[-3, 0]], [3]).status
        == "unbounded"
    )


def test_a_search_for_a_ray_that_runs_out_of_time_proves_nothing():
    root = [5, 3, -2]
    G, h = [[0, 0, 0], [-1, 0, 1], [3, 1, -2], [-5, -4, 1]], [3, -299996, 800004, -1099997]
    for limit in np.geomspace(1e-5, 1e-2, 100):
        result = karush.solve_qp(np.outer(root, root), [0, 0, -1], G, h, time_limit=limit)
        assert result.status in ("unbounded", "time_limit")

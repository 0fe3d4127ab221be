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

"""Small QPs with dependent rows, or with a direction in which large terms cancel exactly."""

import numpy as np
import pytest
from scipy.optimize import linprog

import karush

INF = float("inf")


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


@pytest.mark.parametrize(
    ("seed", "sizes"),
    [
        (5378, (1e4, 1)),
        (15202, (1e4, 1)),
        (1022, (1, 1e4)),
        (8965, (1, 1e4)),
        (16624, (1e5, 1e5)),
        (2629, (1e8, 1)),
        (4015, (1e8, 1)),
        (82, (1e8, 1e8)),
    ],
)
def test_a_point_so_far_along_a_ray_that_rounding_hides_its_gain_is_no_answer(seed, sizes):
    truth, problem = with_a_ray(seed, *sizes)
    assert karush.solve_qp(*problem).status == truth


def test_a_search_for_a_ray_that_runs_out_of_time_proves_nothing():
    root = [5, 3, -2]
    G, h = [[0, 0, 0], [-1, 0, 1], [3, 1, -2], [-5, -4, 1]], [3, -299996, 800004, -1099997]
    for limit in np.geomspace(1e-5, 1e-2, 100):
        result = karush.solve_qp(np.outer(root, root), [0, 0, -1], G, h, time_limit=limit)
        assert result.status in ("unbounded", "time_limit")

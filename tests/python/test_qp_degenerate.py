"""Small QPs with dependent rows, or with a direction in which large terms cancel exactly."""

import numpy as np
import pytest
from scipy.linalg import block_diag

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

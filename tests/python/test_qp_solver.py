"""QpSolver, against cold solves of the same problems."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import karush

INF = float("inf")


def random_problem(rng, n, density, rank):
    root, G, A = (
        rng.normal(size=(rows, n)) * (rng.random((rows, n)) < density) for rows in (rank, n, n // 5)
    )
    root[:, 0], G[:, 0], A[:, 0] = 0, -np.abs(G[:, 0]), 0  # Only its bound stops x₀ from rising.
    vectors = {"q": rng.normal(size=n), "h": rng.uniform(0.5, 1, n), "b": np.zeros(len(A))}
    return {"P": root.T @ root, "G": G, "A": A, "lb": -np.ones(n), "ub": np.ones(n), **vectors}


def random_update(rng, base):
    n = len(base["q"])
    update = {name: base[name].copy() for name in ("h", "lb", "ub")}
    update["q"] = base["q"] + rng.choice([0.01, 1]) * rng.normal(size=n)
    update["b"] = 0.05 * base["A"] @ rng.normal(size=n)
    match rng.integers(8):
        case 0:
            update["h"][rng.integers(n)], update["ub"][0] = -1e3, 1
        case 1:
            update["q"][0], update["ub"][0] = -1, INF
        case 2:
            update["h"][rng.random(n) < 0.3] = INF
        case 3:
            update["lb"][1] = update["ub"][1] = 0.01
        case 4:
            update["P"] = base["P"] * rng.uniform(0.5, 2)
            update["G"] = base["G"] * rng.uniform(0.9, 1.1, base["G"].shape)
        case 5:
            update["G"] = base["G"] * (rng.random(base["G"].shape) < 0.8)
    return update


@pytest.mark.parametrize(("n", "density"), [(10, 1), (50, 0.06)])
@pytest.mark.parametrize("rank", [0, 0.5, 2])
def test_a_solve_after_any_update_agrees_with_a_cold_one(n, density, rank):
    rng = np.random.default_rng(0)
    base = random_problem(rng, n, density, int(rank * n))
    solver, problem, statuses = karush.QpSolver(**base), dict(base), Counter()
    for _ in range(60):
        update = random_update(rng, base)
        problem |= update
        warm, cold = solver.solve(**update), karush.solve_qp(**problem)
        assert warm.status == cold.status
        assert warm.objective == pytest.approx(cold.objective, rel=1e-7, abs=1e-7)
        statuses[warm.status] += 1
    assert set(statuses) == {"optimal", "infeasible", "unbounded"}


@pytest.mark.parametrize("container", [np.array, sp.csc_array])
def test_a_small_change_takes_few_steps(container):
    problem = random_problem(np.random.default_rng(1), 40, 0.5, 80)
    problem |= {name: container(problem[name]) for name in "PGA"}
    solver = karush.QpSolver(**problem)
    assert_array_equal(solver.solve().x, karush.solve_qp(**problem).x)
    problem["q"] = 1.001 * problem["q"]
    s = solver.solve(q=problem["q"])
    assert s.certificate.iterations <= 2
    assert_allclose(s.x, karush.solve_qp(**problem).x, atol=1e-10)


def test_updates_last_and_the_callers_arrays_are_copied():
    q = np.array([-2.0, -2])
    solver = karush.QpSolver(np.eye(2), q)
    q[:] = 0
    assert_allclose(solver.solve().x, [2, 2])
    assert_array_equal(solver.solve(ub=1).x, [1, 1])
    assert_allclose(solver.solve(q=[-3, -0.5]).x, [1, 0.5])
    assert_allclose(solver.solve(ub=INF).x, [3, 0.5])


@pytest.mark.parametrize(
    ("update", "message"),
    [
        ({"q": [1, 2, 3]}, "q has 3 entries, and the solver was set up with 2"),
        ({"q": [5, 5], "h": [np.nan]}, r"h\[0\] is nan"),
        ({"q": [5, 5], "lb": 4}, r"lb\[0\] = 4 is above"),
        ({"b": [1]}, "b has 1 entries"),
        ({"G": [[2, 2]], "P": -np.eye(2)}, "not convex"),
        ({"P": 2 * np.eye(2), "G": np.eye(2)}, "G has 2 rows"),
    ],
)
def test_a_refused_update_changes_nothing(update, message):
    solver = karush.QpSolver(np.eye(2), [-2, -2], [[1, 1]], [1], ub=3)
    with pytest.raises(ValueError, match=message):
        solver.solve(**update)
    assert_allclose(solver.solve().x, [0.5, 0.5])


def test_threads_may_share_a_solver():
    solver = karush.QpSolver(np.eye(30), np.zeros(30), lb=-1, ub=1)
    costs = np.random.default_rng(0).normal(size=(100, 30))
    with ThreadPoolExecutor(4) as pool:
        assert_allclose([s.x for s in pool.map(solver.solve, costs)], np.clip(-costs, -1, 1))

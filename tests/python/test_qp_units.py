"""QPs and LPs whose answers are known, and whose numbers are far from 1."""

import sys

import numpy as np
import pytest
import scipy.sparse as sp

import karush

INF = float("inf")


def planted(rng, status):
    """A QP or LP with that status and degenerate constraints, and its optimum if it has one."""
    n = rng.integers(4, 30)
    m, p = rng.integers(n // 2, 2 * n), rng.integers(0, n // 2)
    density, rank = rng.choice([0.2, 1]), rng.choice([0, n // 2, n])
    root, G, A = (rng.normal(size=(k, n)) * (rng.random((k, n)) < density) for k in (rank, m, p))
    x = rng.normal(size=n) * (rng.random(n) < 0.8)
    active, at_lower = rng.random(m) < 0.5, rng.random(n) < 0.3
    lb = np.where(at_lower, x, np.where(rng.random(n) < 0.7, x - 1 - rng.random(n), -INF))
    ub = np.where(rng.random(n) < 0.5, x + 1, INF)
    if status == "unbounded":
        # The last variable is minus a mix of two others in P, A and G, and all three may rise.
        mix = np.r_[rng.uniform(0.5, 2, 2), np.zeros(n - 2)]
        for matrix in (root, G, A):
            matrix[:, -1] = -matrix @ mix
        G[:, -1] -= rng.random(m) < 0.3
        ub[[0, 1, -1]] = INF
    P, h, b = root.T @ root, G @ x + ~active * rng.random(m), A @ x
    z = active * rng.random(m) * (rng.random(m) < 0.7)
    q = at_lower * rng.random(n) - P @ x - G.T @ z - A.T @ rng.normal(size=p)
    if status == "unbounded":
        q[-1] = -q @ mix - rng.uniform(0.1, 1)
    if status == "infeasible":
        u, w = rng.random(m) * (rng.random(m) < 0.5), rng.normal(size=p)
        G, h = np.vstack([G, -u @ G - w @ A]), np.r_[h, -u @ h - w @ b - rng.uniform(0.01, 1)]
    return (P, q, G, h, A, b, lb, ub), x @ P @ x / 2 + q @ x


@pytest.mark.parametrize("status", ["optimal", "infeasible", "unbounded"])
def test_units_change_no_status_and_no_optimum(status):
    count, solved = 200, 0
    for seed in range(count):
        rng = np.random.default_rng(seed)
        (P, q, G, h, A, b, lb, ub), optimum = planted(rng, status)
        c, g, a = (10 ** rng.uniform(-5, 5, len(part)) for part in (q, h, b))
        f = 10.0 ** rng.choice([-12, rng.uniform(-12, 12), 12])
        s = karush.solve_qp(
            *(f * P * np.outer(c, c), f * q * c),
            *(G * np.outer(g, c), h * g, A * np.outer(a, c), b * a, lb / c, ub / c),
        )
        assert s.status in (status, "precision_limit", "iteration_limit"), seed
        solved += s.status == status
        if s.status == "optimal":
            x = s.x * c
            assert np.r_[G @ x - h, np.abs(A @ x - b), lb - x, x - ub].max() <= 1e-6, seed
            assert s.objective / f == pytest.approx(optimum, rel=1e-6, abs=1e-6), seed
    assert solved >= 0.95 * count


@pytest.mark.parametrize("penalty", [1e6, 1e12])
def test_many_large_penalties_excuse_no_other_variable(penalty):
    # The nearest point to (3, 0) on x + y = 1, beside twenty soft limits that are not reached.
    G = np.c_[np.ones(20), np.zeros(20), -np.eye(20)]
    P, q = np.diag(np.r_[1, 1, np.zeros(20)]), np.r_[-3, 0, np.full(20, penalty)]
    lb = np.r_[-INF, -INF, np.zeros(20)]
    s = karush.solve_qp(P, q, G, 5 + np.arange(20), np.r_[1, 1, np.zeros(20)], [1], lb)
    assert s.status == "optimal"
    assert s.x == pytest.approx(np.r_[2, -1, np.zeros(20)], abs=1e-7)


@pytest.mark.parametrize("far", [1e9, 1e15, 1e19])
def test_far_bounds_do_not_change_the_answer(far):
    s = karush.solve_lp([-3, -5], [[1, 3], [2, 1]], [9, 8], lb=-far, ub=far)
    assert (s.status, s.x) == ("optimal", pytest.approx([3, 2]))
    s = karush.solve_qp(np.eye(2), [-1, -3], A=[1, -1], b=[0], lb=-far, ub=far)
    assert (s.status, s.x) == ("optimal", pytest.approx([2, 2]))


def test_tiny_numbers_are_not_taken_for_zero():
    assert karush.solve_lp([1], [[1], [-1]], [1e-12, -2e-12]).status == "infeasible"
    assert karush.solve_lp([-1e-12], lb=0).status == "unbounded"
    for P in np.diag([1e6, -1]), np.diag([1e14, -1]), [[1e12, 2], [2, 1e-12]]:
        with pytest.raises(ValueError, match="not convex"):
            karush.solve_qp(P, [0, 0], lb=-1, ub=1)


def unstable_plant(growth, steps):
    """Minimise Σ s² + u² with s' = growth·s + u, s₀ = 2 / (growth − 1) and |u| ≤ 1. The best u is
    −1 throughout."""
    states = sp.eye(steps) - growth * sp.eye(steps, k=-1)
    A, b = (
        sp.hstack([states, -sp.eye(steps)]).tocsc(),
        np.r_[2 * growth / (growth - 1), np.zeros(steps - 1)],
    )
    limit = np.r_[np.full(steps, np.inf), np.ones(steps)]
    path = (growth ** np.arange(1, steps + 1) + 1) / (growth - 1)
    return {
        "P": 2 * sp.eye(2 * steps, format="csc"),
        "q": np.zeros(2 * steps),
        "A": A,
        "b": b,
        "lb": -limit,
        "ub": limit,
    }, path @ path + steps


@pytest.mark.parametrize(("growth", "steps"), [(2, 30), (1.5, 60), (1.2, 150)])
def test_a_feasible_problem_with_a_large_answer_is_solved(growth, steps):
    problem, best = unstable_plant(growth, steps)
    result = karush.solve_qp(**problem)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("huge", [1e20, 1e30, sys.float_info.max])
def test_a_huge_bound_is_no_bound(huge):
    result = karush.solve_lp([-3, -5], [[1, 3], [2, 1]], [9, 8], lb=0, ub=huge)
    assert result.status == "optimal"
    assert result.x == pytest.approx([3, 2])


def test_a_line_through_timestamps_in_milliseconds():
    def fit(day):
        t, y = 1.7e12 + 86_400_000 * day + 1000.0 * np.arange(7), np.array([0, 1, 2, 6.5, 4, 5, 6])
        line = np.c_[t, np.ones(7)]
        G = np.block([[line, -np.eye(7)], [-line, -np.eye(7)]])
        return karush.solve_lp(np.r_[0, 0, np.ones(7)], G, np.r_[y, -y])

    assert fit(0).status == "optimal"
    solved = [result.objective for result in map(fit, range(40)) if result.status == "optimal"]
    assert len(solved) >= 35
    assert solved == pytest.approx([3.5] * len(solved), abs=1e-4)


@pytest.mark.parametrize("unit", [1e-12, 1 / (252 * 390 * 60), 1e12])
def test_the_objectives_unit_does_not_change_a_portfolio(unit):
    r = np.random.default_rng(0)
    P = np.cov(
        (
            r.normal(size=(400, 5)) @ r.normal(size=(5, 200)) * 0.05
            + r.normal(size=(400, 200)) * 0.2
        ).T
    )
    rest = {"q": np.zeros(200), "A": np.ones((1, 200)), "b": [1], "lb": 0}
    plain, scaled = karush.solve_qp(P, **rest), karush.solve_qp(P * unit, **rest)
    assert scaled.status == "optimal"
    assert scaled.x == pytest.approx(plain.x, abs=1e-6)


def test_a_variable_at_its_bound_equals_it():
    r = np.random.default_rng(1)
    P = np.cov(
        (
            r.normal(size=(300, 3)) @ r.uniform(size=(3, 100)) * 0.2
            + r.normal(size=(300, 100)) * 0.2
        ).T
    )
    x = karush.solve_qp(P, -r.normal(0.05, 0.03, 100), A=np.ones((1, 100)), b=[1], lb=0, ub=0.1).x
    assert ((x == 0) | (x == 0.1) | ((x > 1e-9) & (x < 0.1 - 1e-9))).all()


@pytest.mark.parametrize("terms", [10, 15, 20])
@pytest.mark.parametrize("start", [0, -1])
@pytest.mark.parametrize("curve", [np.sin, np.exp, np.sqrt])
def test_the_least_polynomial_above_a_curve(terms, start, curve):
    """Near 0, a row of powers spans up to 57 orders of magnitude."""
    t = np.linspace(start, 1, 1001)
    powers, heights = np.vander(t, terms, increasing=True), curve(np.abs(t))
    weights = 1 / np.arange(1, terms + 1)
    result = karush.solve_qp(np.diag(weights), weights, -powers, -heights)
    assert result.status == "optimal"
    slack = powers @ result.x - heights
    assert min(slack.min(), result.z.min()) > -1e-12
    assert result.z @ slack == pytest.approx(0, abs=1e-9)
    assert weights * (result.x + 1) == pytest.approx(powers.T @ result.z, abs=1e-9)

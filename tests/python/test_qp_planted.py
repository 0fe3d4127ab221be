"""Planted answers, which must survive a shift, penalties, shared costs and rounding dust."""

import os

import numpy as np
import pytest

import karush

INF = float("inf")
DUST = 0.1 + 0.2 - 0.3
CHANGES = ["shift", "penalty", "shared", "dust"]


def planted(rng, status):
    """Whole numbers, so that they stay exact when 1e12 is added. Some active rows have no
    multiplier, but those that do determine x."""
    n = rng.integers(3, 25)
    m, p = rng.integers(n, 2 * n), rng.integers(1, n // 2 + 1)
    density, rank = rng.choice([0.3, 1]), rng.choice([0, 0, n // 2, n])

    def draw(*shape):
        return 1.0 * rng.integers(-4, 5, shape) * (rng.random(shape) < density)

    root, G, A, x = draw(rank, n), draw(m, n), draw(p, n), draw(n)
    active, z_box = rng.random(m) < 0.4, rng.integers(1, 5, n) * (rng.random(n) < 0.3)
    z = active * rng.integers(0, 4, m)
    for j in rng.permutation(n):
        if np.linalg.matrix_rank(np.vstack([root, G[z > 0], A, np.eye(n)[z_box > 0]])) < n:
            z_box[j] = 1
    lb = np.where(z_box > 0, x, np.where(rng.random(n) < 0.7, x - rng.integers(0, 4, n), -INF))
    ub = np.where(rng.random(n) < 0.5, x + rng.integers(1, 4, n), INF)
    if status == "unbounded":
        # The last variable is minus the sum of two others in P, A and G, and all three may rise.
        for matrix in (root, G, A):
            matrix[:, -1] = -matrix[:, 0] - matrix[:, 1]
        ub[[0, 1, -1]] = INF
    P, h, b = root.T @ root / 256, G @ x + ~active * rng.integers(1, 4, m), A @ x
    q = z_box - P @ x - G.T @ z - A.T @ draw(p)
    if status == "unbounded":
        q[-1] = -q[0] - q[1] - 1
    if status == "infeasible":
        u, w = np.abs(draw(m)) * (rng.random(m) < 3 / m), draw(p) * (rng.random(p) < 1 / p)
        G, h = np.vstack([G, -u @ G - w @ A]), np.r_[h, -u @ h - w @ b - 1]
    return {"P": P, "q": q, "G": G, "h": h, "A": A, "b": b, "lb": lb, "ub": ub}, x


def changed(rng, problem, x, changes):
    """The same problem in a hard form, and the shift of its variables."""
    P, q, G, h, A, b, lb, ub = problem.values()
    n = len(q)

    def large():
        return 10.0 ** rng.choice([6, 9, 10, 11, 12])

    shift = large() * (rng.random(n) < rng.choice([0.5, 1])) * ("shift" in changes)
    q, h, b, lb, ub = q - P @ shift, h + G @ shift, b + A @ shift, lb + shift, ub + shift
    if "shared" in changes:  # A multiple of an equality, which is constant where that holds.
        q = q + large() * A[0]
    if "penalty" in changes:  # A shortage that must be paid for, and soft limits that need not be.
        count = rng.integers(1, 2 * n)
        limits = 1.0 * rng.integers(-1, 2, (count, n)) * (rng.random((count, n)) < 0.3)
        limits[:, [0, 1, -1]] = 0
        limits[0] = A[0]
        room = np.r_[b[0] - 3, limits[1:] @ shift + 4 * n + 1]
        P, A = np.pad(P, (0, count)), np.pad(A, ((0, 0), (0, count)))
        G, h = np.block([[G, np.zeros((len(G), count))], [limits, -np.eye(count)]]), np.r_[h, room]
        q = np.r_[q, np.full(count, large())]
        lb, ub = np.r_[lb, np.zeros(count)], np.r_[ub, np.full(count, INF)]
    if "dust" in changes:  # On the side where it takes no feasible point away.
        q = np.where(q == 0, DUST * np.isfinite(lb), q)
        h, lb = np.where(h == 0, DUST, h), np.where(lb == 0, -DUST, lb)
        b = np.where((b == 0) & (np.abs(A[:, :n]) @ np.abs(x + shift) > 0), DUST, b)
    return {"P": P, "q": q, "G": G, "h": h, "A": A, "b": b, "lb": lb, "ub": ub}, shift


def outcome(seed, status, changes):
    rng = np.random.default_rng(seed)
    problem, x = planted(rng, status)
    problem, shift = changed(rng, problem, x, changes)
    result = karush.solve_qp(**problem)
    if result.status in ("precision_limit", "iteration_limit"):
        return "limit"
    if result.status != status:
        return result.status
    if status != "optimal":
        return "solved"
    # Rounding the largest terms can move x by this much, and a wrong vertex is much further off.
    slack = 1e-6 + 2e-13 * (np.abs(problem["q"]).max() + shift.max())
    return "solved" if np.abs(result.x[: len(x)] - shift - x).max() < slack else "wrong"


@pytest.mark.parametrize("status", ["optimal", "infeasible", "unbounded"])
@pytest.mark.parametrize("changes", [*([change] for change in CHANGES), CHANGES], ids="+".join)
def test_none_is_false_and_nearly_all_are_solved(status, changes):
    count = int(os.environ.get("KARUSH_PROBLEMS", "200"))
    outcomes = {seed: outcome(seed, status, changes) for seed in range(count)}
    unsolved = {seed: name for seed, name in outcomes.items() if name != "solved"}
    assert set(unsolved.values()) <= {"limit"}, unsolved
    assert len(unsolved) <= 0.02 * count, unsolved

"""Sequences of QPs and LPs, of the shapes that people solve at work.

Within a sequence only q and b change. `size` multiplies the number of variables.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp


class Qp(NamedTuple):
    """The arguments of `karush.solve_qp`, all present."""

    P: Any
    q: np.ndarray
    G: Any
    h: np.ndarray
    A: Any
    b: np.ndarray
    lb: np.ndarray
    ub: np.ndarray


def unconstrained(P: Any, q: np.ndarray) -> Qp:
    no_rows = sp.csc_matrix((0, len(q))) if sp.issparse(P) else np.empty((0, len(q)))
    far = np.full(len(q), np.inf)
    return Qp(P, q, no_rows, np.empty(0), no_rows, np.empty(0), -far, far)


def portfolio(rng: np.random.Generator, size: float) -> list[Qp]:
    """Twenty points of a frontier under a model of 50 factors, whose exposures are variables."""
    n, k = round(3000 * size), 50
    exposures = np.where(rng.random((k, n)) < 0.5, rng.normal(0, 0.1, (k, n)), 0)
    base = unconstrained(
        sp.diags(np.r_[rng.uniform(0.01, 0.1, n), np.ones(k)], format="csc"),
        np.r_[-rng.normal(0.05, 0.03, n), np.zeros(k)],
    )
    base.lb[:n], base.ub[:n] = 0, 0.05
    A = sp.csc_matrix(np.block([[np.ones(n), np.zeros(k)], [exposures, -np.eye(k)]]))
    base = base._replace(A=A, b=np.eye(k + 1)[0])
    return [base._replace(q=appetite * base.q) for appetite in np.logspace(-2, 0, 20)]


def covariance(rng: np.random.Generator, size: float) -> list[Qp]:
    """Ten points of a frontier under a dense sample covariance."""
    n = round(800 * size)
    market = rng.normal(0, 0.05, (2 * n, 10)) @ rng.normal(size=(10, n))
    P = np.cov(market + rng.normal(0, 0.2, market.shape), rowvar=False)
    base = unconstrained(P, -rng.normal(0.05, 0.03, n))._replace(A=np.ones((1, n)), b=np.ones(1))
    base.lb[:], base.ub[:] = 0, 0.05
    return [base._replace(q=appetite * base.q) for appetite in np.logspace(-2, 0, 10)]


def control(rng: np.random.Generator, size: float) -> list[Qp]:
    """200 steps of model predictive control, with 12 states and 4 bounded inputs."""
    horizon = round(30 * size)
    plant = rng.normal(np.eye(12), 0.1)
    plant /= 1.01 * max(abs(np.linalg.eigvals(plant)))
    states = sp.kron(sp.eye(horizon, k=-1), plant) - sp.eye(12 * horizon)
    inputs = sp.kron(sp.eye(horizon), rng.normal(size=(12, 4)))
    weights, limits = np.repeat([[1, 0.1], [20, 0.3]], [12 * horizon, 4 * horizon], axis=1)
    base = unconstrained(sp.diags(weights, format="csc"), 0 * weights)
    base = base._replace(A=sp.hstack([states, inputs], format="csc"), lb=-limits, ub=limits)
    starts = [rng.normal(size=12)]
    while len(starts) < 200:
        starts.append(rng.normal(0.98 * starts[-1], 0.2))
    return [base._replace(b=np.pad(-plant @ start, (0, 12 * horizon - 12))) for start in starts]


def small(rng: np.random.Generator, size: float) -> list[Qp]:
    """A thousand dense problems of 20 variables, whose costs take a random walk."""
    n = round(20 * size)
    jacobian, G = rng.normal(size=(2, 2 * n, n))
    base = unconstrained(jacobian.T @ jacobian, rng.normal(0, 5, n))
    base = base._replace(G=G, h=rng.uniform(0.1, 1, 2 * n), lb=-np.ones(n), ub=np.ones(n))
    return [base._replace(q=base.q + walk) for walk in rng.normal(0, 0.3, (1000, n)).cumsum(0)]


def grid(rng: np.random.Generator, size: float) -> list[Qp]:
    """An obstacle problem on a cube of 27,000 points, whose factor fills in heavily."""
    side = round(30 * size ** (1 / 3))
    second_difference = 2 * sp.eye(side) - sp.eye(side, k=1) - sp.eye(side, k=-1)
    P = sp.kronsum(second_difference, sp.kronsum(second_difference, second_difference), "csc")
    return [unconstrained(P, rng.uniform(0, 0.02, side**3))._replace(lb=np.full(side**3, -0.3))]


def transport(rng: np.random.Generator, size: float) -> list[Qp]:
    """An LP of the routes from 200 sources to 500 sinks in the unit square."""
    m, k = round(200 * size**0.5), round(500 * size**0.5)
    sources, sinks = (rng.random((count, 2)) @ [1, 1j] for count in (m, k))
    base = unconstrained(sp.csc_matrix((m * k, m * k)), abs(sources[:, None] - sinks).ravel())
    G, A = sp.kron(sp.eye(m), np.ones((1, k)), "csc"), sp.kron(np.ones((1, m)), sp.eye(k), "csc")
    supply, demand = 1.1 * k / m * rng.uniform(1, 2, m), rng.uniform(1, 2, k)
    return [base._replace(G=G, h=supply, A=A, b=demand, lb=np.zeros(m * k))]


FAMILIES = {f.__name__: f for f in (portfolio, covariance, control, small, grid, transport)}

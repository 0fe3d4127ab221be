"""Convex quadratic and linear programs."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from karush import _core
from karush._arrays import Floats, as_bounds, as_matrix, as_vector
from karush._certificate import Certificate, result_from
from karush._parameters import check_types, thread_count


@dataclass(frozen=True, eq=False)
class QpSolution:
    """A point and its multipliers, with ``P @ x + q + G.T @ z + A.T @ y + z_box == 0``.

    Raising a limit in `h`, `b`, `lb` or `ub` by δ changes the objective by about -δ times its
    multiplier.

    Attributes
    ----------
    x : ndarray or None
        None if the problem is infeasible. Then `z`, `y` and `z_box` are the ray that proves it:
        ``G.T @ z + A.T @ y + z_box == 0``, while ``h @ z + b @ y``, plus `z_box` times the bounds
        that it refers to, is -1.
    z : ndarray
        The multipliers of ``G @ x <= h``. Never negative.
    y : ndarray
        The multipliers of ``A @ x == b``.
    z_box : ndarray
        Negative at a lower bound, and positive at an upper one.
    ray : ndarray or None
        If the problem is unbounded: `x` stays feasible along it, ``P @ ray == 0`` and
        ``q @ ray == -1``.
    active : ndarray of int
        The rows of G that hold with equality, to within the tolerance.
    objective : float
    certificate : Certificate
    status : str
        The certificate's. Beyond an SVM's, it may be ``"infeasible"`` or ``"unbounded"``.
    """

    x: Floats | None
    z: Floats
    y: Floats
    z_box: Floats
    ray: Floats | None
    active: NDArray[np.uint32]
    objective: float
    certificate: Certificate

    @property
    def status(self) -> str:
        return self.certificate.status


def _as_parts(
    P: Any, q: Any, G: Any, h: Any, A: Any, b: Any, lb: Any, ub: Any, variables: int
) -> tuple[Any, ...]:
    """None stays None, which leaves a part out of a problem or of an update."""
    return (
        as_matrix("P", P),
        None if q is None else as_vector("q", q),
        as_matrix("G", G),
        None if h is None else as_vector("h", h),
        as_matrix("A", A),
        None if b is None else as_vector("b", b),
        None if lb is None else as_bounds("lb", lb, variables),
        None if ub is None else as_bounds("ub", ub, variables),
    )


def solve_qp(
    P: Any,
    q: ArrayLike,
    G: Any = None,
    h: ArrayLike | None = None,
    A: Any = None,
    b: ArrayLike | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    *,
    tol: float = 1e-8,
    rtol: float = 1e-9,
    max_iter: int = 400,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> QpSolution:
    """Minimise ``x @ P @ x / 2 + q @ x`` subject to ``G @ x <= h``, ``A @ x == b`` and bounds.

    Parameters
    ----------
    P : {array-like, sparse matrix} of shape (n, n), or None
        Symmetric and positive semi-definite.
    q : array-like of shape (n,)
    G, A : {array-like, sparse matrix} with n columns, default=None
    h, b : array-like, default=None
        In `h`, 1e20 or more is no limit.
    lb, ub : array-like of shape (n,) or float, default=None
        -1e20 or less in `lb`, and 1e20 or more in `ub`, is no bound. Variables are free by default.
    tol, rtol : float
        A point is optimal when the residual of each row and each variable is at most ``1e-15 * s``,
        where `s` is the sum of its terms' absolute values. Those residuals and the duality gap must
        also be at most ``tol + rtol * s``.
    max_iter : int, default=400
    time_limit : float, default=None
        Seconds.
    n_jobs : int, default=None
        Threads for large factorisations. None takes all cores.

    Returns
    -------
    QpSolution
        Short of an optimum or a proof that there is none, the best point seen. Check `status`.

    Raises
    ------
    ValueError
        For shapes that do not fit, NaN, ``lb > ub``, or a `P` that is not symmetric and
        positive semi-definite to within the rounding of data with six digits.
    """
    check_types(tol=tol, rtol=rtol, max_iter=max_iter, time_limit=time_limit)
    costs = as_vector("q", q)
    parts = _as_parts(P, costs, G, h, A, b, lb, ub, len(costs))
    control = _core.Control(thread_count(n_jobs), "cpu", time_limit, None)
    fields = _core.solve_qp(parts, _core.QpOptions(tol, rtol, max_iter), control)
    return result_from(QpSolution, fields)


def solve_lp(
    q: ArrayLike,
    G: Any = None,
    h: ArrayLike | None = None,
    A: Any = None,
    b: ArrayLike | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    **settings: Any,
) -> QpSolution:
    """Minimise ``q @ x``. This is `solve_qp` without P, and takes the same settings."""
    return solve_qp(None, q, G, h, A, b, lb, ub, **settings)


class QpSolver:
    """Solve a sequence of QPs or LPs of one shape, each from the last answer.

    Takes the arguments of `solve_qp`, and copies them. `max_iter` and `time_limit` apply to each
    solve.
    """

    def __init__(
        self,
        P: Any,
        q: ArrayLike,
        G: Any = None,
        h: ArrayLike | None = None,
        A: Any = None,
        b: ArrayLike | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
        *,
        tol: float = 1e-8,
        rtol: float = 1e-9,
        max_iter: int = 400,
        time_limit: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        check_types(tol=tol, rtol=rtol, max_iter=max_iter, time_limit=time_limit)
        costs = as_vector("q", q)
        parts = _as_parts(P, costs, G, h, A, b, lb, ub, len(costs))
        self._variables = len(costs)
        self._control = _core.Control(thread_count(n_jobs), "cpu", time_limit, None)
        self._solver = _core.QpSolver(parts, _core.QpOptions(tol, rtol, max_iter), self._control)
        self._lock = threading.Lock()

    def solve(
        self,
        q: ArrayLike | None = None,
        h: ArrayLike | None = None,
        b: ArrayLike | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
        *,
        P: Any = None,
        G: Any = None,
        A: Any = None,
    ) -> QpSolution:
        """Replace the given parts, for this and later solves, and solve.

        Each part keeps its shape. To remove a limit, make it infinite. Matrices with the same
        pattern of non-zeros keep their ordering.

        Raises
        ------
        ValueError
            As `solve_qp` does. The solver is then as it was before the call.
        """
        update = _as_parts(P, q, G, h, A, b, lb, ub, self._variables)
        with self._lock:
            fields = self._solver.solve(update, self._control)
        return result_from(QpSolution, fields)

"""Any smooth problem: minimise f(x) subject to g(x) ≤ 0 and h(x) = 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from karush import _core
from karush._arrays import Floats, as_bounds, as_constraint_values, as_matrix, as_vector
from karush._certificate import Certificate, result_from
from karush._parameters import check_types, refuse

Function: TypeAlias = Callable[[Floats], ArrayLike]


@dataclass(frozen=True, eq=False)
class KktReport:
    """The five Kuhn-Tucker conditions at a point, for the Lagrangian L = f + αᵀg + βᵀh.

    Attributes
    ----------
    alpha, beta : ndarray
        The multipliers of g and of h.
    active : ndarray of int
        The inequalities with ``g >= 0``, to within the tolerance.
    certificate : Certificate
        Its primal objective is f, and its dual objective is L.
    status : str
        ``"optimal"`` claims a Kuhn-Tucker point, which is a minimum if the problem is convex.
    """

    alpha: Floats
    beta: Floats
    active: NDArray[np.uint32]
    certificate: Certificate

    @property
    def status(self) -> str:
        return self.certificate.status


@dataclass(frozen=True, eq=False)
class Minimum(KktReport):
    """Where `minimize` ended, with the `KktReport` of that point.

    Attributes
    ----------
    x : ndarray
    z_box : ndarray
        The bounds' multipliers: negative at a lower bound, and positive at an upper one.
    objective : float
    """

    x: Floats
    z_box: Floats

    @property
    def objective(self) -> float:
        return self.certificate.primal_objective


def _objective_value(f: ArrayLike) -> float:
    if isinstance(f, float):
        return f
    value = as_vector("f", f)
    if value.size != 1:
        raise ValueError(f"f must be one number, not {value.size}")
    return float(value[0])


def _gradient_rows(name: str, rows: ArrayLike | None, size: int) -> Floats:
    matrix = as_matrix(name, rows)
    if matrix is None:
        return np.empty(0)
    if matrix.shape[1] != size and size > 1:
        raise ValueError(f"{name} must have {size} columns, and has shape {matrix.shape}")
    flat: Floats = (matrix if isinstance(matrix, np.ndarray) else matrix.toarray()).ravel()
    return flat


def check_kkt(
    grad_f: ArrayLike,
    *,
    f: float = 0.0,
    g: ArrayLike | None = None,
    grad_g: ArrayLike | None = None,
    h: ArrayLike | None = None,
    grad_h: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    tol: float = 1e-6,
) -> KktReport:
    """Check the five Kuhn-Tucker conditions, from the values and gradients at a point.

    Parameters
    ----------
    grad_f : array-like of shape (n,)
    f : float, default=0.0
        It sets the scale of a slope whose own terms vanish, as at an unconstrained minimum.
    g, h : array-like, default=None
        The constraints' values, for ``g <= 0`` and ``h == 0``.
    grad_g, grad_h : array-like with n columns, default=None
        One row for each constraint.
    alpha, beta : array-like, default=None
        The multipliers. If neither is given, the best ones are found: those with α ≥ 0 and the
        least sum of squares of the stationarity and complementarity residuals.
    tol : float, default=1e-6
        The largest residual that counts as met, as a share of its own terms. The variables are
        taken to be of size about 1.
    """
    check_types(tol=tol)
    gradient = as_vector("grad_f", grad_f)
    n = len(gradient)
    gradients = gradient, _gradient_rows("grad_g", grad_g, n), _gradient_rows("grad_h", grad_h, n)
    given = alpha is not None or beta is not None
    multipliers = (as_vector("alpha", alpha), as_vector("beta", beta)) if given else None
    values = _objective_value(f), as_vector("g", g), as_vector("h", h)
    fields = _core.check_kkt(values, gradients, multipliers, tol)
    return result_from(KktReport, fields)


def minimize(
    f: Function,
    x0: ArrayLike,
    *,
    g: Function | None = None,
    h: Function | None = None,
    grad_f: Function | None = None,
    grad_g: Function | None = None,
    grad_h: Function | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    tol: float = 1e-6,
    max_iter: int = 500,
    time_limit: float | None = None,
    callback: Callable[[Floats], object] | None = None,
) -> Minimum:
    """Find a local minimum of a small, smooth problem, by sequential quadratic programming.

    Parameters
    ----------
    f : callable
        The objective, from x to a number.
    x0 : array-like of shape (n,)
        The start, which need not be feasible.
    g, h : callable, default=None
        From x to the constraints' values, for ``g(x) <= 0`` and ``h(x) == 0``.
    grad_f, grad_g, grad_h : callable, default=None
        From x to the gradient, or to one row for each constraint. Differences stand in for those
        not given, and the certificate is then only as exact as they are.
    lb, ub : array-like of shape (n,) or float, default=None
        The functions are never evaluated outside these bounds. One of 1e20 or more is no bound.
    tol : float, default=1e-6
        The largest residual that counts as met, as a share of its own terms.
    max_iter : int, default=500
    time_limit : float, default=None
        Seconds.
    callback : callable, default=None
        Called with x after each iteration.

    Returns
    -------
    Minimum
        Its status is ``"not_optimal"`` if the method stalled, as it does when no point is feasible,
        and ``"precision_limit"`` if rounding could hide a lower point along a valley.
    """
    check_types(tol=tol, max_iter=max_iter, time_limit=time_limit)
    functions = {
        "f": f,
        "g": g,
        "h": h,
        "grad_f": grad_f,
        "grad_g": grad_g,
        "grad_h": grad_h,
    }
    for name, function in (functions | {"callback": callback}).items():
        if function is not None and not callable(function):
            raise refuse(name, "one function of x", function)
    start = as_vector("x0", x0)
    n, none = len(start), np.empty(0)

    # A function may change its argument, or return an array that the next one reuses.
    def values(x: Floats) -> tuple[float, Floats, Floats]:
        return (
            _objective_value(f(x.copy())),
            as_constraint_values("g", g(x.copy())) if callable(g) else none,
            as_constraint_values("h", h(x.copy())) if callable(h) else none,
        )

    def gradients(x: Floats) -> tuple[Floats, Floats, Floats]:
        return (
            as_vector("grad_f", grad_f(x.copy()) if grad_f else None).copy(),
            _gradient_rows("grad_g", grad_g(x.copy()) if grad_g else None, n).copy(),
            _gradient_rows("grad_h", grad_h(x.copy()) if grad_h else None, n),
        )

    bounds = as_bounds("lb", lb, n), as_bounds("ub", ub, n)
    control = _core.Control(1, "cpu", time_limit, None)
    fields = _core.minimize(values, gradients, callback, start, *bounds, tol, max_iter, control)
    return result_from(Minimum, fields)

"""`minimize` as a method for `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import (
    Bounds,
    LinearConstraint,
    NonlinearConstraint,
    OptimizeResult,
    OptimizeWarning,
)
from scipy.sparse.linalg import LinearOperator

from karush._arrays import Floats, as_constraint_values, as_vector
from karush._smooth import Function, minimize

#: SciPy's status number and message for each ending. Its own methods use 99 for a callback's stop.
_ENDINGS = {
    "optimal": (0, "The Kuhn-Tucker conditions hold."),
    "iteration_limit": (1, "The limit on iterations or on calls was reached."),
    "not_optimal": (2, "No more progress is possible. The constraints may have no solution."),
    "time_limit": (3, "The time limit was reached."),
    "precision_limit": (4, "Rounding could hide a lower point. Centre and scale the problem."),
    "cancelled": (99, "`callback` raised `StopIteration`."),
}


#: Options that tune one of SciPy's own methods, and mean nothing to this one.
_OTHER_METHODS_OPTIONS = """
    accuracy adaptive barrier_tol c1 c2 catol direc eps eta f_target factorization_method fatol
    feasibility_tol final_tr_radius finite_diff_rel_step hess_inv0 inexact
    initial_barrier_parameter initial_barrier_tolerance initial_constr_penalty initial_simplex
    initial_tr_radius initial_trust_radius iprint maxCGit max_trust_radius maxcor maxls mesg_num
    minfev norm offset rescale return_all rhobeg scale sparse_jacobian stepmx subproblem_maxiter
    workers xatol xrtol xtol
"""


class _EvaluationLimitError(Exception):
    pass


def _limit_values(name: str, values: Any, absent: float) -> Floats:
    """None stands for no limit."""
    given = np.asarray(values)
    if given.dtype == object:
        given = np.where(np.equal(given, np.array(None)), absent, given)
    return as_vector(name, given)


def _limits(name: str, lower: Any, upper: Any, size: int) -> tuple[Floats, Floats]:
    low, high = _limit_values(name, lower, -np.inf), _limit_values(name, upper, np.inf)
    if not {len(low), len(high)} <= {1, size}:
        raise ValueError(
            f"{name} must have limits for {size} values, not {max(len(low), len(high))}"
        )
    if not np.all((low <= high) & (low < np.inf) & (high > -np.inf)):
        raise ValueError(f"{name} has limits that no value lies between")
    return np.broadcast_to(low, size), np.broadcast_to(high, size)


def _read_bounds(bounds: Any, size: int) -> tuple[Floats, Floats]:
    if bounds is None or isinstance(bounds, Bounds):
        bounds = bounds or Bounds()
        return _limits("bounds", bounds.lb, bounds.ub, size)
    try:
        pairs = [(np.asarray(a).item(), np.asarray(b).item()) for a, b in bounds] or [(None, None)]
    except (TypeError, ValueError):
        raise ValueError(
            "bounds must be a Bounds, or a (min, max) pair for each variable"
        ) from None
    return _limits("bounds", [a for a, _ in pairs], [b for _, b in pairs], size)


class _Constraint:
    """One of SciPy's constraints, as lower ≤ function(x) ≤ upper."""

    def __init__(self, name: str, given: Any, start: Floats) -> None:
        self._name, self._args = name, ()
        if isinstance(given, LinearConstraint):
            if given.A.shape[1] != len(start):
                raise ValueError(f"{name} has {given.A.shape[1]} columns, and x0 has {len(start)}")
            given = NonlinearConstraint(given.A.dot, given.lb, given.ub, lambda _, A=given.A: A)
        elif isinstance(given, dict):
            kind = str(given.get("type")).lower()
            if kind not in ("eq", "ineq") or not callable(given.get("fun")):
                raise ValueError(f"{name} needs a 'type' of 'eq' or 'ineq', and a function 'fun'")
            self._args = given.get("args", ())
            upper = 0 if kind == "eq" else np.inf
            given = NonlinearConstraint(given["fun"], 0, upper, given.get("jac"))
        elif not isinstance(given, NonlinearConstraint):
            raise ValueError(f"{name} must be a dict, a LinearConstraint or a NonlinearConstraint")
        self._function, self._jacobian = given.fun, given.jac
        self.has_jacobian = callable(given.jac)
        self.size = len(self.values(start))
        self.lower, self.upper = _limits(name, given.lb, given.ub, self.size)

    def values(self, x: Floats) -> Floats:
        values = self._function(x.copy(), *self._args)
        return as_constraint_values(self._name, None if values is None else np.ravel(values))

    def jacobian(self, x: Floats) -> Any:
        given = self._jacobian(x.copy(), *self._args)
        is_operator = sp.issparse(given) or isinstance(given, LinearOperator)
        matrix = given @ np.eye(len(x)) if is_operator else np.asarray(given, dtype=float)
        shape = self.size, len(x)
        if [k for k in matrix.shape if k != 1] != [k for k in shape if k != 1]:
            raise ValueError(f"the jac of {self._name} must have shape {shape}, not {matrix.shape}")
        return matrix.reshape(shape)


class _Rows:
    """The equalities or the inequalities of all constraints, as signs · (values[rows] − limits)."""

    def __init__(self, constraints: list[_Constraint], equalities: bool) -> None:
        self._parts = []
        for constraint in constraints:
            lower, upper = constraint.lower, constraint.upper
            chosen = (lower == upper) == equalities
            above = np.flatnonzero(chosen & (upper < np.inf))
            below = np.flatnonzero(chosen & (lower > -np.inf) & (lower < upper))
            signs = np.repeat([1.0, -1.0], [len(above), len(below)])
            if len(signs):
                limits = np.r_[upper[above], lower[below]]
                self._parts.append((constraint, np.r_[above, below], signs, limits))
        exact = all(constraint.has_jacobian for constraint, *_ in self._parts)
        self.function: Function | None = self._values if self._parts else None
        self.gradients: Function | None = self._jacobian if self._parts and exact else None

    def _values(self, x: Floats) -> Floats:
        return np.concatenate([s * (c.values(x)[rows] - at) for c, rows, s, at in self._parts])

    def _jacobian(self, x: Floats) -> Floats:
        return np.vstack([s[:, None] * c.jacobian(x)[rows] for c, rows, s, _ in self._parts])

    def add_multipliers(self, multipliers: Floats, totals: dict[_Constraint, Floats]) -> None:
        for constraint, rows, signs, _ in self._parts:
            np.add.at(totals[constraint], rows, signs * multipliers[: len(rows)])
            multipliers = multipliers[len(rows) :]


class _Objective:
    """Counts the calls, and reports each iterate."""

    def __init__(
        self, fun: Any, jac: Any, args: tuple[Any, ...], callback: Any, x0: Floats
    ) -> None:
        self._fun, self._jac, self._args, self._callback = fun, jac, args, callback
        self.x = x0
        self.most_calls = np.inf
        self.counts = {"nfev": 0, "njev": 0, "nit": 0}

    def value(self, x: Floats) -> Any:
        if self.counts["nfev"] >= self.most_calls:
            raise _EvaluationLimitError
        self.counts["nfev"] += 1
        return self._fun(x.copy(), *self._args)

    def gradient(self, x: Floats) -> Any:
        self.counts["njev"] += 1
        return self._jac(x, *self._args)

    def report(self, x: Floats) -> None:
        self.x = x
        self.counts["nit"] += 1
        if not self._callback:
            return
        if set(inspect.signature(self._callback).parameters) == {"intermediate_result"}:
            self._callback(intermediate_result=OptimizeResult(x=x.copy(), fun=self.value(x)))
        else:
            self._callback(x.copy())


def _first_given(*values: Any) -> Any:
    return next(value for value in values if value is not None)


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    args: tuple[Any, ...] = (),
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    *,
    tol: float | None = None,
    gtol: float | None = None,
    ftol: float | None = None,
    maxiter: float | None = None,
    maxfev: float | None = None,
    maxfun: float | None = None,
    time_limit: float | None = None,
    disp: bool = False,
    verbose: int = 0,
    **others: Any,
) -> OptimizeResult:
    """Run `minimize` for SciPy: ``scipy.optimize.minimize(..., method=karush.scipy_method)``.

    The arguments are those of `scipy.optimize.minimize`, and the keyword-only ones are its
    `options`. Hessians and a constraint's `keep_feasible` are not used; bounds always hold.

    The tolerance is `tol`, or else `gtol`, or else 1e-6 or the root of `ftol` if that is less.
    `maxiter` is 500 by default, and `maxfev` or `maxfun` limits the calls of `fun` before the last
    check. Options that tune the other methods are accepted, and have no effect.

    Returns
    -------
    OptimizeResult
        With `x`, `fun`, `success`, `status`, `message`, `nit`, `nfev`, `njev`, `maxcv` and karush's
        `certificate`. As for ``"trust-constr"``, `v` has an array of multipliers for each
        constraint, and then one for the bounds if they were given. A multiplier is positive at an
        upper limit, and negative at a lower one.
    """
    if unknown := sorted(others.keys() - _OTHER_METHODS_OPTIONS.split()):
        warnings.warn(
            f"Unknown solver options: {', '.join(unknown)}", OptimizeWarning, stacklevel=3
        )
    start = as_vector("x0", x0)
    lb, ub = _read_bounds(bounds, len(start))
    start = np.clip(start, lb, ub)
    if isinstance(constraints, dict) or not np.iterable(constraints):
        constraints = [] if constraints is None else [constraints]
    read = [_Constraint(f"constraints[{i}]", given, start) for i, given in enumerate(constraints)]
    h, g = _Rows(read, equalities=True), _Rows(read, equalities=False)
    objective = _Objective(fun, jac, args, callback, start)
    objective.most_calls = _first_given(maxfev, maxfun, np.inf)
    # Near a minimum, f changes with the square of the residuals.
    tol = _first_given(tol, gtol or None, min(1e-6, (ftol or 1) ** 0.5))
    problem: dict[str, Any] = {
        **{"g": g.function, "grad_g": g.gradients, "h": h.function, "grad_h": h.gradients},
        **{"grad_f": objective.gradient if callable(jac) else None, "lb": lb, "ub": ub, "tol": tol},
    }
    steps = int(min(_first_given(maxiter, 500), 2**62))  # SciPy's methods take 1e3 and inf.
    try:
        best = minimize(
            objective.value,
            start,
            **problem,
            max_iter=steps,
            time_limit=time_limit,
            callback=objective.report,
        )
        ending = best.status
    except (StopIteration, _EvaluationLimitError) as stop:
        ending = "cancelled" if isinstance(stop, StopIteration) else "iteration_limit"
        if ending == "cancelled" and callback is None:
            raise
        objective.most_calls = np.inf
        best = minimize(objective.value, objective.x, **problem, max_iter=0)

    multipliers = {constraint: np.zeros(constraint.size) for constraint in read}
    h.add_multipliers(best.beta, multipliers)
    g.add_multipliers(best.alpha, multipliers)
    certificate = best.certificate
    if disp or verbose:
        print(certificate)
    status, message = _ENDINGS[ending]
    return OptimizeResult(
        x=best.x,
        fun=best.objective,
        success=status == 0,
        status=status,
        message=message,
        maxcv=max(certificate.equality_feasibility, certificate.inequality_feasibility),
        v=[*multipliers.values(), *([] if bounds is None else [best.z_box])],
        certificate=certificate,
        **objective.counts,
    )

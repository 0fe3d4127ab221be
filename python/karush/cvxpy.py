"""karush as a solver for CVXPY: ``problem.solve(solver=karush.cvxpy.Karush())``."""

import time
from typing import Any

import numpy as np
import scipy.sparse as sp
from cvxpy import settings
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers import utilities
from cvxpy.reductions.solvers.qp_solvers import qp_solver

import karush

__all__ = ["Karush"]

_SETTINGS = ("tol", "rtol", "max_iter", "time_limit", "n_jobs")
#: CVXPY reads these options itself, and passes them on too.
_CVXPY_OPTIONS = ("use_quad_obj",)
#: Any other is "user_limit", as "optimal_inaccurate" would claim that the point is near an optimum.
_STATUSES = {
    "optimal": settings.OPTIMAL,
    "infeasible": settings.INFEASIBLE,
    "unbounded": settings.UNBOUNDED,
}


def _problem_of(data: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `karush.QpSolver`."""
    P, costs = data[settings.P], data[settings.Q]
    lower, upper = data[settings.LOWER_BOUNDS], data[settings.UPPER_BOUNDS]
    return {
        "P": (P + P.T) / 2,
        "q": costs,
        "G": data[settings.F],
        "h": data[settings.G],
        "A": data[settings.A],
        "b": data[settings.B],
        "lb": np.full(len(costs), -np.inf) if lower is None else lower,
        "ub": np.full(len(costs), np.inf) if upper is None else upper,
    }


def _differs(new: Any, old: Any) -> bool:
    return bool((new != old).nnz if sp.issparse(new) else np.any(new != old))


class Karush(qp_solver.QpSolver):
    """Solves CVXPY's QPs and LPs.

    `Problem.solve` takes the settings of `karush.solve_qp`: `tol`, `rtol`, `max_iter`, `time_limit`
    and `n_jobs`. Afterwards ``problem.solver_stats.extra_stats`` is the `karush.QpSolution`, with
    its certificate.
    """

    BOUNDED_VARIABLES = True

    # CVXPY keeps a compiled problem and its warm start only for a solver that equals the last one.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def name(self) -> str:
        return "KARUSH"

    def import_solver(self) -> None:
        """karush is imported already."""

    def cite(self, data: Any) -> str:
        return f"@misc{{karush, title = {{karush}}, note = {{Version {karush.__version__}}}}}"

    def solve_via_data(
        self,
        data: dict[str, Any],
        warm_start: bool,
        verbose: bool,
        solver_opts: dict[str, Any],
        solver_cache: dict[str, Any] | None = None,
    ) -> tuple[karush.QpSolution | None, float]:
        """Return the solution, or None for bounds that cross, and the seconds taken."""
        start = time.perf_counter()
        options = {name: v for name, v in solver_opts.items() if name not in _CVXPY_OPTIONS}
        if unknown := sorted(options.keys() - _SETTINGS):
            raise ValueError(f"karush has no setting {unknown[0]}, only {', '.join(_SETTINGS)}")
        problem = _problem_of(data)
        if np.any(problem["lb"] > problem["ub"]):
            return None, time.perf_counter() - start

        cache = {} if solver_cache is None else solver_cache
        solver, last, last_options = cache.pop(self.name(), (None, None, None))
        if warm_start and options == last_options:
            changed = {name: part for name, part in problem.items() if _differs(part, last[name])}
        else:
            solver, changed = karush.QpSolver(**problem, **options), {}
        solution = solver.solve(**changed)
        # The bounds can be a parameter's own array, which its user may change in place.
        cache[self.name()] = solver, {name: part.copy() for name, part in problem.items()}, options
        if verbose:
            print(solution.certificate)
        return solution, time.perf_counter() - start

    def invert(self, solution: Any, inverse_data: Any) -> Solution:
        """Give the answer in CVXPY's terms. An infeasible problem's duals are the ray."""
        answer, seconds = solution
        stats = {settings.SOLVE_TIME: seconds, settings.EXTRA_STATS: answer}
        if answer is None:
            return failure_solution(settings.INFEASIBLE, stats)
        stats[settings.NUM_ITERS] = answer.certificate.iterations
        status = _STATUSES.get(answer.status, settings.USER_LIMIT)
        if status == settings.UNBOUNDED:
            return failure_solution(status, stats)
        duals: dict[int, Any] = {}
        for values, kind in (answer.y, self.EQ_CONSTR), (answer.z, self.NEQ_CONSTR):
            duals |= utilities.get_dual_values(
                values, utilities.extract_dual_value, inverse_data[kind]
            )
        if status == settings.INFEASIBLE:
            return failure_solution(status, stats, duals)
        objective = answer.objective + inverse_data[settings.OFFSET]
        return Solution(status, objective, {inverse_data[self.VAR_ID]: answer.x}, duals, stats)

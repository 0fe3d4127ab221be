"""The evidence that comes with every answer."""

import math
from dataclasses import dataclass
from typing import Any, TypeVar

_Result = TypeVar("_Result")

#: The statuses of finished work.
SOLVED = ("optimal", "stationary")
_CONDITIONS = (
    "stationarity",
    "equality_feasibility",
    "inequality_feasibility",
    "multiplier_sign",
    "complementarity",
)


@dataclass(frozen=True, repr=False)
class Certificate:
    """How a solve ended, with figures recomputed in float64 from the data and the multipliers.

    Attributes
    ----------
    status : str
        ``"optimal"`` only if the recomputed figures are within the tolerance. With a kernel
        that is not convex, such as the sigmoid, that is ``"stationary"`` instead. Otherwise the
        reason: ``"precision_limit"``, ``"iteration_limit"``, ``"time_limit"``, ``"cancelled"``,
        or ``"not_optimal"`` from a check of a given answer. A QP may also be proved
        ``"infeasible"`` or ``"unbounded"``.
    kkt_violation : float
        For a kernel SVM, LIBSVM's measure: the largest bias that one row requires, minus the
        smallest that another allows. Otherwise the largest of the five residuals.
    primal_objective, dual_objective, duality_gap : float
        The optimum lies between the two objectives. With a kernel that is not convex it need not,
        and the gap is NaN.
    stationarity, equality_feasibility, inequality_feasibility : float
        The largest residuals of ∂L/∂z = 0, h = 0 and g ≤ 0.
    multiplier_sign, complementarity : float
        The largest residuals of α ≥ 0 and αg = 0.
    convex : bool
        Whether the problem is known to be convex. If not, ``"optimal"`` holds if it is, as it is
        for a precomputed kernel that is positive semi-definite.
    checked : bool
        False if the check itself was cancelled. The figures are then NaN.
    iterations : int
    parts : tuple of Certificate
        With many classes or targets, one for each binary problem. The whole has their worst
        status and residuals, and the sums of their objectives.
    """

    status: str
    kkt_violation: float
    primal_objective: float
    dual_objective: float
    duality_gap: float
    stationarity: float
    equality_feasibility: float
    inequality_feasibility: float
    multiplier_sign: float
    complementarity: float
    convex: bool
    checked: bool
    iterations: int
    parts: tuple["Certificate", ...] = ()

    def __repr__(self) -> str:
        return (
            f"Certificate(status={self.status!r}, kkt_violation={self.kkt_violation:.2g}, "
            f"duality_gap={self.duality_gap:.2g}, ...)"
        )

    def __str__(self) -> str:
        """A table, laid out as the command prints it."""
        note = "" if self.convex or self.status == "stationary" else " (not known to be convex)"
        rows = {
            "status": self.status + (note if self.checked else " (not checked)"),
            "KKT violation": f"{self.kkt_violation:.2g}",
            **{f"  {name.replace('_', ' ')}": f"{getattr(self, name):.2g}" for name in _CONDITIONS},
            "primal objective": f"{self.primal_objective:.10g}",
            "dual objective": f"{self.dual_objective:.10g}",
            **({} if math.isnan(self.duality_gap) else {"duality gap": f"{self.duality_gap:.2g}"}),
            "iterations": str(self.iterations),
            **({"binary problems": str(len(self.parts))} if self.parts else {}),
        }
        return "\n".join(f"{name:26}{value}" for name, value in rows.items())


def _from_fields(kind: type[_Result], fields: dict[str, Any]) -> _Result:
    """A frozen dataclass sets its fields one by one, which takes a tenth of a small re-solve."""
    result = object.__new__(kind)
    vars(result).update(fields)
    return result


def result_from(kind: type[_Result], fields: dict[str, Any]) -> _Result:
    """A result from all its fields as the library gives them."""
    fields["certificate"] = _from_fields(Certificate, fields["certificate"])
    return _from_fields(kind, fields)

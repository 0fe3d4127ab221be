"""Linear SVMs with an unpenalised intercept, certified by the duality gap."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from karush import _core
from karush._arrays import Floats
from karush._base import BaseSVM
from karush._fitted import RowMargins
from karush._labels import BaseClassifier
from karush._parameters import parameters, require_choice
from karush._regressors import BaseRegressor


@parameters
class BaseLinearSVM(BaseSVM):
    #: The plain loss's name, then the squared one's.
    _losses: ClassVar[tuple[str, str]]
    tol: float = 1e-4
    max_iter: int = 1000
    fit_intercept: bool = True

    def explain(self, X: Any, y: ArrayLike | None = None) -> RowMargins:
        rows = super().explain(X, y)
        # A fit on a cluster keeps no multipliers. Had they all been 0, so would the dual be.
        if not rows.alpha.any() and abs(self.certificate_.dual_objective) > 0:
            rows.alpha.fill(np.nan)
        return rows

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        super()._complete_options(options, y, n_features)
        require_choice("loss", self.loss, self._losses)
        require_choice("dual", getattr(self, "dual", "auto"), ("auto", True, False))
        if getattr(self, "intercept_scaling", 1) != 1:
            raise ValueError("intercept_scaling must be 1: the intercept is not penalised")
        options.kernel = "linear"
        options.squared_loss = self.loss == self._losses[1]

    def _adopt(self, model: _core.Model, notes: dict[str, Any]) -> None:
        super()._adopt(model, notes)
        self.loss: str = self._losses[model.options.squared_loss]


@parameters
class BaseLinearSVC(BaseClassifier, BaseLinearSVM):
    _formulation = "linear_svc"
    _losses = ("hinge", "squared_hinge")
    penalty: str = "l2"
    loss: str = "squared_hinge"

    @property
    def coef_(self) -> Floats:
        return self._fitted.dense_coef

    @property
    def n_iter_(self) -> int:
        whole = self.certificate_
        return max(part.iterations for part in whole.parts or (whole,))

    def decision_function(self, X: Any) -> Floats:
        """Evaluate w·x + b: one value a row for two classes, or one for each class or label."""
        return self._run(_core.Model.decision_values, X)

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        super()._complete_options(options, y, n_features)
        require_choice("penalty", self.penalty, ("l2", "l1"))
        require_choice("multi_class", getattr(self, "multi_class", "ovr"), ("ovr",))
        if self.penalty == "l1" and self.loss == "hinge":
            raise ValueError("penalty='l1' needs loss='squared_hinge'")
        options.l1_penalty = self.penalty == "l1"

    def _adopt(self, model: _core.Model, notes: dict[str, Any]) -> None:
        super()._adopt(model, notes)
        self.penalty = "l1" if model.options.l1_penalty else "l2"


@parameters
class LinearSVC(BaseLinearSVC):
    """Linear support vector classification, in time and memory that follow the non-zeros.

    Many classes go one against the rest.

    Parameters
    ----------
    penalty : {'l2', 'l1'}, default='l2'
        ½‖w‖² or ‖w‖₁. With 'l1', which needs the squared hinge, the weights of columns that help
        too little are exactly 0.
    loss : {'squared_hinge', 'hinge'}, default='squared_hinge'
    C : float, default=1.0
        The price of slack.
    multi_class : {'ovr'}, default='ovr'
    %class_weight%
    %probability%
    %linear%
    %time_limit%
    %threads%

    Attributes
    ----------
    %attributes%
    %classes%
    """

    penalty: str = field(default="l2", kw_only=False)
    loss: str = field(default="squared_hinge", kw_only=False)
    C: float = 1.0
    dual: bool | str = "auto"
    multi_class: str = "ovr"
    intercept_scaling: float = 1
    time_limit: float | None = None


@parameters
class LinearSVR(BaseRegressor, BaseLinearSVM):
    """Linear support vector regression, in time and memory that follow the non-zeros.

    Parameters
    ----------
    epsilon : float, default=0.0
        The half-width of the tube, within which errors are free.
    C : float, default=1.0
        The price of an error beyond the tube.
    loss : {'epsilon_insensitive', 'squared_epsilon_insensitive'}, default='epsilon_insensitive'
    random_state
        For compatibility: nothing is random.
    %linear%
    %time_limit%
    %threads%

    Attributes
    ----------
    %attributes%
    """

    _formulation = "linear_svr"
    _losses = ("epsilon_insensitive", "squared_epsilon_insensitive")

    epsilon: float = 0.0
    C: float = 1.0
    loss: str = "epsilon_insensitive"
    intercept_scaling: float = 1.0
    dual: bool | str = "auto"
    random_state: int | np.random.RandomState | None = None
    time_limit: float | None = None

    @property
    def coef_(self) -> Floats:
        coef: Floats = self._fitted.dense_coef
        return coef[0] if len(coef) == 1 else coef


def l1_min_c(
    X: Any,
    y: ArrayLike,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
    class_weight: Mapping[Any, float] | str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Give the largest C at which ``LinearSVC(penalty="l1")`` selects no column.

    The arguments are those of `LinearSVC` and its `fit`. The intercept is not penalised, so with
    one the result differs from that of scikit-learn's function.
    """
    svc = LinearSVC(
        "l1",
        loss,
        fit_intercept=fit_intercept,
        intercept_scaling=intercept_scaling,
        class_weight=class_weight,
    )
    return _core.l1_min_c(*svc._problem(X, y, sample_weight)[:2])

"""Linear SVMs with an unpenalised intercept, certified by the duality gap."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from karush import _core
from karush._arrays import Floats
from karush._base import BaseSVM
from karush._docs import with_shared_docs
from karush._fitted import RowMargins
from karush._labels import BaseClassifier
from karush._parameters import require_choice
from karush._regressors import BaseRegressor


class BaseLinearSVM(BaseSVM):
    #: The plain loss's name, then the squared one's.
    _losses: ClassVar[tuple[str, str]]
    loss: str
    dual: bool | str
    intercept_scaling: float

    def explain(self, X: Any, y: ArrayLike | None = None) -> RowMargins:
        rows = super().explain(X, y)
        # A fit on a cluster keeps no multipliers. Had they all been 0, so would the dual be.
        if not rows.alpha.any() and abs(self.certificate_.dual_objective) > 0:
            rows.alpha.fill(np.nan)
        return rows

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        super()._complete_options(options, y, n_features)
        require_choice("loss", self.loss, self._losses)
        require_choice("dual", self.dual, ("auto", True, False))
        if self.intercept_scaling != 1:
            raise ValueError("intercept_scaling must be 1: the intercept is not penalised")
        options.kernel = "linear"
        options.squared_loss = self.loss == self._losses[1]

    def _adopt(self, model: _core.Model, notes: dict[str, Any]) -> None:
        super()._adopt(model, notes)
        self.loss = self._losses[model.options.squared_loss]


@with_shared_docs
class LinearSVC(BaseClassifier, BaseLinearSVM):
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

    _formulation = "linear_svc"
    _losses = ("hinge", "squared_hinge")

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        probability: bool = False,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.probability = probability

    @property
    def coef_(self) -> Floats:
        return self._fitted.dense_coef

    @property
    def n_iter_(self) -> int:
        whole = self.certificate_
        return max(part.iterations for part in whole.parts or (whole,))

    def decision_function(self, X: Any) -> Floats:
        """Evaluate w·x + b: one value a row for two classes, and otherwise one for each class."""
        values = self._run(_core.Model.decision_values, X)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row the class with the highest decision value, but see `probability`."""
        return self._predict_labels(X)

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        super()._complete_options(options, y, n_features)
        require_choice("penalty", self.penalty, ("l2", "l1"))
        require_choice("multi_class", self.multi_class, ("ovr",))
        if self.penalty == "l1" and self.loss == "hinge":
            raise ValueError("penalty='l1' needs loss='squared_hinge'")
        options.l1_penalty = self.penalty == "l1"

    def _adopt(self, model: _core.Model, notes: dict[str, Any]) -> None:
        super()._adopt(model, notes)
        self.penalty = "l1" if model.options.l1_penalty else "l2"


@with_shared_docs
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

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    @property
    def coef_(self) -> Floats:
        coef: Floats = self._fitted.dense_coef[0]
        return coef

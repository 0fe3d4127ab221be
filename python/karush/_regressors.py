"""Kernel regressors."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from karush import _core
from karush._arrays import Floats
from karush._base import BaseSVM
from karush._kernel_base import SingleKernelSVM
from karush._parameters import parameters


class BaseRegressor(RegressorMixin, BaseSVM):
    def predict(self, X: Any) -> Floats:
        """Evaluate the regression function: one value a row, or one for each target."""
        values = self._run(_core.Model.predict, X)
        if not self._fitted.table_columns:
            return values
        return self._fitted.model.annotations.table.target.decode(np.ascontiguousarray(values))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _labels(self, y: Any) -> Floats:
        labels = super()._labels(y)
        if not (self.__sklearn_is_fitted__() and self._fitted.table_columns):
            return labels
        return self._fitted.model.annotations.table.target.encode(labels)


@parameters
class SVR(BaseRegressor, SingleKernelSVM):
    """Support vector regression.

    Parameters
    ----------
    C : float, default=1.0
        The price of an error beyond the tube.
    epsilon : float, default=0.1
        The half-width of the tube, within which errors are free.
    %single_fit%

    Attributes
    ----------
    %attributes%
    %support%
    """

    _formulation = "svr"

    C: float = 1.0
    epsilon: float = 0.1


@parameters
class NuSVR(BaseRegressor, SingleKernelSVM):
    """Support vector regression that finds its own tube.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight lies outside the tube.
    C : float, default=1.0
        The price of an error beyond the tube.
    %single_fit%

    Attributes
    ----------
    epsilon_ : float or ndarray of shape (n_targets,)
        The half-width of the tube.
    %attributes%
    %support%
    """

    _formulation = "nu_svr"

    nu: float = 0.5
    C: float = 1.0

    @property
    def epsilon_(self) -> float | Floats:
        return self._fitted.number_or_each("epsilon")

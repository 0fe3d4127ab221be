"""Novelty detection."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from karush import _core
from karush._arrays import Floats
from karush._kernel_base import SingleKernelSVM
from karush._parameters import parameters


@parameters
class OneClassSVM(OutlierMixin, SingleKernelSVM):
    """A region that holds most of the rows.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight lies outside the region.
    %single_fit%

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        `score_samples` minus this is `decision_function`.
    %attributes%
    %support%
    """

    _formulation = "one_class"

    nu: float = 0.5

    @property
    def offset_(self) -> Floats:
        return -self.intercept_

    def fit(
        self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Find the region. `y` is not used."""
        return super().fit(X, None, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        """Give each row a value that is positive inside the region, and negative outside."""
        return self._run(_core.Model.decision_values, X)

    def score_samples(self, X: Any) -> Floats:
        """Give the decision function without its intercept."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Give +1 for each row inside the region, and -1 for each outside."""
        return self._run(_core.Model.predict, X).astype(np.intp)

"""What the kernel estimators add: their kernel, and their support vectors."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array

from karush import _core
from karush._base import ROW_CHECKS, BaseSVM
from karush._parameters import parameters, set_kernel

Kernel: TypeAlias = str | Callable[[Any, Any], Any]


def _length(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


@parameters
class BaseKernelSVM(BaseSVM):
    kernel: Kernel = "rbf"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    cache_size: float = 200
    max_iter: int = -1
    device: str = "cpu"

    @property
    def support_(self) -> NDArray[np.int32]:
        return self._fitted.support

    @property
    def support_vectors_(self) -> Any:
        return self._fitted.support_vectors

    @property
    def n_support_(self) -> NDArray[np.int32]:
        return self._fitted.model.support_counts().astype(np.int32)

    @property
    def dual_coef_(self) -> Any:
        return self._fitted.dual_coef

    @property
    def coef_(self) -> Any:
        if self._fitted.model.options.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._fitted.coef

    @property
    def gamma_(self) -> float | None:
        return self._fitted.model.options.gamma

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        super()._complete_options(options, y, n_features)
        set_kernel(options, self.kernel, getattr(self, "gamma", "scale"), n_features)

    def _check_rows(self, X: Any, reset: bool) -> Any:
        if callable(self.kernel):
            return self._call_kernel(self.kernel, X, reset)
        is_sparse = type(X) is not np.ndarray and sp.issparse(X)
        if is_sparse and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not supported; use X.toarray()")
        if is_sparse and not reset and self._fitted.sparse is False:
            raise ValueError(
                f"cannot use sparse input in {type(self).__name__!r} trained on dense data"
            )
        return super()._check_rows(X, reset)

    def _call_kernel(self, kernel: Callable[[Any, Any], Any], X: Any, reset: bool) -> Any:
        """The kernel's rows may be anything, such as strings, so they are kept as they are."""
        if reset:
            self._training_rows = X
        values = kernel(X, self._training_rows)
        values = check_array(values.toarray() if sp.issparse(values) else values, **ROW_CHECKS)
        expected = (_length(X), _length(self._training_rows))
        if values.shape != expected:
            raise ValueError(f"the kernel returned shape {values.shape} instead of {expected}")
        return values

    def _notes(self) -> dict[str, Any]:
        if callable(self.kernel):
            raise ValueError("a model file cannot hold a callable kernel; use pickle")
        return super()._notes()


@parameters
class SingleKernelSVM(BaseKernelSVM):
    """The parameters of one fit, which a search does not have."""

    gamma: str | float = "scale"
    shrinking: bool = True
    warm_start: bool = False
    time_limit: float | None = None

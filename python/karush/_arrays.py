"""Arrays as the library takes them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, column_or_1d

Floats = NDArray[np.float64]


def _floats(name: str, values: Any) -> Floats:
    try:
        if not np.iscomplexobj(values):
            return np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    raise ValueError(f"{name} must hold real numbers")


def as_vector(name: str, values: ArrayLike | None) -> Floats:
    """None is empty, and a single row or column is a vector."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64:
        return values.ravel()  # The checks below take a noticeable part of a small re-solve.
    array = _floats(name, () if values is None else values)
    if array.size not in (0, *array.shape):
        raise ValueError(f"{name} must be a vector, and has shape {array.shape}")
    return array.ravel()


def as_constraint_values(name: str, values: Any) -> Floats:
    """A function's result. None would pass for no constraint, and a comparison for 0 or 1."""
    if values is None or np.asarray(values).dtype == bool:
        raise ValueError(f"{name} must return numbers, not {values!r}")
    return as_vector(name, values).copy()  # Another function may reuse its array.


def as_bounds(name: str, values: ArrayLike | None, size: int) -> Floats:
    """One number bounds every variable."""
    bounds = as_vector(name, values)
    return np.full(size, bounds[0]) if values is not None and np.ndim(values) == 0 else bounds


def as_matrix(name: str, values: Any) -> Any:
    """Dense, or CSR. A vector is one row, and a matrix without rows is None."""
    if values is None:
        return None
    if sp.issparse(values) and values.ndim <= 2 and not np.iscomplexobj(values):
        rows = values if values.ndim == 2 else values.reshape(1, -1)
        return rows.tocsr().astype(np.float64, copy=False)
    array = _floats(name, values)
    if array.ndim > 2:
        raise ValueError(f"{name} must be a matrix, and has shape {array.shape}")
    return np.atleast_2d(array) if array.size else None


def check_targets(y: Any, warn: bool = True) -> Any:
    """A vector, or a matrix of many targets. One column is a vector."""
    y = y.toarray() if sp.issparse(y) else y
    checked = check_array(y, ensure_2d=False, dtype=None, input_name="y", allow_nd=True)
    if checked.ndim != 2 or checked.shape[1] == 1:
        return column_or_1d(checked, warn=warn)
    try:
        return check_array(checked.astype(float), input_name="y")
    except ValueError as error:
        raise ValueError(f"a y of many targets must hold numbers: {error}") from None


def is_plain(X: Any) -> bool:
    """Whether these are dense rows that the library reads in place, with nothing to check first."""
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size > 0
    return is_matrix and X.dtype.char in "df" and X.dtype.isnative and X.flags.c_contiguous


def blocks_to_convert(X: Any) -> Iterator[Any] | None:
    """The rows in blocks, if they are many and of a type or an order that must be converted."""
    most_values = 1 << 21
    if type(X) is np.ndarray:
        needs_copy = X.ndim == 2 and X.size > most_values and not is_plain(X)
    else:
        needs_copy = sp.issparse(X) and X.format == "csr" and X.dtype.kind in "biu"
    if not needs_copy or X.size <= most_values:
        return None
    step = max(1, X.shape[0] * most_values // X.size)
    return (X[first : first + step] for first in range(0, X.shape[0], step))

"""Data frames for a model that the command trained on a table."""

import warnings
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from karush import _core
from karush._arrays import Floats


def _cells(column: Any) -> tuple[Floats, list[str]]:
    """The numbers, NaN where there is none, and the texts if there are any."""
    values = np.asarray(column)
    if values.dtype.kind in "iuf":
        return np.ascontiguousarray(values, dtype=np.float64), []
    numbers, texts = np.full(len(values), np.nan), [""] * len(values)
    for i, value in enumerate(values):
        if isinstance(value, Real | Decimal) and not isinstance(value, bool):
            numbers[i] = float(value)
        elif value is not None:
            texts[i] = str(value)
    return numbers, texts


def _find(frame: Any, name: str) -> Any:
    """As the command does: by the name, or else by that name in other letter case."""
    for normalise in (str, str.lower):
        for column in frame.columns:
            if normalise(str(column).strip()) == normalise(name):
                return frame[column]
    raise ValueError(f"X has no column {name!r}, which the model needs")


def encode(model: _core.Model, frame: Any) -> Any:
    """The features of a data frame's rows. Its other columns do not matter."""
    table = model.annotations.table
    if not hasattr(frame, "columns"):
        raise ValueError("this model finds its columns by name, so X must be a data frame")
    arrays, doubts = table.encode([_cells(_find(frame, column.name)) for column in table.columns])
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=5)
    return sp.csr_matrix(arrays, shape=(len(arrays[2]) - 1, model.columns))

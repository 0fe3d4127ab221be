"""Data frames for a model that the command trained on a table."""

import warnings
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from karush import _core
from karush._arrays import Floats


def _cells(column: Any) -> tuple[Floats, list[str]]:
    """The numbers, NaN where there is none, and the texts if there are any.

    Times go as text, as do integers that float64 would round.
    """
    values = np.asarray(column)
    kind = values.dtype.kind
    if kind == "f" or (kind in "iu" and not np.any(np.abs(values) > 2**53)):
        return np.ascontiguousarray(values, dtype=np.float64), []
    if kind == "m":
        values = np.asarray(column, dtype=object)  # NumPy's own text counts nanoseconds.
    numbers, texts = np.full(len(values), np.nan), [""] * len(values)
    for i, value in enumerate(values):
        is_long = isinstance(value, Integral) and abs(int(value)) > 2**53
        if isinstance(value, Real | Decimal) and not isinstance(value, bool) and not is_long:
            numbers[i] = float(value)
        elif value is not None:
            texts[i] = str(value)
    return numbers, texts


def _names(table: _core.TableLayout, labels: list[Any]) -> list[str]:
    names = [str(label).strip() for label in labels]
    if table.version > 1:
        return names
    # Such a model has no table of letter case beyond ASCII, so Python's stands in.
    own = {column.name.lower(): column.name for column in table.columns}
    exact = set(names)
    respelt = {lower: name for lower, name in own.items() if name not in exact}
    return [respelt.get(name.lower(), name) for name in names]


def find_columns(model: _core.Model, labels: list[Any]) -> list[int]:
    """Where each of the model's columns stands among these."""
    table = model.annotations.table
    return table.find_columns(_names(table, labels))


def encode(model: _core.Model, frame: Any) -> Any:
    """The features of a data frame's rows. Its other columns do not matter."""
    table = model.annotations.table
    if not hasattr(frame, "columns"):
        # A matrix that had no names got V1, V2 and so on.
        frame = {f"V{j}": column for j, column in enumerate(np.atleast_2d(frame).T, 1)}
        if [column.name for column in table.columns] != list(frame):
            raise ValueError("this model finds its columns by name, so X must be a data frame")
    labels = list(getattr(frame, "columns", frame))
    rows, messages = table.encode([_cells(frame[labels[j]]) for j in find_columns(model, labels)])
    for message in messages:
        warnings.warn(message, stacklevel=5)
    return rows

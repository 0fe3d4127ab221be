"""From a model file to an estimator."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from karush import _core
from karush._base import BaseSVM
from karush._classifiers import SVC, NuSVC
from karush._linear import LinearSVC, LinearSVR
from karush._one_class import OneClassSVM
from karush._regressors import SVR, NuSVR

_ESTIMATORS: dict[str, type[BaseSVM]] = {
    cls._formulation: cls for cls in (SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR)
}


def _read_notes(text: str) -> dict[str, Any]:
    """Another interface may have left any text there."""
    try:
        notes = json.loads(text)
    except ValueError:
        return {}
    return notes if isinstance(notes, dict) else {}


def load(path: str | PathLike[str], *, first_index: int | None = None) -> Any:
    """Read a model file, written by an estimator's `save`, the command, the C++ library or LIBSVM.

    A model that the command trained on a table predicts from data frames, by column name.

    Parameters
    ----------
    path : str or path-like
    first_index : {0, 1}, default=None
        For a LIBSVM model, the index that its training file gave the first column. None takes 0 if
        a support vector has that index, and otherwise 1; `predict` then warns or refuses if its
        rows leave that in doubt.

    Returns
    -------
    estimator
        A fitted estimator of the model's kind. A search comes back as its best estimator.

    Raises
    ------
    ValueError
        If the file is not a whole model.
    """
    Path(path).stat()  # For Python's own FileNotFoundError.
    model = _core.Model.load(path) if first_index is None else _core.load_model(path, first_index)
    notes = _read_notes(model.annotations.notes)
    if first_index is not None and model.imported:
        notes["first_index_given"] = True
    estimator = _ESTIMATORS[model.options.formulation]()
    for name in estimator.get_params():
        if name in notes.get("parameters", {}):
            setattr(estimator, name, notes["parameters"][name])
        elif getattr(model.options, name, None) is not None:
            setattr(estimator, name, getattr(model.options, name))
    estimator._adopt(model, notes)
    return estimator

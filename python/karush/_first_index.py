"""Whether a LIBSVM model's columns may be counted from 0 and not from 1."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp

_ADVICE = "give karush.load the first_index of the training file, 0 or 1"


def check_first_index(used_columns: Any, n_columns: int, rows: Any) -> None:
    """For a model that is read as counting from 1, because no support vector has an index 0.

    If it counts from 0, it is one column wider than it seems. So only wider rows leave a doubt, and
    then the reading whose columns hold more of their non-zeros is the likelier one.
    """
    if rows.shape[1] <= n_columns or not len(used_columns):
        return
    columns = sp.csr_matrix(rows).nonzero()[1]
    from_one, from_zero = (np.isin(columns - k, used_columns).sum() for k in (0, 1))
    if from_zero > from_one:
        raise ValueError(f"these rows suggest that the LIBSVM model is zero-based; {_ADVICE}")
    if from_zero == from_one:
        warnings.warn(f"the LIBSVM model is taken to be one-based; {_ADVICE}", stacklevel=6)

"""A worker's chunks as one matrix, which grows in place so that each chunk can be freed in turn."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array

from karush._base import ROW_CHECKS


def _extend(array: NDArray[Any], more: NDArray[Any]) -> NDArray[Any]:
    """The allocator moves a large array's pages, and does not copy them."""
    array = array.astype(np.result_type(array, more), copy=False)
    end = len(array)
    array.resize((end + len(more), *array.shape[1:]), refcheck=False)
    array[end:] = more
    return array


class JoinedRows:
    """Dense or sparse, as the first chunk is, and float32 if all the chunks are."""

    def __init__(self, columns: int) -> None:
        self._columns = columns
        #: The dense rows, or else CSR's values, indices and offsets.
        self._arrays: list[NDArray[Any]] = []

    def append(self, chunk: Any) -> None:
        rows = check_array(chunk, **ROW_CHECKS)
        if rows.shape[1] != self._columns:
            raise ValueError(f"a chunk of X has {rows.shape[1]} columns, and X {self._columns}")
        if not self._arrays and sp.issparse(rows):
            self._arrays = [np.empty(0, rows.dtype), np.empty(0, np.int32), np.zeros(1, np.int64)]
        elif not self._arrays:
            self._arrays = [np.empty((0, self._columns), rows.dtype)]
        if len(self._arrays) == 1:
            more = [rows.toarray() if sp.issparse(rows) else rows]
        else:
            rows = sp.csr_matrix(rows)
            more = [rows.data, rows.indices, self._arrays[2][-1] + rows.indptr[1:].astype(np.int64)]
        self._arrays = list(map(_extend, self._arrays, more))

    def matrix(self) -> Any:
        """It shares the arrays, so nothing may be appended afterwards."""
        if len(self._arrays) == 1:
            return self._arrays[0]
        return sp.csr_matrix(tuple(self._arrays), shape=(len(self._arrays[2]) - 1, self._columns))

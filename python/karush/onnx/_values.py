"""Each machine's decision value, in float64.

ONNX's own SVM operators compute in float32, which cannot hold a model with a large C, unscaled
columns or rows on its boundary.
"""

from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from karush._fitted import Fitted
from karush.onnx._graph import Graph

#: An ONNX model is one protocol buffer, of less than 2 GiB.
_MOST_BYTES = 2e9
#: The support vectors go in blocks, so that a batch's kernel values need not all exist at once.
_BLOCK_ROWS = 2048
#: Where γ·z² is larger in a column, its share of ‖x‖² + ‖z‖² − 2x·z would lose too many digits.
_CANCELLATION_LIMIT = 1e5


class _Rows:
    """Rows of the model, without the columns that none uses, in float32 if that changes nothing."""

    def __init__(self, rows: Any) -> None:
        self.used = np.union1d(rows.indices, [0])  # A product needs at least one column.
        with np.errstate(over="ignore"):
            dtype = np.float32 if np.all(rows.data.astype(np.float32) == rows.data) else np.float64
        self.matrix = rows[:, self.used].astype(dtype)
        if (size := np.prod(self.matrix.shape, dtype=float) * dtype().itemsize) > _MOST_BYTES:
            raise ValueError(
                f"this model's rows take {size / 1e9:.1f} GB when dense, and an ONNX model holds "
                "2 GB; serve it with karush.load, the command or the C++ library"
            )


class _Products:
    """x·z, for the rows x of a tensor and blocks of the model's rows z."""

    def __init__(self, graph: Graph, x: str, rows: _Rows) -> None:
        self._graph, self._x = graph, graph.columns(x, rows.used)

    def __call__(self, block: Any) -> str:
        return self._graph("MatMul", self._x, self._graph.float64(block.T))


class _SquaredDistances:
    """‖x − z‖², from products about the rows' mean, but from differences in very wide columns."""

    def __init__(self, graph: Graph, x: str, width: int, rows: _Rows, gamma: float) -> None:
        self._graph = graph
        self._mean = np.ravel(rows.matrix.astype(float).mean(axis=0))
        highest, lowest = (m.toarray()[0] for m in (rows.matrix.max(0), rows.matrix.min(0)))
        radius = np.maximum(highest - self._mean, self._mean - lowest)
        self._narrow = 1.0 * (gamma * radius**2 <= _CANCELLATION_LIMIT)
        self._wide = {
            j: graph.columns(x, [rows.used[j]]) for j in np.flatnonzero(self._narrow == 0)
        }
        origin, counted = np.zeros(width), np.ones((width, 1))
        origin[rows.used], counted[rows.used, 0] = self._mean, self._narrow
        centred = graph("Sub", x, origin)
        self._norms = graph("MatMul", graph("Mul", centred, centred), counted)
        self._x = graph("Mul", graph.columns(centred, rows.used), -2 * self._narrow)

    def __call__(self, block: Any) -> str:
        graph = self._graph
        z = graph("Sub", graph.float64(block.T), self._mean[:, None])
        norms = graph("Add", self._norms, (block - self._mean) ** 2 @ self._narrow)
        total = graph("Add", norms, graph("MatMul", self._x, z))
        for j, column in self._wide.items():
            difference = graph("Sub", column, block[:, j].astype(float))
            total = graph("Add", total, graph("Mul", difference, difference))
        return total


def _kernel_values(graph: Graph, options: Any, argument: str) -> str:
    if options.kernel == "rbf":
        return graph("Exp", graph("Mul", argument, -options.gamma))
    shifted = graph("Add", graph("Mul", argument, options.gamma), options.coef0)
    if options.kernel == "poly":
        return graph("Pow", shifted, float(options.degree))
    return graph("Tanh", shifted)


def _kernel_sums(graph: Graph, fitted: Fitted, x: str, width: int) -> str:
    """Each class's support vectors give one sum for each other class, and a pair adds two."""
    model, options = fitted.model, fitted.model.options
    rows = _Rows(model.support_vectors())
    argument = (
        _SquaredDistances(graph, x, width, rows, options.gamma or 0)
        if options.kernel == "rbf"
        else _Products(graph, x, rows)
    )
    table = sp.csc_matrix(fitted.dual_coef)

    def block_sums(begin: int, end: int) -> str:
        values = _kernel_values(graph, options, argument(rows.matrix[begin:end].toarray()))
        return graph("MatMul", values, table[:, begin:end].toarray().T)

    sums = []
    for begin, end in pairwise(np.cumsum([0, *model.support_counts().tolist()])):
        blocks = [block_sums(*edges) for edges in pairwise([*range(begin, end, _BLOCK_ROWS), end])]
        blocks = blocks or [graph("MatMul", graph.columns(x, [0]), np.zeros((1, table.shape[0])))]
        sums.append(reduce(partial(graph, "Add"), blocks))
    if len(sums) == 1:
        return sums[0]
    others, joined = table.shape[0], graph("Concat", *sums, axis=1)
    first, second = np.triu_indices(len(sums), 1)
    of_first = graph.columns(joined, first * others + second - 1)
    return graph("Add", of_first, graph.columns(joined, second * others + first))


def machine_values(graph: Graph, fitted: Fitted, rows: Any) -> str:
    """A row for each of the variable `rows`, and a column for each machine."""
    model = fitted.model
    if model.options.kernel == "precomputed":
        raise ValueError("ONNX has no precomputed or callable kernel")
    if model.options.kernel not in ("linear", "rbf", "poly", "sigmoid"):
        raise ValueError(f"the export to ONNX has no {model.options.kernel} kernel")
    if model.targets > 1 and len(model.classes()):
        raise ValueError("the export to ONNX cannot hold many labels")
    fitted.require_plain_rows("an ONNX model")
    x = graph.float64(rows.full_name)
    if model.options.kernel == "linear" or not len(fitted.support):
        zeros = sp.csr_matrix((len(fitted.intercept), model.columns))
        w = _Rows(model.w() if model.options.kernel == "linear" else zeros)
        sums = _Products(graph, x, w)(w.matrix.toarray())
    else:
        # A LIBSVM file does not say how wide its rows were.
        width = rows.type.shape[1] if model.imported and rows.type.shape[1] else model.columns
        sums = _kernel_sums(graph, fitted, x, width)
    return graph("Add", sums, fitted.intercept)

"""One exact SVM, trained on rows that stay with the workers of a Dask cluster."""

import copy
import math
import time
from contextlib import closing
from typing import Any, Self

import dask.array as da
import numpy as np
import scipy.sparse as sp
from dask.base import is_dask_collection
from dask.delayed import delayed
from sklearn.base import is_classifier
from sklearn.utils.validation import validate_data

import karush
from karush import _core
from karush._base import BaseSVM
from karush._cluster import Transport, current_client
from karush._fitted import Fitted
from karush._parameters import make_options, refuse
from karush._progress import progress_bar

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR"]


def _as_array(name: str, values: Any, ndim: int) -> Any:
    """A Dask array whose chunks are whole rows."""
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array()
    elif not isinstance(values, da.Array):
        local = values.tocsr() if sp.issparse(values) else np.asarray(values)
        values = da.from_array(local, chunks=-1, asarray=False)
    if values.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimensions, and has shape {values.shape}")
    return values.rechunk({1: -1}) if ndim == 2 and values.numblocks[1] > 1 else values


def _measured(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _run_on_chunk(chunk: Any, estimator: Any, method: str, empty: Any) -> Any:
    return getattr(estimator, method)(chunk) if chunk.shape[0] else empty


class _OnCluster(BaseSVM):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the workers of the current `distributed.Client`.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_samples, n_features)
            An array's chunks may be dense or SciPy's sparse matrices, and of any sizes.
        y : Dask array or series of shape (n_samples,)
        sample_weight : Dask array or series of shape (n_samples,), default=None
        """
        options = make_options(self._formulation, self._parameters())
        if warm_start := getattr(self, "warm_start", False):
            raise refuse("warm_start", "False on a cluster", warm_start)
        limit = math.inf if self.time_limit is None else float(self.time_limit)
        if not limit >= 0:
            raise refuse("time_limit", "0 or more seconds", self.time_limit)
        deadline = time.monotonic() + limit
        with self._refitting(), current_client() as client:
            rows, y, weights = self._check_arrays(X, y, sample_weight)
            with closing(Transport(client, rows, y, weights, deadline)) as transport:
                self._fitted_model = self._train_on(transport, options, deadline)
            self.shape_fit_ = rows.shape
            self._traffic = (transport.exchanges, transport.bytes_moved)
        self._report()
        return self

    def _check_arrays(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        rows = _measured(self._check_columns(X, reset=True))
        vectors = {"y": y, "sample_weight": sample_weight}
        y, weights = (
            None if v is None else _measured(_as_array(n, v, 1)) for n, v in vectors.items()
        )
        if y is None or rows.shape[0] == 0:
            raise ValueError("fit needs at least one row, and a target y")
        for name, vector in zip(vectors, (y, weights), strict=True):
            if vector is not None and len(vector) != rows.shape[0]:
                raise ValueError(f"{name} has {len(vector)} values, and X has {rows.shape[0]} rows")
        return rows, y, weights

    def _train_on(self, transport: Transport, options: _core.Options, deadline: float) -> Fitted:
        sparse, labels = zip(*transport.describe(is_classifier(self)), strict=True)
        # Each label once would look like a regression's targets.
        sample = np.concatenate(labels).repeat(2) if is_classifier(self) else None
        self._complete_options(options, sample, self.n_features_in_)
        transport.use_labels(self._labels)
        with progress_bar(bool(self.verbose)) as report:
            control = self._control(report, max(deadline - time.monotonic(), 0.0))
            return Fitted(_core.train_on_cluster(transport, options, control), any(sparse))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags

    def _check_columns(self, X: Any, reset: bool) -> Any:
        rows = _as_array("X", X, 2)
        described = X._meta if hasattr(X, "to_dask_array") else X if hasattr(X, "columns") else rows
        validate_data(self, described, reset=reset, skip_check_array=True)
        return rows

    def _lazily(self, method: str, X: Any) -> Any:
        """The local estimator's method, on each chunk if X is one of Dask's collections."""
        if not is_dask_collection(X):
            return getattr(super(), method)(X)
        _ = self._fitted
        rows = self._check_columns(X, reset=False)
        nameless = copy.copy(self)
        nameless.__dict__.pop("feature_names_in_", None)
        empty = getattr(nameless, method)(np.zeros((1, rows.shape[1])))[:0]
        arguments = (delayed(nameless, pure=False), method, empty)
        if empty.ndim == 1:
            return rows.map_blocks(_run_on_chunk, *arguments, drop_axis=1, meta=empty)
        chunks = (rows.chunks[0], empty.shape[1:])
        return rows.map_blocks(_run_on_chunk, *arguments, chunks=chunks, meta=empty)

    def predict(self, X: Any) -> Any:
        """Predict. A Dask array or data frame gives a lazy Dask array."""
        return self._lazily("predict", X)


class _ClassifierOnCluster(_OnCluster):
    def decision_function(self, X: Any) -> Any:
        """Evaluate the decision functions. A Dask array or data frame gives a lazy Dask array."""
        return self._lazily("decision_function", X)


class SVC(_ClassifierOnCluster, karush.SVC):
    """`karush.SVC` on a cluster, with the same parameters, attributes and certificate.

    It refuses an infinite C, probabilities, a precomputed or callable kernel, warm starts and GPUs.
    `n_jobs` counts the threads of this process; each worker uses its own.
    """


class SVR(_OnCluster, karush.SVR):
    """`karush.SVR` on a cluster, with the same limits as `karush.dask.SVC`."""


class LinearSVC(_ClassifierOnCluster, karush.LinearSVC):
    """`karush.LinearSVC` on a cluster, with the same parameters, attributes and certificate.

    It refuses ``penalty="l1"`` and probabilities. The model holds w and b, and no multipliers:
    `verify` finds some by a local solve, and `explain` gives NaN for α.
    """


class LinearSVR(_OnCluster, karush.LinearSVR):
    """`karush.LinearSVR` on a cluster. Like `karush.dask.LinearSVC`, it keeps no multipliers."""

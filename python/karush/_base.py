"""What all the estimators share: checking the data, training, and reading the model."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import cache, partial
from os import PathLike
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import validate_data

from karush import _core, _sklearn, _tables
from karush._arrays import Floats, blocks_to_convert, check_targets, is_plain
from karush._certificate import SOLVED, Certificate
from karush._errors import naming_classes
from karush._fitted import Fitted, RowMargins
from karush._parameters import make_options, parameters, thread_count
from karush._progress import Report, progress_bar

#: The library reads these in place, and reports the row and column of any NaN.
ROW_CHECKS: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "order": "C",
    "ensure_all_finite": False,
}
#: One of a model's ways to predict.
Method: TypeAlias = Callable[[_core.Model, Any, _core.Control], Floats]
Training: TypeAlias = Callable[[_core.Data, _core.Options, _core.Control], _core.Model]


@cache
def _parameter_names(cls: type) -> list[str]:
    """Those of karush's own class. A subclass's `get_params` may leave some out."""
    own = next(c for c in cls.__mro__ if c.__module__.partition(".")[0] == "karush")
    return [field.name for field in fields(own)]


def one_or_many(values: Floats) -> Floats:
    """Drop a last axis that has one machine or target."""
    return values[..., 0] if values.shape[-1] == 1 else values


def _check_weights(sample_weight: ArrayLike | None, n_samples: int) -> Floats:
    if sample_weight is None:
        return np.empty(0)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, and X has {n_samples} rows")
    if weights.max() <= 0:
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    if weights.min() < 0:  # As scikit-learn's SVMs have it.
        warnings.warn("rows with a negative sample_weight are left out", stacklevel=3)
        return np.maximum(weights, 0)
    return weights


@parameters
class BaseSVM(BaseEstimator):
    """Subclasses say how targets become labels, and which options they add."""

    _formulation: ClassVar[str]
    verbose: bool | int = False
    n_jobs: int | None = None
    #: Whether `karush.load` was told where a LIBSVM model's indices start.
    _first_index_given = False
    #: Called with each subclass as it is defined.
    _subclass_hooks: ClassVar[list[Callable[[type["BaseSVM"]], None]]] = []

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        for hook in cls._subclass_hooks:
            hook(cls)

    def fit(self, X: Any, y: ArrayLike | None, sample_weight: ArrayLike | None = None) -> Self:
        """Train the model. If that raises or is interrupted, the estimator keeps its old model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, or their square kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Many targets get a machine each. A classifier's must be 0 and 1.
        sample_weight : array-like of shape (n_samples,), default=None
            Weight k counts a row k times, and weight 0 leaves it out.
        """
        resumes = self.__sklearn_is_fitted__() and getattr(self, "warm_start", False)
        start = self._fitted.model if resumes else None
        self._fit(X, y, sample_weight, partial(_core.train, start))
        self._report()
        return self

    def verify(
        self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Certificate:
        """Recompute the certificate from the training data and the model's multipliers alone.

        The arguments are those that were given to `fit`. The status is ``"optimal"`` (or
        ``"stationary"``), ``"not_optimal"`` or, where rounding could decide, ``"precision_limit"``.
        """
        model = self._fitted.model
        rows, y = self._check_training_data(X, y, reset=False)
        data = _core.Data(rows, self._labels(y), _check_weights(sample_weight, rows.shape[0]))
        return Certificate(**_core.verify(model, data, self._control()))

    def explain(self, X: Any, y: ArrayLike | None = None) -> RowMargins:
        """Give each training row's multiplier α, margin and slack, from the X and y of `fit`.

        Returns
        -------
        alpha, margin, slack : ndarray of shape (n_samples,) or (n_samples, n_problems)
            A named tuple. `alpha` is 0 unless the row is a support vector. `margin` is y·f(x) in a
            classifier, ε − |y − f(x)| in a regression, and f(x) in `OneClassSVM`. `slack` is by how
            much it falls short of 1 in a classifier, and otherwise of 0. With many classes there is
            a column for each binary problem, and rows that are not in a problem have margin NaN.
        """
        model = self._fitted.model
        rows, y = self._check_training_data(X, y, reset=False)
        data = _core.Data(rows, self._labels(y), np.empty(0))
        alpha, margin, slack = _core.row_margins(model, data, self._control())
        shape = (rows.shape[0], -1) if len(alpha) > rows.shape[0] else (-1,)
        unit = model.annotations.table.target.scale
        return RowMargins(*(part.reshape(shape) for part in (alpha, unit * margin, unit * slack)))

    def shapley_values(self, X: Any, background: Any, *, progress: bool = True) -> Floats:
        """Split each row's decision value, or a regression's prediction, among its columns.

        These are the exact interventional Shapley values, for a linear, RBF or Laplacian kernel.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        background : {array-like, sparse matrix} of shape (n_background, n_features)
            The rows to compare with, such as 100 training rows. The time grows with their number.
        progress : bool, default=True
            Whether work that takes more than two seconds shows a bar on standard error.

        Returns
        -------
        ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_problems)
            A row's values sum to its decision value less the background's mean. The last axis is
            for many targets, or for pairs of classes in the order of ``'ovo'``; in `LinearSVC`,
            for each class.
        """
        model, rows = self._fitted.model, self._check_rows(X, reset=False)
        try:
            others = self._check_rows(background, reset=False)
        except ValueError as error:
            raise ValueError(f"background does not fit the model: {error}") from None
        with progress_bar(progress, after=2) as report:
            values = model.shapley_values(rows, others, self._control(report))
        machines = len(self._fitted.intercept)
        values = values.reshape(rows.shape[0], -1, machines)
        if self._fitted.table_columns and hasattr(X, "columns"):
            found, values = values, np.zeros((len(values), len(X.columns), machines))
            values[:, _tables.find_columns(model, list(X.columns))] = found
        return one_or_many(values)

    def as_sklearn(self) -> Any:
        """Give the fitted scikit-learn estimator that has the same decision values.

        Its class is that of the same name in `sklearn.svm`. With probabilities, its `predict`
        counts votes, and its `predict_proba` differs by up to about 0.005, as scikit-learn couples
        pairs of classes only to that tolerance.
        """
        return _sklearn.to_sklearn(self)

    @classmethod
    def from_sklearn(cls, estimator: Any) -> Self:
        """Take over a model that scikit-learn fitted, with its parameters and its predictions.

        `estimator` is a fitted instance of the class of the same name in `sklearn.svm`. The new
        estimator's `certificate_` is not checked. `verify` gives one, from the training data.
        """
        ours: Self = _sklearn.from_sklearn(cls, estimator)
        return ours

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, which `karush.load`, the command and the C++ library all read.

        An existing model or empty file is replaced, and any other file is refused.
        """
        model = self._fitted.model
        if not self._fitted.table_columns:
            model.annotations.column_names = list(getattr(self, "feature_names_in_", ()))
        model.annotations.notes = json.dumps(self._notes())
        model.save(path)

    @property
    def certificate_(self) -> Certificate:
        return self._fitted.certificate

    @property
    def intercept_(self) -> Floats:
        return self._fitted.intercept

    @property
    def margin_(self) -> float | Floats:
        return self._fitted.number_or_each("margin")

    @property
    def fit_status_(self) -> int:
        return int(self.certificate_.status not in SOLVED)

    @property
    def n_iter_(self) -> Any:
        return self.certificate_.iterations

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as its file's bytes, so a pickle names nothing private."""
        state = dict(super().__getstate__())
        if fitted := state.get("_fitted_model"):
            state["_fitted_model"] = fitted.model.to_bytes(), fitted.sparse
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that was added after the pickle was made has its class's default."""
        super().__setstate__(state)
        if "_fitted_model" in state:
            content, sparse = state["_fitted_model"]
            self._fitted_model = Fitted(_core.Model.from_bytes(content), sparse)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted_model" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _fitted(self) -> Fitted:
        try:
            return self._fitted_model
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _parameters(self) -> dict[str, Any]:
        cls: type = type(self)
        return {name: getattr(self, name) for name in _parameter_names(cls)}

    @contextmanager
    def _refitting(self) -> Iterator[None]:
        """Remove the old model. If the block raises, restore every attribute."""
        before = self.__dict__.copy()
        try:
            self.__dict__.pop("_fitted_model", None)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _check_training_data(self, X: Any, y: Any, reset: bool) -> tuple[Any, Any]:
        rows = self._check_rows(X, reset)
        if self._formulation == "one_class":
            return rows, None
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        is_vector = type(y) is np.ndarray and y.shape == rows.shape[:1]
        if is_vector and y.dtype.kind in "biuf" and np.isfinite(y).all():
            return rows, y
        y = check_targets(y)
        check_consistent_length(rows, y)
        return rows, y

    def _check_rows(self, X: Any, reset: bool) -> Any:
        if not reset and self._fitted.table_columns:
            return _tables.encode(self._fitted.model, X)
        if not reset and self._fitted.model.imported:
            rows = check_array(X, **ROW_CHECKS)  # A LIBSVM file does not say how wide rows were.
            if self._fitted.model.annotations.first_index == 1 and not self._first_index_given:
                self._fitted.check_first_index(rows)
            return rows
        if is_plain(X) and "feature_names_in_" not in vars(self):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        return validate_data(self, X, reset=reset, **ROW_CHECKS)

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        """Add what is not a plain copy of a parameter."""

    def _labels(self, y: Any) -> Floats:
        return np.empty(0) if y is None else np.ascontiguousarray(y, dtype=np.float64)

    def _problem(
        self, X: Any, y: Any, sample_weight: ArrayLike | None
    ) -> tuple[_core.Data, _core.Options, Any, Any]:
        """Check the parameters and the training data. The checked X and y come last."""
        options = make_options(self._formulation, self._parameters())
        rows, y = self._check_training_data(X, y, reset=True)
        self._complete_options(options, y, rows.shape[1])
        weights = _check_weights(sample_weight, rows.shape[0])
        return _core.Data(rows, self._labels(y), weights), options, rows, y

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None, train: Training) -> None:
        """Keep the model that `train` makes of the checked data and parameters."""
        with self._refitting():
            data, options, rows, y = self._problem(X, y, sample_weight)
            time_limit = self._parameters().get("time_limit")
            with naming_classes(y), progress_bar(bool(self.verbose)) as report:
                model = train(data, options, self._control(report, time_limit))
            self._fitted_model = Fitted(model, sp.issparse(rows))
            self.shape_fit_ = rows.shape

    def _control(self, report: Report = None, time_limit: float | None = None) -> _core.Control:
        device = getattr(self, "device", "cpu")
        return _core.Control(thread_count(self.n_jobs), device, time_limit, report)

    def _report(self) -> None:
        certificate = self._fitted.model.certificate()
        status, violation = certificate["status"], certificate["kkt_violation"]
        if self.verbose:
            gap = certificate["duality_gap"]
            line = f"{type(self).__name__}: {status}, KKT violation {violation:.1e}"
            print(line if np.isnan(gap) else f"{line}, duality gap {gap:.1e}", file=sys.stderr)
        if status in SOLVED:
            return
        limit = {"iteration_limit": "max_iter", "time_limit": "time_limit"}.get(status)
        cause = f"{limit}={getattr(self, limit)}" if limit else "float64 cannot reach this tol"
        if limit == "max_iter" and getattr(self, limit) < 0:
            cause = "the default limit on steps"
        warnings.warn(
            f"Solver terminated early ({cause}).  Consider pre-processing your data with "
            f"StandardScaler or MinMaxScaler. The KKT violation is {violation:.1e}.",
            ConvergenceWarning,
            stacklevel=3,
        )

    def _run(self, method: Method, X: Any) -> Floats:
        """One of the model's methods, with a result or a row of results for each row of X."""
        if blocks := blocks_to_convert(X):
            with suppress(ValueError):  # The whole array gives the error its row's number.
                return np.concatenate([self._run_at_once(method, block) for block in blocks])
        return self._run_at_once(method, X)

    def _run_at_once(self, method: Method, X: Any) -> Floats:
        model = self._fitted.model
        rows = self._check_rows(X, reset=False)
        return one_or_many(method(model, rows, self._control()).reshape(rows.shape[0], -1))

    def _notes(self) -> dict[str, Any]:
        """What `karush.load` needs beyond the model's own options."""
        plain = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in (self.get_params(deep=False) | self._parameters()).items()
            # The machine that loads the model may have no GPU.
            if name != "device" and (value is None or np.isscalar(value))
        }
        notes = {"parameters": plain, "sparse": self._fitted.sparse}
        return notes | {"first_index_given": True} if self._first_index_given else notes

    def _adopt(self, model: _core.Model, notes: dict[str, Any]) -> None:
        """Set the fitted attributes from a loaded model."""
        self._fitted_model = Fitted(model, notes.get("sparse"))
        if notes.get("first_index_given"):
            self._first_index_given = True
        names = self._fitted.table_columns or model.annotations.column_names
        self.n_features_in_ = len(names) or model.columns
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)

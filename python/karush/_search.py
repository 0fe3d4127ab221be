"""Estimators that choose C, ε and γ by cross-validation."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import _check_method_params

from karush import _core
from karush._arrays import Floats, check_targets
from karush._base import BaseSVM
from karush._classifiers import SVC, BaseSVC
from karush._kernel_base import BaseKernelSVM
from karush._linear import BaseLinearSVC, LinearSVC
from karush._parameters import parameters, refuse
from karush._regressors import SVR, BaseRegressor
from karush._scoring import HeldOutModel, Routed, make_scorer, route, router_of, run_scorer

_Rows = NDArray[np.uint32]
_RESULTS = ("cv_results_", "best_index_", "best_params_", "best_score_", "n_splits_")


def _axis(name: str, values: Sequence[float] | None) -> list[float]:
    if values is None:
        return []
    axis = np.asarray(values)
    if axis.ndim != 1 or axis.size == 0 or axis.dtype.kind not in "iuf":
        raise refuse(name, "a list of numbers, or None", values)
    return [float(value) for value in axis]


def _tabulate(params: list[dict[str, float]], means: Floats, scores: Floats) -> dict[str, Any]:
    """`scores` has a row for each point and a column for each split. A NaN ranks last."""
    losses = np.where(np.isnan(means), np.inf, -means)
    return {
        "params": params,
        **{f"param_{name}": np.array([point[name] for point in params]) for name in params[0]},
        **{f"split{s}_test_score": column for s, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(losses, method="min").astype(np.int32),
    }


@parameters
class BaseSearch(BaseSVM):
    """A search is fitted with the model of its best point, and predicts as that does."""

    #: The estimator whose parameters are searched.
    _searched: ClassVar[type[BaseSVM]]
    Cs: Sequence[float] | None = None
    cv: Any = 5
    scoring: Any = None

    def fit(
        self,
        X: Any,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **metadata: Any,
    ) -> Self:
        """Cross-validate each point of the grid, then train the best on all the rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, or their square kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Many targets share one point of the grid, by the score of all of them.
        sample_weight : array-like of shape (n_samples,), default=None
            Weight k counts a row k times, in training and in the score.
        groups : array-like of shape (n_samples,), default=None
            For a `cv` that keeps groups together, such as `GroupKFold`.
        **metadata
            With scikit-learn's metadata routing on, whatever `cv` or `scoring` has requested. A
            scorer that declines `sample_weight` then scores each row once.
        """
        routed = route(self, "fit", sample_weight=sample_weight, groups=groups, **metadata)
        self._fit(X, y, sample_weight, partial(self._search, X, y, sample_weight, routed))
        self._report()
        return self

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **metadata: Any
    ) -> float:
        """Score the best model by `scoring` or, if that is None, by accuracy or R²."""
        best = self.best_estimator_
        routed = route(self, "score", sample_weight=sample_weight, **metadata)
        if self.scoring is None:
            return float(best.score(X, y, **routed.scorer))
        return run_scorer(make_scorer(best, self.scoring), best, X, y, routed.scorer)

    def get_metadata_routing(self) -> Any:
        """Say what the search, its splitter and its scorer take, for scikit-learn's routing."""
        return router_of(self)

    def as_sklearn(self) -> Any:
        """Give the fitted scikit-learn estimator that decides as `best_estimator_` does."""
        return self.best_estimator_.as_sklearn()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file of `best_estimator_`."""
        self.best_estimator_.save(path)

    @property
    def best_estimator_(self) -> Any:
        options = self._fitted.model.options
        best = self._estimator_at(self._point(options.C, options.epsilon, options.gamma))
        own = {*self._parameters(), *_RESULTS}
        vars(best).update({name: value for name, value in vars(self).items() if name not in own})
        return best

    def _point(self, C: float, epsilon: float, gamma: float | None) -> dict[str, float]:
        """The parameters that are searched."""
        point = {"C": C}
        if getattr(self, "epsilons", None) is not None:
            point["epsilon"] = epsilon
        if gamma is not None and not math.isnan(gamma):
            point["gamma"] = gamma
        return point

    def _estimator_at(self, point: Mapping[str, float]) -> Any:
        estimator = self._searched()
        names = estimator.get_params().keys() & self._parameters().keys()
        return estimator.set_params(**{name: getattr(self, name) for name in names} | dict(point))

    def _search(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        routed: Routed,
        data: _core.Data,
        options: _core.Options,
        control: _core.Control,
    ) -> _core.Model:
        X, y = indexable(X, check_targets(y, warn=False))
        splitter = check_cv(self.cv, y, classifier=is_classifier(self))
        numbers = np.arange(len(y), dtype=np.uint32)
        parts = splitter.split(X, y, **routed.splitter)
        splits = [(numbers[train], numbers[test]) for train, test in parts]
        if not splits:
            raise refuse("cv", "at least one split", self.cv)
        by_r2 = self.scoring is None and not is_classifier(self)
        if by_r2 and any(len(test) == 1 for _, test in splits):
            warnings.warn(
                "R² is not defined on one test row; use scoring='neg_mean_squared_error'",
                UndefinedMetricWarning,
                stacklevel=4,
            )
        costs, epsilons, gammas = (
            _axis(name, getattr(self, name, None)) for name in ("Cs", "epsilons", "gammas")
        )
        scorer = self._split_scorer(X, y, sample_weight, routed.scorer)
        model, trials, self.best_index_ = _core.tune(
            data, options, costs, epsilons, gammas, splits, scorer, control
        )
        self.cv_results_ = _tabulate(
            [self._point(*trial[:3]) for trial in trials],
            np.array([trial[3] for trial in trials]),
            np.array([trial[4] for trial in trials]),
        )
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.n_splits_ = len(splits)
        return model

    def _split_scorer(
        self, X: Any, y: Any, sample_weight: Any, metadata: dict[str, Any]
    ) -> Callable[..., float] | None:
        """The library's callback, or None if its own accuracy or R² will do."""
        same_weights = metadata.get("sample_weight") is sample_weight
        # scikit-learn counts a row of many labels as right only if all of them are.
        differs = getattr(self, "break_ties", False) or (y.ndim == 2 and is_classifier(self))
        if self.scoring is None and same_weights and not differs:
            return None
        scorer = make_scorer(self, self.scoring)
        weights = np.ones(len(y)) * np.asarray(1 if sample_weight is None else sample_weight)
        if same_weights and sample_weight is not None:
            metadata = metadata | {"sample_weight": weights}

        def score(options: _core.Options, train: _Rows, test: _Rows, *made: Floats) -> float:
            rows = _safe_indexing(X, test)
            model = HeldOutModel(
                self._estimator_at(self._point(options.C, options.epsilon, options.gamma)),
                lambda: (X, y, weights * np.bincount(train, minlength=len(y))),
                rows,
                self._held_out_results(options, y[test].shape, *made),
            )
            return run_scorer(scorer, model, rows, y[test], _check_method_params(X, metadata, test))

        return score

    def _held_out_results(
        self,
        options: _core.Options,
        shape: tuple[int, ...],
        labels: Floats,
        class_scores: Floats,
        probabilities: Floats,
    ) -> dict[str, NDArray[Any]]:
        """What the searched estimator's methods give, from the library's predictions."""
        if not is_classifier(self):
            return {"predict": labels.reshape(shape)}
        classes = vars(self)["classes_"]
        if len(shape) == 2:
            parts = {
                "predict": labels.astype(int),
                "decision_function": class_scores[1::2],
                "predict_proba": probabilities[1::2],
            }
            return {"classes_": classes} | {
                name: part.reshape(shape) for name, part in parts.items() if part.size
            }
        scores = class_scores.reshape(len(labels), -1)
        indices = np.searchsorted(self._labels(classes), labels)
        if getattr(self, "break_ties", False) and not options.labels_by_probability:
            indices = scores.argmax(axis=1)
        results = {"classes_": classes, "predict": classes[indices]}
        if len(classes) == 2:
            results["decision_function"] = scores[:, 1]
        elif getattr(self, "decision_function_shape", "ovr") == "ovr":
            results["decision_function"] = scores
        if probabilities.size > 0:
            results["predict_proba"] = probabilities.reshape(scores.shape)
        return results


@parameters
class SVCCV(BaseSearch, BaseSVC):
    """`SVC` with the C and γ of the best cross-validated score.

    Parameters
    ----------
    %grid%
    %search%
    %class_weight%
    %probability%
    %classifier%
    %kernel%
    %solver%
    %threads%
    %device%

    Attributes
    ----------
    %search_results%
    %attributes%
    %support%
    %classes%
    """

    _formulation = "svc"
    _searched = SVC

    Cs: Sequence[float] | None = None
    gammas: Sequence[float] | None = None


@parameters
class SVRCV(BaseSearch, BaseRegressor, BaseKernelSVM):
    """`SVR` with the C, γ and ε of the best cross-validated score.

    Parameters
    ----------
    %grid%
    %search%
    epsilon : float, default=0.1
        The half-width of the tube, within which errors are free.
    epsilons : sequence of float, default=None
        The values of ε. None is `epsilon` alone.
    %kernel%
    %solver%
    %threads%
    %device%

    Attributes
    ----------
    %search_results%
    %attributes%
    %support%
    """

    _formulation = "svr"
    _searched = SVR

    Cs: Sequence[float] | None = None
    gammas: Sequence[float] | None = None
    epsilon: float = 0.1
    epsilons: Sequence[float] | None = None


@parameters
class LinearSVCCV(BaseSearch, BaseLinearSVC):
    """`LinearSVC` with the C of the best cross-validated score.

    In each fold, each C starts from the solution for the one before.

    Parameters
    ----------
    Cs : sequence of float, default=None
        The values of C. None is 0.001, 0.01, 0.1, 1, 10 and 100.
    %search%
    penalty, loss, tol, fit_intercept, max_iter, probability, predict_by, random_state
        As in `LinearSVC`.
    %class_weight%
    %threads%

    Attributes
    ----------
    %search_results%
    %attributes%
    %classes%
    """

    _searched = LinearSVC

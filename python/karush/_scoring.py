"""A search's use of scikit-learn's scorers, and the routing of its arguments to them."""

from collections.abc import Callable
from functools import cached_property
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from karush._parameters import refuse

_METHODS = ("predict", "decision_function", "predict_proba", "predict_log_proba")


def make_scorer(estimator: Any, scoring: Any) -> Any:
    """scikit-learn's scorer. None is accuracy or R²."""
    if scoring is None:
        scoring = "accuracy" if is_classifier(estimator) else "r2"
    if not (isinstance(scoring, str) or callable(scoring)):
        raise refuse("scoring", "one scorer, its name or None", scoring)
    return check_scoring(estimator, scoring)


def takes_weights(scorer: Any) -> bool:
    # A scorer from scikit-learn 1.7 on knows whether its metric takes weights.
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters


def run_scorer(scorer: Any, fitted: Any, X: Any, y: Any, metadata: dict[str, Any]) -> float:
    try:
        return float(scorer(fitted, X, y, **metadata))
    except AttributeError as error:
        if "predict_proba" not in str(error):
            raise
        raise AttributeError("this scoring needs predict_proba; set probability=True") from error


class Routed(NamedTuple):
    splitter: dict[str, Any]
    scorer: dict[str, Any]


def _scorer_request(search: Any) -> Any:
    """A scorer takes the weights unless it, or for the default one the search, says otherwise."""
    scorer = make_scorer(search, search.scoring)
    request = get_routing_for_object(scorer)
    asked = (search._get_metadata_request() if search.scoring is None else request).score.requests
    if takes_weights(scorer):
        wanted = asked.get("sample_weight")
        request.score.add_request(param="sample_weight", alias=True if wanted is None else wanted)
    return request


def router_of(search: Any) -> Any:
    to_scorer = (
        MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    )
    to_splitter = MethodMapping().add(caller="fit", callee="split")
    return (
        MetadataRouter(owner=type(search).__name__)
        .add_self_request(search)
        .add(splitter=search.cv, method_mapping=to_splitter)
        .add(scorer=_scorer_request(search), method_mapping=to_scorer)
    )


def route(search: Any, method: str, **arguments: Any) -> Routed:
    given = {name: value for name, value in arguments.items() if value is not None}
    usual = {"sample_weight", "groups"} if method == "fit" else {"sample_weight"}
    if get_config()["enable_metadata_routing"]:
        router = router_of(search)
        unusual = {name: given[name] for name in given.keys() - usual}
        router.validate_metadata(method=method, params=unusual)
        routed = router.route_params(caller=method, params=given)
        splitter, scorer = dict(routed.splitter.get("split", {})), dict(routed.scorer.score)
    elif unknown := given.keys() - usual:
        raise TypeError(
            f"{method} takes {min(unknown)} only with scikit-learn's metadata routing on"
        )
    else:
        splitter, scorer = {}, {}
        if "sample_weight" in given and takes_weights(make_scorer(search, search.scoring)):
            scorer["sample_weight"] = given["sample_weight"]
    # A splitter of the user's own may use groups without requesting them.
    if "groups" in given:
        splitter.setdefault("groups", given["groups"])
    return Routed(splitter, scorer)


class HeldOutModel:
    """Stands for an estimator that was fitted on a split's training rows.

    It has each method's result for the test rows. If a scorer asks for anything else, such as
    `n_support_`, it fits the estimator after all.
    """

    def __init__(
        self,
        estimator: Any,
        training_data: Callable[[], tuple[Any, Any, Any]],
        test_rows: Any,
        results: dict[str, NDArray[Any]],
    ) -> None:
        self._estimator = estimator
        self._training_data = training_data
        self._test_rows = test_rows
        self._results = results

    def __sklearn_tags__(self) -> Any:
        return self._estimator.__sklearn_tags__()

    @cached_property
    def _fitted(self) -> Any:
        return self._estimator.fit(*self._training_data())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (name in _METHODS and not hasattr(self._estimator, name)):
            raise AttributeError(f"{type(self._estimator).__name__} has no {name}")
        if name not in self._results:
            return getattr(self._fitted, name)
        if name not in _METHODS:
            return self._results[name]

        def method(X: Any) -> Any:
            if X is self._test_rows:
                return np.array(self._results[name])
            return getattr(self._fitted, name)(X)

        method.__name__ = name  # scikit-learn's scorers read it.
        return method

"""`OneVsRestClassifier` and `OneVsOneClassifier` over our classifiers.

scikit-learn takes their labels from decision values. skl2onnx's converters take them from
probabilities, or give the class's index, so they are used for other libraries' estimators alone.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx._parse import _parse_sklearn
from skl2onnx.common._registration import get_converter, register_converter
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from karush._base import BaseSVM
from karush.onnx._decisions import Decisions, count_votes, pair_scores
from karush.onnx._estimators import labels_of, write_scores
from karush.onnx._graph import Graph


def _decider(member: Any) -> Any:
    """The estimator at the end of any pipelines and searches."""
    if isinstance(member, Pipeline):
        return _decider(member[-1])
    is_search = not isinstance(member, BaseSVM) and hasattr(member, "best_estimator_")
    return _decider(member.best_estimator_) if is_search else member


def _decisions(graph: Graph, member: Any, rows: Any) -> Decisions:
    if isinstance(member, BaseSVM):
        return Decisions(graph, member, rows)
    if hasattr(member, "best_estimator_"):
        return _decisions(graph, member.best_estimator_, rows)
    if not isinstance(member, Pipeline):
        raise ValueError("a label that all the training rows have, or none, cannot go to ONNX")
    for _, step in member.steps[:-1]:
        rows = (
            rows if step in (None, "passthrough") else _parse_sklearn(graph.scope, step, [rows])[0]
        )
    return _decisions(graph, member[-1], rows)


def _write_best(graph: Graph, operator: Any, scores: str) -> None:
    best = graph("ArgMax", scores, axis=1, keepdims=0)
    labels = labels_of(operator.raw_operator.classes_)
    graph.write(operator.outputs[0].full_name, "Gather", labels, best)


def _one_against_rest(graph: Graph, operator: Any, members: list[Decisions]) -> None:
    model = operator.raw_operator
    scores = graph("Concat", *(member.values for member in members), axis=1)
    if model.multilabel_:
        chosen = graph("Greater", scores, 0.0)
        graph.write(operator.outputs[0].full_name, "Cast", chosen, to=TensorProto.INT64)
    else:
        scores = graph("Mul", scores, [-1.0, 1.0]) if len(members) == 1 else scores
        _write_best(graph, operator, scores)

    raw = graph.container.get_options(model, {"raw_scores": False})["raw_scores"]
    if hasattr(model, "predict_proba") and not raw:
        scores = members[0].probabilities
        if len(members) > 1:
            columns = (graph.columns(member.probabilities, [1]) for member in members)
            scores = graph("Concat", *columns, axis=1)
        if len(members) > 1 and not model.multilabel_:
            scores = graph("Div", scores, graph.row_sums(scores, len(members)))
    write_scores(graph, operator.outputs[1], scores)


def _one_against_one(graph: Graph, operator: Any, members: list[Decisions]) -> None:
    classes = len(operator.raw_operator.classes_)
    winners = (graph("Reshape", member.class_indices, np.array([-1, 1])) for member in members)
    first_wins = graph("Sub", 1.0, graph.float64(graph("Concat", *winners, axis=1)))
    values = graph("Neg", graph("Concat", *(member.values for member in members), axis=1))
    scores = pair_scores(graph, count_votes(graph, first_wins, classes), values, classes)
    _write_best(graph, operator, scores)
    write_scores(graph, operator.outputs[1], scores)


def _take_over(alias: str, ours: Callable[[Graph, Any, list[Decisions]], None]) -> None:
    theirs = get_converter(alias)

    def convert(scope: Any, operator: Any, container: Any) -> None:
        members = operator.raw_operator.estimators_
        if any(isinstance(d, BaseSVM) and is_classifier(d) for d in map(_decider, members)):
            graph = Graph(scope, container)
            ours(graph, operator, [_decisions(graph, m, operator.inputs[0]) for m in members])
        else:
            theirs(scope, operator, container)

    register_converter(alias, convert, overwrite=True, options=theirs.get_allowed_options())


def register() -> None:
    _take_over("SklearnOneVsRestClassifier", _one_against_rest)
    _take_over("SklearnOneVsOneClassifier", _one_against_one)

"""skl2onnx's converter for our estimators, whose outputs are named and shaped as scikit-learn's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import update_registered_converter
from skl2onnx._parse import _parse_sklearn_classifier, _parse_sklearn_simple_model
from skl2onnx.common.data_types import (
    DoubleTensorType,
    Int64TensorType,
    StringTensorType,
    guess_proto_type,
    guess_tensor_type,
)
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from karush._base import BaseSVM
from karush.onnx._decisions import Decisions
from karush.onnx._graph import Graph
from karush.onnx._values import machine_values

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}
_LABEL_TYPES = {"U": StringTensorType, "i": Int64TensorType, "f": DoubleTensorType}


def labels_of(classes: Any) -> Any:
    """The classes as text, as 64-bit integers or, if they have fractions, as float64."""
    if all(isinstance(label, str) for label in classes):
        return classes.astype(str)
    for dtype in (np.int64, np.float64) if classes.dtype.kind in "biufO" else ():
        with np.errstate(invalid="ignore"):
            if classes.astype(dtype).tolist() == classes.tolist():
                return classes.astype(dtype)
    raise ValueError(f"ONNX's labels are text, int64 or float64, which cannot hold {classes}")


def write_scores(graph: Graph, output: Any, scores: str) -> None:
    graph.write(output.full_name, "Cast", scores, to=guess_proto_type(output.type))


def _members(model: Any) -> Iterator[Any]:
    """The estimators that a fitted meta-estimator holds, at any depth."""
    for value in vars(model).values():
        for item in value if isinstance(value, list) else [value]:
            member = item[-1] if isinstance(item, tuple) and item else item  # A pipeline's step.
            if isinstance(member, BaseEstimator) or hasattr(member, "calibrators"):
                yield member
                yield from _members(member)


def _reader_of(scope: Any, model: Any) -> Any:
    """The innermost meta-estimator that reads the model's scores, or None if the user does."""
    for operator in reversed(scope.operators.values()):
        outer = operator.raw_operator
        reads = isinstance(outer, BaseEstimator) and not isinstance(outer, Pipeline | GridSearchCV)
        if reads and any(member is model for member in _members(outer)):
            return outer
    return None


def _scores(graph: Graph, model: Any, decisions: Decisions, raw: bool) -> str:
    """With two classes, the columns depend on who reads them."""
    if model._fitted.model.options.probability and not raw:
        return decisions.probabilities
    if len(model.classes_) > 2:
        return decisions.scores
    reader = _reader_of(graph.scope, model)
    if isinstance(reader, StackingClassifier):
        final = reader.final_estimator_
        if not any(member is model for member in (final, *_members(final))):
            return decisions.values
    if raw or reader is not None:
        return decisions.scores
    # As skl2onnx has scikit-learn's `SVC` and `LinearSVC`.
    return graph("Neg", decisions.scores) if hasattr(model, "kernel") else decisions.values


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, graph, outputs = operator.raw_operator, Graph(scope, container), operator.outputs
    if isinstance(model, ClassifierMixin):
        options = container.get_options(model, {"raw_scores": False})
        decisions = Decisions(graph, model, operator.inputs[0])
        labels = labels_of(model.classes_)
        graph.write(outputs[0].full_name, "Gather", labels, decisions.class_indices)
        write_scores(graph, outputs[1], _scores(graph, model, decisions, options["raw_scores"]))
        return
    values = machine_values(graph, model._fitted, operator.inputs[0])
    write_scores(graph, outputs[-1], values)
    if not isinstance(model, RegressorMixin):
        inside = graph("Cast", graph("Greater", values, 0.0), to=TensorProto.INT64)
        graph.write(outputs[0].full_name, "Gather", [-1, 1], inside)


def _set_shapes(operator: Any) -> None:
    model, rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    classifies = isinstance(model, ClassifierMixin)
    if classifies:
        operator.outputs[0].type = _LABEL_TYPES[labels_of(model.classes_).dtype.kind]([rows])
    elif not isinstance(model, RegressorMixin):
        operator.outputs[0].type = Int64TensorType([rows, 1])
    operator.outputs[-1].type = guess_tensor_type(operator.inputs[0].type)
    operator.outputs[-1].type.shape = [rows, None if classifies else model._fitted.model.targets]


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    if not isinstance(model, ClassifierMixin):
        return _parse_sklearn_simple_model(scope, model, inputs, custom_parsers=custom_parsers)
    options = scope.get_options(model, {"zipmap": True})
    if not model._fitted.model.options.probability:  # Only probabilities come as dictionaries.
        scope.add_options(id(model), options | {"zipmap": False})
    elif options["zipmap"] and labels_of(model.classes_).dtype.kind == "f":
        raise ValueError(
            "ONNX's dictionaries cannot have fractions as keys; pass options={'zipmap': False}"
        )
    return _parse_sklearn_classifier(scope, model, inputs, custom_parsers=custom_parsers)


def register(estimator: type[BaseSVM]) -> None:
    """Lets skl2onnx, which goes by the exact type, convert this class and its subclasses."""
    update_registered_converter(
        estimator,
        f"Karush{estimator.__name__}",
        _set_shapes,
        _convert,
        parser=_parse,
        options=_CLASSIFIER_OPTIONS if issubclass(estimator, ClassifierMixin) else None,
    )
    for subclass in estimator.__subclasses__():
        register(subclass)

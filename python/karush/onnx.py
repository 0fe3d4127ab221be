"""Importing this lets ``skl2onnx.to_onnx`` convert the estimators: ``pip install karush[onnx]``.

skl2onnx's own converters give the decision values, from `as_sklearn`'s estimator, so the outputs
have the names and shapes that scikit-learn's models get. Probabilities are computed here, because
ONNX's SVM operator couples pairs of classes only to about 1e-3.
"""

from functools import cache
from typing import Any

import numpy as np
from onnx import TensorProto
from onnx.helper import np_dtype_to_tensor_dtype
from skl2onnx import get_model_alias, update_registered_converter
from skl2onnx._parse import _parse_sklearn, _parse_sklearn_classifier
from skl2onnx.common.data_types import Int64TensorType, StringTensorType, guess_proto_type
from sklearn.base import ClassifierMixin

import karush
from karush._base import BaseSVM
from karush._sklearn import to_sklearn

__all__: list[str] = []

#: The library keeps each sigmoid this far from 0 and 1.
_LEAST_PROBABILITY = 1e-7
_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


class _Graph:
    """Adds nodes to the model being converted. An input is a tensor's name, or a constant."""

    def __init__(self, scope: Any, container: Any) -> None:
        self.scope, self.container = scope, container

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        output: str = self.scope.get_unique_variable_name(operator.lower())
        self.write(output, operator, *inputs, **attributes)
        return output

    def write(self, output: str, operator: str, *inputs: Any, **attributes: Any) -> None:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        node = self.scope.get_unique_operator_name(operator)
        self.container.add_node(operator, names, output, name=node, **attributes)

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name: str = self.scope.get_unique_variable_name("constant")
        if array.dtype.kind in "UO":
            kind, content = TensorProto.STRING, [str(text).encode() for text in array.flat]
        else:
            kind, content = np_dtype_to_tensor_dtype(array.dtype), array.ravel().tolist()
        self.container.add_initializer(name, kind, list(array.shape), content)
        return name


def _use_w_as_support_vectors(twin: Any, w: Any) -> None:
    """Give each machine one support vector, its w, as Σαᵢyᵢxᵢ can lose all digits in float32."""
    first, second = np.triu_indices(len(twin._n_support), 1)
    twin.support_ = np.arange(len(w), dtype=np.int32)
    twin.support_vectors_ = w.copy()
    twin.dual_coef_ = np.zeros((len(twin.dual_coef_), len(w)))
    twin.dual_coef_[second - 1, twin.support_] = 1
    twin._n_support = np.bincount(first, minlength=len(twin._n_support))


def _twin(model: BaseSVM) -> Any:
    """The scikit-learn estimator with the same decision values, in the form that skl2onnx reads."""
    twin = to_sklearn(model, sparse=False, probability=False)
    if not hasattr(twin, "kernel"):
        return twin
    if callable(twin.kernel) or twin.kernel == "precomputed":
        raise ValueError("ONNX has no precomputed or callable kernel")
    if twin.kernel == "linear":
        _use_w_as_support_vectors(twin, model._fitted.dense_coef)
    elif not len(twin.support_):  # ONNX reads a model without support vectors as a linear one.
        twin.support_ = np.zeros(1, np.int32)
        twin.support_vectors_ = np.zeros((1, twin.n_features_in_))
        twin.dual_coef_ = np.zeros((len(twin.dual_coef_), 1))
        twin._n_support[0] = 1
    return twin


def _add_classifier(graph: _Graph, operator: Any, twin: Any, raw_scores: bool) -> tuple[str, str]:
    """The names of the labels and the scores that skl2onnx's converter gives for the twin."""
    inner = graph.scope.declare_local_operator(get_model_alias(type(twin)), twin)
    inner.inputs = operator.inputs
    for output in operator.outputs:
        inner.outputs.append(graph.scope.declare_local_variable("twin", type(output.type)()))
    graph.container.add_options(id(twin), {"raw_scores": raw_scores})
    return inner.outputs[0].onnx_name, inner.outputs[1].onnx_name


def _couple_pairs(graph: _Graph, r: str, classes: int) -> str:
    """Solve (Q + 11ᵀ)p = 1, as the library does for the second method of Wu, Lin and Weng (2004).

    ONNX has no linear solver. The matrix is positive definite, so Gauss-Jordan elimination needs no
    pivoting, and can be written out for a fixed number of classes.
    """
    pairs = classes * (classes - 1) // 2
    first, second = np.triu_indices(classes, 1)
    # R[i, j] is the probability of class i against class j, and the diagonal is 0.
    source = np.full((classes, classes), 2 * pairs)
    source[first, second], source[second, first] = np.arange(pairs), pairs + np.arange(pairs)
    zeros = graph("Mul", graph("Gather", r, [0], axis=1), 0.0)
    R = graph("Gather", graph("Concat", r, graph("Sub", 1.0, r), zeros, axis=1), source, axis=1)
    Rt = graph("Transpose", R, perm=[0, 2, 1])
    squares = graph("MatMul", graph("Mul", Rt, Rt), np.ones((classes, 1)))
    Q = graph("Sub", graph("Mul", squares, np.eye(classes)), graph("Mul", R, Rt))
    # One more column of zeros and then 1 everywhere give the augmented matrix [Q + 11ᵀ | 1].
    system = graph("Add", graph("MatMul", Q, np.eye(classes, classes + 1)), 1.0)
    for k, unit in enumerate(np.eye(classes)):
        row = graph("Gather", system, [k], axis=1)
        row = graph("Div", row, graph("Gather", row, [k], axis=2))
        column = graph("Sub", graph("Gather", system, [k], axis=2), unit[:, None])
        system = graph("Sub", system, graph("Mul", column, row))
    return graph("Gather", system, classes, axis=2)


def _add_probabilities(graph: _Graph, model: BaseSVM, raw_scores: str) -> str:
    """From each machine's value (with two classes, from −f and f), in float64."""
    machines, classes = model._fitted.model.machines(), len(model.classes_)
    slopes, offsets = np.transpose([machine.sigmoid() for machine in machines])
    if classes == 2:
        offsets = offsets * [-1, 1]
    values = graph("Cast", raw_scores, to=TensorProto.DOUBLE)
    odds_against = graph("Exp", graph("Sub", graph("Mul", values, -slopes), offsets))
    p = graph("Div", 1.0, graph("Add", odds_against, 1.0))
    p = graph("Min", graph("Max", p, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
    if classes > 2 and machines[0].negative_class >= 0:
        p = graph("Max", _couple_pairs(graph, p, classes), np.finfo(float).eps)
    return graph("Div", p, graph("MatMul", p, np.ones((classes, 1))))


def _label_values(model: BaseSVM) -> Any:
    """ONNX's labels are text or 64-bit integers."""
    classes = model.classes_
    return classes if isinstance(classes[0], str) else classes.astype(np.int64)


def _convert_classifier(scope: Any, operator: Any, container: Any) -> None:
    model, graph = operator.raw_operator, _Graph(scope, container)
    fitted = model._fitted.model
    raw_scores = container.get_options(model, {"raw_scores": False})["raw_scores"]

    @cache
    def decisions(shape: str, raw: bool) -> tuple[str, str]:
        twin = _twin(model)
        twin.decision_function_shape = shape
        return _add_classifier(graph, operator, twin, raw)

    @cache
    def probabilities() -> str:
        return _add_probabilities(graph, model, decisions("ovo", True)[1])

    def highest(scores: str) -> str:
        return graph("Gather", _label_values(model), graph("ArgMax", scores, axis=1, keepdims=0))

    if fitted.options.probability and not raw_scores:
        labels, scores = decisions("ovo", True)[0], probabilities()
    else:
        labels, scores = decisions(getattr(model, "decision_function_shape", "ovo"), raw_scores)
    if fitted.labels_by_probability:
        labels = highest(probabilities())
    elif getattr(model, "break_ties", False) and len(model.classes_) > 2:
        labels = highest(decisions("ovr", raw_scores)[1])
    graph.write(operator.outputs[0].full_name, "Identity", labels)
    output = operator.outputs[1]
    graph.write(output.full_name, "Cast", scores, to=guess_proto_type(output.type))


def _set_classifier_shapes(operator: Any) -> None:
    rows = operator.inputs[0].get_first_dimension()
    is_text = isinstance(operator.raw_operator.classes_[0], str)
    operator.outputs[0].type = (StringTensorType if is_text else Int64TensorType)([rows])
    operator.outputs[1].type.shape = [rows, None]


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    if not isinstance(model, ClassifierMixin):
        return _parse_sklearn(scope, _twin(model), inputs, custom_parsers=custom_parsers)
    if not model._fitted.model.options.probability:  # Only probabilities come as dictionaries.
        scope.add_options(id(model), scope.get_options(model, {}) | {"zipmap": False})
    return _parse_sklearn_classifier(scope, model, inputs, custom_parsers=custom_parsers)


# `_parse` hands any other estimator's twin to skl2onnx, so only classifiers reach the converter.
for _name in karush.__all__:
    _type = getattr(karush, _name)
    if isinstance(_type, type) and issubclass(_type, BaseSVM):
        update_registered_converter(
            _type,
            f"Karush{_name}",
            _set_classifier_shapes,
            _convert_classifier,
            parser=_parse,
            options=_CLASSIFIER_OPTIONS if issubclass(_type, ClassifierMixin) else None,
        )

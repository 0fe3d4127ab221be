"""Writes nodes into the model that skl2onnx is building."""

from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper


class Graph:
    """An input of a node is a tensor's name, or a constant."""

    def __init__(self, scope: Any, container: Any) -> None:
        self.scope, self.container = scope, container

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and return its output's name."""
        output: str = self.scope.get_unique_variable_name(operator.lower())
        self.write(output, operator, *inputs, **attributes)
        return output

    def write(self, output: str, operator: str, *inputs: Any, **attributes: Any) -> None:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        node = self.scope.get_unique_operator_name(operator)
        self.container.add_node(operator, names, output, name=node, **attributes)

    def float64(self, value: Any) -> str:
        return self("Cast", value, to=TensorProto.DOUBLE)

    def columns(self, matrix: str, indices: Any) -> str:
        return self("Gather", matrix, np.asarray(indices, np.int64), axis=1)

    def row_sums(self, tensor: str, length: int) -> str:
        """Keeps the last axis. `ReduceSum` takes its axes differently from one opset to another."""
        return self("MatMul", tensor, np.ones((length, 1)))

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name: str = self.scope.get_unique_variable_name("constant")
        if array.dtype.kind in "UO":
            texts = [str(text).encode() for text in array.flat]
            self.container.add_initializer(name, TensorProto.STRING, list(array.shape), texts)
        else:
            self.container.add_initializer(name, None, None, numpy_helper.from_array(array))
        return name

"""From a classifier's machine values to its scores, probabilities and labels, as in voting.cpp."""

from functools import cached_property
from typing import Any

import numpy as np

from karush.onnx._graph import Graph
from karush.onnx._values import machine_values

#: The library keeps each sigmoid this far from 0 and 1.
_LEAST_PROBABILITY = 1e-7


def _couple_pairs(graph: Graph, r: str, classes: int) -> str:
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


def sum_by_class(graph: Graph, for_first: str, for_second: str, classes: int) -> str:
    """Each class's total, given what each pair gives its first class and its second."""
    first, second = np.triu_indices(classes, 1)
    places = np.argsort(np.r_[first, second], kind="stable").reshape(classes, -1)
    shares = graph.columns(graph("Concat", for_first, for_second, axis=1), places)
    return graph("Gather", graph.row_sums(shares, classes - 1), 0, axis=2)


def pair_scores(graph: Graph, votes: str, values: str, classes: int) -> str:
    """The votes, with ties broken by sums of the values, which are positive for the first class."""
    sums = sum_by_class(graph, values, graph("Neg", values), classes)
    bound = graph("Mul", graph("Add", graph("Abs", sums), 1.0), 3.0)
    return graph("Add", votes, graph("Div", sums, bound))


def count_votes(graph: Graph, first_wins: str, classes: int) -> str:
    return sum_by_class(graph, first_wins, graph("Sub", 1.0, first_wins), classes)


class Decisions:
    """A classifier's results on the variable `rows`. Each enters the graph on first use."""

    def __init__(self, graph: Graph, model: Any, rows: Any) -> None:
        self._graph, self._model, self._core = graph, model, model._fitted.model
        self._classes = len(model.classes_)
        self._by_pairs = self._core.machines()[0].negative_class >= 0
        self._order = self._core.class_order().astype(np.int64)
        self.values = machine_values(graph, model._fitted, rows)

    @cached_property
    def _votes(self) -> str:
        """A value of exactly 0 goes to the class that is later in the model's order."""
        graph, rank = self._graph, np.argsort(self._order)
        first, second = np.triu_indices(self._classes, 1)
        # The one machine of two classes is positive for the second.
        values = graph("Neg", self.values) if self._classes == 2 else self.values
        wins = graph.float64(graph("Greater", values, 0.0))
        losses = graph.float64(graph("Less", values, 0.0))
        ties = graph("Sub", graph("Sub", 1.0, wins), losses)
        won = graph("Add", wins, graph("Mul", ties, 1.0 * (rank[first] > rank[second])))
        return count_votes(graph, won, self._classes)

    @cached_property
    def _class_scores(self) -> str:
        if self._classes == 2:
            return self._graph("Mul", self.values, [-1.0, 1.0])
        if not self._by_pairs:
            return self.values
        return pair_scores(self._graph, self._votes, self.values, self._classes)

    @property
    def scores(self) -> str:
        """`decision_function`, but with two classes −f and f."""
        shape = getattr(self._model, "decision_function_shape", "ovr")
        return self.values if shape == "ovo" and self._classes > 2 else self._class_scores

    @cached_property
    def probabilities(self) -> str:
        graph, classes = self._graph, self._classes
        slopes, offsets = np.transpose([machine.sigmoid() for machine in self._core.machines()])
        logits = graph("Add", graph("Mul", self.values, slopes), offsets)
        odds_against = graph("Exp", graph("Mul", logits, [1.0, -1.0] if classes == 2 else -1.0))
        p = graph("Div", 1.0, graph("Add", odds_against, 1.0))
        p = graph("Min", graph("Max", p, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
        if classes > 2 and self._by_pairs:
            p = graph("Max", _couple_pairs(graph, p, classes), np.finfo(float).eps)
        return graph("Div", p, graph.row_sums(p, classes))

    @property
    def class_indices(self) -> str:
        """Where in `classes_` the label of `predict` stands."""
        graph = self._graph
        if self._core.options.labels_by_probability:
            scores = self.probabilities
        elif getattr(self._model, "break_ties", False):
            return graph("ArgMax", self._class_scores, axis=1, keepdims=0)
        else:
            scores = self._votes if self._by_pairs else self.values
        best = graph("ArgMax", graph.columns(scores, self._order), axis=1, keepdims=0)
        return graph("Gather", self._order, best)

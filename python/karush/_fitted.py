"""A trained model's parts in scikit-learn's layout."""

import warnings
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from karush import _core
from karush._arrays import Floats
from karush._certificate import Certificate

_Value = TypeVar("_Value")


class _Part(Generic[_Value]):
    """`functools.cached_property` without the lock of Python 3.11, which `fork` can leave held."""

    def __init__(self, make: Callable[[Any], _Value]) -> None:
        self._make = make

    def __get__(self, fitted: "Fitted", owner: type) -> _Value:
        value: _Value = vars(fitted).setdefault(self._make.__name__, self._make(fitted))
        return value


class RowMargins(NamedTuple):
    """The result of an estimator's `explain`, which describes the fields."""

    alpha: Floats
    margin: Floats
    slack: Floats


def _read_only(array: _Value) -> _Value:
    values: Any = array
    (values.data if sp.issparse(values) else values).flags.writeable = False
    return array


def _matrix(rows: Any, sparse: bool | None) -> Any:
    return _read_only(rows if sparse else rows.toarray())


class Fitted:
    """Makes each part when it is first asked for.

    The parts are read-only, because writing to them would not change the model.
    """

    def __init__(self, model: _core.Model, sparse: bool | None) -> None:
        self.model = model
        #: Whether the training rows were sparse. None if they came from a file.
        self.sparse = sparse

    def require_plain_rows(self, copy: str) -> None:
        if self.table_columns:
            raise ValueError(
                f"this model encodes a table's columns itself, which {copy} cannot; serve it with "
                "karush.load, the command or the C++ library"
            )

    def check_first_index(self, rows: Any) -> None:
        """For a LIBSVM model that is read as counting from 1, as no support vector has an index 0.

        If it counts from 0, it is one column wider than it seems. So only wider rows leave a doubt,
        and then the reading whose columns hold more of their non-zeros is the likelier one.
        """
        if rows.shape[1] <= self.model.columns or not len(self.used_columns):
            return
        advice = "give karush.load the first_index of the training file, 0 or 1"
        columns = sp.csr_matrix(rows).nonzero()[1]
        from_one, from_zero = (np.isin(columns - k, self.used_columns).sum() for k in (0, 1))
        if from_zero > from_one:
            raise ValueError(f"these rows suggest that the LIBSVM model is zero-based; {advice}")
        if from_zero == from_one:
            warnings.warn(f"the LIBSVM model is taken to be one-based; {advice}", stacklevel=6)

    def number_or_each(self, name: str) -> float | Floats:
        """The only machine's attribute, or else an array of each machine's."""
        values = [getattr(machine, name) for machine in self.model.machines()]
        return float(values[0]) if len(values) == 1 else _read_only(np.array(values))

    @_Part
    def table_columns(self) -> list[str]:
        """Empty, unless the command trained the model on a table."""
        return [column.name for column in self.model.annotations.table.columns]

    @_Part
    def classes(self) -> Floats:
        return self.model.classes()

    @_Part
    def certificate(self) -> Certificate:
        machines = self.model.machines()
        parts = tuple(Certificate(**m.certificate()) for m in machines if len(machines) > 1)
        return Certificate(**self.model.certificate(), parts=parts)

    @_Part
    def intercept(self) -> Floats:
        return _read_only(np.array([machine.bias for machine in self.model.machines()]))

    @_Part
    def support(self) -> NDArray[np.int32]:
        return _read_only(self.model.support_rows().astype(np.int32))

    @_Part
    def support_vectors(self) -> Any:
        if self.model.options.kernel == "precomputed":
            return np.empty((0, 0))
        return _matrix(self.model.support_vectors(), self.sparse)

    @_Part
    def used_columns(self) -> Any:
        """The columns in which some support vector is not 0."""
        return np.unique(self.model.support_vectors().indices)

    @_Part
    def coef(self) -> Any:
        return _matrix(self.model.w(), self.sparse)

    @_Part
    def dense_coef(self) -> Floats:
        coef: Floats = _matrix(self.model.w(), sparse=False)
        return coef

    @_Part
    def dual_coef(self) -> Any:
        """A support vector's column has one row for each other class, or for each target."""
        counts = self.model.support_counts()
        own_class = np.repeat(np.arange(len(counts)), counts)
        table = np.zeros((max(len(counts) - 1, self.model.targets), len(own_class)))
        for m, machine in enumerate(self.model.machines()):
            columns = machine.support()
            first, second = sorted((machine.positive_class, machine.negative_class))
            rows = np.where(own_class[columns] == first, second - 1, max(first, 0))
            table[m if len(counts) == 1 else rows, columns] = machine.coefficients()
        return _read_only(sp.csr_matrix(table) if self.sparse else table)

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.uint32]
_Csr: TypeAlias = Any

version: str

def available_cores() -> int: ...

class Control:
    def __init__(
        self,
        threads: int,
        device: str,
        time_limit: float | None,
        report: Callable[..., None] | None,
    ) -> None: ...

class Options:
    formulation: str
    kernel: str
    gamma: float | None
    degree: int
    coef0: float
    C: float
    nu: float
    epsilon: float
    class_weight: dict[float, float]
    balance_classes: bool
    probability: bool
    predict_by: str
    labels_by_probability: bool
    seed: int
    squared_loss: bool
    l1_penalty: bool
    fit_intercept: bool
    shrinking: bool
    tol: float
    max_iter: int
    cache_size: float

class TableColumn:
    name: str
    scale: float
    def encode(self, numbers: _Floats, /) -> _Floats: ...
    def decode(self, features: _Floats, /) -> _Floats: ...

class TableLayout:
    columns: list[TableColumn]
    target: TableColumn
    version: int
    def find_columns(self, names: list[str], /) -> list[int]: ...
    def encode(self, columns: list[tuple[_Floats, list[str]]], /) -> tuple[_Csr, list[str]]: ...

class Annotations:
    table: TableLayout
    class_names: list[str]
    column_names: list[str]
    first_index: int
    notes: str

class Machine:
    positive_class: int
    negative_class: int
    bias: float
    margin: float
    epsilon: float
    def sigmoid(self) -> tuple[float, float]: ...
    def support(self) -> _Indices: ...
    def coefficients(self) -> _Floats: ...
    def certificate(self) -> dict[str, Any]: ...

class Model:
    options: Options
    columns: int
    targets: int
    imported: bool
    annotations: Annotations
    def machines(self) -> list[Machine]: ...
    def classes(self) -> _Floats: ...
    def class_order(self) -> NDArray[np.uint32]: ...
    def class_weights(self) -> _Floats: ...
    def support_rows(self) -> _Indices: ...
    def support_counts(self) -> _Indices: ...
    def support_vectors(self) -> _Csr: ...
    def w(self) -> _Csr: ...
    def certificate(self) -> dict[str, Any]: ...
    def decision_values(self, rows: Any, control: Control, /) -> _Floats: ...
    def class_scores(self, rows: Any, control: Control, /) -> _Floats: ...
    def probabilities(self, rows: Any, control: Control, /) -> _Floats: ...
    def predict(self, rows: Any, control: Control, /) -> _Floats: ...
    def shapley_values(self, rows: Any, background: Any, control: Control, /) -> _Floats: ...
    def save(self, path: str | PathLike[str], /) -> None: ...
    @staticmethod
    def load(path: str | PathLike[str], /) -> Model: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Model: ...

class Data:
    def __init__(self, rows: Any, labels: _Floats, weights: _Floats, /) -> None: ...

def train(start: Model | None, data: Data, options: Options, control: Control) -> Model: ...
def tune(
    data: Data,
    options: Options,
    costs: Sequence[float],
    epsilons: Sequence[float],
    gammas: Sequence[float],
    splits: Sequence[tuple[_Indices, _Indices]],
    scorer: Callable[..., float] | None,
    control: Control,
) -> tuple[Model, list[tuple[float, float, float, float, list[float]]], int]: ...
def verify(model: Model, data: Data, control: Control, /) -> dict[str, Any]: ...
def l1_min_c(data: Data, options: Options, /) -> float: ...
def row_margins(model: Model, data: Data, control: Control, /) -> tuple[_Floats, ...]: ...
def portable_form(model: Model) -> Model: ...
def load_model(path: str | PathLike[str], first_index: int, /) -> Model: ...
def assemble_model(
    options: Options,
    classes: _Floats,
    class_weights: _Floats,
    machines: Sequence[tuple[_Indices, _Floats, float, float, float]],
    support_vectors: Any,
    support_rows: _Indices,
    support_counts: _Indices,
    w: _Floats,
    /,
) -> Model: ...

class Shard:
    def __init__(self, data: Data, first_row: int, threads: int, /) -> None: ...
    def answer(self, request: NDArray[np.uint8], /) -> NDArray[np.uint8]: ...

def train_on_cluster(transport: Any, options: Options, control: Control, /) -> Model: ...

_Values: TypeAlias = tuple[float, _Floats, _Floats]
_Gradients: TypeAlias = tuple[_Floats, _Floats, _Floats]
#: P, q, G, h, A, b, lb and ub, of which any may be None.
_QpParts: TypeAlias = tuple[Any, ...]

class QpOptions:
    def __init__(self, tol: float, rtol: float, max_iter: int, /) -> None: ...

class QpSolver:
    def __init__(self, parts: _QpParts, options: QpOptions, control: Control, /) -> None: ...
    def solve(self, parts: _QpParts, control: Control, /) -> dict[str, Any]: ...

def solve_qp(parts: _QpParts, options: QpOptions, control: Control, /) -> dict[str, Any]: ...
def read_mps(content: bytes, name: str, /) -> dict[str, Any]: ...
def check_kkt(
    values: _Values, gradients: _Gradients, multipliers: tuple[_Floats, _Floats] | None, tol: float
) -> dict[str, Any]: ...
def minimize(
    values: Callable[[_Floats], _Values],
    gradients: Callable[[_Floats], _Gradients],
    observe: Callable[[_Floats], object] | None,
    start: _Floats,
    lb: _Floats,
    ub: _Floats,
    tol: float,
    max_iter: int,
    control: Control,
) -> dict[str, Any]: ...

"""Support vector machines, solved fast and proved optimal."""

from importlib import import_module
from types import ModuleType

from karush import _core
from karush._certificate import Certificate
from karush._classifiers import SVC, NuSVC
from karush._errors import NotSeparableError
from karush._linear import LinearSVC, LinearSVR, l1_min_c
from karush._loading import load
from karush._mps import MpsProblem, read_mps
from karush._one_class import OneClassSVM
from karush._qp import QpSolution, QpSolver, solve_lp, solve_qp
from karush._regressors import SVR, NuSVR
from karush._scipy import scipy_method
from karush._search import SVCCV, SVRCV, LinearSVCCV
from karush._smooth import KktReport, Minimum, check_kkt, minimize

__version__: str = _core.version

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "Certificate",
    "KktReport",
    "LinearSVC",
    "LinearSVCCV",
    "LinearSVR",
    "Minimum",
    "MpsProblem",
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "QpSolution",
    "QpSolver",
    "check_kkt",
    "l1_min_c",
    "load",
    "minimize",
    "read_mps",
    "scipy_method",
    "solve_lp",
    "solve_qp",
]

# Pickles then name each class by its public path, which does not change.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> ModuleType:
    """Import the modules that need an extra only on first use."""
    if name in ("plot", "dask", "onnx", "cvxpy"):
        return import_module(f"karush.{name}")
    raise AttributeError(f"module 'karush' has no attribute {name!r}")

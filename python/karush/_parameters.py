"""From an estimator's parameters to the library's options. The library checks the ranges."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from karush import _core
from karush._docs import add_shared_docs

_FLAG = (bool, np.bool_)
_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(
        ("C", "nu", "epsilon", "coef0", "tol", "cache_size"), ((float, int, Real), "a number")
    ),
    **dict.fromkeys(("degree", "max_iter"), ((int, Integral), "an integer")),
    **dict.fromkeys(
        ("probability", "shrinking", "break_ties", "warm_start", "fit_intercept"),
        (_FLAG, "True or False"),
    ),
    "rtol": ((Real,), "a number"),
    "verbose": ((Integral, *_FLAG), "an integer, True or False"),
    "device": ((str,), "'cpu' or 'cuda'"),
    "n_jobs": ((Integral, type(None)), "an integer or None"),
    "time_limit": ((Real, type(None)), "a number of seconds or None"),
}
_COPIED = {name for name in _KINDS if hasattr(_core.Options, name)}

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: _Class) -> _Class:
    """Make the annotated attributes the constructor's parameters, and complete the docstring."""
    dataclass(cls, kw_only=True, eq=False, repr=False)
    add_shared_docs(cls)
    return cls


def refuse(name: str, wanted: str, value: object) -> ValueError:
    return ValueError(f"{name} must be {wanted}, not {value!r}")


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise refuse(name, " or ".join(map(repr, choices)), value)


def is_sklearn_placeholder(value: object) -> bool:
    """From version 1.9, scikit-learn's default for `probability` is this word, and means False."""
    return isinstance(value, str) and value == "deprecated"


def check_types(**values: object) -> None:
    for name, value in values.items():
        if name in _KINDS and not isinstance(value, _KINDS[name][0]):
            raise refuse(name, _KINDS[name][1], value)


def make_options(formulation: str, values: Mapping[str, Any]) -> _core.Options:
    """Check the parameters' types, and copy those that the library knows by the same name."""
    options = _core.Options()
    options.formulation = formulation
    for name, value in values.items():
        if name == "probability" and is_sklearn_placeholder(value):
            continue
        if name in _KINDS and not isinstance(value, _KINDS[name][0]):
            check_types(**{name: value})
        if name in _COPIED:
            setattr(options, name, bool(value) if isinstance(value, np.bool_) else value)
    return options


def set_kernel(options: _core.Options, kernel: object, gamma: object, n_features: int) -> None:
    if not (callable(kernel) or isinstance(kernel, str)):
        raise refuse("kernel", "a name or a function", kernel)
    options.kernel = kernel if isinstance(kernel, str) else "precomputed"
    if isinstance(gamma, Real):
        options.gamma = float(gamma)
    elif not isinstance(gamma, str) or gamma not in ("scale", "auto"):
        raise refuse("gamma", "'scale', 'auto' or a number", gamma)
    elif gamma == "auto":
        options.gamma = 1 / n_features


def thread_count(n_jobs: int | None) -> int:
    """The library's count, in which 0 is all cores. As in joblib, -2 is all but one."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if n_jobs == 0:
        raise refuse("n_jobs", "positive, negative or None", n_jobs)
    return int(n_jobs if n_jobs > 0 else max(1, _core.available_cores() + 1 + n_jobs))

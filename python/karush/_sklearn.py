"""Fitted models to and from scikit-learn's estimators.

scikit-learn has no way to build a fitted SVM from its parts, so this reads and sets the private
attributes that its own `fit` sets.
"""

import copy
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import svm
from sklearn.utils.validation import check_is_fitted

from karush import _core
from karush._certificate import SOLVED
from karush._fitted import Fitted
from karush._parameters import make_options

_TYPES = {
    "svc": svm.SVC,
    "nu_svc": svm.NuSVC,
    "svr": svm.SVR,
    "nu_svr": svm.NuSVR,
    "one_class": svm.OneClassSVM,
    "linear_svc": svm.LinearSVC,
    "linear_svr": svm.LinearSVR,
}
_LINEAR_TYPES = (svm.LinearSVC, svm.LinearSVR)
_COPIED = ("classes_", "n_features_in_", "feature_names_in_")
#: Where scikit-learn keeps the training rows of a callable kernel.
_TRAINING_ROWS = "_BaseLibSVM__Xfit"
#: Marks an exported model whose labels were the most probable classes, so that they are again on
#: its way back. It holds the `_probA` array itself, which a refit replaces.
_BY_PROBABILITY = "_karush_labels_by_probability"


def _libsvm_sign(estimator: Any) -> int:
    """With two classes, scikit-learn's public attributes are LIBSVM's with the other sign."""
    return -1 if len(getattr(estimator, "classes_", ())) == 2 else 1


def _copy_attributes(source: Any, target: Any, names: tuple[str, ...]) -> None:
    for name in names:
        if hasattr(source, name):
            setattr(target, name, copy.copy(getattr(source, name)))


def _dense(matrix: Any) -> Any:
    return np.array(matrix.toarray() if sp.issparse(matrix) else matrix, dtype=float, order="C")


def _csr_with_every_entry(table: Any) -> Any:
    """scikit-learn reads a sparse `dual_coef_`'s data as a dense table, so zeros must be stored."""
    rows, columns = table.shape
    indices = np.tile(np.arange(columns), rows)
    return sp.csr_matrix((table.ravel(), indices, columns * np.arange(rows + 1)), table.shape)


def _export_kernel_model(ours: Any, theirs: Any) -> None:
    model, sign = _core.portable_form(ours._fitted.model), _libsvm_sign(ours)
    options, probability = model.options, model.options.probability
    if callable(ours.kernel):
        setattr(theirs, _TRAINING_ROWS, ours._training_rows)
    else:
        theirs.kernel, theirs.degree, theirs.coef0 = options.kernel, options.degree, options.coef0
    precomputed = options.kernel == "precomputed"
    theirs._gamma = options.gamma or 0.0
    # A model from a file takes both kinds of rows, and in scikit-learn only a sparse one does.
    theirs._sparse = ours._fitted.sparse is not False and not precomputed
    fitted = Fitted(model, theirs._sparse)
    theirs.shape_fit_ = getattr(
        ours, "shape_fit_", (model.columns if precomputed else 0, model.columns)
    )
    theirs.support_ = fitted.support.copy()
    theirs.support_vectors_ = fitted.support_vectors.copy()
    table = _dense(fitted.dual_coef)
    theirs.dual_coef_ = _csr_with_every_entry(table) if theirs._sparse else table
    theirs._dual_coef_ = sign * theirs.dual_coef_
    theirs._intercept_ = sign * theirs.intercept_
    counts = model.support_counts().astype(np.int32)
    # LIBSVM counts two classes in a model that has none.
    theirs._n_support = counts.repeat(1 if hasattr(ours, "classes_") else 2)
    theirs._num_iter = np.atleast_1d(theirs.n_iter_)
    theirs.fit_status_ = int(ours.certificate_.status not in (*SOLVED, "not_optimal"))
    sigmoids = np.reshape([m.sigmoid() for m in model.machines() if probability], (-1, 2))
    theirs._probA, theirs._probB = -sigmoids[:, 0], -sign * sigmoids[:, 1]
    theirs.probability = theirs._effective_probability = probability
    if options.labels_by_probability:
        setattr(theirs, _BY_PROBABILITY, theirs._probA)
    _copy_attributes(ours, theirs, ("class_weight_", "offset_"))


def _export_linear_model(ours: Any, theirs: Any) -> None:
    """Without an intercept, sparse rows often have a decision value of exactly 0.

    scikit-learn gives those the first of two classes. Where this model gives them the second, a
    tiny intercept does the same there.
    """
    theirs.coef_ = ours.coef_.copy()
    model = ours._fitted.model
    if len(model.classes()) == 2 and theirs.intercept_[0] == 0:
        label = model.predict(sp.csr_matrix((1, model.columns)), ours._control())[0]
        if label == model.classes()[1]:
            theirs.intercept_[0] = np.finfo(np.float32).tiny


def to_sklearn(ours: Any) -> Any:
    options = ours._fitted.model.options
    ours._fitted.require_plain_rows("scikit-learn's estimator")
    if options.kernel in ("tanimoto", "laplacian"):
        raise ValueError(f"scikit-learn's estimators have no {options.kernel} kernel")
    if ours._fitted.model.targets > 1:
        raise ValueError("scikit-learn's estimators cannot hold many targets")
    theirs = _TYPES[options.formulation]()
    is_linear = isinstance(theirs, _LINEAR_TYPES)
    if is_linear and options.probability:
        raise ValueError(
            "scikit-learn's LinearSVC has no probabilities; fit with probability=False"
        )
    parameters = ours._parameters()
    for name in theirs.get_params():
        # A search has no parameter for what it chose.
        value = parameters.get(name, getattr(options, name, None))
        if value is not None:
            setattr(theirs, name, copy.copy(value))
    _copy_attributes(ours, theirs, (*_COPIED, "intercept_", "n_iter_"))
    if is_linear:
        _export_linear_model(ours, theirs)
    else:
        _export_kernel_model(ours, theirs)
    return theirs


def _support_counts(theirs: Any) -> Any:
    counts = theirs.n_support_ if hasattr(theirs, "classes_") else [len(theirs.support_)]
    return np.array(counts, np.uint32)


def _kernel_machines(theirs: Any, probability: bool) -> list[tuple[Any, Any, float, float, float]]:
    """Each machine's support, coefficients, bias and sigmoid. The reverse of `Fitted.dual_coef`."""
    table, counts = _dense(theirs.dual_coef_), _support_counts(theirs)
    own_class = np.repeat(np.arange(len(counts)), counts)
    machines = []
    for m, (first, second) in enumerate(list(combinations(range(len(counts)), 2)) or [(0, 1)]):
        columns = np.flatnonzero((own_class == first) | (own_class == second))
        coefficients = table[np.where(own_class[columns] == first, second - 1, first), columns]
        used = coefficients != 0
        slope = -theirs._probA[m] if probability else 0.0
        offset = -_libsvm_sign(theirs) * theirs._probB[m] if probability else 0.0
        support = columns[used].astype(np.uint32)
        machines.append((support, coefficients[used], theirs.intercept_[m], slope, offset))
    return machines


def _import_kernel_model(ours: Any, theirs: Any, options: _core.Options, codes: Any) -> _core.Model:
    if codes.size and len(theirs.n_support_) != codes.size:
        raise ValueError(
            "this estimator was fitted with a class whose sample_weight is all zero, and its "
            "classes_ do not match its machines; fit it without those rows"
        )
    vectors = theirs.support_vectors_
    if options.kernel == "precomputed":
        vectors = sp.csr_matrix((len(theirs.support_), theirs.shape_fit_[0]))
    elif options.kernel != "linear":
        options.gamma = float(theirs._gamma)
    if callable(theirs.kernel):
        ours._training_rows = getattr(theirs, _TRAINING_ROWS)
    # The problem that scikit-learn solved, for `verify`: its NuSVC ignores class weights.
    weights = theirs.class_weight_ if options.formulation == "svc" else np.ones(codes.size)
    options.balance_classes = False
    options.class_weight = {c: w for c, w in zip(codes, weights, strict=True) if w != 1}
    if options.probability:
        is_ours = getattr(theirs, _BY_PROBABILITY, None) is theirs._probA
        ours.predict_by = options.predict_by = "probability" if is_ours else "votes"
    keeps_w = options.kernel == "linear" and len(theirs.support_) and not sp.issparse(vectors)
    return _core.assemble_model(
        options,
        codes,
        np.asarray(weights, dtype=float),
        _kernel_machines(theirs, options.probability),
        vectors if sp.issparse(vectors) else _dense(vectors),
        theirs.support_.astype(np.uint32),
        _support_counts(theirs),
        _dense(theirs.coef_).ravel() if keeps_w else np.empty(0),
    )


def _import_linear_model(theirs: Any, options: _core.Options, codes: Any) -> _core.Model:
    """scikit-learn keeps w alone: no multipliers, and no factors for 'balanced' classes."""
    w = np.atleast_2d(_dense(theirs.coef_))
    no_rows = np.empty(0, np.uint32)
    unknown = np.nan if options.balance_classes else 1.0
    return _core.assemble_model(
        options,
        codes,
        np.array([options.class_weight.get(code, unknown) for code in codes], dtype=float),
        [(no_rows, np.empty(0), b, 0.0, 0.0) for b in np.broadcast_to(theirs.intercept_, len(w))],
        np.empty((0, w.shape[1])),
        no_rows,
        np.zeros(max(codes.size, 1), np.uint32),
        w.ravel(),
    )


def from_sklearn(cls: Any, theirs: Any) -> Any:
    expected = _TYPES[cls._formulation]
    if not isinstance(theirs, expected):
        raise TypeError(
            f"{cls.__name__}.from_sklearn takes a fitted sklearn.svm.{expected.__name__}, "
            f"not {type(theirs).__module__}.{type(theirs).__name__}"
        )
    check_is_fitted(theirs)
    ours = cls()
    if missing := expected().get_params().keys() - ours.get_params().keys():
        plain = expected.__name__
        raise TypeError(f"{cls.__name__} has no {min(missing)}; use karush.{plain}.from_sklearn")
    parameters = {name: copy.copy(getattr(theirs, name)) for name in expected().get_params()}
    is_linear = isinstance(theirs, _LINEAR_TYPES)
    if is_linear:
        parameters["intercept_scaling"] = 1  # It is already part of `intercept_`.
    elif "probability" in parameters:
        parameters["probability"] = bool(theirs._probA.size)
    ours.set_params(**parameters)

    options = make_options(cls._formulation, ours._parameters())
    _copy_attributes(theirs, ours, (*_COPIED, "shape_fit_"))
    classes = getattr(theirs, "classes_", np.empty(0))
    # Each label twice, as labels that are all different would look like a regression's targets.
    ours._complete_options(options, classes.repeat(2), getattr(theirs, "n_features_in_", 1))
    codes = ours._labels(classes)
    if is_linear:
        ours._fitted_model = Fitted(_import_linear_model(theirs, options, codes), None)
    else:
        model = _import_kernel_model(ours, theirs, options, codes)
        ours._fitted_model = Fitted(model, bool(theirs._sparse))
    return ours

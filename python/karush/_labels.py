"""A classifier's own labels, class weights and probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from karush import _core
from karush._arrays import Floats
from karush._base import BaseSVM
from karush._parameters import is_sklearn_placeholder, parameters, refuse, require_choice

#: For the kinds of label that JSON lacks, a type from which NumPy restores them.
_JSON_TYPES = {"S": str, "M": str, "m": np.int64}


def _exact_in_float64(classes: NDArray[Any]) -> bool:
    return classes.dtype.kind in "iuf" and bool(np.all((classes > -(2**53)) & (classes < 2**53)))


def _codes(classes: NDArray[Any]) -> Floats:
    """The library's label for each class: the number itself, or else its index."""
    return (classes if _exact_in_float64(classes) else np.arange(len(classes))).astype(float)


def _classes_of(y: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn's check is slow, and cannot object to a few whole numbers."""
    classes = np.unique(y) if y.dtype.kind in "biuf" else y
    if y.dtype.kind not in "biuf" or 2 * len(classes) > len(y) or (classes % 1).any():
        check_classification_targets(y)
        return np.unique(y)
    return classes


@parameters
class BaseClassifier(ClassifierMixin, BaseSVM):
    class_weight: Mapping[Any, float] | str | None = None
    probability: bool = False
    predict_by: str = "auto"
    random_state: int | np.random.RandomState | None = None

    @property
    def class_weight_(self) -> Floats:
        weights = self._fitted.model.class_weights()
        return weights if self._fitted.model.targets == 1 else weights.reshape(-1, 2)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row the class with the highest decision value, but see `predict_by`."""
        codes = self._run(_core.Model.predict, X)
        labels: NDArray[Any] = self.classes_[self._fitted.classes.searchsorted(codes)]
        return labels

    def _has_probabilities(self) -> bool:
        if not self.probability or is_sklearn_placeholder(self.probability):
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability. Requires ``probability=True``.

        There is a column for each class or, with many labels, for the probability that each is 1.
        """
        if not self._fitted.model.options.probability:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        both = self._run(_core.Model.probabilities, X)
        return both if self._fitted.model.targets == 1 else both[:, 1::2].copy()

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Give the logarithm of `predict_proba`."""
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        super()._complete_options(options, y, n_features)
        classes = _classes_of(y) if y.ndim == 1 else np.arange(2)
        # As in scikit-learn, the classes of many labels are the numbers of their columns.
        self.classes_ = classes if y.ndim == 1 else np.arange(y.shape[1])
        require_choice("predict_by", self.predict_by, ("auto", "votes", "probability"))
        options.predict_by = self.predict_by
        if options.probability:
            options.seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        weights = self.class_weight
        if isinstance(weights, Mapping):
            code_of = dict(zip(classes.tolist(), _codes(classes), strict=True))
            # An unknown key may be a class that a fold lacks. It is taken as a mistake only if
            # some class has no key, or if there are many labels, whose classes are 0 and 1.
            if weights.keys() - code_of.keys() and (y.ndim > 1 or code_of.keys() - weights.keys()):
                raise refuse("the keys of class_weight", f"among {list(code_of)}", list(weights))
            options.class_weight = {code_of[c]: float(weights[c]) for c in code_of if c in weights}
        elif weights is not None:
            if not isinstance(weights, str) or weights != "balanced":
                raise refuse("class_weight", "a dict, 'balanced' or None", weights)
            options.balance_classes = True

    def _labels(self, y: Any) -> Floats:
        if y.ndim == 2:
            return super()._labels(y)
        indices = np.minimum(np.searchsorted(self.classes_, y), len(self.classes_) - 1)
        if np.any(self.classes_[indices] != y):
            raise ValueError("y has a label that is not among the model's classes")
        labels: Floats = _codes(self.classes_)[indices]
        return labels

    def _notes(self) -> dict[str, Any]:
        if not _exact_in_float64(self.classes_):
            self._fitted.model.annotations.class_names = [str(label) for label in self.classes_]
        labels = self.classes_.astype(
            _JSON_TYPES.get(self.classes_.dtype.kind, self.classes_.dtype)
        )
        plain = [c.item() if isinstance(c, np.generic) else c for c in labels]
        return super()._notes() | {"classes": plain, "dtype": self.classes_.dtype.str}

    def _adopt(self, model: _core.Model, notes: dict[str, Any]) -> None:
        super()._adopt(model, notes)
        labels = notes.get("classes", model.annotations.class_names or model.classes())
        if "classes" not in notes and [str(c).lower() for c in labels] == ["false", "true"]:
            labels = [False, True]  # As pandas reads them.
        self.classes_ = np.array(labels, dtype=notes.get("dtype"))
        if model.targets > 1:
            self.classes_ = np.arange(model.targets)
        label_of = dict(zip(model.classes(), self.classes_.tolist(), strict=False))
        weights = {label_of[code]: weight for code, weight in model.options.class_weight.items()}
        self.class_weight = weights or ("balanced" if model.options.balance_classes else None)

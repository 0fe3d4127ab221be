"""Kernel classifiers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from karush import _core
from karush._arrays import Floats
from karush._kernel_base import BaseKernelSVM, SingleKernelSVM
from karush._labels import BaseClassifier
from karush._parameters import parameters, require_choice


@parameters
class BaseSVC(BaseClassifier, BaseKernelSVM):
    decision_function_shape: str = "ovr"
    break_ties: bool = False

    @property
    def n_iter_(self) -> NDArray[np.int64]:
        whole = self.certificate_
        return np.array([part.iterations for part in whole.parts or (whole,)])

    def decision_function(self, X: Any) -> Floats:
        """Evaluate the decision functions.

        Two classes have one value a row, positive for the second. For more, see
        `decision_function_shape`. Many labels have a column each.
        """
        by_class = self.decision_function_shape == "ovr" and len(self._fitted.classes) > 2
        return self._run(_core.Model.class_scores if by_class else _core.Model.decision_values, X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row the class with the most votes.

        With probabilities, `predict_by` says whether it is the most probable class instead.
        """
        by_votes = not self._fitted.model.options.labels_by_probability
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and by_votes and self._fitted.model.targets == 1:
            labels: NDArray[Any] = self.classes_[self._run(_core.Model.class_scores, X).argmax(1)]
            return labels
        return super().predict(X)

    def _complete_options(self, options: _core.Options, y: Any, n_features: int) -> None:
        super()._complete_options(options, y, n_features)
        require_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))


@parameters
class SVC(BaseSVC, SingleKernelSVM):
    """Support vector classification, with a soft or a hard margin.

    Many classes go one against one.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. ``float("inf")`` is the hard margin, which raises `NotSeparableError`
        if no hyperplane separates the classes.
    %class_weight%
    %probability%
    %classifier%
    %single_fit%

    Attributes
    ----------
    %attributes%
    %support%
    %classes%
    """

    _formulation = "svc"

    C: float = 1.0


@parameters
class NuSVC(BaseSVC, SingleKernelSVM):
    """Support vector classification, with a share of margin errors in place of C.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight is inside the margin, and at least this share is in
        support vectors.
    %class_weight%
    %probability%
    %classifier%
    %single_fit%

    Attributes
    ----------
    %attributes%
    %support%
    %classes%
    """

    _formulation = "nu_svc"

    nu: float = 0.5

"""The package's own exceptions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray


class NotSeparableError(ValueError):
    """A hard margin was asked for, and no hyperplane separates two of the classes.

    Attributes
    ----------
    weights : ndarray of shape (n_samples,)
        The witness. The weights of each of the two classes sum to 1, and the two weighted means
        coincide in the kernel's feature space.
    classes : tuple
        The labels of the two classes.
    """

    def __init__(
        self, message: str, weights: NDArray[np.float64], classes: tuple[Any, ...] = ()
    ) -> None:
        super().__init__(message, weights)
        self.weights = weights
        self.classes = classes

    def __str__(self) -> str:
        return str(self.args[0])


@contextmanager
def naming_classes(y: Any) -> Iterator[None]:
    """Add the user's labels to a `NotSeparableError`. The library may know only their indices."""
    try:
        yield
    except NotSeparableError as error:
        if y.ndim > 1:
            raise
        first, second = np.unique(y[error.weights > 0]).tolist()
        message = str(error).replace(":", f" ({first!r} from {second!r}):", 1)
        raise NotSeparableError(message, error.weights, (first, second)) from None

"""Pictures of fitted models. They need matplotlib: ``pip install karush[plot]``."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import check_array

from karush._arrays import Floats

__all__ = ["boundary", "complementarity", "tuning"]


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _literal(name: object) -> str:
    """A user's text must not be read as a formula."""
    return str(name).replace("$", r"\$")


def _has_support_vectors(X: Any, model: Any) -> bool:
    rows = sp.csr_matrix(X, dtype=float)[model.support_]
    vectors = sp.csr_matrix(model.support_vectors_)
    return rows.shape == vectors.shape and not (rows != vectors).nnz


def _alpha(model: Any, X: Any) -> Floats:
    """Each training row's multiplier, or with many classes its largest."""
    if not hasattr(model, "dual_coef_"):
        raise ValueError(
            f"this {type(model).__name__} has no support vectors to draw; give a fitted kernel "
            "estimator, or a pipeline's last step with its transformed rows"
        )
    n_samples = X.shape[0] if hasattr(X, "shape") else len(X)
    keeps_rows = not callable(model.kernel) and model.kernel != "precomputed"
    if model.support_.max(initial=-1) >= n_samples or (
        keeps_rows and not _has_support_vectors(X, model)
    ):
        raise ValueError("X must be the rows that the model was trained on, in the same order")
    table = model.dual_coef_.toarray() if sp.issparse(model.dual_coef_) else model.dual_coef_
    alpha = np.zeros(n_samples)
    alpha[model.support_] = np.abs(table).max(axis=0)
    return alpha


def _like(X: Any, points: Floats) -> Any:
    """The points as a data frame if X is one, so that the model finds its column names."""
    return type(X)(points, columns=X.columns) if hasattr(X, "iloc") else points


def _draw_regions(ax: Axes, model: Any, X: Any, points: Floats) -> list[Line2D]:
    low, high = points.min(axis=0), points.max(axis=0)
    pad = np.where(high > low, (high - low) / 8, 1)
    u, v = np.meshgrid(*np.linspace(low - pad, high + pad, 300).T)
    grid = _like(X, np.c_[u.ravel(), v.ravel()])
    classes = getattr(model, "classes_", ())
    if len(classes) > 2:
        winners = np.searchsorted(classes, model.predict(grid)).reshape(u.shape)
        for place in range(len(classes)):
            ax.contourf(u, v, winners == place, [0.5, 1.5], colors=f"C{place}", alpha=0.15)
        return []
    values = model.decision_function(grid).reshape(u.shape)
    reach = np.abs(values).max() + 1
    shades = ["C0", "C1"] if len(classes) else ["white", "C0"]
    ax.contourf(u, v, values, [-reach, 0, reach], colors=shades, alpha=0.1)
    ax.contour(u, v, values, [0], colors="black", linewidths=1.5)
    keys = [Line2D([], [], color="black", label="boundary")]
    if len(classes):
        ax.contour(u, v, values, [-1, 1], colors="black", linewidths=0.8, linestyles="dashed")
        keys.append(Line2D([], [], color="black", lw=0.8, ls="--", label="supporting hyperplanes"))
    return keys


def boundary(model: Any, X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the boundary, its supporting hyperplanes, and the support vectors sized by α.

    Parameters
    ----------
    model : SVC, NuSVC, SVCCV or OneClassSVM
        Fitted to two features. With more than two classes, their regions are drawn instead.
    X, y
        The training rows, and a classifier's labels.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
    """
    points = check_array(X.toarray() if sp.issparse(X) else X)
    alpha = _alpha(model, points)
    if points.shape[1] != 2 or is_regressor(model):
        raise ValueError("boundary needs a classifier of two features; complementarity takes any")
    if is_classifier(model) and y is None:
        raise ValueError("boundary needs a classifier's labels, y")
    ax = _axes(ax)
    keys: list[Any] = _draw_regions(ax, model, X, points)
    for place, label in enumerate(getattr(model, "classes_", ["rows"])):
        own = points[np.ravel(np.asarray(y)) == label] if is_classifier(model) else points
        keys.insert(
            place, ax.scatter(own[:, 0], own[:, 1], s=14, color=f"C{place}", label=_literal(label))
        )
    sizes = 30 + 220 * alpha[alpha > 0] / alpha.max(initial=1e-300)
    u, v = points[alpha > 0].T
    keys.append(
        ax.scatter(u, v, sizes, fc="none", ec="black", lw=0.8, label="support vectors, by α")
    )
    x_name, y_name = getattr(model, "feature_names_in_", ("x₁", "x₂"))
    ax.set(xlabel=_literal(x_name), ylabel=_literal(y_name))
    ax.legend(
        handles=keys, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    return ax


def complementarity(
    model: Any, X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw each training row's α against its margin, in any dimension.

    At the optimum the rows form a step: α is 0 clear of the margin, at its bound inside it, and in
    between only exactly on it.

    Parameters
    ----------
    model : kernel estimator
        A regressor, a one-class model, or a classifier of two classes.
    X, y
        The training rows, and their labels or targets.
    ax : matplotlib Axes, default=None

    Returns
    -------
    matplotlib Axes
    """
    alpha = _alpha(model, X)
    if y is None and (is_classifier(model) or is_regressor(model)):
        raise ValueError("complementarity needs the training labels, y")
    if is_classifier(model):
        if len(model.classes_) > 2:
            raise ValueError("complementarity draws one pair of classes; fit a model to two")
        sign = np.where(np.ravel(np.asarray(y)) == model.classes_[1], 1, -1)
        margins, edge, name = sign * model.decision_function(X), 1.0, "margin, y · f(x)"
    elif is_regressor(model):
        edge = getattr(model, "epsilon_", None) or getattr(model, "epsilon", 0.0)
        margins, name = np.abs(np.ravel(np.asarray(y)) - model.predict(X)), "error, |y − f(x)|"
    else:
        margins, edge, name = model.decision_function(X), 0.0, "f(x)"
    ax = _axes(ax)
    ax.axvline(edge, color="black", lw=0.8, ls="--")
    for rows, label, color in ((alpha == 0, "α = 0", "C7"), (alpha > 0, "support vectors", "C3")):
        ax.scatter(margins[rows], alpha[rows], s=14, color=color, alpha=0.6, label=label)
    ax.set(xlabel=name, ylabel="multiplier, α")
    ax.legend(fontsize="small", frameon=False)
    return ax


def tuning(search: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a search's cross-validated scores over C and γ, with the best one outlined.

    Parameters
    ----------
    search : SVCCV or SVRCV
        Fitted.
    ax : matplotlib Axes, default=None

    Returns
    -------
    matplotlib Axes
    """
    if not hasattr(search, "cv_results_"):
        raise ValueError("tuning needs a fitted SVCCV or SVRCV")
    results = search.cv_results_
    costs, gammas = np.unique(results["param_C"]), np.unique(results.get("param_gamma", []))
    scores = results["mean_test_score"].reshape(len(costs), -1)
    ax = _axes(ax)
    # The colours go to the better scores, whose differences are the ones that matter.
    image = ax.imshow(scores, origin="lower", aspect="auto", vmin=np.quantile(scores, 0.25))
    for (i, j), score in np.ndenumerate(scores):
        color = "black" if np.asarray(image.norm(score)) > 0.6 else "white"
        ax.text(j, i, f"{score:.3f}", ha="center", va="center", color=color, fontsize="small")
    row, column = divmod(search.best_index_, scores.shape[1])
    ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, ec="red", lw=2))
    ax.set_yticks(range(len(costs)), [f"{C:g}" for C in costs])
    ax.set_xticks(range(len(gammas)), [f"{gamma:.3g}" for gamma in gammas])
    title = "Cross-validated " + ("accuracy" if is_classifier(search) else "R²")
    ax.set(xlabel="γ" if len(gammas) else "", ylabel="C", title=title)
    return ax

"""Pictures of fitted models. They need matplotlib: ``pip install karush[plot]``.

Each function draws on `ax`, or on a new figure if that is None, and returns the Axes.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array
from sklearn.utils.validation import check_is_fitted

import karush
from karush._arrays import Floats
from karush._fitted import RowMargins

__all__ = ["boundary", "complementarity", "shapley", "tube", "tuning"]


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _literal(name: object) -> str:
    """A user's text must not be read as a formula."""
    return str(name).replace("$", r"\$")


def _last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """The SVM inside any searches and pipelines, and the rows as it receives them."""
    while not hasattr(model, "explain"):
        if isinstance(model, Pipeline):
            model, X = model[-1], model[:-1].transform(X) if len(model) > 1 else X
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif hasattr(model, "dual_coef_") and hasattr(karush, type(model).__name__):
            model = getattr(karush, type(model).__name__).from_sklearn(model)
        else:
            raise ValueError(
                f"this {type(model).__name__} has no support vectors to draw; give a fitted "
                "estimator, or a pipeline or a search that ends in one"
            )
    return model, X


def _explain(model: Any, X: Any, y: ArrayLike | None) -> RowMargins:
    svm, rows = _last_step(model, X)
    check_is_fitted(svm)
    if svm._fitted.model.targets > 1:
        raise ValueError("the picture is of one target; fit a model to one column of y")
    if y is None and (is_classifier(svm) or is_regressor(svm)):
        raise ValueError("the picture needs the training labels, y")
    try:
        margins: RowMargins = svm.explain(rows, y)
    except ValueError as error:
        raise ValueError(
            f"X and y must be those that the model was trained on, in the same order: {error}"
        ) from None
    return margins


def _points(X: Any) -> Floats:
    points: Floats = check_array(X.toarray() if sp.issparse(X) else X)
    return points


def _in_columns(model: Any, X: Any, count: int) -> tuple[Any, Any]:
    """The model and its rows or, if only a pipeline's last step has `count` columns, that step."""
    svm, rows = _last_step(model, X)
    return (svm, rows) if np.shape(X)[1:] != (count,) == np.shape(rows)[1:] else (model, X)


def _ring_support_vectors(ax: Axes, u: Floats, v: Floats, alpha: Floats) -> Any:
    used = alpha > 0
    sizes = 30 + 220 * alpha[used] / alpha.max(initial=1e-300)
    label = "support vectors, by α"
    return ax.scatter(u[used], v[used], sizes, fc="none", ec="black", lw=0.8, label=label)


def _add_legend(ax: Axes, keys: list[Any]) -> None:
    ax.legend(
        handles=keys, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )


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
        for c in range(len(classes)):
            ax.contourf(u, v, winners == c, [0.5, 1.5], colors=f"C{c}", alpha=0.15)
        return []
    values = model.decision_function(grid).reshape(u.shape)
    largest = np.abs(values).max() + 1
    shades = ["C0", "C1"] if len(classes) else ["white", "C0"]
    ax.contourf(u, v, values, [-largest, 0, largest], colors=shades, alpha=0.1)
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
    model : classifier or OneClassSVM, or a Pipeline or a search that ends in one
        Fitted to two features, or a pipeline that reduces the rows to two. With more than two
        classes, their regions are drawn instead, and each row's largest α.
    X, y
        The training rows, and a classifier's labels.
    """
    model, X = _in_columns(model, X, 2)
    if np.shape(X)[1:] != (2,) or is_regressor(model):
        raise ValueError(
            "boundary needs a classifier of two features; complementarity takes any number, and "
            "tube draws a regression"
        )
    points = _points(X)
    alpha = _explain(model, X, y).alpha.reshape(len(points), -1).max(axis=1)
    ax = _axes(ax)
    keys: list[Any] = _draw_regions(ax, model, X, points)
    for c, label in enumerate(getattr(model, "classes_", ["rows"])):
        own = points[np.ravel(np.asarray(y)) == label] if is_classifier(model) else points
        keys.insert(c, ax.scatter(own[:, 0], own[:, 1], s=14, color=f"C{c}", label=_literal(label)))
    keys.append(_ring_support_vectors(ax, points[:, 0], points[:, 1], alpha))
    x_name, y_name = getattr(X, "columns", getattr(model, "feature_names_in_", ("x₁", "x₂")))
    ax.set(xlabel=_literal(x_name), ylabel=_literal(y_name))
    _add_legend(ax, keys)
    return ax


def tube(model: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a regression function, its tube of half-width ε, and the support vectors sized by α.

    Parameters
    ----------
    model : regressor, or a Pipeline or a search that ends in one
        With one feature, that is the horizontal axis. With more, the prediction is.
    X, y
        The training rows and their targets.
    """
    model, X = _in_columns(model, X, 1)
    if not is_regressor(model):
        raise ValueError("tube needs a regressor; boundary draws a classifier")
    alpha, margin, _ = _explain(model, X, y)
    targets, predicted = np.ravel(np.asarray(y, dtype=float)), model.predict(X)
    epsilon = margin[0] + abs(targets[0] - predicted[0])
    if np.shape(X)[1:] == (1,):
        u, name = _points(X)[:, 0], _literal(getattr(X, "columns", ["x"])[0])
        grid = np.linspace(u.min(), u.max(), 400)
        curve = model.predict(_like(X, grid[:, None]))
    else:
        u, name = predicted, "prediction, f(x)"
        grid = curve = np.array([u.min(), u.max()])
    ax = _axes(ax)
    label = f"tube, ε = {epsilon:.3g}"
    keys = [
        ax.scatter(u, targets, s=14, color="C0", label="rows", zorder=1.5),
        *ax.plot(grid, curve, color="black", lw=1.5, label="f(x)"),
        ax.fill_between(grid, curve - epsilon, curve + epsilon, fc="C1", alpha=0.25, label=label),
        _ring_support_vectors(ax, u, targets, alpha),
    ]
    ax.set(xlabel=name, ylabel=_literal(getattr(y, "name", None) or "y"))
    _add_legend(ax, keys)
    return ax


def complementarity(
    model: Any, X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw each training row's α against its margin, in any dimension.

    At the optimum the rows form a step: α is 0 clear of the margin, at its bound inside it, and in
    between only exactly on it.

    Parameters
    ----------
    model : estimator, or a Pipeline or a search that ends in one
        A regressor, a one-class model, or a classifier of two classes.
    X, y
        The training rows, and their labels or targets.
    """
    alpha, margins, _ = _explain(model, X, y)
    if alpha.ndim > 1:
        raise ValueError("complementarity draws one pair of classes; fit a model to two")
    edge, name = (1.0, "margin, y · f(x)") if is_classifier(model) else (0.0, "f(x)")
    if is_regressor(model):
        errors = np.abs(np.ravel(np.asarray(y)) - model.predict(X))
        margins, edge, name = errors, margins[0] + errors[0], "error, |y − f(x)|"
    ax = _axes(ax)
    ax.axvline(edge, color="black", lw=0.8, ls="--")
    for rows, label, color in ((alpha == 0, "α = 0", "C7"), (alpha > 0, "support vectors", "C3")):
        ax.scatter(margins[rows], alpha[rows], s=14, color=color, alpha=0.6, label=label)
    ax.set(xlabel=name, ylabel="multiplier, α")
    ax.legend(fontsize="small", frameon=False)
    return ax


def shapley(values: ArrayLike, X: Any = None, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """Draw Shapley values by column, the weightiest on top: a bar for one row, or a dot for each.

    Parameters
    ----------
    values : array of shape (n_samples, n_features) or (n_features,)
        From `shapley_values`. Of several machines take one, as in ``values[..., 0]``.
    X : array-like, sparse matrix or data frame, default=None
        The rows that were explained. It names the columns, and its numbers colour the dots.
    top : int, default=10
        The most columns to draw.
    """
    if np.ndim(values) not in (1, 2):
        raise ValueError("values must be one machine's from shapley_values, as in values[..., 0]")
    shares = np.atleast_2d(np.asarray(values, dtype=float))
    if X is not None and (1, *np.shape(X))[-2:] != shares.shape:
        raise ValueError(f"X has shape {np.shape(X)}, and its values {np.shape(values)}")
    columns = np.argsort(-np.abs(shares).mean(axis=0), kind="stable")[:top]
    names = X.axes[-1] if hasattr(X, "axes") else getattr(X, "columns", range(shares.shape[1]))
    ax = _axes(ax)
    ax.axvline(0, color="black", lw=0.8)
    if len(shares) == 1:
        own = shares[0, columns]
        ax.barh(range(len(columns)), own, color=np.where(own > 0, "C3", "C0"))
    else:
        offsets = np.random.default_rng(0).uniform(-0.3, 0.3, len(shares))
        for line, j in enumerate(columns):
            cells: Any = np.zeros(len(shares)) if X is None else _safe_indexing(X, int(j), axis=1)
            cells = np.ravel(cells.toarray() if sp.issparse(cells) else cells)
            ranks = (
                rankdata(cells, nan_policy="omit") / len(cells)
                if cells.dtype.kind in "biuf"
                else np.full(len(cells), np.nan)
            )
            colours = plt.get_cmap("coolwarm").with_extremes(bad="grey")(ranks)
            ax.scatter(shares[:, j], line + offsets, s=12, c="C0" if X is None else colours)
    ax.set_yticks(range(len(columns)), [_literal(names[j]) for j in columns])
    legend = (
        " (red: the column is high; blue: it is low)" if len(shares) > 1 and X is not None else ""
    )
    ax.set(xlabel=f"Shapley value{legend}", ylim=(len(columns) - 0.5, -0.5))
    return ax


def tuning(search: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a search's cross-validated scores over C and γ, with the best one outlined.

    Parameters
    ----------
    search : SVCCV, SVRCV or LinearSVCCV, or a Pipeline that ends in one
        Fitted. If ε was searched too, the picture is of its best value.
    """
    search = search[-1] if isinstance(search, Pipeline) else search
    best = getattr(search, "best_params_", {})
    if "C" not in best:
        raise ValueError("tuning needs a fitted search over C, such as SVCCV or SVRCV")
    points, means = search.cv_results_["params"], search.cv_results_["mean_test_score"]
    costs, gammas = (sorted({p[name] for p in points if name in p}) for name in ("C", "gamma"))

    def cell(point: dict[str, Any]) -> tuple[int, int]:
        return costs.index(point["C"]), gammas.index(point["gamma"]) if "gamma" in point else 0

    scores = np.full((len(costs), len(gammas) or 1), np.nan)
    for point, mean in zip(points, means, strict=True):
        if all(point.get(name) == best[name] for name in best.keys() - {"C", "gamma"}):
            scores[cell(point)] = mean
    ax = _axes(ax)
    # The colours go to the better scores, whose differences are the ones that matter.
    image = ax.imshow(scores, origin="lower", aspect="auto", vmin=np.nanquantile(scores, 0.25))
    for (i, j), score in np.ndenumerate(scores):
        color = "black" if np.asarray(image.norm(score)) > 0.6 else "white"
        ax.text(j, i, f"{score:.3f}", ha="center", va="center", color=color, fontsize="small")
    row, column = cell(best)
    ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, ec="red", lw=2))
    ax.set_yticks(range(len(costs)), [f"{C:g}" for C in costs])
    ax.set_xticks(range(len(gammas)), [f"{gamma:.3g}" for gamma in gammas])
    scoring = search.scoring or ("accuracy" if is_classifier(search) else "R²")
    title = f"Cross-validated {scoring if isinstance(scoring, str) else 'score'}"
    title += f" at ε = {best['epsilon']:g}" if "epsilon" in best else ""
    ax.set(xlabel="γ" if len(gammas) else "", ylabel="C", title=title)
    return ax

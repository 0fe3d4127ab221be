"""Time karush beside oneDAL and LIBSVM on the same arrays, and check every answer the same way.

    python benchmarks/kernel_svm.py DATA_FOLDER [SUITE or WORKLOAD ...] [--peers onedal libsvm]

The folder holds files of the LIBSVM data collection under their own names, plain or as .xz.
Workloads whose files are absent are skipped. oneDAL needs `pip install scikit-learn-intelex`.
"""

import argparse
import importlib
import multiprocessing
import statistics
import time
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from matplotlib.figure import Figure
from sklearn.metrics.pairwise import rbf_kernel

from workloads import SUITES, WORKLOADS, Split, Workload, chosen_workloads

#: oneDAL is fastest in float32.
SOLVERS = {
    "karush": ("karush", np.float64),
    "onedal": ("sklearnex.svm", np.float32),
    "libsvm": ("sklearn.svm", np.float64),
}
NAMES = {"onedal": "oneDAL", "libsvm": "LIBSVM"}


class Result(NamedTuple):
    fit: float
    predict: float
    score: float
    violation: float


def violation(X: Any, coef: Any, up: Any, down: Any, lower: Any, upper: Any, gamma: float) -> float:
    """LIBSVM's measure, for rows that aim at `up` when they rise and `down` when they fall."""
    used = np.flatnonzero(coef)
    blocks = range(0, X.shape[0], 2048)
    f = np.concatenate([rbf_kernel(X[i : i + 2048], X[used], gamma) @ coef[used] for i in blocks])
    rounding = 1e-6 * (upper - lower)  # A float32 solver rounds C.
    rise = (up - f)[coef < np.where(upper > 0, upper - rounding, 0)]
    fall = (down - f)[coef > np.where(lower < 0, lower + rounding, 0)]
    return float(rise.max() - fall.min())


def worst_violation(model: Any, X: Any, y: Any, workload: Workload) -> float:
    """Recomputed in float64 from the model's public attributes."""
    C, gamma = workload.C, workload.gamma
    dual = model.dual_coef_.toarray() if sp.issparse(model.dual_coef_) else model.dual_coef_
    table = np.zeros((len(dual), len(y)))
    table[:, np.asarray(model.support_, dtype=int)] = dual
    if workload.estimator == "SVR":
        coef, tube = table[0], model.epsilon
        up, down = y - np.where(coef < 0, -tube, tube), y + np.where(coef > 0, -tube, tube)
        return violation(X, coef, up, down, -C, C, gamma)
    classes, label = np.unique(y, return_inverse=True)
    worst = 0.0
    for i, j in combinations(range(len(classes)), 2):
        rows = np.flatnonzero((label == i) | (label == j))
        first = label[rows] == i
        sign = np.where(first == (len(classes) > 2), 1.0, -1.0)
        coef = np.where(first, table[j - 1, rows], table[i, rows])
        box = np.minimum(sign * C, 0), np.maximum(sign * C, 0)
        worst = max(worst, violation(X[rows], coef, sign, sign, *box, gamma))
    return worst


def measure(solver: str, workload: Workload, split: Split, repeat: int, cache: int) -> Result:
    module, dtype = SOLVERS[solver]
    X, y, X_test, y_test = split
    train, target, test = X.astype(dtype), y.astype(dtype), X_test.astype(dtype)
    fits, predictions = [], []
    for _ in range(repeat):
        model = workload.model(importlib.import_module(module), tol=1e-3, cache_size=cache)
        start = time.perf_counter()
        model.fit(train, target)
        fitted = time.perf_counter()
        model.predict(test)
        fits.append(fitted - start)
        predictions.append(time.perf_counter() - fitted)
    score = model.score(test, y_test)
    return Result(min(fits), min(predictions), score, worst_violation(model, X, y, workload))


def measure_apart(patience: float, *arguments: Any) -> Result | None:
    """In a process of its own, which is ended if it takes longer than `patience` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(measure, arguments).get(patience)
        except multiprocessing.TimeoutError:
            return None


def draw(ratios: dict[str, tuple[float, float]], peer: str, path: Path) -> None:
    figure = Figure(figsize=(1 + 0.7 * max(len(ratios), 6), 2.4), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(ratios))
    for shift, label, values in zip(
        (-0.2, 0.2), ("fit", "predict"), zip(*ratios.values(), strict=True), strict=True
    ):
        axes.bar_label(axes.bar(places + shift, values, 0.4, label=label), fmt="%.1f", fontsize=8)
    axes.set_xticks(places, list(ratios), fontsize=8)
    axes.set_ylabel(f"times as fast as {NAMES[peer]}")
    axes.axhline(1, color="grey", linewidth=0.5, zorder=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(SUITES | WORKLOADS)} [public]")
    parser.add_argument("--peers", nargs="+", choices=NAMES, default=["onedal"])
    parser.add_argument("--repeat", type=int, default=3, help="the best time counts")
    parser.add_argument("--cache", type=int, default=4000, help="megabytes for each solver")
    parser.add_argument("--patience", type=float, default=600, help="seconds for each solver")
    parser.add_argument("--chart", type=Path, help="where to draw the first peer's ratios")
    args = parser.parse_args()
    workloads = chosen_workloads(parser, args.workloads or ["public"])

    ratios: dict[str, dict[str, tuple[float, float]]] = {peer: {} for peer in args.peers}
    print("| workload | solver | fit s | ratio | predict s | ratio | score | KKT violation |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name, workload in workloads.items():
        try:
            split = workload.load(args.folder)
        except FileNotFoundError as error:
            print(f"| {name} | skipped: no {error.filename} |")
            continue
        for solver in ("karush", *args.peers):
            result = measure_apart(args.patience, solver, workload, split, args.repeat, args.cache)
            if result is None:
                print(f"| {name} | {solver} | not done in {args.patience:g} s |", flush=True)
                if solver == "karush":
                    break
                continue
            if solver == "karush":
                ours = result
            fit, predict = result.fit / ours.fit, result.predict / ours.predict
            ratios.get(solver, {})[name] = (fit, predict)
            print(
                f"| {name} | {solver} | {result.fit:.4f} | {fit:.1f} | {result.predict:.4f} "
                f"| {predict:.1f} | {result.score:.4f} | {result.violation:.1e} |",
                flush=True,
            )
    for peer, rows in ratios.items():
        if rows:
            fit, predict = map(statistics.geometric_mean, zip(*rows.values(), strict=True))
            print(f"\nGeometric mean over {peer}: fit {fit:.1f}×, predict {predict:.1f}×")
    if args.chart:
        draw(ratios[args.peers[0]], args.peers[0], args.chart)


if __name__ == "__main__":
    main()

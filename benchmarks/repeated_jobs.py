"""Time the small jobs that people repeat, in karush and in the fastest other way that we know.

    python benchmarks/repeated_jobs.py DATA_FOLDER [JOB ...]

Every setting is at its default. It needs skl2onnx, onnxruntime, liblinear-multicore and shap.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn import svm
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import permutation_test_score
from sklearn.preprocessing import normalize

import karush
from measuring import steady_seconds
from workloads import features, libsvm_files


class Pair(NamedTuple):
    """Two calls, whose results must have nearly the same `outcome`."""

    title: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    outcome: Callable[[Any], Any] = np.asarray


def beside_libsvm(title: str, job: Callable[[Any], Any]) -> Pair:
    return Pair(title, partial(job, karush), partial(job, svm))


def genes(_folder: Path) -> Iterator[Pair]:
    X, y = np.random.default_rng(0).standard_normal((100, 20_000)), np.arange(100) % 4
    yield Pair(
        "a linear kernel on 100 × 20,000, against X @ X.T and LIBSVM",
        lambda: karush.SVC(kernel="linear").fit(X, y).intercept_,
        lambda: svm.SVC(kernel="precomputed").fit(X @ X.T, y).intercept_,
    )


def permutations(_folder: Path) -> Iterator[Pair]:
    X, y, _, _ = features(64, 2300, "two classes")

    def scores(module: Any) -> Any:
        return permutation_test_score(module.SVC(kernel="linear"), X, y, n_permutations=40)[1]

    yield beside_libsvm("a permutation test on 64 × 2,300", scores)


def precomputed(_folder: Path) -> Iterator[Pair]:
    X, y, _, _ = features(6000, 20, "two classes")
    kernel = rbf_kernel(X.astype(float))
    yield beside_libsvm(
        "a precomputed kernel of 6,000 rows",
        lambda module: module.SVC(kernel="precomputed").fit(kernel, y).intercept_,
    )


def classes(_folder: Path) -> Iterator[Pair]:
    random, y = np.random.default_rng(0), np.tile(np.arange(300), 6)
    X = random.standard_normal((300, 128))[y] + random.standard_normal((len(y), 128))
    yield beside_libsvm(
        "300 classes of six rows", lambda module: module.SVC().fit(X, y).predict(X[:100])
    )


def targets(_folder: Path) -> Iterator[Pair]:
    X, _, X_test, _ = features(3000, 384, "two classes")
    Y = np.sin(X @ np.random.default_rng(0).normal(size=(384, 8)) / 10)

    def by_hand() -> Any:
        gamma = 1 / (384 * float(X.var()))
        K, K_test = (rbf_kernel(rows.astype(float), X, gamma) for rows in (X, X_test))
        return np.transpose([svm.SVR(kernel="precomputed").fit(K, y).predict(K_test) for y in Y.T])

    title = "eight targets on 3,000 × 384, against one kernel matrix and LIBSVM"
    yield Pair(title, lambda: karush.SVR().fit(X, Y).predict(X_test), by_hand)


def kernels(_folder: Path) -> Iterator[Pair]:
    random = np.random.default_rng(0)
    bits = 1.0 * (random.random((6000, 2048)) < 0.5 * random.random(2048) ** 16)
    scores = bits @ random.normal(size=2048)
    active = scores > np.median(scores)
    yield Pair(
        "the Tanimoto kernel on 6,000 × 2,048 bits, against karush's RBF",
        partial(karush.SVC(kernel="tanimoto").fit, bits, active),
        partial(karush.SVC().fit, bits, active),
        lambda model: model.score(bits, active) > 0.9,
    )
    for columns in 20, 200:
        X, y, _, _ = features(6000, columns, "two classes")
        yield Pair(
            f"the Laplacian kernel on 6,000 × {columns}, against its matrix and LIBSVM",
            partial(karush.SVC(kernel="laplacian", gamma="auto").fit, X, y),
            partial(lambda X, y: svm.SVC(kernel="precomputed").fit(laplacian_kernel(X), y), X, y),
            lambda model: model.intercept_,
        )


def shapley(_folder: Path) -> Iterator[Pair]:
    from shap import KernelExplainer

    X = np.random.default_rng(0).normal(size=(2000, 20))
    model = karush.SVR(epsilon=0).fit(X, np.sin(X[:, :5]).sum(axis=1))
    explainer = KernelExplainer(model.predict, X[:100])
    yield Pair(
        "Shapley values of a row, against shap's `KernelExplainer` on the same model",
        partial(model.shapley_values, X[-1:], X[:100]),
        partial(explainer.shap_values, X[-1:], silent=True, l1_reg=False),
    )


def one_row(_folder: Path) -> Iterator[Pair]:
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    X, y, X_test, _ = features(4000, 22, "two classes")
    model, requests = karush.SVC().fit(X, y), np.split(X_test[:500], 500)
    session = InferenceSession(to_onnx(svm.SVC().fit(X, y), X[:1]).SerializeToString())
    yield Pair(
        "one row at a time, against ONNX Runtime",
        lambda: [model.predict(row) for row in requests],
        lambda: [session.run(None, {"X": row})[0] for row in requests],
    )


def text_labels(folder: Path) -> Iterator[Pair]:
    X, y, _, _ = libsvm_files("sector", "sector", folder, dense=False)
    X = normalize(X)
    ours, theirs = (module.LinearSVC().fit(X[::2], y[::2]) for module in (karush, svm))
    title = "labelling sparse text among 105 classes, against scikit-learn"
    yield Pair(title, partial(ours.predict, X), partial(theirs.predict, X))


def _linear_pair(name: str, X: Any, y: Any, loss: str) -> Pair:
    """LIBLINEAR gets the loosest tolerance at which its objective is within 0.01% of karush's."""
    from liblinear import liblinearutil

    power, solver = (1, 3) if loss == "hinge" else (2, 2)
    problem = liblinearutil.problem(y, X)

    def objective(w: Any) -> float:
        return float(w @ w / 2 + np.sum(np.maximum(1 - y * (X @ w), 0) ** power))

    def ours() -> Any:
        return karush.LinearSVC(loss=loss, fit_intercept=False).fit(X, y).coef_[0]

    def theirs(tolerance: float) -> Any:
        model = liblinearutil.train(problem, f"-q -m 2 -s {solver} -e {tolerance}")
        w = np.zeros(X.shape[1])
        width = model.get_nr_feature()
        w[:width] = model.get_labels()[0] * np.ctypeslib.as_array(model.w, (width,))
        return w

    goal = 1.0001 * objective(ours())
    tolerance = next(t for t in np.logspace(-1, -7, 7) if objective(theirs(t)) <= goal)
    return Pair(
        f"`LinearSVC` on {name}, {loss}, against multi-core LIBLINEAR",
        ours,
        partial(theirs, tolerance),
        X.dot,
    )


def linear(folder: Path) -> Iterator[Pair]:
    for name in ("a9a", "reuters", "news20"):
        X, y, _, _ = libsvm_files(name, name, folder, dense=False)
        if name == "news20":
            X, y = normalize(X), np.where(y > 10, -1.0, 1.0)
        for loss in ("hinge", "squared_hinge"):
            yield _linear_pair(name, X, y, loss)


def main() -> None:
    every = (
        genes,
        permutations,
        precomputed,
        classes,
        targets,
        kernels,
        shapley,
        one_row,
        text_labels,
        linear,
    )
    jobs = {job.__name__: job for job in every}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(jobs)} [all]")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(jobs):
        parser.error(f"unknown jobs: {', '.join(sorted(unknown))}")

    print("| job | karush ms | peer ms | ratio |\n|---|--:|--:|--:|")
    for name in args.jobs or jobs:
        for title, *calls, outcome in jobs[name](args.folder):
            ours, theirs = (outcome(call()) for call in calls)
            if np.isclose(ours, theirs, atol=0.05).mean() < 0.98:
                raise RuntimeError(f"{title}: the answers differ")
            times = []
            for call in calls:
                time.sleep(0.3)  # Until the other's threads have stopped spinning.
                times.append(1000 * steady_seconds(call, 3))
            print(
                f"| {title} | {times[0]:.0f} | {times[1]:.0f} | {times[1] / times[0]:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Time what surrounds a plain kernel fit, beside scikit-learn where it has the same.

python benchmarks/tasks.py DATA_FOLDER [TASK ...]
"""

import argparse
import statistics
import warnings
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn import svm
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

import karush
from measuring import seconds
from workloads import PUBLIC, WIDE, libsvm_files


def threads(folder: Path) -> None:
    """Amdahl's law gives the serial share from the gain of a second thread."""
    for name, workload in list(PUBLIC.items())[:-1]:
        X, y, _, _ = workload.load(folder)
        make = partial(getattr(karush, workload.estimator), C=workload.C, gamma=workload.gamma)
        pairs = [[seconds(partial(make(n_jobs=n).fit, X, y), 1) for n in (1, 2)] for _ in range(3)]
        one, two = map(min, zip(*pairs, strict=True))
        print(f"{name}: {one:.2f} s, {two:.2f} s, {one / two:.2f}×, serial {2 * two / one - 1:.0%}")


def tight(folder: Path) -> None:
    for name in ("a9a", "ijcnn1"):
        X, y, _, _ = PUBLIC[name].load(folder)
        model = karush.SVC(C=PUBLIC[name].C, gamma=PUBLIC[name].gamma, tol=1e-8)
        time = seconds(partial(model.fit, X, y))
        print(f"{name}: {time:.2f} s to a violation of {model.certificate_.kkt_violation:.1e}")


def linear(folder: Path) -> None:
    for C in (1, 100):
        ratios = []
        for name in ("a9a", "w8a", "ijcnn1", "reuters"):
            X, y, _, _ = libsvm_files(name, name, folder, dense=False)
            ours = karush.LinearSVC(loss="hinge", C=C)
            theirs = svm.LinearSVC(loss="hinge", C=C, max_iter=20_000)
            own, peer = seconds(partial(ours.fit, X, y)), seconds(partial(theirs.fit, X, y), 1)
            ratios.append(peer / own)
            print(f"{name}, C = {C}: {own:.3f} s ({ours.certificate_.status}) against {peer:.3f} s")
        print(f"geometric mean at C = {C}: {statistics.geometric_mean(ratios):.1f}×")


def tuning(folder: Path) -> None:
    X, y, _, _ = PUBLIC["ijcnn1"].load(folder)
    grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": [0.125, 0.5, 2, 8, 32]}
    searches = {
        "SVCCV": karush.SVCCV(Cs=grid["C"], gammas=grid["gamma"]),
        "GridSearchCV over karush": GridSearchCV(karush.SVC(), grid, n_jobs=-1),
        "GridSearchCV over scikit-learn": GridSearchCV(svm.SVC(), grid, n_jobs=-1),
    }
    for name, search in searches.items():
        time = seconds(partial(search.fit, X[:10_000], y[:10_000]), 1)
        print(f"{name}: {time:.2f} s, best score {search.best_score_:.4f}")


def wide_tuning(folder: Path) -> None:
    from sklearnex.svm import SVC

    X, y = (part[:5000] for part in WIDE["embed2"].load(folder)[:2])
    grid = {"C": [0.25, 1, 4, 16, 64], "gamma": [0.25, 0.5, 1, 2, 4]}
    ours = karush.SVCCV(Cs=grid["C"], gammas=grid["gamma"])
    theirs = GridSearchCV(SVC(), grid)
    own = seconds(partial(ours.fit, X, y), 1)
    peer = seconds(partial(theirs.fit, X.astype("float32"), y), 1)
    print(f"SVCCV: {own:.1f} s, {ours.best_params_}; oneDAL: {peer:.1f} s, {theirs.best_params_}")


def floors(folder: Path) -> None:
    """The products among each machine's support vectors, once and in float64, at NumPy's rate."""
    square = np.random.default_rng(0).random((2000, 2000))
    rate = len(square) ** 3 / seconds(partial(np.matmul, square, square), 5)
    for name, workload in WIDE.items():
        X, y, _, _ = workload.load(folder)
        model = workload.model(karush).fit(X, y)
        uses = (model.dual_coef_ != 0).T
        # A row for each class, with the number of its support vectors against each other class.
        counts = np.array(
            [part.sum(axis=0) for part in np.split(uses, model.n_support_.cumsum()[:-1])]
        )
        sizes = [counts[i, j - 1] + counts[j, i] for i, j in combinations(range(len(counts)), 2)]
        products = np.sum(np.square(sizes or [len(uses)])) / 2
        print(f"{name}: {products * X.shape[1] / rate:.2f} s")


def probabilities(folder: Path) -> None:
    for name in ("a9a", "letter"):
        X, y, X_test, y_test = PUBLIC[name].load(folder)
        make = partial(karush.SVC, C=PUBLIC[name].C, gamma=PUBLIC[name].gamma, random_state=0)
        model = make(probability=True)
        cost = seconds(partial(model.fit, X, y)) / seconds(partial(make().fit, X, y))
        loss = log_loss(y_test, model.predict_proba(X_test))
        print(f"{name}: {cost:.2f} plain fits, test log loss {loss:.4f}")


if __name__ == "__main__":
    every = threads, tight, linear, tuning, wide_tuning, floors, probabilities
    tasks = {task.__name__: task for task in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", help=f"of {', '.join(tasks)} [all]")
    args = parser.parse_args()
    if unknown := set(args.tasks) - set(tasks):
        parser.error(f"unknown tasks: {', '.join(sorted(unknown))}")
    warnings.filterwarnings("ignore", "Liblinear failed to converge")
    for task in args.tasks or tasks:
        print(f"\n{task}", flush=True)
        tasks[task](args.folder)

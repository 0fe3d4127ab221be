"""Time LinearSVC beside scikit-learn's, with the defaults of each, and compare the objectives.

python benchmarks/linear.py DATA_FOLDER [SET ...]

Both objectives are evaluated here, with no penalty on the intercept.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

import karush
from measuring import seconds
from workloads import WIDE, libsvm_files

MODELS: dict[str, dict[str, str]] = {
    "hinge": {"loss": "hinge"},
    "squared": {"loss": "squared_hinge"},
    "l1": {"penalty": "l1"},
}
SPARSE_SETS = ["a9a", "reuters", "news20"]
EMBEDDED_SETS = ["embed2", "embed20"]


def objective(model: Any, X: Any, y: Any) -> float:
    values = X @ model.coef_.T + model.intercept_
    signs = np.where(y[:, None] == model.classes_[-values.shape[1] :], 1, -1)
    losses = np.maximum(1 - signs * values, 0) ** (1 if model.loss == "hinge" else 2)
    penalty = np.abs(model.coef_) if model.penalty == "l1" else model.coef_**2 / 2
    return float(penalty.sum() + model.C * losses.sum())


def load(name: str, folder: Path) -> tuple[Any, Any]:
    if name in SPARSE_SETS:
        return libsvm_files(name, name, folder, dense=False)[:2]
    return WIDE[name].load(folder)[:2]


def compare(label: str, settings: dict[str, str], X: Any, y: Any, threads: int | None) -> None:
    ours = karush.LinearSVC().set_params(n_jobs=threads, **settings)
    theirs = svm.LinearSVC(random_state=0, **settings)
    own, peer = seconds(partial(ours.fit, X, y), 2), seconds(partial(theirs.fit, X, y), 1)
    excess = objective(ours, X, y) / objective(theirs, X, y) - 1
    print(
        f"{label}: {own:.3f} s ({ours.certificate_.status}) against {peer:.3f} s, "
        f"{peer / own:.1f}×, objective {excess:+.1e} of theirs",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SPARSE_SETS + EMBEDDED_SETS)}")
    parser.add_argument("--threads", type=int, help="ours; scikit-learn's has one [all]")
    args = parser.parse_args()
    known = SPARSE_SETS + EMBEDDED_SETS
    if unknown := set(args.sets) - set(known):
        parser.error(f"unknown sets: {', '.join(sorted(unknown))}")
    warnings.filterwarnings("ignore", "Liblinear", ConvergenceWarning)
    for name in args.sets or known:
        rows, labels = load(name, args.folder)
        for kind, settings in MODELS.items():
            if kind != "l1" or name in SPARSE_SETS:
                compare(f"{name}, {kind}", settings, rows, labels, args.threads)

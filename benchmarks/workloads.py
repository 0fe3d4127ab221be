"""The benchmarks' data sets, and their RBF parameters."""

import gzip
import lzma
from argparse import ArgumentParser
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_files, make_classification, make_friedman1
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize, scale

from embeddings import packages

#: Debian's dataset-fashion-mnist.
FASHION = Path("/usr/share/datasets/fashion-mnist")

#: Training rows and labels, then test rows and labels.
Split = tuple[Any, Any, Any, Any]


class Workload(NamedTuple):
    load: Callable[[Path], Split]
    C: float
    gamma: float
    estimator: str = "SVC"
    epsilon: float | None = None

    def model(self, module: Any, **options: Any) -> Any:
        """The module's estimator, with the workload's parameters."""
        if self.epsilon is not None:
            options["epsilon"] = self.epsilon
        return getattr(module, self.estimator)(C=self.C, gamma=self.gamma, **options)


def _open(path: Path) -> Any:
    packed = path.with_name(path.name + ".xz")
    return lzma.open(packed) if packed.exists() else path.open("rb")


def libsvm_files(train: str, test: str, folder: Path, dense: bool = True) -> Split:
    with _open(folder / train) as first, _open(folder / test) as second:
        X, y, X_test, y_test = load_svmlight_files([first, second], zero_based=False)
    if dense:
        return X.toarray(), y, X_test.toarray(), y_test
    for rows in (X, X_test):  # The peers take no 64-bit indices.
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return X, y, X_test, y_test


def fashion(rows: int, _folder: Path) -> Split:
    def read(part: str, kind: str, header: int) -> Any:
        content = gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    X, X_test = (read(part, "images-idx3", 16).reshape(-1, 784) for part in ("train", "t10k"))
    y, y_test = (read(part, "labels-idx1", 8) for part in ("train", "t10k"))
    return X[:rows] / 255, y[:rows].astype(float), X_test / 255, y_test.astype(float)


def housing(folder: Path) -> Split:
    with _open(folder / "housing.csv") as file:
        table = pd.read_csv(file).dropna().select_dtypes("number").sample(frac=1, random_state=0)
    table = (table - table.mean()) / table.std()
    y = table.pop("median_house_value").to_numpy()
    X = np.ascontiguousarray(table)
    return X[:17000], y[:17000], X[17000:], y[17000:]


def standardised(name: str, folder: Path, target_too: bool = False) -> Split:
    X, y, _, _ = libsvm_files(name, name, folder)
    X, y = scale(X), scale(y) if target_too else y
    return X, y, X, y


def _with_test_rows(X: Any, y: Any, rows: int) -> Split:
    return X[:rows], y[:rows], X[rows:], y[rows:]


#: "noisy" has a fifth of its labels changed, which makes most rows support vectors.
FEATURE_TASKS = ("two classes", "noisy", "ten classes", "regression")


@cache
def _random_layer(rows: int, columns: int) -> tuple[Any, Any, Any]:
    pixels, garment, _, _ = fashion(rows, FASHION)
    weights = np.random.default_rng(0).standard_normal((pixels.shape[1], columns)) / 8
    layer = np.tanh((pixels - pixels.mean(axis=0)) @ weights).astype(np.float32)
    return layer, garment, 5 * pixels[:, 300:330].mean(axis=1)


def features(rows: int, columns: int, task: str) -> Split:
    """Fashion-MNIST through a random layer, like a network's features, with 2,000 test rows."""
    X, garment, brightness = _random_layer(rows + 2000, columns)
    changed = np.random.default_rng(1).random(len(X)) < 0.2
    targets = garment % 2, (garment + changed) % 2, garment, brightness
    return _with_test_rows(X, targets[FEATURE_TASKS.index(task)], rows)


def embedded(target: str, _folder: Path) -> Split:
    X, section, size = packages()
    y = {"section": section, "odd section": section % 2, "log size": np.log10(size)}[target]
    return _with_test_rows(X.astype(float), y.astype(float), 20_000)


def transformed_fashion(transformer: Any, folder: Path) -> Split:
    X, y, X_test, y_test = fashion(20_000, folder)
    X, X_test = transformer.fit_transform(X), transformer.transform(X_test)
    return np.ascontiguousarray(X), y, np.ascontiguousarray(X_test), y_test


def clusters(rows: int, columns: int, _folder: Path, **shape: Any) -> Split:
    """Gaussian clusters at the corners of a cube, with 1% of the labels at random."""
    informative = min(columns, 12)
    X, y = make_classification(
        rows + 2000, columns, n_informative=informative, n_redundant=0, random_state=0, **shape
    )
    return _with_test_rows(scale(X), y, rows)


def friedman(rows: int, _folder: Path) -> Split:
    X, y = make_friedman1(rows + 2000, noise=1, random_state=0)
    return _with_test_rows(scale(X), scale(y), rows)


def documents(rows: int, words: int, _folder: Path) -> Split:
    """Sparse rows of about 50 words, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    count = rows + 2000
    places = np.arange(count).repeat(60), (words ** random.random(60 * count)).astype(np.int32) - 1
    X = normalize(sp.csr_matrix((random.random(60 * count), places), shape=(count, words)))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    score = X @ random.normal(size=words)
    return _with_test_rows(X, 1.0 * (score > np.median(score)), rows)


def two_clouds(rows: int, columns: int, distance: float = 4.4) -> tuple[Any, Any]:
    """At this distance between the means, about 5% of many rows are support vectors."""
    random = np.random.default_rng(0)
    X, y = random.standard_normal((rows, columns), np.float32), random.integers(2, size=rows)
    X += ((y - 0.5) * distance / columns**0.5).astype(np.float32)[:, None]
    return X, y


def clouds(rows: int, columns: int, distance: float, _folder: Path) -> Split:
    return _with_test_rows(*two_clouds(rows + 50_000, columns, distance), rows)


def ridge(rows: int, columns: int, _folder: Path) -> Split:
    """A noisy function of one direction."""
    X, _ = two_clouds(rows + 50_000, columns)
    noise = np.random.default_rng(1).normal(0, 0.3, len(X))
    return _with_test_rows(X, np.tanh(X.sum(axis=1) / columns**0.5) + noise, rows)


#: The solver's constants were chosen with these and `RANGE` in view.
PUBLIC = {
    "a9a": Workload(partial(libsvm_files, "a9a", "a9a.t"), 32, 2**-7),
    "w8a": Workload(partial(libsvm_files, "w8a", "w8a"), 16, 2**-5),
    "ijcnn1": Workload(partial(libsvm_files, "ijcnn1", "ijcnn1.t"), 32, 2),
    "letter": Workload(partial(libsvm_files, "letter", "letter.t"), 16, 4),
    "reuters": Workload(partial(libsvm_files, "reuters", "reuters.t", dense=False), 4, 1),
    "housing": Workload(housing, 10, 0.25, "SVR"),
    "fashion20k": Workload(partial(fashion, 20000), 10, 0.02),
    "fashion60k": Workload(partial(fashion, 60000), 10, 0.02),
}

#: Hundreds of dense, real-valued columns.
WIDE = {
    "embed20": Workload(partial(embedded, "section"), 4, 1),
    "embed2": Workload(partial(embedded, "odd section"), 4, 1),
    "embed-svr": Workload(partial(embedded, "log size"), 1, 1, "SVR", epsilon=0.3),
    "pca200": Workload(
        partial(transformed_fashion, PCA(200, svd_solver="covariance_eigh")), 10, 0.02
    ),
    "standard784": Workload(partial(transformed_fashion, StandardScaler()), 10, 1 / 784),
}

#: Tables of 3,000 rows or more, on which nothing was tuned.
HELD_OUT = {
    "abalone": Workload(partial(standardised, "abalone", target_too=True), 10, 1 / 8, "SVR"),
    "svmguide1": Workload(partial(standardised, "svmguide1"), 10, 1 / 4),
    "mushrooms": Workload(partial(libsvm_files, "mushrooms", "mushrooms"), 10, 0.05),
    "7-classes-20k": Workload(partial(clusters, 20_000, 54, n_classes=7), 1, 1 / 54),
}

#: One thing varied at a time, from 5,000 rows and 20 columns, and then two larger sets.
RANGE = {
    **{f"rows-{n}": Workload(partial(clusters, n, 20), 1, 0.05) for n in (100, 300, 1000, 5000)},
    **{f"columns-{d}": Workload(partial(clusters, 5000, d), 1, 1 / d) for d in (2, 200, 2000)},
    **{f"C-{C:g}": Workload(partial(clusters, 5000, 20), C, 0.05) for C in (0.01, 100, 1e5)},
    **{f"gamma-{g:g}": Workload(partial(clusters, 5000, 20), 1, g) for g in (1e-5, 0.3, 5)},
    "flat-C-1e5": Workload(partial(clusters, 5000, 20), 1e5, 1e-4),
    "50-classes": Workload(partial(clusters, 5000, 20, n_classes=50), 1, 0.05),
    "1-in-50": Workload(partial(clusters, 5000, 20, weights=[0.98]), 1, 0.05),
    "sparse-2k": Workload(partial(documents, 5000, 2000), 1, 1),
    "sparse-200k": Workload(partial(documents, 5000, 200_000), 1, 1),
    "friedman-20k": Workload(partial(friedman, 20_000), 3, 0.1, "SVR"),
    "clusters-30k": Workload(partial(clusters, 30_000, 30), 3, 1 / 30),
}

#: Generated, and of the sizes for which people turn to a GPU.
LARGE = {
    "apart-784": Workload(partial(clouds, 100_000, 784, 4.4), 1, 1 / 784),
    "overlap-384": Workload(partial(clouds, 100_000, 384, 2), 1, 1 / 384),
    "ridge-384": Workload(partial(ridge, 50_000, 384), 1, 1 / 384, "SVR", epsilon=0.3),
    "million-50": Workload(partial(clouds, 1_000_000, 50, 4.4), 1, 1 / 50),
    "26-classes": Workload(partial(clusters, 100_000, 200, n_classes=26), 1, 1 / 200),
    "documents": Workload(partial(documents, 50_000, 200_000), 1, 1),
}

SUITES = {"public": PUBLIC, "wide": WIDE, "held-out": HELD_OUT, "range": RANGE, "large": LARGE}
WORKLOADS = PUBLIC | WIDE | HELD_OUT | RANGE | LARGE


def chosen_workloads(parser: ArgumentParser, given: list[str]) -> dict[str, Workload]:
    """Those that the command line names, alone or by their suite."""
    names = [name for word in given for name in SUITES.get(word, [word])]
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    return {name: WORKLOADS[name] for name in names}

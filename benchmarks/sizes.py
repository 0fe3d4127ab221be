"""Time karush beside oneDAL and LIBSVM over a map of sizes, with every setting at its default.

    python benchmarks/sizes.py [--rows 100 1000 8000] [--columns 16 200 2000] [--kernel poly]

Each figure is the faster peer's time over karush's. It needs Debian's dataset-fashion-mnist, and
`pip install scikit-learn-intelex`.
"""

import argparse
import importlib
import multiprocessing
import statistics
from functools import partial
from itertools import product

from kernel_svm import SOLVERS
from measuring import steady_seconds
from workloads import FEATURE_TASKS, features

#: Past so many multiply-adds in a kernel matrix, LIBSVM is far behind oneDAL.
MOST_FOR_LIBSVM = 3e8


def time_tasks(
    solver: str, rows: int, columns: int, kernel: str, dtype: str
) -> dict[tuple[str, str], float]:
    """The seconds for each task, to fit and to predict."""
    module = importlib.import_module(SOLVERS[solver][0])
    times = {}
    for task in FEATURE_TASKS:
        X, y, X_test, _ = (part.astype(dtype) for part in features(rows, columns, task))
        model = (module.SVR if task == "regression" else module.SVC)(kernel=kernel)
        times["fit", task] = steady_seconds(partial(model.fit, X, y))
        times["predict", task] = steady_seconds(partial(model.predict, X_test))
        if solver == "karush" and model.certificate_.status != "optimal":
            raise RuntimeError(f"{rows} × {columns}, {task}: {model.certificate_.status}")
    return times


def ratios_at(rows: int, columns: int, kernel: str, dtype: str) -> dict[tuple[str, str], float]:
    """Each solver has a process of its own, so that no other's threads are spinning."""
    solvers = [s for s in SOLVERS if s != "libsvm" or rows * rows * columns <= MOST_FOR_LIBSVM]
    times = []
    for solver in solvers:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            times.append(pool.apply(time_tasks, (solver, rows, columns, kernel, dtype)))
    ours, *peers = times
    return {key: min(peer[key] for peer in peers) / ours[key] for key in ours}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 1000, 8000])
    parser.add_argument("--columns", nargs="+", type=int, default=[16, 200, 2000])
    parser.add_argument("--kernel", choices=["rbf", "poly"], default="rbf")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    args = parser.parse_args()

    keys = list(product(("fit", "predict"), FEATURE_TASKS))
    print("| rows | columns |", " | ".join(f"{step}: {task}" for step, task in keys), "|")
    print("|--:" * (2 + len(keys)) + "|")
    kinds: dict[str, list[float]] = {"fit": [], "labels": [], "regression values": []}
    for rows, columns in product(args.rows, args.columns):
        ratios = ratios_at(rows, columns, args.kernel, args.dtype)
        cells = " | ".join(f"{ratios[key]:.1f}" for key in keys)
        print(f"| {rows:,} | {columns:,} | {cells} |", flush=True)
        for (step, task), ratio in ratios.items():
            predicted = "regression values" if task == "regression" else "labels"
            kinds["fit" if step == "fit" else predicted].append(ratio)
    for kind, values in kinds.items():
        mean = statistics.geometric_mean(values)
        print(f"{kind}: geometric mean {mean:.2f}, least {min(values):.2f}")


if __name__ == "__main__":
    main()

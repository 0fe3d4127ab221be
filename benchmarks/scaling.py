"""How a fit's time and memory follow the rows and the workers, on generated data.

python benchmarks/scaling.py rows|workers
python benchmarks/scaling.py linear [ROWS]
"""

import argparse
import os
import threading
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import karush
from measuring import peak, reset_peak, seconds
from workloads import two_clouds


def outcome(model: Any) -> str:
    proof = model.certificate_
    return f"{len(model.support_)} | {proof.status}, {proof.kkt_violation:.1e}"


def rows() -> None:
    print("| rows | data MB | fit s | MB beyond the data | support vectors | certificate |")
    for count in (10**4, 10**5, 10**6):
        X, y = two_clouds(count, 50)
        model, before = karush.SVC(), reset_peak()
        time = seconds(partial(model.fit, X, y), 1)
        memory = peak() - before
        print(f"| {count} | {X.nbytes / 1e6:.0f} | {time:.2f} | {memory:.0f} | {outcome(model)} |")


def workers() -> None:
    """Each worker has one thread, and makes its own rows during the fit."""
    import dask.array as da
    from distributed import Client

    print("| workers | fit s | MB a worker | exchanges | kB each | support vectors | certificate |")
    for count in (1, 2):
        with Client(n_workers=count, threads_per_worker=1, dashboard_address=None) as client:
            before = client.run(reset_peak)
            random = da.random.default_rng(0)
            y = random.integers(2, size=400_000, chunks=25_000)
            X = random.standard_normal((len(y), 50), chunks=(25_000, -1)) + 0.62 * y[:, None]
            model = karush.dask.SVC()
            time = seconds(partial(model.fit, X, y), 1)
            memory = max(most - before[worker] for worker, most in client.run(peak).items())
        exchanges, moved = model._traffic
        traffic = f"{exchanges} | {moved / exchanges / 1e3:.0f}"
        print(f"| {count} | {time:.1f} | {memory:.0f} | {traffic} | {outcome(model)} |")


def hashed_words(rows: int, seed: int) -> Any:
    """Rows of 10 words in 2²⁰ columns. A column's frequency falls as its number's root."""
    random = np.random.default_rng(seed)
    words = (2**20 * random.random((rows, 10)) ** 2).astype(np.int32)
    values = np.full(words.size, 10**-0.5, np.float32)
    X = sp.csr_matrix((values, words.ravel(), 10 * np.arange(rows + 1)), shape=(rows, 2**20))
    X.sum_duplicates()
    return X


def noisy_labels(X: Any) -> Any:
    score = X @ np.random.default_rng(0).standard_normal(X.shape[1], np.float32)
    return score + np.random.default_rng(X.indices[:10]).normal(0, 0.5, len(score)) > 0


def linear(count: int = 5_000_000) -> None:
    """Each worker has one thread. The rows are persisted, and moving them is part of the fit.

    Times are the best of two, as new workers are slow to get their memory.
    """
    import dask.array as da
    from dask.delayed import delayed
    from distributed import Client, wait

    def measure(name: str, model: Any, X: Any, y: Any, repeats: int = 2) -> float:
        reset_peak()
        time = seconds(partial(model.fit, X, y), repeats)
        proof, cost = model.certificate_, f"{time:.1f} | {peak():.0f} MB"
        exchanges, moved = getattr(model, "_traffic", (0, 0))
        print(
            f"| {name} | {len(y)} | {cost} | {exchanges} | {moved / 1e6:.0f} | "
            f"{proof.primal_objective:.9g} | {proof.status} |",
            flush=True,
        )
        return time

    size, empty = count // 40, sp.csr_matrix((0, 0), dtype=np.float32)
    chunks = [delayed(hashed_words)(size, seed) for seed in range(40)]
    rows = da.concatenate([da.from_delayed(c, (size, 2**20), meta=empty) for c in chunks])
    labels = rows.map_blocks(noisy_labels, drop_axis=1, meta=np.empty(0, bool))
    settings = {"threads_per_worker": 1, "dashboard_address": None, "direct_to_workers": True}
    model = karush.dask.LinearSVC()
    print("| workers | rows | fit s | driver peak | exchanges | MB moved | objective | status |")
    for workers in (1, 2):
        with Client(n_workers=workers, **settings) as client:
            X, y = client.persist([rows, labels])
            wait([X, y])
            if workers == 2:
                measure("2", model, X[: count // 5], y[: count // 5])
            time = measure(str(workers), model, X, y)
            if workers == 2:
                victim = min(client.nthreads())
                kill = threading.Timer(
                    time / 2, client.run, (os._exit, 1), {"workers": [victim], "on_error": "ignore"}
                )
                kill.start()
                measure("2, one killed halfway", model, X, y, repeats=1)
                kill.cancel()
                assert victim not in client.nthreads(), "the fit ended before the kill"
    parts = [hashed_words(size, seed) for seed in range(40)]
    X, y = sp.vstack(parts), np.concatenate(list(map(noisy_labels, parts)))
    measure("none: a local fit", karush.LinearSVC(), X, y)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    choices = parser.add_subparsers(required=True)
    for benchmark in (rows, workers, linear):
        choices.add_parser(benchmark.__name__).set_defaults(run=benchmark)
    choices.choices["linear"].add_argument("count", type=int, nargs="?", default=5_000_000)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)

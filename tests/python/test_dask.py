"""Fits on a cluster of separate processes, against local fits of the same rows."""

import gc
import os
import pickle
import signal
import time
from contextlib import contextmanager

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster, Status, wait
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning

import karush
import karush.dask
from karush._cluster import Transport


@pytest.fixture(scope="module")
def cluster():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **settings) as local, Client(local) as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=60)
    return cluster


def noisy(rows=3000, classes=2):
    return make_classification(
        rows, 8, n_informative=5, n_classes=classes, flip_y=0.05, random_state=0
    )


def chunked(values, sizes=500):
    return da.from_array(values, chunks=(sizes, -1)[: values.ndim], asarray=False)


def assert_same_answer(model, local, X, y, weights=None):
    ours, theirs = model.certificate_, local.certificate_
    assert ours.status == "optimal"
    assert ours.kkt_violation <= model.tol
    assert ours.dual_objective == pytest.approx(theirs.dual_objective, rel=1e-7)
    verified = model.verify(X, y, weights)
    assert verified.status == "optimal"
    for name in ("kkt_violation", "primal_objective", "dual_objective", "multiplier_sign"):
        assert getattr(ours, name) == pytest.approx(getattr(verified, name), rel=1e-9, abs=1e-9)
    assert (model.gamma_ or 0) == pytest.approx(local.gamma_ or 0, rel=1e-12)


def during_exchange(monkeypatch, number, action):
    exchange = Transport.exchange
    calls = iter(range(10**9))

    def interrupted(transport, requests):
        if next(calls) == number:
            action()
        return exchange(transport, requests)

    monkeypatch.setattr(Transport, "exchange", interrupted)


def kill(client, worker):
    with pytest.raises(OSError, match=r"(?i)closed"):
        client.run(os._exit, 1, workers=[worker])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_classification_reaches_the_local_optimum(client, kernel):
    X, y = noisy()
    settings = {"kernel": kernel, "tol": 1e-5, "C": 0.5}
    model = karush.dask.SVC(**settings).fit(chunked(X), chunked(y, 700))
    local = karush.SVC(**settings).fit(X, y)
    assert_same_answer(model, local, X, y)
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert_allclose(model.decision_function(X), local.decision_function(X), atol=1e-3)


def test_regression_with_weights(client):
    X, y = make_friedman1(2500, noise=1, random_state=0)
    weights = np.arange(len(y)) % 3
    model = karush.dask.SVR(C=5, tol=1e-5).fit(chunked(X), chunked(y), chunked(weights))
    assert_same_answer(model, karush.SVR(C=5, tol=1e-5).fit(X, y, weights), X, y, weights)
    assert_array_equal(model.predict(chunked(X)).compute(), model.predict(X))


def test_sorted_named_classes_in_sparse_uneven_and_empty_chunks(client):
    X, y = noisy(900, classes=4)
    order = np.argsort(y, kind="stable")
    X, y = sp.csr_matrix(np.maximum(X[order], 0)), np.array(list("abcd"))[y[order]]
    sizes = (0, 1, 200, 0, 699, 0)
    settings = {"class_weight": "balanced", "tol": 1e-5}
    model = karush.dask.SVC(**settings).fit(chunked(X, sizes), chunked(y, sizes))
    local = karush.SVC(**settings).fit(X, y)
    assert_same_answer(model, local, X, y)
    assert_allclose(model.class_weight_, local.class_weight_)
    for method in (model.predict, model.decision_function):
        lazy = method(chunked(X, sizes))
        assert (lazy.shape, lazy.dtype) == (method(X).shape, method(X).dtype)
        assert_array_equal(lazy.compute(), method(X))


def test_a_worker_and_a_class_without_weight(client):
    X, y = noisy(600, classes=3)
    weights = (np.arange(600) >= 300) * (y != 1)
    model = karush.dask.SVC(tol=1e-5).fit(X, y, weights)
    assert_same_answer(model, karush.SVC(tol=1e-5).fit(X, y, weights), X, y, weights)


def test_data_frames_give_an_ordinary_model(client, tmp_path):
    X, y = noisy(600)
    table = pd.DataFrame(X, columns=list("abcdefgh")).assign(kind=np.where(y, "yes", "no"))
    frame = dd.from_pandas(table, npartitions=3)
    frame = frame[frame.a > -1]
    model = karush.dask.SVC().fit(frame.drop(columns="kind"), frame.kind)
    rows = table[table.a > -1].drop(columns="kind")
    expected = model.predict(rows)
    assert set(expected) == {"yes", "no"}
    assert_array_equal(model.predict(frame.drop(columns="kind")).compute(), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(rows), expected)
    model.save(tmp_path / "model")
    loaded = karush.load(tmp_path / "model")
    assert type(loaded) is karush.SVC
    assert_array_equal(loaded.predict(rows), expected)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("hgfedcba")])


def test_a_stopped_fit_has_a_truthful_certificate(client):
    X, y = noisy()
    with pytest.warns(ConvergenceWarning):
        model = karush.dask.SVC(max_iter=100).fit(chunked(X), chunked(y))
    ours, verified = model.certificate_, model.verify(X, y)
    assert (ours.status, ours.iterations) == ("iteration_limit", 100)
    assert ours.kkt_violation == pytest.approx(verified.kkt_violation)
    assert ours.primal_objective == pytest.approx(verified.primal_objective)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": float("inf")}, "C must be finite"),
        ({"probability": True}, "probability"),
        ({"kernel": "precomputed"}, "precomputed"),
        ({"warm_start": True}, "warm_start"),
        ({"device": "cuda"}, "device"),
    ],
)
def test_what_a_cluster_cannot_do_is_refused_by_name(client, settings, message):
    with pytest.raises(ValueError, match=message):
        karush.dask.SVC(**settings).fit(*noisy(50))


def test_bad_data_is_named(client):
    X, y = noisy(100)
    model = karush.dask.SVC()
    for arguments, message in [
        ((X, y[:99]), "y has 99 values"),
        ((X, np.zeros(100)), "1 class"),
        ((X, y + X[:, 0]), "continuous"),
        ((X, y, -np.ones(100)), "negative"),
        ((X[:0], y[:0]), "at least one row"),
        ((X[:, 0], y), "2 dimensions"),
        ((np.where(np.arange(100)[:, None] == 70, np.nan, X), y), "from row 50: row 20.*NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)


def test_a_failed_refit_keeps_the_old_model(client):
    X, y = noisy(100)
    model = karush.dask.SVC().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="1 class"):
        model.fit(X[:, :3], np.zeros(100))
    assert_array_equal(model.predict(X), before)


def test_cancelling_frees_the_workers(client, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    def shards_alive():
        gc.collect()
        return sum(type(item).__name__ == "_Shard" for item in gc.get_objects())

    during_exchange(monkeypatch, 8, interrupt)
    with pytest.raises(KeyboardInterrupt):
        karush.dask.SVC().fit(*map(chunked, noisy()))
    deadline = time.monotonic() + 30
    while any(client.run(shards_alive).values()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(client.run(shards_alive).values())


@contextmanager
def paused(client, workers):
    def set_status(name, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False  # Or it would resume by itself.
        dask_worker.status = Status[name]

    def change(name):
        client.run(set_status, name, workers=workers)
        while any(client.scheduler_info()["workers"][w]["status"] != name for w in workers):
            time.sleep(0.01)

    change("paused")
    try:
        yield
    finally:
        change("running")


def test_a_paused_worker_gets_no_rows(client):
    X, y = noisy(300)
    with paused(client, [min(client.nthreads())]):
        model = karush.dask.SVC(tol=1e-5).fit(X, y)
    assert_same_answer(model, karush.SVC(tol=1e-5).fit(X, y), X, y)


def test_a_worker_that_pauses_while_loading_is_left_out_at_the_time_limit(client, monkeypatch):
    X, y = noisy(300)
    everyone = sorted(client.nthreads())
    answers = iter([everyone, everyone[1:]])
    monkeypatch.setattr(Transport, "_wait_for_workers", lambda _: next(answers))
    with paused(client, everyone[:1]), pytest.warns(ConvergenceWarning):
        model = karush.dask.SVC(time_limit=0.1).fit(X, y)
    assert model.certificate_.status == "time_limit"


def test_the_time_limit_ends_the_wait_for_a_running_worker(client):
    with paused(client, list(client.nthreads())), pytest.raises(TimeoutError, match="paused"):
        karush.dask.SVC(time_limit=0.2).fit(*noisy(50))


def test_the_time_limit_ends_the_wait_for_a_frozen_worker(client, monkeypatch):
    process = min(client.run(os.getpid).values())
    monkeypatch.setattr("karush._cluster._SECONDS_OF_STALL", 1)
    os.kill(process, signal.SIGSTOP)
    try:
        with pytest.raises(TimeoutError, match="silent"):
            karush.dask.SVC(time_limit=0.1).fit(*noisy(50))
    finally:
        os.kill(process, signal.SIGCONT)


def test_fits_inside_tasks_that_take_every_thread(client):
    X, y = noisy(300)
    fits = client.map(lambda C: karush.dask.SVC(C=C, tol=1e-5).fit(X, y), [1, 2])
    for C, fit in zip([1, 2], fits, strict=True):
        assert_same_answer(fit.result(timeout=120), karush.SVC(C=C, tol=1e-5).fit(X, y), X, y)


def test_an_adaptive_cluster_starts_a_worker_and_keeps_it_for_the_fit(monkeypatch):
    X, y = noisy(300)
    settings = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    during_exchange(monkeypatch, 3, lambda: time.sleep(1))
    monkeypatch.setattr(Transport, "_note_loss", lambda _: pytest.fail("the worker was closed"))
    with LocalCluster(n_workers=0, threads_per_worker=1, **settings) as local, Client(local):
        local.adapt(minimum=0, maximum=1, interval="50ms")
        assert karush.dask.SVC().fit(X, y).certificate_.status == "optimal"
        deadline = time.monotonic() + 30
        while local.scheduler.workers and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not local.scheduler.workers


def test_a_worker_killed_mid_fit_costs_only_time(client, monkeypatch):
    X, y = noisy(6000)
    victim = min(client.nthreads())
    during_exchange(monkeypatch, 14, lambda: kill(client, victim))
    model = karush.dask.SVC(C=10, tol=1e-5).fit(chunked(X), chunked(y))
    assert victim not in client.nthreads()
    assert_same_answer(model, karush.SVC(C=10, tol=1e-5).fit(X, y), X, y)


def test_rows_that_cannot_be_rebuilt_are_an_error(client, monkeypatch):
    X, y = noisy()
    victim = min(client.nthreads())
    scattered = client.scatter(X, workers=[victim], hash=False)
    wait(scattered)
    only_copy = da.from_delayed(dask.delayed(scattered), X.shape, X.dtype)

    def lose_every_copy():
        client.replicate([scattered], n=1)
        kill(client, *client.who_has([scattered])[scattered.key])

    during_exchange(monkeypatch, 8, lose_every_copy)
    with pytest.raises(RuntimeError, match="cannot be rebuilt"):
        karush.dask.SVC().fit(only_copy, chunked(y))


def test_rows_that_are_rebuilt_differently_are_an_error(client, monkeypatch):
    X, y = noisy()
    fickle = chunked(X).map_blocks(lambda rows: rows + np.random.default_rng().random(), meta=X[:0])
    during_exchange(monkeypatch, 14, lambda: kill(client, min(client.nthreads())))
    with pytest.raises(RuntimeError, match="came out differently"):
        karush.dask.SVC().fit(fickle, chunked(y))

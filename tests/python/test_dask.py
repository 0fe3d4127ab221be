"""Fits on a cluster of separate processes, against local fits of the same rows."""

import gc
import os
import pickle
import signal
import time
import weakref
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
from karush._joined_rows import JoinedRows


@contextmanager
def two_workers():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **settings) as local, Client(local) as client:
        yield client


@pytest.fixture(scope="module")
def client():
    with two_workers() as shared:
        yield shared


@pytest.fixture
def doomed():
    """A cluster for one test alone, which kills a worker of it."""
    with two_workers() as own:
        yield own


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


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "tanimoto", "laplacian"])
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
    with pytest.raises(ValueError, match=message):
        karush.dask.LinearSVC().fit(*arguments)


def test_chunks_that_belie_their_shapes_are_an_error(client):
    X, y = noisy(100)
    for shrink, message in [
        (lambda rows: rows[1:], "inconsistent numbers of samples"),
        (lambda rows: rows[:, 1:], "has 7 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            karush.dask.SVC().fit(chunked(X, 25).map_blocks(shrink, meta=X[:0]), y)


@pytest.mark.parametrize("first", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("last", "expected"), [(np.float32, np.float32), (int, np.float64)])
def test_joined_chunks_keep_their_values_and_float32(first, last, expected):
    X = np.random.default_rng(0).integers(3, size=(30, 4)).astype(np.float32)
    joined = JoinedRows(4)
    for chunk in (first(X[:9]), sp.coo_matrix(X[9:10]), np.asfortranarray(X[10:], dtype=last)):
        joined.append(chunk)
    rows = joined.matrix()
    assert (rows.dtype, sp.issparse(rows)) == (expected, first is sp.csr_array)
    assert_array_equal(sp.csr_matrix(rows).toarray(), X)


def test_a_fit_holds_no_chunk_beside_its_joined_rows(client, monkeypatch):
    def chunks_held(dask_worker):
        return sum(getattr(item, "shape", ())[1:] == (11,) for item in dask_worker.data.values())

    def wait_for_release():
        deadline = time.monotonic() + 30
        while any(client.run(chunks_held).values()) and time.monotonic() < deadline:
            time.sleep(0.05)
        held.append(sum(client.run(chunks_held).values()))

    held = []
    during_exchange(monkeypatch, 0, wait_for_release)
    X = da.random.default_rng(0).standard_normal((500, 11), chunks=(100, -1))
    karush.dask.SVC().fit(X, X[:, 0] > 0)
    assert held == [0]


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


def words(rows, columns):
    """Sparse rows, and a noisy linear function of them."""
    random = np.random.default_rng(0)
    places = np.arange(rows).repeat(8), (columns * random.random(8 * rows) ** 2).astype(np.int32)
    X = sp.csr_matrix((random.random(8 * rows, np.float32), places), shape=(rows, columns))
    return X, X @ random.normal(size=columns) + random.normal(0, 0.3, rows)


def fit_both(kind, settings, X, y, weights=None, sizes=1100):
    """Fits on the cluster, and checks the certificate against a local fit and against NumPy."""
    parts = (None if values is None else chunked(values, sizes) for values in (X, y, weights))
    model = getattr(karush.dask, kind)(**settings).fit(*parts)
    local = getattr(karush, kind)(**settings).fit(X, y, weights)
    ours, theirs = model.certificate_, local.certificate_
    assert ours.status == "optimal"
    assert ours.dual_objective <= theirs.primal_objective * (1 + 1e-12)
    assert ours.primal_objective == pytest.approx(theirs.primal_objective, rel=model.tol)
    assert ours.primal_objective == pytest.approx(linear_objective(model, X, y, weights), rel=1e-9)
    return model, local


def linear_objective(model, X, y, weights):
    costs = model.C * (np.ones(len(y)) if weights is None else weights)
    values = X @ model.coef_.T + model.intercept_
    if hasattr(model, "classes_"):
        costs = costs * model.class_weight_[np.searchsorted(model.classes_, y)]
        signs = np.where(y[:, None] == model.classes_[-values.shape[1] :], 1, -1)
        excess = 1 - signs * values
    else:
        excess = abs(y - values) - model.epsilon
    losses = np.maximum(excess, 0) ** (2 if "squared" in model.loss else 1)
    return np.sum(model.coef_**2) / 2 + np.sum(costs @ losses)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_linear_classes_with_weights(client, loss):
    X, y = noisy(1500, classes=3)
    order = np.argsort(y, kind="stable")
    X, y = X[order], np.array(list("abc"))[y[order]]
    settings = {"loss": loss, "class_weight": "balanced"}
    model, local = fit_both("LinearSVC", settings, X, y, np.arange(1500) % 3, 600)
    assert_allclose(model.class_weight_, local.class_weight_)
    assert_allclose(model.coef_, local.coef_, atol=1e-6)  # The two take the same steps.
    assert_array_equal(model.predict(chunked(X)).compute(), model.predict(X))
    assert_array_equal(model.decision_function(chunked(X)).compute(), model.decision_function(X))


@pytest.mark.parametrize(
    "settings",
    [{"epsilon": 0.5}, {"loss": "squared_epsilon_insensitive", "fit_intercept": False}],
)
def test_linear_regression_where_a_worker_has_no_weight(client, settings):
    X, y = make_friedman1(2000, noise=1, random_state=0)
    fit_both("LinearSVR", settings, X, y, 1.0 * (np.arange(2000) >= 1000))


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        pytest.param((6000, 2100), {"C": 0.1}, id="conjugate gradients"),
        pytest.param((1500, 5000), {"loss": "hinge", "C": 0.02, "tol": 1e-2}, id="few curved rows"),
        pytest.param((1500, 2**20), {"C": 0.1}, id="unused columns"),
    ],
)
def test_linear_sparse_rows(client, shape, settings):
    X, score = words(*shape)
    fit_both("LinearSVC", settings, X, score > 0, sizes=(0, 1, 900, 0, shape[0] - 901))


def test_a_linear_fit_centres_a_timestamp(client):
    X, score = words(1500, 200_000)
    stamps = 1.7e9 + np.linspace(0, 5, 1500)
    X = sp.hstack([X, stamps[:, None]], format="csr")
    y = score + stamps > stamps.mean()
    model = karush.dask.LinearSVC(C=0.1).fit(chunked(X), chunked(y))
    ours, theirs = model.certificate_, karush.LinearSVC(C=0.1).fit(X, y).certificate_
    assert ours.status == "optimal"
    assert ours.primal_objective == pytest.approx(theirs.primal_objective, rel=model.tol)
    assert ours.primal_objective == pytest.approx(linear_objective(model, X, y, None), rel=1e-5)


def test_the_driver_frees_each_message_without_a_garbage_collection(client, monkeypatch):
    exchange = Transport.exchange
    sent, alive = [], []

    def watched(transport, requests):
        alive.append(sum(message() is not None for message in sent))
        replies = exchange(transport, requests)
        sent.extend(map(weakref.ref, requests + replies))
        return replies

    monkeypatch.setattr(Transport, "exchange", watched)
    gc.disable()
    try:
        karush.dask.LinearSVC().fit(*noisy(300))
    finally:
        gc.enable()
    assert max(alive) <= 8 < len(sent) / 4  # Dask's own thread may still hold the latest.


def test_linear_traffic_and_models_do_not_grow_with_the_rows(client):
    X, y = noisy(2000)
    few = karush.dask.LinearSVC().fit(X, y)
    many = karush.dask.LinearSVC(C=0.25).fit(np.tile(X, (4, 1)), np.tile(y, 4))
    assert many._traffic == few._traffic
    assert len(many._fitted.model.to_bytes()) == len(few._fitted.model.to_bytes())


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_linear_model_without_multipliers_is_verified_truthfully(client, tmp_path, loss):
    X, y = noisy(1500)
    model = karush.dask.LinearSVC(loss=loss).fit(X, y)
    model.save(tmp_path / "model")
    loaded = karush.load(tmp_path / "model")
    assert type(loaded) is karush.LinearSVC
    for copy in (model, loaded, pickle.loads(pickle.dumps(model))):
        assert copy.certificate_ == model.certificate_
        verified = copy.verify(X, y)
        assert verified.status == "optimal"
        assert verified.primal_objective == pytest.approx(model.certificate_.primal_objective)
        assert copy.verify(1.5 * X, y).status == "not_optimal"
        alpha, margin, _ = copy.explain(X, y)
        assert np.isnan(alpha).all()
        assert_allclose(margin, (2 * y - 1) * model.decision_function(X))


@pytest.mark.parametrize(
    ("limit", "ending"),
    [({"max_iter": 2}, ("iteration_limit", 2)), ({"time_limit": 1e-3}, ("time_limit", 0))],
)
def test_a_stopped_linear_fit_has_a_truthful_certificate(client, limit, ending):
    X, y = noisy(1500)
    with pytest.warns(ConvergenceWarning):
        model = karush.dask.LinearSVC(loss="hinge", **limit).fit(X, y)
    ours, best = model.certificate_, karush.LinearSVC(loss="hinge").fit(X, y).certificate_
    assert (ours.status, ours.iterations) == ending
    assert ours.dual_objective <= best.primal_objective
    assert ours.primal_objective == pytest.approx(linear_objective(model, X, y, None))
    assert model.verify(X, y).status == "not_optimal"


@pytest.mark.parametrize("settings", [{"penalty": "l1"}, {"probability": True}])
def test_what_a_linear_fit_cannot_do_is_refused_by_name(client, settings):
    with pytest.raises(ValueError, match=f"{min(settings)} is not available on a cluster"):
        karush.dask.LinearSVC(**settings).fit(*noisy(50))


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


@pytest.mark.posix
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


def test_a_worker_killed_mid_fit_costs_only_time(doomed, monkeypatch):
    X, y = noisy(6000)
    victim = min(doomed.nthreads())
    during_exchange(monkeypatch, 14, lambda: kill(doomed, victim))
    model = karush.dask.SVC(C=10, tol=1e-5).fit(chunked(X), chunked(y))
    assert victim not in doomed.nthreads()
    assert_same_answer(model, karush.SVC(C=10, tol=1e-5).fit(X, y), X, y)


def test_a_worker_killed_mid_linear_fit_costs_only_time(doomed, monkeypatch):
    victim = min(doomed.nthreads())
    during_exchange(monkeypatch, 30, lambda: kill(doomed, victim))
    fit_both("LinearSVC", {"loss": "hinge"}, *noisy(1500, classes=3), sizes=500)
    assert victim not in doomed.nthreads()


def test_rows_that_cannot_be_rebuilt_are_an_error(doomed, monkeypatch):
    X, y = noisy()
    victim = min(doomed.nthreads())
    scattered = doomed.scatter(X, workers=[victim], hash=False)
    wait(scattered)
    only_copy = da.from_delayed(dask.delayed(scattered), X.shape, X.dtype)

    def lose_every_copy():
        doomed.replicate([scattered], n=1)
        kill(doomed, *doomed.who_has([scattered])[scattered.key])

    during_exchange(monkeypatch, 8, lose_every_copy)
    with pytest.raises(RuntimeError, match="cannot be rebuilt"):
        karush.dask.SVC().fit(only_copy, chunked(y))


def test_rows_that_are_rebuilt_differently_are_an_error(doomed, monkeypatch):
    X, y = noisy()
    fickle = chunked(X).map_blocks(lambda rows: rows + np.random.default_rng().random(), meta=X[:0])
    during_exchange(monkeypatch, 14, lambda: kill(doomed, min(doomed.nthreads())))
    with pytest.raises(RuntimeError, match="came out differently"):
        karush.dask.SVC().fit(fickle, chunked(y))


def test_linear_rows_that_are_rebuilt_differently_are_an_error(doomed, monkeypatch):
    X, y = noisy()
    fickle = chunked(X).map_blocks(lambda rows: rows + np.random.default_rng().random(), meta=X[:0])
    during_exchange(monkeypatch, 8, lambda: kill(doomed, min(doomed.nthreads())))
    with pytest.raises(RuntimeError, match="came out differently"):
        karush.dask.LinearSVC().fit(fickle, chunked(y))


def test_workers_with_another_version_are_refused(client, monkeypatch):
    monkeypatch.setattr(karush._core, "version", "0.0.1")
    with pytest.raises(RuntimeError, match=r"this process has 0\.0\.1"):
        karush.dask.SVC().fit(*map(chunked, noisy(100)))


def test_an_outlying_target_does_not_loosen_the_tolerance(client):
    X = np.random.default_rng(0).normal(size=(3000, 4))
    y = np.r_[-9999, 1e-4 * X[1:, 0]]
    for model in karush.dask.LinearSVR(), karush.dask.SVR(C=1e-3, epsilon=1e-6):
        assert model.fit(chunked(X), chunked(y)).score(X[1:], y[1:]) > 0.99

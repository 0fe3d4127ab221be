"""Dask carries the driver's messages, and one actor on each worker holds a run of the rows."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from dask.delayed import delayed
from distributed import Client, futures_of, get_client, get_worker, secede, worker_client
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length

from karush import _core
from karush._arrays import Floats
from karush._joined_rows import JoinedRows

_Message: TypeAlias = NDArray[np.uint8]

#: A fit gives up after losing this many workers with no progress between, as when the rows do not
#: fit in memory.
_MOST_LOSSES = 5
#: This many exchanges since the last loss count as progress.
_EXCHANGES_OF_PROGRESS = 50
_SECONDS_BETWEEN_CHECKS = 0.5
#: How long a fit without a time limit waits for a running worker.
_SECONDS_FOR_A_WORKER = 60
#: How long a worker may be paused, or send no heartbeat, before the fit stops waiting for it.
_SECONDS_OF_STALL = 10


class _WorkerLostError(Exception):
    pass


@contextmanager
def _errors_as_loss() -> Iterator[None]:
    """These come from the network. An actor's own errors, such as `ValueError`, pass through."""
    try:
        yield
    except (OSError, RuntimeError, KeyError) as error:
        raise _WorkerLostError from error


def current_client() -> AbstractContextManager[Client]:
    """Inside a task, this also frees the task's thread, which the fit's own tasks may need."""
    with suppress(ValueError):
        get_worker()  # This raises outside a task.
        return worker_client()
    return nullcontext(get_client())


def _keep_worker() -> None:
    """A task that runs until it is cancelled, without taking one of the worker's threads.

    An adaptive cluster starts a worker only for a task, and closes one that has only an actor.
    """
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    secede()
    while task.state in ("executing", "long-running") and worker.status.name != "closed":
        time.sleep(0.1)


def _vector(name: str, pieces: Sequence[Any], dtype: type | None) -> Any:
    return check_array(np.concatenate(pieces), ensure_2d=False, dtype=dtype, input_name=name)


class _Shard:
    """The actor. Tasks load it, and the driver calls the other methods."""

    def __init__(self, columns: int, first_row: int) -> None:
        self._joined = JoinedRows(columns)
        self._first_row = first_row
        self._threads = get_worker().state.nthreads

    def load_rows(self, chunk: Any) -> None:
        self._joined.append(chunk)

    def finish_loading(self, y: list[Any], weights: list[Any]) -> None:
        self._rows = self._joined.matrix()
        self._y = _vector("y", y, None)
        given = _vector("sample_weight", weights, np.float64) if weights else np.empty(0)
        check_consistent_length(self._rows, self._y, given if weights else None)
        if np.any(given < 0):
            raise ValueError("sample_weight must not be negative")
        self._weights = given

    def describe(self, classify: bool) -> tuple[bool, Any]:
        return sp.issparse(self._rows), np.unique(self._y) if classify else None

    def open(self, labels_of: Callable[[Any], Floats]) -> None:
        data = _core.Data(self._rows, labels_of(self._y), self._weights)
        self._shard = _core.Shard(data, self._first_row, self._threads)

    def answer(self, request: list[_Message]) -> _Message:
        return self._shard.answer(request[0])


def _load(key: str, _previous: None, method: str, *arguments: Any) -> None:
    """A task that calls the actor on its own worker, once the previous such task is done."""
    getattr(get_worker().state.actors[key], method)(*arguments)


def _slice(chunk: Any, start: int, stop: int) -> Any:
    rows = chunk.tocsr() if sp.issparse(chunk) else np.asarray(chunk)
    # SciPy would copy even a whole slice.
    return rows if start == 0 and stop >= rows.shape[0] else rows[start:stop]


def _pieces(array: Any, start: int, stop: int) -> list[Any]:
    """Tasks for the parts of the array's chunks that lie in a run of rows."""
    edges = pairwise(np.cumsum((0, *array.chunks[0])).tolist())
    return [
        delayed(_slice)(chunk, max(start - first, 0), stop - first)
        for chunk, (first, last) in zip(array.to_delayed().ravel(), edges, strict=True)
        if max(first, start) < min(last, stop)
    ]


class Transport:
    """Keeps the Dask arrays, so that it can distribute their rows again after a loss.

    `deadline` is the `time.monotonic()` at which the fit's time limit ends, or infinity.
    """

    def __init__(
        self, client: Client, X: Any, y: Any, weights: Any | None, deadline: float
    ) -> None:
        self._client = client
        self._deadline = deadline
        self._arrays = (X, y, weights)
        self._futures: list[Any] = []
        self._workers: list[str] = []
        self._actors: list[Any] = []
        self._losses = 0
        self._labels_of: Callable[[Any], Floats] | None = None
        self.exchanges = 0
        self._exchanges_at_loss = 0
        self.bytes_moved = 0

    def describe(self, classify: bool) -> list[tuple[bool, Any]]:
        """For each shard, whether it is sparse, and its distinct labels."""
        return self._retry(lambda: self._call("describe", [classify] * len(self._actors)))

    def use_labels(self, labels_of: Callable[[Any], Floats]) -> None:
        self._labels_of = labels_of

    def deal(self) -> int:
        return len(self._retry(lambda: self._call("open", [self._labels_of] * len(self._actors))))

    def exchange(self, requests: list[_Message]) -> list[_Message]:
        """The replies, or none if a worker was lost. A single request goes to every worker."""
        requests = requests * (len(self._actors) // len(requests))
        # Dask keeps an actor's arguments until a garbage collection, so they are lists to empty.
        arguments = [[request] for request in requests]
        try:
            replies = self._call("answer", arguments)
        except _WorkerLostError:
            self._note_loss()
            return []
        for argument in arguments:
            argument.clear()
        self.exchanges += 1
        self.bytes_moved += sum(map(len, requests)) + sum(map(len, replies))
        return replies

    def close(self) -> None:
        """Free the workers' memory."""
        futures, self._futures, self._actors = self._futures, [], []
        self._client.cancel(futures)

    def _retry(self, action: Callable[[], list[Any]]) -> list[Any]:
        while True:
            try:
                if not self._actors:
                    self._place_shards()
                return action()
            except _WorkerLostError:
                self._note_loss()

    def _note_loss(self) -> None:
        self.close()
        progressed = self.exchanges - self._exchanges_at_loss >= _EXCHANGES_OF_PROGRESS
        self._losses = 1 if progressed else self._losses + 1
        self._exchanges_at_loss = self.exchanges
        if self._losses >= _MOST_LOSSES:
            raise RuntimeError(
                f"workers were lost or paused {_MOST_LOSSES} times in a row; each needs memory for "
                "two to three times its share of the rows"
            )

    def _place_shards(self) -> None:
        rows = self._arrays[0].shape[0]
        self._workers = self._wait_for_workers()[:rows]
        self._require_same_version()
        edges = [rows * k // len(self._workers) for k in range(len(self._workers) + 1)]
        columns = self._arrays[0].shape[1]
        shards = []
        for worker, start in zip(self._workers, edges[:-1], strict=True):
            submit = partial(self._client.submit, workers=worker, pure=False)
            shards.append(submit(_Shard, columns, start, actor=True))
            self._futures += [submit(_keep_worker), shards[-1]]
        actors = [self._wait_for(shard, is_task=True).result() for shard in shards]
        try:
            loads = list(map(self._submit_rows, shards, self._workers, edges, edges[1:]))
            self._futures += loads
            for load in loads:
                self._wait_for(load, is_task=True).result()
        except CancelledError as error:
            raise RuntimeError(
                "some rows were lost with their worker and cannot be rebuilt, as Dask has no graph "
                "for them; pass arrays that come from files or tasks, not from Client.scatter"
            ) from error
        self._actors = actors

    def _require_same_version(self) -> None:
        """The messages are raw bytes, which another version could misread."""
        # A lambda travels as code, so a worker of any version can run it.
        find = partial(self._client.submit, lambda: import_module("karush").__version__, pure=False)
        versions = {worker: find(workers=worker) for worker in self._workers}
        for worker, future in versions.items():
            if (version := self._wait_for(future, is_task=True).result()) != _core.version:
                raise RuntimeError(
                    f"the worker {worker} has karush {version}, and this process has "
                    f"{_core.version}; install the same version on every machine"
                )

    def _submit_rows(self, shard: Any, worker: str, start: int, stop: int) -> Any:
        """No future of a piece outlives this, so Dask frees each piece once it is joined."""

        def compute(array: Any) -> Any:
            # A persisted chunk is sliced where it lies, or the worker would keep a replica of it.
            tasks = [] if array is None else _pieces(array, start, stop)
            near = {} if futures_of(tasks) else {"workers": worker, "allow_other_workers": True}
            return self._client.compute(tasks, **near)

        load = partial(
            self._client.submit, _load, shard.key, workers=worker, pure=False, priority=1
        )
        pieces, y, weights = map(compute, self._arrays)
        previous = None
        for piece in pieces:
            previous = load(previous, "load_rows", piece)
        return load(previous, "finish_loading", y, weights)

    def _wait_for_workers(self) -> list[str]:
        """The addresses of the workers that are running, as a paused one starts no task."""
        limited = math.isfinite(self._deadline)
        end = self._deadline if limited else time.monotonic() + _SECONDS_FOR_A_WORKER
        requested = False
        while True:
            workers = self._describe_workers()
            if running := [a for a in sorted(workers) if workers[a]["status"] == "running"]:
                return running
            if time.monotonic() >= end:
                cause = "every worker is paused or closing" if workers else "it has no worker"
                wait = "time_limit" if limited else f"{_SECONDS_FOR_A_WORKER} s"
                raise TimeoutError(f"the cluster could not take the rows within {wait}: {cause}")
            if not requested:
                self._futures.append(self._client.submit(_keep_worker, pure=False))
                requested = True
            time.sleep(0.1)

    def _call(self, method: str, arguments: Sequence[Any]) -> list[Any]:
        with _errors_as_loss():
            calls = [getattr(a, method)(b) for a, b in zip(self._actors, arguments, strict=True)]
        results = []
        for call in calls:
            self._wait_for(call, is_task=False)
            with _errors_as_loss():
                results.append(call.result())
        return results

    def _wait_for(self, future: Any, is_task: bool) -> Any:
        """Return the future once it is done. Dask would wait for ever for a dead or paused worker.

        A paused worker starts no task, but its actors go on answering.
        """
        heartbeats: dict[str, float] = {}
        healthy_at = dict.fromkeys(self._workers, time.monotonic())
        while True:
            try:
                future.result(timeout=_SECONDS_BETWEEN_CHECKS)
            except Exception as error:  # The caller's own `result()` raises it again.
                error.__traceback__ = None  # Its cycle of references would keep the messages.
            if future.done():
                return future
            workers, now = self._describe_workers(), time.monotonic()
            for address in self._workers:
                if address not in workers:
                    raise _WorkerLostError
                stalled = now - healthy_at[address] >= _SECONDS_OF_STALL
                late = now >= self._deadline
                if is_task and workers[address]["status"] != "running":
                    if stalled or late:
                        raise _WorkerLostError
                elif workers[address]["last_seen"] != heartbeats.get(address):
                    heartbeats[address], healthy_at[address] = workers[address]["last_seen"], now
                elif stalled and late:
                    raise TimeoutError(f"time_limit has passed, and the worker {address} is silent")

    def _describe_workers(self) -> Any:
        return self._client.scheduler_info(n_workers=-1)["workers"]

"""Judge batches in several processes, and hand the results back in the order of the input.

A batch that a worker did not answer, whatever the cause, is judged by this process. So a worker
can change how long an audit takes, and never what it finds or which error it ends in.
"""

import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from queue import SimpleQueue

from handrail import cluster
from handrail.auditor.batches import Batch
from handrail.auditor.examiner import Examined, Examiner
from handrail.auditor.processes import Child
from handrail.errors import HandrailError
from handrail.importers.records import Unreadable

ALONE_FOR = 0.5  # seconds. An audit that ends sooner could not pay for starting a process.
AHEAD = 3  # batches held for each worker

_Worker = Child | cluster.Remote
_Answer = list[Examined | Unreadable] | None  # None where the worker failed


class Pool:
    """Each worker is fed by a thread of its own, from one queue."""

    def __init__(self, examiner: Examiner, start: Callable[[], _Worker], spare: int) -> None:
        self._examiner = examiner
        self._start = start
        self._spare = spare  # workers that may yet be started, as they are needed
        self._helps = True
        self._queue: SimpleQueue[tuple[Batch, Future[_Answer]] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._workers: set[_Worker] = set()
        self._ready: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._closed = False

    def start_all(self) -> None:
        """Start every worker now, raising if one cannot, and leave the judging to them."""
        workers = [self._open() for _ in range(self._spare)]
        self._spare, self._helps = 0, False
        for worker in workers:
            worker.ready()
        for worker in workers:
            self._add_thread(worker)

    def examine(self, batches: Iterable[Batch]) -> Iterator[Examined | Unreadable]:
        window: deque[tuple[Batch, Future[_Answer]]] = deque()
        due = time.monotonic() + ALONE_FOR
        for batch in batches:
            future: Future[_Answer] = Future()
            if self._helps and self._queue.qsize() >= 2 * len(self._ready):
                if time.monotonic() >= due:
                    self._grow()
                future.set_result(self._examiner.examine(batch))
            else:
                self._queue.put((batch, future))
            window.append((batch, future))
            while window and (window[0][1].done() or len(window) > AHEAD * (len(self._ready) + 1)):
                yield from self._answer(*window.popleft())
        while window:
            yield from self._answer(*window.popleft())

    def _answer(self, batch: Batch, future: Future[_Answer]) -> list[Examined | Unreadable]:
        answer = future.result()
        return self._examiner.examine(batch) if answer is None else answer

    def _grow(self) -> None:
        """Double while the workers fall behind, so that none starts that could not be fed."""
        if len(self._ready) == len(self._threads):
            for _ in range(min(self._spare, len(self._threads) or 1)):
                self._spare -= 1
                self._add_thread(None)

    def _add_thread(self, worker: _Worker | None) -> None:
        self._threads.append(threading.Thread(target=self._feed, args=[worker], daemon=True))
        self._threads[-1].start()

    def _feed(self, worker: _Worker | None) -> None:
        if not (worker := worker or self._started()):
            return
        self._ready.append(threading.current_thread())
        while job := self._queue.get():
            batch, future = job
            try:
                future.set_result(worker.call("examine", batch) if worker else None)
            except Exception:
                future.set_result(None)
                self._discard(worker)
                worker = self._started()

    def _started(self) -> _Worker | None:
        with suppress(HandrailError, OSError):
            worker = self._open()
            worker.ready()
            return worker
        return None

    def _open(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise cluster.WorkerLost("the audit has ended")
            self._workers.add(worker := self._start())
            return worker

    def _discard(self, worker: _Worker | None) -> None:
        with self._lock:
            if worker and worker in self._workers:
                self._workers.remove(worker)
                worker.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in list(self._workers):
            self._discard(worker)
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()


@contextmanager
def open_pool(examiner: Examiner) -> Iterator[Pool]:
    options = examiner.options
    recipe = (Examiner, options, examiner.written)
    if options.ray is False:
        spare = (options.jobs or _cores()) - 1  # this process is one of them
        with closing(Pool(examiner, lambda: Child(*recipe), spare)) as pool:
            yield pool
        return
    with cluster.connected(options.ray):
        places = cluster.places()[: options.jobs]
        nodes = itertools.cycle(places)
        pool = Pool(examiner, lambda: cluster.Remote(next(nodes), *recipe), len(places))
        with closing(pool):
            pool.start_all()
            yield pool


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

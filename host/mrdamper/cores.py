"""Shares independent work among this process's cores, or the workers of any executor."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Tasks that wait in a caller's executor: enough for a cluster, and few enough to hold in memory.
_MOST_PENDING = 256
_task = threading.local()


class _Abandoned(BaseException):
    """Ends a task whose result nobody waits for."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small: BLAS threads would only fight ours, and vary the last bits."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, user_api="blas"):
        yield


def mapped(
    function: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None = None
) -> Iterator[Result]:
    """As `map`, in a thread for each core, or on `executor`, for which `function` must pickle.

    After an error or Ctrl-C nothing more starts, and a thread stops at its own next `mapped`.
    Work that is mapped from within a task stays in that task's thread.
    """
    abandoned: threading.Event | None = getattr(_task, "abandoned", None)
    items = list(items)
    if executor is not None:
        yield from _in_order(partial(_as_task, function, None), items, executor, _MOST_PENDING)
    elif abandoned is not None or min(len(items), usable_cores()) < 2:
        for item in items:
            if abandoned is not None and abandoned.is_set():
                raise _Abandoned
            yield function(item)
    else:
        abandoned = threading.Event()
        task = partial(_as_task, function, abandoned)
        try:
            yield from _in_order(task, items, _threads(os.getpid()), 4 * usable_cores())
        finally:
            abandoned.set()


@cache
def _threads(process_id: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, so each process has a pool of its own."""
    return ThreadPoolExecutor(usable_cores(), "mrdamper")


def _as_task(
    function: Callable[[Item], Result], abandoned: threading.Event | None, item: Item
) -> Result:
    outer = getattr(_task, "abandoned", None)
    _task.abandoned = abandoned or threading.Event()
    try:
        return function(item)
    finally:
        _task.abandoned = outer


def _in_order(
    task: Callable[[Item], Result], items: list[Item], executor: Executor, most_pending: int
) -> Iterator[Result]:
    submitted = (executor.submit(task, item) for item in items)
    pending: deque[Future[Result]] = deque()
    try:
        pending.extend(islice(submitted, most_pending))
        while pending:
            result = pending[0].result()
            pending.popleft()
            pending.extend(islice(submitted, 1))
            yield result
    finally:
        for future in pending:
            future.cancel()

"""Spreads the evaluations of a misfit over workers, without changing any result."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mrdamper.analysis.bayes.checkpoint import remembering
from mrdamper.arrays import Floats
from mrdamper.cores import one_blas_thread, usable_cores
from mrdamper.errors import InputError

Misfit = Callable[[Floats], Floats]


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Where a sampler evaluates its misfit. That never changes the result.

    Args:
        workers: How many threads. By default there is one for each core. Give 1 for a misfit that
            is not safe in threads.
        executor: Any `concurrent.futures` executor, such as Dask's, in place of the threads.
        rows_per_task: How many points a worker is given at a time.
        checkpoint: A file from which an interrupted run resumes, when it is called again.

    Example:
        >>> alone = mrdamper.Execution(workers=1)
        >>> found = mrdamper.sample_posterior({"a": (0, 9)}, lambda a: a[:, 0], execution=alone)
    """

    workers: int | None = None
    executor: Executor | None = None
    rows_per_task: int = 32
    checkpoint: Path | None = None

    def __post_init__(self) -> None:
        if self.rows_per_task < 1 or (self.workers is not None and self.workers < 1):
            raise InputError("The workers and the rows for each task must be at least 1.")


@contextmanager
def evaluating(misfit: Misfit, execution: Execution) -> Iterator[Misfit]:
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        executor = execution.executor
        workers = execution.workers or usable_cores()
        if executor is None and workers > 1:
            executor = stack.enter_context(ThreadPoolExecutor(workers))
        evaluate: Misfit = partial(_in_tasks, misfit, executor, execution.rows_per_task)
        if execution.checkpoint is not None:
            evaluate = stack.enter_context(remembering(evaluate, Path(execution.checkpoint)))
        yield evaluate


def _in_tasks(misfit: Misfit, executor: Executor | None, rows: int, points: Floats) -> Floats:
    # The split never depends on the workers, so neither does any rounding inside the misfit.
    tasks = np.array_split(points, -(-len(points) // rows))
    run = map if executor is None else executor.map
    return np.concatenate(list(run(partial(_one_task, misfit), tasks)))


def _one_task(misfit: Misfit, points: Floats) -> Floats:
    with np.errstate(all="ignore"):
        values = np.asarray(misfit(points.copy()), dtype=np.float64)
    if values.shape != (len(points),):
        raise InputError(
            f"The misfit returned shape {values.shape} for {len(points)} points. "
            "It is given one point in each row, and must return one number for each."
        )
    return values

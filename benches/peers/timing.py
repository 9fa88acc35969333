"""Best-of-several timing for the Python workers."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from protocol import Answer, Job

# A call that takes this many budgets is timed once.
SLOW = 5
# Up to this many observations, more threads can cost more than they give.
SMALL = 1000


class Unsupported(Exception):
    """The library has no way to do this job."""


def root_mean_squares(arrays: Any) -> list[float]:
    return [float(np.sqrt(np.mean(np.square(np.asarray(array))))) for array in arrays]


@dataclass(frozen=True)
class Task:
    """`run` is timed. `reset` comes before it and `check` reads its result, both untimed."""

    run: Callable[[], Any]
    check: Callable[[Any], Any] = root_mean_squares
    reset: Callable[[], object] = lambda: None


def best_time(task: Task, budget: float, patience: float) -> tuple[float, Any]:
    """Repeats for `budget` seconds, and on to a second run unless `patience` has run out."""
    times: list[float] = []
    began = perf_counter()
    while True:
        task.reset()
        start = perf_counter()
        result = task.run()
        end = perf_counter()
        times.append(end - start)
        if end - began >= (budget if len(times) > 1 else patience):
            return min(times), result


def measure(task: Task, job: Job) -> Answer:
    """Times a task on all cores and, if it is short or small, on one too, which can be faster."""
    budget = job.budget
    seconds, result = best_time(task, budget / 2, SLOW * budget)
    checks = [float(value) for value in task.check(result)]
    if seconds < SLOW * budget or len(job.y) <= SMALL:
        with threadpool_limits(1):
            seconds = min(seconds, best_time(task, budget / 2, budget)[0])
    return Answer(seconds, checks)

"""What several peers need and do not provide."""

import operator
import pickle
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from protocol import Array, Job
from timing import Task


def total(kernels: Iterable[Any]) -> Any:
    return reduce(operator.add, kernels)


def product(kernels: Iterable[Any]) -> Any:
    return reduce(operator.mul, kernels)


def maximize(lml: Callable[[Array], tuple[Any, Any]], theta: Array) -> list[float]:
    """The best LML that SciPy's L-BFGS-B finds within scikit-learn's default bounds."""

    def loss(point: Array) -> tuple[float, Array]:
        value, gradient = lml(point)
        return -float(value), -np.asarray(gradient)

    bounds = [(np.log(1e-5), np.log(1e5))] * len(theta)
    return [-minimize(loss, theta, jac=True, method="L-BFGS-B", bounds=bounds).fun]


def value_and_noise_slope(result: tuple[Any, Any]) -> list[float]:
    """The checks of an LML and its gradient by θ, where the noise comes last."""
    value, gradient = result
    return [value, gradient[-1]]


def unpickling(job: Job, model: Any, predict: Callable[[Any], Any]) -> Task:
    path = Path(job.folder, "model.pickle")
    path.write_bytes(pickle.dumps(model, pickle.HIGHEST_PROTOCOL))
    return Task(lambda: predict(pickle.loads(path.read_bytes())))

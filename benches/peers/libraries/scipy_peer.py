"""SciPy: its L-BFGS-B, and the matrix product that sets the arithmetic floor."""

import numpy as np
import scipy
from scipy import optimize
from threadpoolctl import threadpool_info

from protocol import Array, Job
from timing import Task

BLAS = {
    f"{pool['internal_api']} {pool['version']} for {pool.get('architecture')}"
    for pool in threadpool_info()
}
VERSION = f"{scipy.__version__} (NumPy {np.__version__}; {', '.join(sorted(BLAS))})"


def _rosenbrock(x: Array) -> tuple[float, Array]:
    a, b = x[::2], x[1::2]
    valley, offset = b - a * a, a - 1
    gradient = np.empty_like(x)
    gradient[::2] = 2 * offset - 400 * a * valley
    gradient[1::2] = 200 * valley
    return float(100 * (valley @ valley) + offset @ offset), gradient


def minimize(job: Job) -> Task:
    bounds = optimize.Bounds(*job.bounds)
    return Task(
        lambda: optimize.minimize(
            _rosenbrock, job.x[0], jac=True, method="L-BFGS-B", bounds=bounds
        ),
        lambda minimum: [minimum.fun],
    )


def multiply(job: Job) -> Task:
    """The product of two square matrices whose side is the length of y."""
    a, b, out = np.random.default_rng(0).random((3, len(job.y), len(job.y)))
    return Task(lambda: np.matmul(a, b, out=out), lambda _: [])

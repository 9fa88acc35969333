"""Write optimize.json: what SciPy's L-BFGS-B needs on the problems of tests/optimize/problems.rs.

Run with: python tests/reference/optimize.py
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.optimize import minimize

Vector = NDArray[np.complex128]
Reals = NDArray[np.float64]
Bound = tuple[float | None, float | None]

FREE: Bound = (None, None)
GRADIENT_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Problem:
    """A function that accepts complex input, so that its gradient is exact to rounding."""

    function: Callable[[Vector], complex]
    start: Sequence[float]
    bounds: Sequence[Bound]

    def evaluate(self, x: Reals) -> tuple[float, Reals]:
        """Return the value and, by complex steps, the gradient."""
        step = 1e-100
        shifted = x + 1j * step * np.eye(len(x))
        gradient = np.array([self.function(row).imag / step for row in shifted])
        return float(self.function(x.astype(np.complex128)).real), gradient


def rosenbrock(x: Vector) -> complex:
    return complex(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


def hs3(x: Vector) -> complex:
    return complex(x[1] + 1e-5 * (x[1] - x[0]) ** 2)


def hs4(x: Vector) -> complex:
    return complex((x[0] + 1) ** 3 / 3 + x[1])


def hs5(x: Vector) -> complex:
    a, b = x
    return complex(np.sin(a + b) + (a - b) ** 2 - 1.5 * a + 2.5 * b + 1)


def hs38(x: Vector) -> complex:
    a, b, c, d = x
    valleys = 100 * (b - a**2) ** 2 + (1 - a) ** 2 + 90 * (d - c**2) ** 2 + (1 - c) ** 2
    coupling = 10.1 * ((b - 1) ** 2 + (d - 1) ** 2) + 19.8 * (b - 1) * (d - 1)
    return complex(valleys + coupling)


def hs45(x: Vector) -> complex:
    return complex(2 - np.prod(x) / 120)


def hs110(x: Vector) -> complex:
    return complex(np.sum(np.log(x - 2) ** 2 + np.log(10 - x) ** 2) - np.prod(x) ** 0.2)


def driver(x: Vector) -> complex:
    return complex((x[0] - 1) ** 2 + 4 * np.sum((x[1:] - x[:-1] ** 2) ** 2))


def obstacle(x: Vector) -> complex:
    string = np.concatenate([[0], x, [0]])
    load = 0.02 * np.sin(0.2 * np.arange(len(x)))
    return complex(0.5 * np.sum(np.diff(string) ** 2) - np.sum(load * x))


def powell(x: Vector) -> complex:
    a, b, c, d = x
    squares = (a + 10 * b) ** 2 + 5 * (c - d) ** 2
    return complex(squares + (b - 2 * c) ** 4 + 10 * (a - d) ** 4)


def exponentials(x: Vector) -> complex:
    weights = np.arange(1, len(x) + 1)
    return complex(np.sum(weights * (np.exp(x) - x - 1)) + (np.sum(x) - 3) ** 2)


PROBLEMS = {
    "hs1": Problem(rosenbrock, [-2, 1], [FREE, (-1.5, None)]),
    "hs2": Problem(rosenbrock, [2, 1], [FREE, (1.5, None)]),
    "hs3": Problem(hs3, [10, 1], [FREE, (0, None)]),
    "hs4": Problem(hs4, [1.125, 0.125], [(1, None), (0, None)]),
    "hs5": Problem(hs5, [0, 0], [(-1.5, 4), (-3, 3)]),
    "hs38": Problem(hs38, [-3, -1, -3, -1], [(-10, 10)] * 4),
    "hs45": Problem(hs45, [2] * 5, [(0, i + 1) for i in range(5)]),
    "hs110": Problem(hs110, [9] * 10, [(2.001, 9.999)] * 10),
    "driver": Problem(driver, [3] * 25, [(1, 100), (-100, 100)] * 12 + [(1, 100)]),
    "rosenbrock 2": Problem(rosenbrock, [-1.2, 1], [FREE] * 2),
    "rosenbrock 30": Problem(rosenbrock, [-1] * 30, [FREE] * 30),
    "rosenbrock 30 boxed": Problem(rosenbrock, [-1] * 30, [(-2, 0.8)] * 30),
    "obstacle": Problem(obstacle, [0] * 100, [(-0.3, 0.4)] * 100),
    "powell": Problem(powell, [3, -1, 0, 1], [FREE] * 4),
    "exponentials": Problem(exponentials, [3] * 20, [(-5, 5)] * 20),
}


def solve(name: str, memory: int) -> dict[str, object]:
    """Run SciPy with the gradient tolerance as its only stopping rule."""
    problem = PROBLEMS[name]
    result = minimize(
        problem.evaluate,
        problem.start,
        jac=True,
        bounds=problem.bounds,
        method="L-BFGS-B",
        options={"maxcor": memory, "gtol": GRADIENT_TOLERANCE, "ftol": 0},
    )
    return {
        "problem": name,
        "memory": memory,
        "evaluations": int(result.nfev),
        "value": float(result.fun),
    }


def main() -> None:
    reference = {
        "scipy": scipy.__version__,
        "gradient_tolerance": GRADIENT_TOLERANCE,
        "runs": [solve(name, memory) for name in PROBLEMS for memory in (10, 40)],
    }
    path = Path(__file__).with_suffix(".json")
    path.write_text(json.dumps(reference, indent=1) + "\n")


if __name__ == "__main__":
    main()

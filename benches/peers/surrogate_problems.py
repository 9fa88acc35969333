"""The functions and tables on which `surrogate.py` compares the libraries."""

import csv
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import qmc


@dataclass(frozen=True)
class Regression:
    x: Any
    y: Any
    queries: Any
    truth: Any
    categorical: list[int] = field(default_factory=list)
    outputs: int | None = None


@dataclass(frozen=True)
class Objective:
    function: Callable[[Any], float]
    bounds: Any
    minimum: float
    first_runs: int
    runs: int
    constraints: Callable[[Any], list[float]] | None = None
    integers: list[int] = field(default_factory=list)

    def run(self, x: Any) -> list[float]:
        """The value to minimise, and then those that must be at most 0."""
        return [self.function(x), *(self.constraints(x) if self.constraints else [])]


def design(bounds: Any, count: int, seed: int) -> Any:
    return qmc.scale(qmc.LatinHypercube(len(bounds), rng=seed).random(count), *np.transpose(bounds))


def borehole(seed: int) -> Regression:
    """12 costly runs among 120 of the cheap version by Xiong, Qian and Wu (2013)."""
    lower = [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855]
    bounds = np.transpose([lower, [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]])

    def flow(x: Any, factor: float, offset: float) -> Any:
        rw, r, tu, hu, tl, hl, length, kw = x.T
        log = np.log(r / rw)
        resistance = offset + 2 * length * tu / (log * rw**2 * kw) + tu / tl
        return factor * tu * (hu - hl) / (log * resistance)

    costly, queries = design(bounds, 12, seed), design(bounds, 1000, seed + 200)
    cheap = np.vstack([costly, design(bounds, 108, seed + 100)])
    x = np.c_[np.vstack([cheap, costly]), np.repeat([0, 1], [120, 12])]
    y = np.r_[flow(cheap, 5, 1.5), flow(costly, math.tau, 1)]
    return Regression(x, y, np.c_[queries, np.ones(1000)], flow(queries, math.tau, 1), outputs=8)


def levels(seed: int) -> Regression:
    """Two numbers and ten levels, which fall into three families of like functions."""
    random = np.random.default_rng(seed)
    family, scale, height = random.integers(0, 3, 10), *random.normal([[1], [0]], 0.3, (2, 10))
    level = np.arange(1100) % 10
    a, b = random.random((2, 1100))
    shapes = np.array([np.sin(6 * a) + b, np.cos(4 * a) * (1 + b), 3 * (a - b) ** 2])
    y = scale[level] * shapes[family[level], np.arange(1100)] + height[level]
    x, y = np.c_[a, b, level], y + 0.05 * random.standard_normal(1100)
    return Regression(x[:100], y[:100], x[100:], y[100:], [2])


def wages(folder: Path, seed: int) -> Regression:
    """Two columns of numbers and five of text, with 200 rows to fit."""
    with (folder / "wages.csv").open(encoding="utf-8") as file:
        cells = np.array(list(csv.reader(file))[1:])
    for j in range(2, 7):
        cells[:, j] = np.unique(cells[:, j], return_inverse=True)[1]
    table = np.random.default_rng(seed).permutation(cells.astype(float))
    x, y = table[:, :-1], table[:, -1]
    return Regression(x[:200], y[:200], x[200:], y[200:], list(range(2, 7)))


def varying_noise(columns: int, seed: int) -> Regression:
    """The noise grows tenfold along the first column."""
    random = np.random.default_rng(seed)
    x = random.random((2300, columns))
    signal = np.sin(x * np.arange(7, 7 - 2 * columns, -2)).sum(axis=1)
    y = signal + 0.05 * 10 ** x[:, 0] * random.standard_normal(2300)
    return Regression(x[:300], y[:300], x[300:], y[300:])


def branin(x: Any) -> float:
    valley = x[1] - 5.1 / (4 * math.pi**2) * x[0] ** 2 + 5 / math.pi * x[0] - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10)


def hartmann(x: Any) -> float:
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    return -float(np.dot([1, 1.2, 3, 3.2], np.exp(-(steepness * (x - centres) ** 2).sum(axis=1))))


def gramacy(x: Any) -> float:
    """The toy problem of Gramacy et al. (2016)."""
    return float(x[0] + x[1])


def gramacy_constraints(x: Any) -> list[float]:
    wave = 1.5 - x[0] - 2 * x[1] - 0.5 * math.sin(math.tau * (x[0] ** 2 - 2 * x[1]))
    return [wave, x[0] ** 2 + x[1] ** 2 - 1.5]


def vessel(x: Any) -> float:
    """The cost of a pressure vessel, whose plates come in sixteenths of an inch."""
    shell, head, radius, length = x / [16, 16, 1, 1]
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return float(material + shell**2 * (3.1661 * length + 19.84 * radius))


def vessel_constraints(x: Any) -> list[float]:
    shell, head, radius, length = x / [16, 16, 1, 1]
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume]


VESSEL_BOUNDS = np.array([[1.0, 99], [1, 99], [10, 200], [10, 200]])
OBJECTIVES = {
    "branin": Objective(branin, np.array([[-5.0, 10], [0, 15]]), 5 / (4 * math.pi), 6, 30),
    "hartmann": Objective(hartmann, np.array([[0.0, 1]] * 6), -3.32236801, 14, 80),
    "gramacy": Objective(gramacy, np.array([[0.0, 1]] * 2), 0.59978805, 6, 40, gramacy_constraints),
    "vessel": Objective(vessel, VESSEL_BOUNDS, 6059.714335, 10, 80, vessel_constraints, [0, 1]),
}

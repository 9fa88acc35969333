"""What the driver and a worker say to each other: one line of JSON each way per job.

A worker first writes one line that names its version. `rust/protocol` mirrors these types.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Factor:
    """A kernel of one family, in scikit-learn's parametrisation where it has one."""

    family: str
    scales: tuple[float, ...] = ()  # one length scale, or one per column
    parameter: float = 0.0  # the shape, period, offset, or linear kernel's variance
    order: float = 0.0  # Matérn's ν or the polynomial's degree; never fitted
    held: bool = False  # whether the period is fixed


@dataclass(frozen=True)
class Term:
    """A product of factors, times a free variance if there is one."""

    variance: float | None
    factors: tuple[Factor, ...]


def no_points() -> Array:
    return np.empty((0, 0))


@dataclass(frozen=True)
class Job:
    """One operation on a zero-mean GP whose kernel is the sum of `terms` and white noise."""

    operation: str
    x: Array  # one row per observation; for `minimize`, the start as one row
    y: Array
    terms: tuple[Term, ...] = ()
    noise: float = 0.0
    query: Array = field(default_factory=no_points)
    inducing: Array = field(default_factory=no_points)
    draws: int = 0
    bounds: tuple[float, float] = (0.0, 0.0)  # on every variable of `minimize`
    solver: str = ""  # ours only: dense or auto
    defaults: bool = False  # ours only: keep the builder's default mean and starts
    budget: float = 0.0  # seconds to spend on repeats
    folder: str = ""  # an empty folder to save a model in

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=np.ndarray.tolist)

    @staticmethod
    def from_json(line: str) -> "Job":
        fields: dict[str, Any] = json.loads(line)
        for name in ("x", "y", "query", "inducing"):
            fields[name] = np.array(fields[name], dtype=np.float64)
        fields["terms"] = tuple(
            Term(term["variance"], tuple(Factor(**factor) for factor in term["factors"]))
            for term in fields["terms"]
        )
        return Job(**fields)


@dataclass(frozen=True)
class Answer:
    """A time with the numbers that show what was computed; an error; or neither, for a skip.

    The checks are, by operation:

    - `lml`, `sparse_lml`: the value and its derivative by the log of the noise
    - `fit`, `sparse_fit`: the LML or its bound, then the mean at each query point
    - `condition`: the LML
    - `minimize`: the minimum
    - `leave_one_out`: the sum of the log predictive densities
    - `report`: none
    - the rest: the root mean square of each array returned, with variances latent
    """

    seconds: float | None = None
    checks: list[float] = field(default_factory=list)
    evaluations: int | None = None
    error: str | None = None

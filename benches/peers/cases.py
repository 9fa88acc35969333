"""The rows of the table. Each group varies one thing at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import datasets
from protocol import Factor, Job, Term

GP_PEERS = ("scikit-learn", "gprx", "egobox-gp", "GPy", "GPyTorch", "tinygp")
NOISE = 0.01
MANY = 10_000


@dataclass(frozen=True)
class Case:
    operation: str
    kernel: str
    job: Job
    peers: tuple[str, ...] = GP_PEERS  # at large sizes, only those that can be fastest
    split: datasets.Split | None = None  # the raw data, if `job` holds them standardised

    @property
    def n(self) -> int:
        return len(self.job.x)

    @property
    def d(self) -> int:
        return int(self.job.x.shape[1])

    @property
    def name(self) -> str:
        return f"{self.operation}/{self.kernel}/n={self.n}/d={self.d}"

    def our_jobs(self) -> dict[str, Job]:
        """Our columns. Rows that have no dense solver fill the default one alone."""
        job = self.job
        if job.defaults and self.split:
            job = replace(job, x=self.split.x, y=self.split.y, query=self.split.test_x)
        default = {"default": replace(job, solver="auto")}
        if job.operation == "minimize" or len(job.inducing):
            return default
        return {"dense": replace(job, solver="dense"), **default}


def scaled(*factors: Factor, variance: float = 1.0) -> tuple[Term, ...]:
    return (Term(variance, factors),)


def rbf(*scales: float) -> Factor:
    return Factor("rbf", scales)


def ard_rbf(d: int, scale: float = 1.5) -> tuple[Term, ...]:
    return scaled(rbf(*[scale * d**0.5] * d))


def synthetic(
    label: str,
    operation: str,
    n: int,
    d: int,
    *,
    queries: int = 0,
    kernel: tuple[str, tuple[Term, ...]] | None = None,
    peers: tuple[str, ...] = GP_PEERS,
) -> Case:
    name, terms = kernel or ("ard-rbf", ard_rbf(d))
    query = datasets.points(queries, d, seed=2)
    return Case(label, name, Job(operation, *datasets.waves(n, d), terms, NOISE, query), peers)


def mauna_loa(operation: str) -> Case:
    seasons = Factor("periodic", (1.0,), 1.0, held=True)
    terms = (
        Term(50.0**2, (rbf(50.0),)),
        Term(2.0**2, (rbf(100.0), seasons)),
        Term(0.5**2, (Factor("rational_quadratic", (1.0,), 1.0),)),
        Term(0.1**2, (rbf(0.1),)),
    )
    return Case(operation, "mauna-loa", Job(operation, *datasets.mauna_loa(), terms, NOISE))


def families() -> Iterator[tuple[str, int, tuple[Term, ...]]]:
    """Each family's name, number of columns and kernel."""
    for nu in (0.5, 1.5, 2.5, 0.8):
        yield f"matern-{nu}", 4, scaled(Factor("matern", (3.0,), order=nu))
    yield "ard-matern-2.5", 4, scaled(Factor("matern", (3.0,) * 4, order=2.5))
    yield "rational-quadratic", 4, scaled(Factor("rational_quadratic", (3.0,), 1.5))
    yield "periodic", 1, scaled(Factor("periodic", (1.0,), 6.0))
    yield "linear", 4, (Term(None, (Factor("linear", parameter=0.1),)),)
    yield "polynomial", 4, scaled(Factor("polynomial", parameter=1.0, order=3), variance=1e-4)
    waves = (Term(0.5, (rbf(2.0), Factor("cosine", parameter=period))) for period in (6.0, 1.5))
    yield "spectral-mixture", 1, tuple(waves)
    yield "user-pairwise", 4, scaled(Factor("pairwise", (3.0,)))


def likelihoods() -> Iterator[Case]:
    small = [(10, 1), (25, 1), (100, 1), (271, 5), (300, 4), (512, 8), (1000, 8), (1024, 8)]
    for n, d in [*small, (1000, 1), (1000, 32), (1000, 100), (1789, 6), (2000, 8)]:
        yield synthetic("lml", "lml", n, d)
    yield synthetic("lml", "lml", 4000, 8, peers=("scikit-learn", "gprx", "GPy"))
    yield synthetic("lml", "lml", 8000, 8, peers=("gprx", "GPy"))
    for d in (1, 8):
        yield synthetic("lml", "lml", 1000, d, kernel=("short-rbf", ard_rbf(d, scale=0.1)))
    for name, d, terms in families():
        yield synthetic("lml", "lml", 500, d, kernel=(name, terms))
    yield mauna_loa("lml")


def fits() -> Iterator[Case]:
    for n in (100, 1000):
        job = Job("fit", *datasets.noisy_sine(n), (Term(None, (rbf(1.0),)),), noise=1.0)
        yield Case("fit", "sine-rbf", job)
    yield mauna_loa("fit")
    yield synthetic("fit", "fit", 300, 4)
    for n, d in [(10, 1), (100, 1), (1000, 8)]:
        yield synthetic("condition", "condition", n, d)
    yield synthetic("condition", "condition", 4000, 8, peers=("scikit-learn", "gprx", "tinygp"))


def predictions() -> Iterator[Case]:
    for n, d in [(100, 1), (300, 4), (1000, 8), (2000, 8)]:
        for queries in (1, MANY):
            yield synthetic(f"predict-{queries}", "predict", n, d, queries=queries)
            yield synthetic(f"mean-{queries}", "predict_mean", n, d, queries=queries)
    for n, d, queries in [(100, 1, 100), (1000, 8, 1000)]:
        yield synthetic(f"covariance-{queries}", "covariance", n, d, queries=queries)
    for n, d, queries in [(100, 4, 100), (1000, 8, 1000)]:
        case = synthetic(f"draws-100x{queries}", "draws", n, d, queries=queries)
        yield replace(case, job=replace(case.job, draws=100))


def other_calls() -> Iterator[Case]:
    for operation in ("query_gradient", "leave_one_out", "add_point", "report", "load"):
        for n, d in [(100, 1), (500, 4) if operation == "report" else (1000, 8)]:
            yield synthetic(operation.replace("_", "-"), operation, n, d, queries=1)
    for variables in (10, MANY):
        start = np.random.default_rng(0).uniform(-1.5, 0.5, (1, variables))
        job = Job("minimize", start, np.empty(0), bounds=(-2.0, 0.8))
        yield Case("lbfgsb", "rosenbrock", job, ("SciPy",))


def real_data(folder: Path) -> Iterator[Case]:
    for name in ("yacht", "energy", "concrete"):
        split = datasets.splits(folder, name)[0]
        data = split.standardised()
        terms = scaled(Factor("matern", (1.0,) * data.x.shape[1], order=2.5))
        job = Job("fit", data.x, data.y, terms, 1.0, data.test_x, defaults=True)
        yield Case("fit-defaults", f"{name}-ard-matern-2.5", job, ("scikit-learn",), split)

    split = datasets.splits(folder, "kin8nm")[0]
    data = split.standardised()
    inducing = np.random.default_rng(0).choice(data.x, 512, replace=False)
    terms = ard_rbf(data.x.shape[1], scale=1.0)
    job = Job("sparse_lml", data.x, data.y, terms, 0.1, inducing=inducing)
    yield Case("sparse-lml", "kin8nm-ard-rbf", job, ("gprx", "GPy"))
    job = replace(job, operation="sparse_fit", query=data.test_x)
    yield Case("sparse-fit", "kin8nm-ard-rbf", job, ("GPy",), split)


def all_cases(folder: Path | None) -> list[Case]:
    real = real_data(folder) if folder else ()
    return [*likelihoods(), *fits(), *predictions(), *other_calls(), *real]

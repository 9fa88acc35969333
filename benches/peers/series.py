"""Long time series beside celerite2 and tinygp's quasiseparable solver, each on one core.

The data and the kernels are those of `benches/series.rs`. A peer counts only if its result agrees.
"""

import argparse
import math
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import celerite2
import celerite2.jax
import jax
import jax.numpy as jnp
import numpy as np
import tinygp
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits
from tinygp.kernels import quasisep

from benches import build_bench
from timing import Task, Unsupported, best_time

# The kernels' hyperparameters in the order of θ, with the noise last.
STARTS = {
    "matern12": [1.0, 3.0, 0.1],
    "matern32": [1.0, 3.0, 0.1],
    "matern52": [1.0, 3.0, 0.1],
    "oscillators": [1.0, 6.0, 3.0, 0.3, 2.0, 1.0, 0.1],
}
TARGETS = {"likelihood": 2, "gradient": 3, "predict": 5, "fit": 5}
# Both peers build a matrix of the queries against the rows to get variances at new times.
MOST_ROWS_FOR_VARIANCES = 10_000
BUDGET = 0.33

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]


@dataclass(frozen=True)
class Series:
    times: Any
    y: Any
    queries: Any


@dataclass(frozen=True)
class Timing:
    seconds: float
    value: float


def make_series(rows: int) -> Series:
    bits = np.arange(1, 5 * rows + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    uniform = ((bits >> np.uint64(11)) / 2.0**53).reshape(rows, 5).T
    times, queries = 0.1 * (np.arange(rows) + uniform[:2])
    slow, fast = np.cumsum(0.4 * (uniform[2:4] - 0.5), axis=1)
    y = np.sin(times + slow) + 0.5 * np.sin(3 * times + fast) + uniform[4] - 0.5
    return Series(np.ascontiguousarray(times), y, np.ascontiguousarray(queries))


def celerite_model(library: Any, name: str, values: Any, times: Any) -> Any:
    terms = library.terms
    if name == "matern12":
        kernel = terms.RealTerm(a=values[0], c=1 / values[1])
    elif name == "matern32":
        kernel = terms.Matern32Term(sigma=values[0] ** 0.5, rho=values[1], eps=1e-4)
    elif name == "oscillators":
        slow, fast = (
            terms.SHOTerm(sigma=values[i] ** 0.5, rho=values[i + 1], Q=values[i + 2])
            for i in (0, 3)
        )
        kernel = slow + fast
    else:
        raise Unsupported
    model = library.GaussianProcess(kernel)
    model.compute(times, diag=values[-1], check_sorted=False)
    return model


def tinygp_model(name: str, values: Any, times: Any) -> Any:
    kernel: Any
    if name == "oscillators":
        slow, fast = (
            quasisep.SHO(math.tau / values[i + 1], values[i + 2], values[i] ** 0.5) for i in (0, 3)
        )
        kernel = slow + fast
    else:
        family: Any = {"12": quasisep.Exp, "32": quasisep.Matern32, "52": quasisep.Matern52}
        kernel = family[name[-2:]](values[1], values[0] ** 0.5)
    return tinygp.GaussianProcess(kernel, times, diag=values[-1], assume_sorted=True)


def differentiated(
    likelihood: Callable[[Any, Any, Any], Any], name: str, series: Series, work: str
) -> Callable[[], float]:
    """The gradient or the fit, from a function of the hyperparameters, the times and y."""
    loss = jax.jit(jax.value_and_grad(lambda theta, *data: -likelihood(jnp.exp(theta), *data)))
    start, data = np.log(STARTS[name]), (jnp.asarray(series.times), jnp.asarray(series.y))

    def evaluate(theta: Any) -> tuple[float, Any]:
        value, gradient = loss(theta, *data)
        return float(value), np.asarray(gradient)

    evaluate(start)
    if work == "gradient":
        return lambda: float(-evaluate(start)[1][0])
    return lambda: float(-minimize(evaluate, start, jac=True, method="L-BFGS-B").fun)


def with_celerite(name: str, series: Series, work: str) -> Callable[[], float]:
    def model() -> Any:
        return celerite_model(celerite2, name, STARTS[name], series.times)

    def likelihood(values: Any, times: Any, y: Any) -> Any:
        return celerite_model(celerite2.jax, name, values, times).log_likelihood(y)

    if work == "likelihood":
        return lambda: float(model().log_likelihood(series.y))
    if work == "predict":
        return lambda: float(model().predict(series.y, series.queries, return_var=True)[1].mean())
    return differentiated(likelihood, name, series, work)


def with_tinygp(name: str, series: Series, work: str) -> Callable[[], float]:
    def likelihood(values: Any, times: Any, y: Any) -> Any:
        return tinygp_model(name, values, times).log_probability(y)

    def predict(values: Any, times: Any, y: Any, queries: Any) -> Any:
        posterior = tinygp_model(name, values, times).condition(y, queries, diag=0.0).gp
        return posterior.variance.mean(), posterior.mean

    if work in ("gradient", "fit"):
        return differentiated(likelihood, name, series, work)
    inputs = [jnp.asarray(it) for it in (STARTS[name], series.times, series.y, series.queries)]
    compiled = jax.jit(predict if work == "predict" else lambda *it: (likelihood(*it[:3]),))
    jax.block_until_ready(compiled(*inputs))
    return lambda: float(jax.block_until_ready(compiled(*inputs))[0])


PEERS = {"celerite2": with_celerite, "tinygp": with_tinygp}


def time_peer(peer: str, name: str, series: Series, work: str) -> Timing | None:
    if work == "predict" and len(series.y) > MOST_ROWS_FOR_VARIANCES:
        return None
    try:
        return Timing(*best_time(Task(PEERS[peer](name, series, work)), BUDGET, 5 * BUDGET))
    except Unsupported:
        return None


def time_ours(executable: str, name: str, rows: int, work: str) -> Timing:
    fields = subprocess.check_output([executable, name, str(rows), work], text=True).split()
    return Timing(float(fields[3]), float(fields[5]))


def agrees(work: str, ours: Timing, theirs: Timing) -> bool:
    return math.isclose(ours.value, theirs.value, rel_tol=1e-5 if work == "fit" else 1e-4)


def line(executable: str, name: str, series: Series, work: str, peers: list[str]) -> str:
    ours = time_ours(executable, name, len(series.y), work)
    cells, rivals = [name, f"{len(series.y):,}", work, f"{1e3 * ours.seconds:.3g}"], []
    for peer in PEERS:
        theirs = time_peer(peer, name, series, work) if peer in peers else None
        cells.append("" if theirs is None else f"{1e3 * theirs.seconds:.3g}")
        if theirs is not None and agrees(work, ours, theirs):
            rivals.append(theirs.seconds)
        elif theirs is not None:
            cells[-1] += f" (gave {theirs.value:.8g} for {ours.value:.8g})"
    ratio = f"{min(rivals) / ours.seconds:.1f}" if rivals else ""
    return "| " + " | ".join([*cells, ratio, str(TARGETS[work])]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = [1_000, 100_000, 1_000_000]
    parser.add_argument("--rows", nargs="+", type=int, choices=sizes, default=sizes)
    parser.add_argument("--kernels", nargs="+", choices=STARTS, default=list(STARTS))
    parser.add_argument("--work", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    executable = build_bench("series")
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    # Idle BLAS threads would spin on that one core, and slow the peers down.
    threadpool_limits(1)
    print("| Kernel | Rows | Work | Ours, ms | celerite2 | tinygp | Ratio | Target |")
    print("|---" * 8 + "|")
    for rows in arguments.rows:
        series = make_series(rows)
        for name in arguments.kernels:
            for work in arguments.work:
                print(line(executable, name, series, work, arguments.peers), flush=True)


if __name__ == "__main__":
    main()

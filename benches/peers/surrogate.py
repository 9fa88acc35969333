"""Surrogate work beside SMT, BoTorch and hetGPy, each on one core. Times are processor times.

Our side is `benches/surrogate.rs`, which answers one request on each line.
"""

import argparse
import contextlib
import io
import json
import math
import os
import subprocess
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.acquisition.analytic import (
    LogConstrainedExpectedImprovement,
    LogProbabilityOfFeasibility,
)
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize
from botorch.optim import optimize_acqf
from botorch.optim.optimize_mixed import optimize_acqf_mixed_alternating
from botorch.sampling.pathwise import draw_matheron_paths
from gpytorch.mlls import ExactMarginalLogLikelihood
from hetgpy import hetGP
from scipy.stats import norm
from smt.applications import MFK
from smt.design_space import CategoricalVariable, DesignSpace, FloatVariable
from smt.surrogate_models import KRG, MixIntKernelType
from threadpoolctl import threadpool_limits

import surrogate_problems as problems
from benches import build_bench
from surrogate_problems import OBJECTIVES, Objective, Regression

FIT_SEEDS = 4
LOOP_SEEDS = 20


class Ours:
    def __init__(self, executable: str) -> None:
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen([executable, "serve"], stdin=pipe, stdout=pipe)
        self.seconds = 0.0

    def ask(self, work: str, **fields: Any) -> Any:
        request = json.dumps({"work": work, **fields}, default=np.ndarray.tolist)
        self.process.stdin.write(request.encode() + b"\n")
        self.process.stdin.flush()
        reply = json.loads(self.process.stdout.readline())
        self.seconds += reply["seconds"]
        return reply["result"]

    def clock(self) -> float:
        return self.seconds + time.process_time()


@dataclass(frozen=True)
class Score:
    rmse: float
    coverage: float
    density: float


def normal_score(problem: Regression, mean: Any, variance: Any) -> Score:
    error, deviation = problem.truth - mean.ravel(), np.sqrt(variance.ravel().clip(1e-300))
    coverage, density = np.mean(abs(error) < 1.96 * deviation), norm.logpdf(error, 0, deviation)
    return Score(math.sqrt(np.mean(error**2)), float(coverage), density.mean())


def with_ours(ours: Ours, problem: Regression) -> Score:
    ours.ask("fit", **vars(problem))
    return Score(*ours.ask("score", x=problem.queries, y=problem.truth))


def with_one_hot(ours: Ours, problem: Regression) -> Score:
    def expanded(x: Any) -> Any:
        flags = [x[:, [j]] == np.unique(problem.x[:, j]) for j in problem.categorical]
        return np.hstack([np.delete(x, problem.categorical, axis=1), *flags])

    x, queries = expanded(problem.x), expanded(problem.queries)
    return with_ours(ours, replace(problem, x=x, queries=queries, categorical=[]))


def with_mfk(problem: Regression) -> Score:
    model, cheap = MFK(theta0=[1e-2] * 8, print_global=False), problem.x[:, -1] == 0
    model.set_training_values(problem.x[cheap, :-1], problem.y[cheap], name=0)
    model.set_training_values(problem.x[~cheap, :-1], problem.y[~cheap])
    model.train()
    queries = problem.queries[:, :-1]
    return normal_score(problem, model.predict_values(queries), model.predict_variances(queries))


def with_mixed_kriging(kernel: Any, problem: Regression) -> Score:
    variables = [
        CategoricalVariable([str(level) for level in range(int(own.max()) + 1)])
        if j in problem.categorical
        else FloatVariable(own.min(), own.max())
        for j, own in enumerate(np.vstack([problem.x, problem.queries]).T)
    ]
    model = KRG(
        design_space=DesignSpace(variables),
        categorical_kernel=kernel,
        # The relaxation of levels takes no Matérn kernel.
        corr="squar_exp" if kernel == MixIntKernelType.CONT_RELAX else "matern52",
        hyper_opt="Cobyla",
        eval_noise=True,
        print_global=False,
    )
    model.set_training_values(problem.x, problem.y)
    model.train()
    noise = model.optimal_noise * model.optimal_par["sigma2"]
    variances = model.predict_variances(problem.queries) + noise
    return normal_score(problem, model.predict_values(problem.queries), variances)


def with_hetgpy(problem: Regression) -> Score:
    model = hetGP()
    with contextlib.redirect_stdout(io.StringIO()):
        model.mleHetGP(problem.x, problem.y, covtype="Matern5_2")
    found = model.predict(problem.queries)
    return normal_score(problem, found["mean"], found["sd2"] + found["nugs"])


def botorch_model(objective: Objective, x: Any, y: Any, earlier: Any = None) -> Any:
    """As BoTorch's tutorials advise: told that there is no noise, and started from the last fit."""
    scaling = Normalize(x.shape[1], bounds=torch.tensor(objective.bounds.T))
    gains = -torch.tensor(y)
    noise = (1e-6 * gains.var(dim=0)).expand_as(gains)
    model = SingleTaskGP(torch.tensor(x), gains, noise, input_transform=scaling)
    if earlier is not None:
        model.covar_module.load_state_dict(earlier.covar_module.state_dict())
        model.mean_module.load_state_dict(earlier.mean_module.state_dict())
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def least_feasible(y: Any) -> float:
    return float(y[(y[:, 1:] <= 0).all(axis=1), 0].min(initial=math.inf))


def botorch_acquisition(model: Any, y: Any) -> Any:
    """The model is of -y, as BoTorch maximises."""
    best, limits = least_feasible(y), dict.fromkeys(range(1, y.shape[1]), (0.0, None))
    if not limits:
        return LogExpectedImprovement(model, -best)
    if best == math.inf:
        return LogProbabilityOfFeasibility(model, limits)
    return LogConstrainedExpectedImprovement(model, -best, 0, limits)


class BoTorchLoop:
    model: Any = None

    def step(self, objective: Objective, x: Any, y: Any) -> Any:
        earlier = self.model if len(y) > objective.first_runs else None
        self.model = botorch_model(objective, x, y, earlier)
        worth = botorch_acquisition(self.model, y)
        bounds, (lower, upper) = torch.tensor(objective.bounds.T), objective.bounds.T
        if objective.integers:
            values = {j: np.arange(lower[j], upper[j] + 1).tolist() for j in objective.integers}
            point, _ = optimize_acqf_mixed_alternating(
                worth, bounds, values, num_restarts=10, raw_samples=512
            )
        else:
            point, _ = optimize_acqf(worth, bounds, 1, 10, 512)
        return point[0].numpy()


def our_step(ours: Ours, objective: Objective, x: Any, y: Any) -> Any:
    if len(y) == objective.first_runs:
        ours.ask("fit", x=x, y=y)
    else:
        ours.ask("add", x=x[-1:], y=y[-1:])
    return np.array(ours.ask("suggest", bounds=objective.bounds, integers=objective.integers))


def regret(step: Callable[[Objective, Any, Any], Any], objective: Objective, seed: int) -> float:
    torch.manual_seed(seed)
    x = problems.design(objective.bounds, objective.first_runs, seed)
    x[:, objective.integers] = x[:, objective.integers].round()
    y = np.array([objective.run(point) for point in x])
    while len(y) < objective.runs:
        point = step(objective, x, y)
        x, y = np.vstack([x, point]), np.vstack([y, objective.run(point)])
    return least_feasible(y) - objective.minimum


def compare_loops(ours: Ours, name: str, seeds: int, only: str) -> None:
    objective = OBJECTIVES[name]
    steps = {"ours": partial(our_step, ours), "BoTorch": partial(BoTorchLoop().step)}
    for library in filter(lambda library: only in library, steps):
        start = ours.clock()
        regrets = [regret(steps[library], objective, seed) for seed in range(seeds)]
        seconds = (ours.clock() - start) / seeds / (objective.runs - objective.first_runs)
        print(f"{name}, {library}: median regret {np.median(regrets):.2g}, {seconds:.3g} s a step")
        print("  regrets:", *(f"{regret:.2g}" for regret in regrets), flush=True)


def compare_draws(ours: Ours) -> None:
    objective = OBJECTIVES["hartmann"]
    x, queries = (problems.design(objective.bounds, count, count) for count in (200, 1000))
    y = np.array([objective.run(point) for point in x])
    ours.ask("fit", x=x, y=y)
    print(f"one value of a draw, ours: {1e6 * ours.ask('draw', x=queries):.3g} µs")
    path = draw_matheron_paths(botorch_model(objective, x, y), torch.Size([]))
    points, start = torch.tensor(queries)[:, None], time.process_time()
    with torch.no_grad():
        for point in points:
            path(point)
    print(f"one value of a draw, BoTorch: {1e6 * (time.process_time() - start) / 1000:.3g} µs")


def time_sensitivity(ours: Ours, seed: int) -> None:
    """Ishigami's function, whose indices are known."""
    bounds = np.array([[-math.pi, math.pi]] * 3)
    x, start = problems.design(bounds, 200, seed), ours.seconds
    ours.ask("fit", x=x, y=np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2)
    known = np.array([[0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]])
    error = abs(ours.ask("sensitivity", bounds=bounds) - known).max()
    print(f"Ishigami: worst error {error:.3f}, {ours.seconds - start:.3g} s with the fit")


def compare_fits(ours: Ours, name: str, arguments: argparse.Namespace) -> None:
    mixed = {"one-hot": partial(with_one_hot, ours)}
    # On five categories, the hypersphere kernel takes minutes for each fit.
    for kernel in ["GOWER", "CONT_RELAX", *([] if name == "wages" else ["HOMO_HSPHERE"])]:
        mixed[f"SMT {kernel}"] = partial(with_mixed_kriging, MixIntKernelType[kernel])
    cases: dict[str, Any] = {
        "borehole": (problems.borehole, {"SMT": with_mfk}),
        "levels": (problems.levels, mixed),
        "wages": (partial(problems.wages, arguments.data), mixed),
        "noise-1": (partial(problems.varying_noise, 1), {"hetGPy": with_hetgpy}),
        "noise-3": (partial(problems.varying_noise, 3), {"hetGPy": with_hetgpy}),
    }
    make, peers = cases[name]
    libraries = {"ours": partial(with_ours, ours), **peers}
    for library in filter(lambda library: arguments.only in library, libraries):
        start, seeds = ours.clock(), range(arguments.seeds or FIT_SEEDS)
        scores = [list(vars(libraries[library](make(seed))).values()) for seed in seeds]
        (rmse, coverage, density), seconds = np.mean(scores, axis=0), ours.clock() - start
        figures = f"RMSE {rmse:.3g}, coverage {coverage:.2f}, log density {density:.3f}"
        print(f"{name}, {library}: {figures}, {seconds / len(seeds):.3g} s", flush=True)


def main() -> None:
    parts = ["borehole", "levels", "wages", "noise-1", "noise-3", *OBJECTIVES, "draw", "ishigami"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds wages.csv")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--only", default="", help="the name of one library")
    parser.add_argument("--seeds", type=int, help="for every library and every part")
    arguments = parser.parse_args()
    executable = build_bench("surrogate")
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    threadpool_limits(1)
    ours = Ours(executable)
    for part in arguments.parts:
        if part in OBJECTIVES:
            compare_loops(ours, part, arguments.seeds or LOOP_SEEDS, arguments.only)
        elif part == "draw":
            compare_draws(ours)
        elif part == "ishigami":
            for seed in range(arguments.seeds or FIT_SEEDS):
                time_sensitivity(ours, seed)
        else:
            compare_fits(ours, part, arguments)


if __name__ == "__main__":
    main()

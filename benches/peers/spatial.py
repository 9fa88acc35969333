"""Large data beside GPBoost: python spatial.py FOLDER. Prints a Markdown table.

Our side is `cargo bench --bench large`. GPBoost is stopped after --cap seconds, and the ratio of
the times is then a lower bound.
"""

import argparse
import multiprocessing
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gpboost
import numpy as np

from datasets import points, splits

ROOT = Path(__file__).resolve().parents[2]
EVALUATION = "one evaluation"

# The kernel and smoothness that suit each set. Twenty neighbours are GPBoost's default.
KERNELS = {
    "satellite": ("matern", 0.5),
    "kin40k": ("matern_ard", 2.5),
    "pol": ("matern_ard", 2.5),
    "power": ("matern_ard", 2.5),
}


@dataclass(frozen=True)
class Result:
    seconds: float
    rmse: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + ("" if self.rmse is None else f", RMSE {self.rmse:.4g}")


def fit_and_predict(folder: Path, name: str) -> Result:
    split = splits(folder, name)[0]
    data, (kernel, smoothness) = split.standardised(), KERNELS[name]
    # An isotropic kernel needs the map's own proportions.
    inputs = data if kernel.endswith("ard") else split
    start = time.perf_counter()
    model = gpboost.GPModel(
        gp_coords=inputs.x, cov_function=kernel, cov_fct_shape=smoothness, gp_approx="vecchia"
    )
    # A linear mean, as our default fit has.
    terms, test_terms = (np.c_[np.ones(len(x)), x] for x in (data.x, data.test_x))
    model.fit(data.y, X=terms)
    mean = model.predict(gp_coords_pred=inputs.test_x, X_pred=test_terms, predict_var=True)["mu"]
    rmse = split.y.std() * np.sqrt(np.mean((mean - data.test_y) ** 2))
    return Result(time.perf_counter() - start, rmse)


def evaluate() -> Result:
    """The likelihood alone, as GPBoost offers no call for its gradient. Ours includes that.

    The kernel is isotropic. With `matern_ard` GPBoost would search for neighbours in every call.
    """
    x = points(100_000, 2, seed=0)
    model = gpboost.GPModel(
        gp_coords=x,
        cov_function="matern",
        cov_fct_shape=1.5,
        gp_approx="vecchia",
        num_neighbors=30,
    )
    times = []
    for _ in range(3):
        start = time.perf_counter()
        model.neg_log_likelihood(np.array([0.01, 1.0, 0.5]), np.sin(x[:, 0]))
        times.append(time.perf_counter() - start)
    return Result(min(times))


def capped(work: Callable[[], Result], seconds: float) -> Result | None:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(work).get(seconds)
        except multiprocessing.TimeoutError:
            return None


def ours(folder: Path, name: str) -> Result:
    command = ["cargo", "bench", "--quiet", "--bench", "large", "--", str(folder), name]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    rmse = re.findall(r"RMSE ([\d.]+)", output)
    return Result(float(re.findall(r"([\d.]+) s in all", output)[0]), *map(float, rmse[:1]))


def main() -> None:
    names = [EVALUATION, *KERNELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=names, action="append")
    parser.add_argument("--cap", type=float, default=600, help="seconds for each run of GPBoost")
    options = parser.parse_args()
    print(f"| | Ours | GPBoost {gpboost.__version__} | Ratio |\n|---|---|---|---|")
    for name in options.only or names:
        own = ours(options.folder.resolve(), name)
        work = evaluate if name == EVALUATION else partial(fit_and_predict, options.folder, name)
        peer = capped(work, options.cap)
        over, peer = ("over ", Result(options.cap)) if peer is None else ("", peer)
        print(f"| {name} | {own} | {over}{peer} | {over}{peer.seconds / own.seconds:.1f} |")


if __name__ == "__main__":
    main()

"""scikit-learn's side of `cargo bench --bench accuracy`: python accuracy.py FOLDER."""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from datasets import Split, splits


def scores(split: Split) -> list[float]:
    """RMSE, log predictive density and coverage, in the data's own units."""
    data, unit = split.standardised(), split.y.std()
    kernel = ConstantKernel() * Matern(np.ones(data.x.shape[1]), nu=2.5) + WhiteKernel()
    model = GaussianProcessRegressor(kernel).fit(data.x, data.y)
    mean, deviation = model.predict(data.test_x, return_std=True)
    errors, deviation = unit * (data.test_y - mean), unit * deviation
    return [
        np.sqrt(np.mean(errors**2)),
        np.mean(norm.logpdf(errors, scale=deviation)),
        np.mean(np.abs(errors) <= norm.ppf(0.975) * deviation),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in ("yacht", "energy", "concrete"):
        parts, start = splits(Path(sys.argv[1]), name), time.perf_counter()
        rmse, density, coverage = np.mean([scores(split) for split in parts], 0)
        seconds = (time.perf_counter() - start) / len(parts)
        print(f"{name:10} {rmse:.4f}  {density:.3f}  {coverage:.3f}  {seconds:.3g} s")

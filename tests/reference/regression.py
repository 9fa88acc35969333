"""Write regression.json: kernels, likelihoods, optima and curvatures from other libraries.

Run with: python tests/reference/regression.py
"""

import json
from collections.abc import Callable
from pathlib import Path

import mpmath
import numpy as np
import scipy
import sklearn
from numpy.typing import NDArray
from scipy import stats
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    Exponentiation,
    ExpSineSquared,
    Kernel,
    KernelOperator,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)

Array = NDArray[np.float64]
Record = dict[str, object]

SMOOTHNESSES = [1e-9, 1e-3, 0.1, 0.4999, 0.5, 0.8, 1 - 1e-9, 1, 1 + 1e-12, 1.001, 1.5, 2]
SMOOTHNESSES += [2 + 1e-9, 2.5, 3.5, 7.3, 30, 200, 999.5, 1000, 1000.5, 1e4, 1e6]
DISTANCES = [1e-30, 1e-9, 1e-6, 1e-3, 0.03, 0.3, 0.7, 1, 1.9, 4, 9, 14, 20, 100, 5000]


def ln_bessel_k(order: mpmath.mpf, s: mpmath.mpf) -> mpmath.mpf:
    """Return ln K. The series for a large order converge badly, so integrate there."""
    if order < 100:
        return mpmath.log(mpmath.besselk(order, s))
    peak = mpmath.asinh(order / s)
    top = order * peak - s * mpmath.cosh(peak)
    width = (order**2 + s**2) ** -0.25
    area = mpmath.quad(
        lambda t: mpmath.exp(order * t - s * mpmath.cosh(t) - top),
        [peak + k * width for k in (-20, -5, 0, 5, 20)],
        method="gauss-legendre",
    )
    return top + mpmath.log(area / 2)


def matern(nu: float, distance: float) -> list[float]:
    """Return the Matérn correlation at length scale 1, and its derivative in ln length scale."""
    with mpmath.workdps(35):
        order = mpmath.mpf(nu)
        s = mpmath.sqrt(2 * order) * distance
        factor = (1 - order) * mpmath.log(2) - mpmath.loggamma(order) + order * mpmath.log(s)
        value = mpmath.exp(factor + ln_bessel_k(order, s))
        derivative = s * mpmath.exp(factor + ln_bessel_k(abs(order - 1), s))
        return [nu, distance, float(value), float(derivative)]


def written_order(kernel: Kernel) -> list[int]:
    """Return the entries of scikit-learn's alphabetical theta, in the order they are written."""
    if isinstance(kernel, KernelOperator):
        left = written_order(kernel.k1)
        return left + [len(left) + i for i in written_order(kernel.k2)]
    if isinstance(kernel, Exponentiation):
        return written_order(kernel.kernel)
    return [1, 0] if isinstance(kernel, RationalQuadratic) else list(range(kernel.n_dims))


def families() -> Record:
    """Return each family's matrix and gradients on a few points."""
    plane = np.random.default_rng(1).uniform(-2, 2, (4, 2))
    kernels = {
        "rbf": RBF(1.3),
        "rbf_ard": RBF([0.7, 2.0]),
        "rational_quadratic": RationalQuadratic(1.3, 0.6),
        "periodic": ExpSineSquared(0.8, 1.7),
        "constant": ConstantKernel(2.5),
        "linear": ConstantKernel(0.4) * DotProduct(0.0, "fixed"),
        "polynomial": (DotProduct(0.0, "fixed") + ConstantKernel(0.7)) ** 3,
        "power": (ConstantKernel(2.0) * RBF(1.3) + RationalQuadratic(0.9, 2.0)) ** 2,
    }
    for nu in (0.5, 1.5, 2.5):
        kernels[f"matern_{nu}"] = Matern(1.3, nu=nu)
        kernels[f"matern_ard_{nu}"] = Matern([0.7, 2.0], nu=nu)
    records: Record = {}
    for name, kernel in kernels.items():
        x = plane[:, :1] if name == "periodic" else plane
        values, gradients = kernel(x, eval_gradient=True)
        records[name] = {
            "x": x.tolist(),
            "values": values.tolist(),
            "gradients": gradients[:, :, written_order(kernel)].tolist(),
        }
    return records


def maximum(objective: Callable[[Array], float], start: Array) -> Record:
    """Maximise over theta without gradients, and take standard errors from second differences."""
    options = {"xatol": 1e-8, "fatol": 1e-12, "maxfev": 20_000, "maxiter": 20_000}
    found = minimize(lambda t: -objective(t), start, method="Nelder-Mead", options=options)
    assert found.success
    theta, step = found.x, 2e-4
    moves = step * np.eye(len(theta))

    def second(a: Array, b: Array) -> float:
        along = objective(theta + a + b) + objective(theta - a - b)
        return (along - objective(theta + a - b) - objective(theta - a + b)) / (4 * step**2)

    hessian = np.array([[second(a, b) for a in moves] for b in moves])
    errors = np.exp(theta) * np.sqrt(np.diag(np.linalg.inv(-hessian)))
    return {"values": np.exp(theta).tolist(), "errors": errors.tolist(), "height": -found.fun}


def model(
    signal: Kernel, x: Array, y: Array, log_prior: Callable[[Array], float] = lambda _: 0.0
) -> Record:
    """Return what a zero-mean model of signal + White(0.1) gives, as written and fitted."""
    kernel = signal + WhiteKernel(0.1)
    order = written_order(kernel)
    gp = GaussianProcessRegressor(kernel, alpha=0.0, optimizer=None).fit(x, y)
    likelihood, gradient = gp.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    queries = 1.2 * x[:4] - 0.3
    mean, deviation = gp.predict(queries, return_std=True)

    def objective(theta: Array) -> float:
        return float(gp.log_marginal_likelihood(theta[np.argsort(order)])) + log_prior(theta)

    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "likelihood": likelihood,
        "gradient": gradient[order].tolist(),
        "queries": queries.tolist(),
        "mean": mean.tolist(),
        "observation_variance": (deviation**2).tolist(),
        "optimum": maximum(objective, kernel.theta[order]),
    }


def log_priors(theta: Array) -> float:
    """Return a log-normal, a gamma and a logistic density, each over the logarithm."""
    return float(
        stats.norm.logpdf(theta[0], np.log(3.0), 0.5)
        + stats.gamma.logpdf(np.exp(theta[1]), 8.0, scale=1 / 10.0)
        + theta[1]
        + stats.logistic.logpdf(theta[2])
    )


def models() -> Record:
    """Return models of several kernels."""
    random = np.random.default_rng(2)
    line, plane = random.uniform(0, 10, (40, 1)), random.uniform(0, 4, (40, 2))
    noise = 0.15 * random.standard_normal(40)
    wave = np.sin(line[:, 0]) + noise
    two_scales = 2 * np.sin(0.4 * line[:, 0]) + 0.4 * np.sin(3 * line[:, 0]) + noise
    cycles = np.exp(np.sin(2 * np.pi * line[:, 0] / 3)) + noise
    surface = np.sin(2 * plane[:, 0]) + np.cos(plane[:, 1]) + noise
    unit = ConstantKernel(1.0)
    return {
        "rbf": model(unit * RBF(1.0), line, wave),
        "matern": model(unit * Matern(1.0, nu=1.5), line, wave),
        "matern_ard": model(unit * Matern([1.0, 1.0], nu=2.5), plane, surface),
        "rational_quadratic": model(unit * RationalQuadratic(1.0, 1.0), line, two_scales),
        "periodic": model(unit * ExpSineSquared(1.0, 3.0), line, cycles),
        "priors": model(unit * RBF(1.0), line, wave, log_priors),
    }


def main() -> None:
    """Write the file, with one line for each record."""
    sections = {
        "versions": {m.__name__: m.__version__ for m in (mpmath, scipy, sklearn)},
        "matern": {f"{nu}": [matern(nu, r) for r in DISTANCES] for nu in SMOOTHNESSES},
        "families": families(),
        "models": models(),
    }
    blocks = []
    for title, records in sections.items():
        lines = (f'  "{name}": {json.dumps(r, allow_nan=False)}' for name, r in records.items())
        blocks.append(f' "{title}": {{\n' + ",\n".join(lines) + "\n }")
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    main()

"""scikit-learn's `GaussianProcessRegressor`."""

from typing import Any

import numpy as np
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from libraries.common import product, total, unpickling, value_and_noise_slope
from protocol import Factor, Job, Term
from timing import Task, Unsupported

VERSION = sklearn.__version__


def _factor(factor: Factor) -> Any:
    scales = factor.scales[0] if len(factor.scales) == 1 else factor.scales
    match factor.family:
        case "rbf":
            return kernels.RBF(scales)
        case "matern":
            return kernels.Matern(scales, nu=factor.order)
        case "rational_quadratic":
            return kernels.RationalQuadratic(scales, factor.parameter)
        case "periodic":
            bounds = "fixed" if factor.held else (1e-5, 1e5)
            return kernels.ExpSineSquared(scales, factor.parameter, periodicity_bounds=bounds)
        case "linear":
            return factor.parameter * kernels.DotProduct(0.0, "fixed")
        case "polynomial":
            return kernels.DotProduct(np.sqrt(factor.parameter)) ** int(factor.order)
    raise Unsupported


def _term(term: Term) -> Any:
    kernel = product(map(_factor, term.factors))
    return kernel if term.variance is None else term.variance * kernel


def _model(job: Job, *, free_noise: bool = False, optimizer: str | None = None) -> Any:
    """Fixed noise goes in `alpha`, which keeps it out of the predicted variance."""
    kernel = total(map(_term, job.terms))
    if free_noise:
        kernel += kernels.WhiteKernel(job.noise)
    alpha = 1e-10 if free_noise else job.noise
    return GaussianProcessRegressor(kernel, alpha=alpha, optimizer=optimizer).fit(job.x, job.y)


def _predict(model: Any, job: Job) -> Any:
    mean, deviation = model.predict(job.query, return_std=True)
    return mean, deviation**2


def lml(job: Job) -> Task:
    model = _model(job, free_noise=True)
    theta = model.kernel_.theta
    return Task(
        lambda: model.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=False),
        value_and_noise_slope,
    )


def fit(job: Job) -> Task:
    return Task(
        lambda: _model(job, free_noise=True, optimizer="fmin_l_bfgs_b"),
        lambda model: [
            model.log_marginal_likelihood_value_,
            *(model.predict(job.query) if len(job.query) else ()),
        ],
    )


def condition(job: Job) -> Task:
    return Task(lambda: _model(job), lambda model: [model.log_marginal_likelihood_value_])


def predict_mean(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: [model.predict(job.query)])


def predict(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: _predict(model, job))


def covariance(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: model.predict(job.query, return_cov=True))


def draws(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: [model.sample_y(job.query, job.draws)])


def load(job: Job) -> Task:
    return unpickling(job, _model(job), lambda model: _predict(model, job))

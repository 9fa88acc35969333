"""GPy's `GPRegression` and `SparseGPRegression`."""

from typing import Any

import GPy
import numpy as np

from libraries.common import product, total, unpickling
from protocol import Array, Factor, Job, Term
from timing import Task, Unsupported

VERSION = GPy.__version__
MATERN = {0.5: GPy.kern.Exponential, 1.5: GPy.kern.Matern32, 2.5: GPy.kern.Matern52}


def _factor(factor: Factor, d: int) -> Any:
    scales, ard = np.array(factor.scales), len(factor.scales) > 1
    match factor.family:
        case "rbf":
            return GPy.kern.RBF(d, lengthscale=scales, ARD=ard)
        case "matern" if factor.order in MATERN:
            return MATERN[factor.order](d, lengthscale=scales, ARD=ard)
        case "rational_quadratic":
            shape = factor.parameter
            return GPy.kern.RatQuad(d, lengthscale=scales * np.sqrt(shape), power=shape)
        case "periodic":
            kernel = GPy.kern.StdPeriodic(d, period=factor.parameter, lengthscale=scales / 2)
            if factor.held:
                kernel.period.fix()
            return kernel
        case "cosine":
            return GPy.kern.Cosine(d, lengthscale=factor.parameter / (2 * np.pi))
        case "linear":
            return GPy.kern.Linear(d, variances=factor.parameter)
        case "polynomial":
            kernel = GPy.kern.Poly(d, bias=factor.parameter, order=factor.order)
            kernel.scale.fix()
            return kernel
    raise Unsupported


def _term(term: Term, d: int) -> Any:
    """Every GPy kernel has a variance of its own: all but the term's stay at 1."""
    factors = [_factor(factor, d) for factor in term.factors]
    for index, factor in enumerate(factors):
        if index == 0 and term.variance is not None:
            factor.variance = term.variance
        elif hasattr(factor, "variance"):
            factor.variance.fix()
    return product(factors)


def _model(job: Job) -> Any:
    kernel = total(_term(term, job.x.shape[1]) for term in job.terms)
    if not len(job.inducing):
        return GPy.models.GPRegression(job.x, job.y[:, None], kernel, noise_var=job.noise)
    model = GPy.models.SparseGPRegression(job.x, job.y[:, None], kernel, Z=job.inducing.copy())
    model.likelihood.variance = job.noise
    model.inducing_inputs.fix()
    return model


def _query(job: Job) -> Array:
    """A new array each time: GPy caches kernel matrices by the identity of their inputs."""
    return job.query.copy()


def _value(model: Any) -> list[float]:
    return [np.asarray(model.log_likelihood()).item()]


def lml(job: Job) -> Task:
    model = _model(job)
    point = model.optimizer_array.copy()
    return Task(
        lambda: model._objective_grads(point),  # what `optimize` calls
        lambda _: [*_value(model), model.likelihood.variance.gradient.item() * job.noise],
    )


def fit(job: Job) -> Task:
    def run() -> Any:
        model = _model(job)
        model.optimize()
        return model

    return Task(
        run,
        lambda model: [
            *_value(model),
            *(model.predict(job.query)[0].ravel() if len(job.query) else ()),
        ],
    )


sparse_lml = lml
sparse_fit = fit


def condition(job: Job) -> Task:
    return Task(lambda: _model(job), _value)


def predict_mean(job: Job) -> Task:
    """`predict` always computes the variance, so this takes the shorter way."""
    model = _model(job)
    return Task(lambda: [model.kern.K(_query(job), model.X) @ model.posterior.woodbury_vector])


def predict(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: model.predict_noiseless(_query(job)))


def covariance(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: model.predict_noiseless(_query(job), full_cov=True))


def draws(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: [model.posterior_samples_f(_query(job), size=job.draws)])


def query_gradient(job: Job) -> Task:
    model = _model(job)
    return Task(lambda: model.predictive_gradients(_query(job)))


def leave_one_out(job: Job) -> Task:
    model = _model(job)
    return Task(
        lambda: model.inference_method.LOO(
            model.kern, model.X, model.Y, model.likelihood, model.posterior
        ),
        lambda densities: [densities.sum()],
        reset=model.parameters_changed,  # drops the inverse that the last run cached
    )


def add_point(job: Job) -> Task:
    model = _model(job)

    def run() -> Any:
        model.set_XY(job.x, job.y[:, None])
        return model.predict_noiseless(_query(job))

    return Task(run, reset=lambda: model.set_XY(job.x[:-1], job.y[:-1, None]))


def load(job: Job) -> Task:
    return unpickling(job, _model(job), lambda model: model.predict_noiseless(_query(job)))

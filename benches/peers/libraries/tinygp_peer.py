"""tinygp in float64. Every function is compiled before it is timed."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tinygp
from jax.flatten_util import ravel_pytree
from tinygp import kernels, transforms

from libraries.common import maximize, product, total, unpickling, value_and_noise_slope
from protocol import Factor, Job
from timing import Task, Unsupported

VERSION = f"{tinygp.__version__} (JAX {jax.__version__})"
MATERN: dict[float, Any] = {0.5: kernels.Exp, 1.5: kernels.Matern32, 2.5: kernels.Matern52}

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]


def _factor(factor: Factor, scales: Any, parameter: Any) -> Any:
    euclidean = kernels.L2Distance()
    radial: Any
    match factor.family:
        case "rbf":
            radial = kernels.ExpSquared()
        case "matern" if factor.order in MATERN:
            radial = MATERN[factor.order](distance=euclidean)
        case "rational_quadratic":
            radial = kernels.RationalQuadratic(distance=euclidean, alpha=parameter)
        case "pairwise":
            radial = kernels.Custom(lambda a, b: 1 / (1 + jnp.sum((a - b) ** 2)))
        case "periodic":
            return kernels.ExpSineSquared(parameter, gamma=2 / scales[0] ** 2)
        case "cosine":
            return kernels.Cosine(parameter)
        case "linear":
            return parameter * kernels.DotProduct()
        case "polynomial":
            return kernels.Polynomial(order=int(factor.order), sigma=jnp.sqrt(parameter))
        case _:
            raise Unsupported
    return transforms.Linear(1 / scales, radial)


def _free(job: Job) -> Any:
    """The free hyperparameters as a tree, the noise last. `None` marks the others."""

    def of_factor(factor: Factor) -> Any:
        return np.array(factor.scales), None if factor.held else factor.parameter or None

    return [(term.variance, list(map(of_factor, term.factors))) for term in job.terms], job.noise


def _model(job: Job, free: Any, x: Any) -> Any:
    values, noise = free
    terms = []
    for term, (variance, factors) in zip(job.terms, values, strict=True):
        kernel = product(
            _factor(factor, scales, factor.parameter if parameter is None else parameter)
            for factor, (scales, parameter) in zip(term.factors, factors, strict=True)
        )
        terms.append(kernel if variance is None else variance * kernel)
    return tinygp.GaussianProcess(total(terms), x, diag=noise)


def _compiled(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """Compiles for these arguments; a call may replace the first of them."""
    first, *rest = jax.device_put(arguments)
    compiled = jax.jit(function).lower(first, *rest).compile()
    wait: Callable[[Any], Any] = jax.block_until_ready
    return lambda value=first: wait(compiled(value, *rest))


def _objective(job: Job) -> tuple[Callable[..., Any], Any]:
    """The LML and its gradient as a function of θ, and the starting θ."""
    values, unravel = ravel_pytree(_free(job))
    theta = np.log(values)

    def value(theta: Any, x: Any, y: Any) -> Any:
        return _model(job, unravel(jnp.exp(theta)), x).log_probability(y)

    return _compiled(jax.value_and_grad(value), theta, job.x, job.y), theta


def _factorised(job: Job) -> Any:
    return _model(job, _free(job), jnp.asarray(job.x))


def _querying(job: Job, read: Callable[[Any], Any]) -> Callable[..., Any]:
    """Compiles `read` of the posterior at the query. The factorisation is not repeated."""
    return _compiled(
        lambda model, y, query: read(model.condition(y, query).gp),
        _factorised(job),
        job.y,
        job.query,
    )


def _moments(posterior: Any) -> Any:
    return posterior.loc, posterior.variance


def lml(job: Job) -> Task:
    return Task(_objective(job)[0], value_and_noise_slope)


def fit(job: Job) -> Task:
    evaluate, theta = _objective(job)
    return Task(lambda: maximize(evaluate, theta), list)


def condition(job: Job) -> Task:
    def value(free: Any, x: Any, y: Any) -> Any:
        return [_model(job, free, x).log_probability(y)]

    return Task(_compiled(value, _free(job), job.x, job.y), list)


def predict_mean(job: Job) -> Task:
    return Task(_querying(job, lambda posterior: [posterior.loc]))


def predict(job: Job) -> Task:
    return Task(_querying(job, _moments))


def covariance(job: Job) -> Task:
    return Task(_querying(job, lambda posterior: (posterior.loc, posterior.covariance)))


def draws(job: Job) -> Task:
    key = jax.random.key(0)
    return Task(_querying(job, lambda posterior: [posterior.sample(key, (job.draws,))]))


def query_gradient(job: Job) -> Task:
    def moments(query: Any, model: Any, y: Any) -> Any:
        return _moments(model.condition(y, query).gp)

    return Task(_compiled(jax.jacrev(moments), job.query, _factorised(job), job.y))


def load(job: Job) -> Task:
    return unpickling(job, _factorised(job), _querying(job, _moments))

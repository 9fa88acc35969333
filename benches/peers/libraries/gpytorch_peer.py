"""GPyTorch's `ExactGP`, in float64 and with Cholesky at every size."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gpytorch
import torch
from gpytorch import kernels, settings

from libraries.common import maximize, product, total, value_and_noise_slope
from protocol import Array, Factor, Job, Term
from timing import Task, Unsupported

VERSION = f"{gpytorch.__version__} (torch {torch.__version__})"

torch.set_default_dtype(torch.float64)
# These hold for the life of the worker. With Cholesky, `fast_pred_var` is an exact cache.
for setting in (settings.max_cholesky_size(10**9), settings.fast_pred_var(), settings.debug(False)):
    setting.__enter__()


def _logarithmic() -> Any:
    return gpytorch.constraints.Positive(transform=torch.exp, inv_transform=torch.log)


def _kernel(family: Any, values: dict[str, Any], *arguments: Any, **options: Any) -> Any:
    """A kernel whose raw parameters are the logs of `values`."""
    constraints = {f"{name}_constraint": _logarithmic() for name in values}
    kernel = family(*arguments, **options, **constraints)
    return kernel.initialize(**{name: torch.tensor(value) for name, value in values.items()})


def _factor(factor: Factor) -> Any:
    scales = {"lengthscale": factor.scales}
    columns = len(factor.scales) if len(factor.scales) > 1 else None
    match factor.family:
        case "rbf":
            return _kernel(kernels.RBFKernel, scales, ard_num_dims=columns)
        case "matern" if factor.order in (0.5, 1.5, 2.5):
            return _kernel(kernels.MaternKernel, scales, factor.order, ard_num_dims=columns)
        case "rational_quadratic":
            return _kernel(kernels.RQKernel, {**scales, "alpha": factor.parameter})
        case "periodic":
            values = {"lengthscale": factor.scales[0] ** 2, "period_length": factor.parameter}
            kernel = _kernel(kernels.PeriodicKernel, values)
            kernel.raw_period_length.requires_grad_(not factor.held)
            return kernel
        case "cosine":
            return _kernel(kernels.CosineKernel, {"period_length": factor.parameter / 2})
        case "linear":
            return _kernel(kernels.LinearKernel, {"variance": factor.parameter})
        case "polynomial":
            degree = int(factor.order)
            return _kernel(kernels.PolynomialKernel, {"offset": factor.parameter}, degree)
    raise Unsupported


def _term(term: Term) -> Any:
    kernel = product(map(_factor, term.factors))
    if term.variance is None:
        return kernel
    return _kernel(kernels.ScaleKernel, {"outputscale": term.variance}, kernel)


class _Model(gpytorch.models.ExactGP):  # type: ignore[misc, unused-ignore]
    def __init__(self, job: Job) -> None:
        likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=_logarithmic())
        likelihood.noise = job.noise
        super().__init__(torch.from_numpy(job.x), torch.from_numpy(job.y), likelihood)
        self.mean = gpytorch.means.ZeroMean()
        self.kernel = total(map(_term, job.terms))

    def forward(self, x: Any) -> Any:
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    def summed(self, criterion: Any = gpytorch.mlls.ExactMarginalLogLikelihood) -> Any:
        """A criterion of the training data, which GPyTorch gives per observation."""
        y = self.train_targets
        return len(y) * criterion(self.likelihood, self)(self(*self.train_inputs), y)


def _objective(job: Job) -> tuple[Callable[[Array], Any], Array]:
    """The LML and its gradient as a function of θ, and the starting θ."""
    model = _Model(job)
    parameters = [*model.kernel.parameters(), *model.likelihood.parameters()]
    free = [parameter for parameter in parameters if parameter.requires_grad]

    def evaluate(theta: Array) -> Any:
        torch.nn.utils.vector_to_parameters(torch.tensor(theta), free)
        value = model.summed()
        slopes = torch.autograd.grad(value, free)
        return value.item(), torch.nn.utils.parameters_to_vector(slopes).numpy()

    return evaluate, torch.nn.utils.parameters_to_vector(free).detach().numpy()


def _posterior(job: Job) -> tuple[Any, Any]:
    """A model with its prediction caches filled, and the query."""
    model, query = _Model(job).eval().requires_grad_(False), torch.from_numpy(job.query)
    _moments(model(query[:1]))
    return model, query


def _moments(distribution: Any) -> Any:
    return distribution.mean, distribution.variance


def _inference(run: Callable[[], Any]) -> Task:
    return Task(torch.no_grad()(run))


def lml(job: Job) -> Task:
    evaluate, theta = _objective(job)
    return Task(lambda: evaluate(theta), value_and_noise_slope)


def fit(job: Job) -> Task:
    """L-BFGS-B, as BoTorch fits these models; the tutorials' Adam needs far more steps."""
    return Task(lambda: maximize(*_objective(job)), list)


def condition(job: Job) -> Task:
    return replace(_inference(lambda: [_Model(job).summed()]), check=list)


def predict_mean(job: Job) -> Task:
    model, query = _posterior(job)

    def run() -> Any:
        with settings.skip_posterior_variances():
            return [model(query).mean]

    return _inference(run)


def predict(job: Job) -> Task:
    model, query = _posterior(job)
    return _inference(lambda: _moments(model(query)))


def covariance(job: Job) -> Task:
    model, query = _posterior(job)

    def run() -> Any:
        joint = model(query)
        return joint.mean, joint.covariance_matrix

    return _inference(run)


def draws(job: Job) -> Task:
    model, query = _posterior(job)
    return _inference(lambda: [model(query).sample(torch.Size([job.draws]))])


def query_gradient(job: Job) -> Task:
    model, query = _posterior(job)
    query.requires_grad_()
    return Task(
        lambda: [
            torch.autograd.grad(moment.sum(), query, retain_graph=True)[0]
            for moment in _moments(model(query))
        ]
    )


def leave_one_out(job: Job) -> Task:
    """Includes the factorisation, which this criterion does not keep."""
    model, criterion = _Model(job), gpytorch.mlls.LeaveOneOutPseudoLikelihood
    return replace(_inference(lambda: [model.summed(criterion)]), check=list)


def add_point(job: Job) -> Task:
    model, query = _posterior(replace(job, x=job.x[:-1], y=job.y[:-1]))
    x, y = torch.from_numpy(job.x[-1:]), torch.from_numpy(job.y[-1:])
    return _inference(lambda: _moments(model.get_fantasy_model(x, y)(query)))


def load(job: Job) -> Task:
    """A state dictionary holds no data, so the data are saved beside it."""
    path, query = Path(job.folder, "model.pt"), torch.from_numpy(job.query)
    saved = _Model(job)
    torch.save((saved.state_dict(), *saved.train_inputs, saved.train_targets), path)

    def run() -> Any:
        state, x, y = torch.load(path)
        model = _Model(replace(job, x=x.numpy(), y=y.numpy()))
        model.load_state_dict(state)
        with settings.fast_pred_var(False):  # the cache does not pay for one prediction
            return _moments(model.eval()(query))

    return _inference(run)

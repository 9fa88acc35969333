//! The fit of a y that is not normal: a search on its sites, and sweeps that renew them.
//!
//! Where the sites have converged, the gradient of the evidence is that of their normal likelihood. So
//! the usual search runs on the sites as if they were data, in turn with a few sweeps.

use std::sync::Arc;

use super::automatic::{self, inflation};
use super::choices::{Choices, KernelSource, Policies, Policy};
use super::fitter::{Fitter, Hypothesis, Starts, Trial};
use super::record::{Changes, Earlier, Fitted, Record};
use super::schedule::Search;
use super::{conditioning, driver};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::kernel::Constant;
use crate::model::{
    Asinh, FittedTransform, Likelihood, Map, Mean, Model, Observation, Outcome, Transform,
    Transformed,
};
use crate::numerics::statistics::median;
use crate::posterior::{Posterior, Problem, Sweeps, first_sites, spread_of_rows};
use crate::solver::{Backend, Route, Stage, Workspace};

/// The sweeps between two runs of the search.
const BETWEEN_RUNS: Sweeps = Sweeps { most: 3, tolerance: 0.05 };
/// The most runs after the first, and the gain in evidence at which they end, for the user's kernel. The
/// library's needs no more than its predictions show.
const RUNS_OF_USER: (usize, f64) = (100, 1e-5);
const RUNS_OF_LIBRARY: (usize, f64) = (6, 0.3);
/// What a transform of censored values must gain.
const PRICE_OF_TRANSFORM: f64 = 2.5;

/// A sweep over more rows takes about a second, unless they are filtered.
const MANY_ROWS: usize = 2500;

fn is_quick(posterior: &Posterior) -> bool {
    posterior.data().len() < MANY_ROWS
        || matches!(posterior.factor().route(), Route::StateSpace { .. })
}

/// How far the sites of a final posterior converge.
pub fn sweeps(source: KernelSource, posterior: &Posterior) -> Sweeps {
    match source {
        KernelSource::User if is_quick(posterior) => Sweeps::TO_THE_END,
        KernelSource::User => Sweeps { tolerance: 1e-4, ..Sweeps::TO_THE_END },
        KernelSource::Library => Sweeps { most: 20, tolerance: 3e-3 },
    }
}

/// The same after a search, which has left the sites close.
fn sweeps_after_search(source: KernelSource, posterior: &Posterior) -> Sweeps {
    let usual = sweeps(source, posterior);
    if source == KernelSource::User || is_quick(posterior) {
        usual
    } else {
        Sweeps { most: 1, ..usual }
    }
}

/// The rows with their present sites, and how they are observed.
struct Approximation<'a> {
    /// Those of the search on the sites, which are on the transformed scale and have no outliers.
    choices: Choices,
    source: KernelSource,
    observation: Observation,
    data: Dataset,
    backend: &'a Backend,
}

impl<'a> Approximation<'a> {
    fn new(
        choices: &Choices,
        observation: Observation,
        mut data: Dataset,
        backend: &'a Backend,
    ) -> Result<Self> {
        observation.check(&data, 0)?;
        let outcome = observation.response.outcome;
        let mut of_sites = choices.model(Constant::new(1.0).into());
        of_sites.observation.response.transform = observation.response.transform;
        let spread = spread_of_rows(&observation, &data)?;
        data.sites = first_sites(&observation, of_sites.mean, &data, spread)?;
        // Sites that stand for a yes, a no or a limit do not show how much the function varies.
        let variance_of_y = match outcome {
            Some(Outcome::Bernoulli) => Some(1.0),
            None if choices.mean.is_none() && choices.outputs.is_none() => Some(spread.variance),
            _ => None,
        };
        let choices = Choices {
            likelihood: Some(outcome.map_or(Likelihood::Normal, Outcome::likelihood)),
            mean: choices
                .mean
                .filter(|_| choices.outputs.is_none())
                .map(|_| of_sites.transformed_mean()),
            transform: Some(Transform::Identity),
            robust: Some(false),
            varying_noise: Some(outcome.is_none() && choices.varying_noise == Some(true)),
            variance_of_y,
            ..choices.clone()
        };
        Ok(Self { source: choices.source(), choices, observation, data, backend })
    }

    fn as_normal(&self) -> Dataset {
        Transformed::of_sites(&self.data).data
    }

    /// The posterior of the rows under a model of their sites.
    fn posterior(&self, of_sites: &Model, backend: &Backend) -> Result<Posterior> {
        let observation =
            Observation { noise: of_sites.observation.noise.clone(), ..self.observation.clone() };
        let mean = match of_sites.mean {
            Mean::Fixed(z) => Mean::Fixed(observation.response.transform.inverse(z)),
            other => other,
        };
        let model = Model { kernel: of_sites.kernel.clone(), mean, observation };
        let problem = Problem::new(self.data.clone(), &model, backend.limit)?;
        let backend = problem.adapt(&model, backend)?;
        Posterior::new(model, problem, &backend, &mut Workspace::default())
    }

    /// Renews the sites for this model, with the solver of the search, and returns the evidence.
    fn propagate(&mut self, of_sites: &Model, backend: &Backend) -> Result<f64> {
        let posterior =
            self.posterior(of_sites, backend)?.propagated(BETWEEN_RUNS, backend.stage)?;
        self.observation.response = posterior.response();
        self.data.sites.clone_from(&posterior.data().sites);
        Ok(posterior.log_likelihood())
    }

    fn conclude(
        &self,
        of_sites: &Model,
        sweeps: fn(KernelSource, &Posterior) -> Sweeps,
    ) -> Result<Posterior> {
        let posterior = self.posterior(of_sites, self.backend)?;
        let sweeps = sweeps(self.source, &posterior);
        posterior.propagated(sweeps, Stage::Build)
    }

    /// What `work` makes of a fitter of the present sites.
    fn search<T>(
        &self,
        search: &mut Search<'_, '_>,
        work: impl FnOnce(&mut Fitter<'_, '_, '_>) -> Result<T>,
    ) -> Result<T> {
        work(&mut driver::searching(search, &self.choices, &self.as_normal(), self.backend)?)
    }

    /// The best model of the sites, and the evidence for it.
    fn fit(
        &mut self,
        search: &mut Search<'_, '_>,
        earlier: Option<&Model>,
    ) -> Result<(Trial, f64)> {
        let (first, backend) = self
            .search(search, |all| Ok((all.first_hypothesis(Vec::new())?, all.backend.clone())))?;
        // The user's first values may be far from any that suit the data, and so would their sites be.
        if self.source == KernelSource::Library
            && !matches!(self.observation.response.outcome, None | Some(Outcome::Poisson))
        {
            self.propagate(&first.model, &backend)?;
        }
        let mut trial = self.search(search, |all| {
            let first = all.first_hypothesis(Vec::new())?;
            driver::choose(all, first, earlier)
        })?;
        let (most_runs, least_gain) =
            if self.source == KernelSource::User { RUNS_OF_USER } else { RUNS_OF_LIBRARY };
        let least_gain = least_gain * (self.data.len() as f64 / 1000.0).max(1.0);
        let mut evidence = f64::NEG_INFINITY;
        for _ in 0..most_runs {
            let before = evidence;
            evidence = self.propagate(&trial.hypothesis.model, &backend)?;
            if (evidence - before).abs() < least_gain || !search.budget.allows_more() {
                break;
            }
            trial = self.search(search, |all| Ok(again(all, trial)))?;
        }
        Ok((trial, evidence))
    }
}

/// One more run from where the last one ended, or the last one if that fails.
fn again(all: &mut Fitter<'_, '_, '_>, last: Trial) -> Trial {
    let Ok(Some(mut trial)) = all.fit(last.hypothesis.clone(), Starts::Given(&[])) else {
        return last;
    };
    for (own, first) in trial.record.iter_mut().zip(last.record) {
        (own.starts, own.agreeing) = (first.starts, first.agreeing);
    }
    automatic::refine_noise(all, trial)
}

/// The transforms that censored values may have. Their limits hide too much of them to fit its width.
fn transforms(
    choices: &Choices,
    observation: &Observation,
    data: &Dataset,
) -> Vec<FittedTransform> {
    let policy = Policies::new(choices, data).transform;
    let values =
        Vec::from_iter(data.rows_except(data.discounted_rows()).into_iter().map(|row| data.y[row]));
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let origin = least.min(0.0);
    let distances = Vec::from_iter(values.iter().map(|y| y - origin).filter(|it| *it > 0.0));
    if policy == Policy::Off || observation.response.outcome.is_some() || distances.is_empty() {
        return vec![observation.response.transform];
    }
    // Positive values get a logarithm. Those that reach their origin get a bend at the typical distance.
    let farthest = distances.iter().copied().fold(0.0, f64::max);
    let asinh = match least > 0.0 {
        true => Asinh::covering(0.0, 1e-3 * least, 10.0 * farthest),
        false => Asinh::covering(origin, 0.5 * median(distances), farthest),
    };
    let identity = (policy != Policy::Forced).then(FittedTransform::default);
    identity.into_iter().chain([FittedTransform(Map::Asinh(asinh))]).collect()
}

/// The fit under one transform.
struct Candidate<'a> {
    /// Its evidence, less its price.
    value: f64,
    approximation: Approximation<'a>,
    of_sites: Model,
    record: Option<Arc<Record>>,
}

pub fn fit(
    search: &mut Search<'_, '_>,
    choices: &Choices,
    observation: Observation,
    data: Dataset,
    backend: &Backend,
    earlier: Option<Earlier<'_>>,
) -> Result<Fitted> {
    // The sites of a poor start mislead the comparison of starts, and the priors make one start enough.
    if choices.source() == KernelSource::Library {
        search.settings.restarts.get_or_insert(0);
    }
    let earlier = earlier.map(|it| it.model).filter(|it| {
        it.observation.response.outcome.map(Outcome::likelihood)
            == observation.response.outcome.map(Outcome::likelihood)
    });
    let mut best: Option<Candidate<'_>> = None;
    for transform in transforms(choices, &observation, &data) {
        let mut observation = observation.clone();
        observation.response.transform = transform;
        let mut approximation = Approximation::new(choices, observation, data.clone(), backend)?;
        search.gains.clear();
        let earlier = earlier
            .filter(|it| it.transform() == transform)
            .map(|it| Model::new(it.kernel.clone(), it.mean));
        let (trial, evidence) = approximation.fit(search, earlier.as_ref())?;
        let value = evidence - if transform.is_identity() { 0.0 } else { PRICE_OF_TRANSFORM };
        if best.as_ref().is_none_or(|best| value > best.value) {
            let record = trial.record.map(|it| search.complete(it));
            best =
                Some(Candidate { value, approximation, of_sites: trial.hypothesis.model, record });
        }
    }
    search.settings = choices.search;
    let Candidate { approximation, of_sites, record, .. } =
        best.ok_or(Error::NotComputable { what: "the evidence" })?;
    search.workspace = Workspace::default();
    let mut posterior = approximation.conclude(&of_sites, sweeps_after_search)?;
    if choices.source() == KernelSource::Library && observation.response.outcome.is_none() {
        let parameters = of_sites.kernel.theta().len() as f64;
        // A censored value tells little about the hyperparameters.
        let response = approximation.observation.response;
        let is_exact = |&row: &usize| response.transformed_limits(data.limits(row)).is_exact();
        let exact = (0..data.len()).filter(is_exact).count().max(data.len() / 4);
        let observation = &mut posterior.model.observation;
        observation.response.tails.scale = inflation(parameters, exact.max(1) as f64);
        let z = data
            .y
            .select_rows(&data.rows_except(data.discounted_rows()))
            .map(|y| response.transform.forward(y));
        observation.trusted_range = Some(z.min()..z.max())
            .filter(|it| it.end.is_finite() && it.start.is_finite() && !it.is_empty());
    }
    Ok(Fitted { posterior, record, changes: Changes::default() })
}

pub fn condition(
    choices: &Choices,
    mut observation: Observation,
    data: Dataset,
    backend: &Backend,
    earlier: Option<&Model>,
) -> Result<Posterior> {
    let kept =
        earlier.filter(|it| choices.transform.is_none_or(|kind| kind == it.transform().kind()));
    observation.response.transform = match kept {
        Some(earlier) => earlier.transform(),
        None => transforms(choices, &observation, &data)[0],
    };
    observation.response.tails = kept.map(|it| it.observation.response.tails).unwrap_or_default();
    let approximation = Approximation::new(choices, observation, data, backend)?;
    let (of_sites, normal) = (&approximation.choices, approximation.as_normal());
    let mut held =
        driver::fitter(None, of_sites, Policies::new(of_sites, &normal), &normal, backend.clone())?;
    let earlier = kept.map(|it| {
        let mut of_sites = Model::new(it.kernel.clone(), it.transformed_mean());
        of_sites.observation.noise.clone_from(&it.observation.noise);
        of_sites
    });
    let Hypothesis { model, .. } = conditioning::hypothesis(&mut held, earlier.as_ref())?;
    approximation.conclude(&model, sweeps)
}

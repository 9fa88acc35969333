//! What `condition` takes as given, and what it still finds from the data.

use super::automatic::{self, outliers};
use super::choices::{Choices, KernelSource, Policies, Policy};
use super::driver::fitter;
use super::fitter::{Fitter, Hypothesis};
use super::refinement::Refinement;
use super::space::with_values_of;
use crate::data::Dataset;
use crate::error::Result;
use crate::kernel::{Season, time_column};
use crate::model::{Model, Response, Tails};
use crate::numerics::statistics::varies;
use crate::posterior::{Posterior, Problem};
use crate::solver::{Backend, Workspace};

/// The posterior at the given hyperparameters. It keeps as much of `earlier` as the choices allow.
pub fn condition(
    choices: &Choices,
    data: Dataset,
    has_zeros: bool,
    backend: &Backend,
    earlier: Option<&Model>,
) -> Result<Posterior> {
    let asked = Policies::new(choices, &data);
    let named = |policy| if policy == Policy::Forced { policy } else { Policy::Off };
    let policies = Policies {
        // Outliers belong to the data, so a model that was fitted without them must find them again.
        outliers: if earlier.is_some() { asked.outliers } else { named(asked.outliers) },
        transform: named(asked.transform),
        varying_noise: named(asked.varying_noise),
        structure: Policy::Off,
    };
    let posterior = match &choices.kernel {
        Some(kernel) if earlier.is_none() && !policies.allow_any() => {
            let model = choices.model(kernel.clone());
            let problem = Problem::new(data, &model, backend.limit)?;
            let backend = problem.adapt(&model, backend)?;
            Posterior::new(model, problem, &backend, &mut Workspace::default())?
        }
        _ => with_noise_model(
            Fitter { has_zeros, ..fitter(None, choices, policies, &data, backend.clone())? },
            earlier,
        )?,
    };
    // Rows that contradict each other make the matrix singular.
    if posterior.jitter() > 0.0 {
        posterior.model.check_consistent(posterior.transformed_data())?;
    }
    Ok(posterior)
}

/// The first model, with what it keeps of an earlier one.
pub fn hypothesis(held: &mut Fitter<'_, '_, '_>, earlier: Option<&Model>) -> Result<Hypothesis> {
    let (mut hypothesis, choices) = (held.first_hypothesis(outliers::screen(held))?, held.choices);
    if choices.time.is_some() || choices.seasons.is_some() {
        hypothesis = automatic::in_time(held, hypothesis);
    }
    if let Some(earlier) = earlier {
        inherit(&mut hypothesis, choices, held.policies, earlier, held.data.x.ncols());
    }
    Ok(hypothesis)
}

fn with_noise_model(mut held: Fitter<'_, '_, '_>, earlier: Option<&Model>) -> Result<Posterior> {
    let mut hypothesis = hypothesis(&mut held, earlier)?;
    // What the earlier model has already is not fitted again.
    let unmet = held.policies.unmet(&hypothesis.model);
    let policy = |it| if unmet.contains(&it) { Policy::Forced } else { Policy::Off };
    held.policies.transform = policy(Refinement::Transform);
    held.policies.varying_noise = policy(Refinement::VaryingNoise);
    let Response { tails, errors, .. } = hypothesis.model.observation.response;
    hypothesis.model.observation.forget_errors();
    let trial = automatic::choose(&mut held, hypothesis, None)?;
    let parameters = earlier.map_or(0, |earlier| earlier.kernel.theta().len());
    let mut posterior = automatic::conclude(&mut held, trial, parameters)?;
    if tails != Tails::default() {
        let response = &mut posterior.model.observation.response;
        (response.tails, response.errors) = (tails, errors);
    }
    Ok(posterior)
}

/// Takes over each part of `earlier` that no choice contradicts.
fn inherit(
    Hypothesis { model, recipe, .. }: &mut Hypothesis,
    choices: &Choices,
    policies: Policies,
    earlier: &Model,
    columns: usize,
) {
    let response = earlier.observation.response;
    let keeps_transform = choices.transform.is_none_or(|it| it == response.transform.kind());
    let labels = earlier.label_columns(columns);
    let is_label = |j| choices.categorical.contains(&j) || choices.outputs == Some(j);
    let keeps_structure = earlier.mean.output_column() == choices.outputs
        && (0..columns).all(|j| labels.contains(&j) == is_label(j))
        && choices.time.is_none_or(|j| time_column(&*earlier.kernel).is_none_or(|own| own == j))
        && choices.seasons.as_ref().is_none_or(|named| has_periods(earlier, named))
        && choices.structure != Some(false);
    if choices.source() == KernelSource::User || (keeps_transform && keeps_structure) {
        (model.kernel, *recipe) = (choices.reusable(&*earlier.kernel), None);
        if choices.mean.is_none() && choices.outputs.is_none() {
            model.mean = earlier.mean;
        }
    }
    if keeps_transform {
        model.observation.response.transform = response.transform;
        // Only a robust fit has heavy tails.
        if policies.seek_outliers() == (response.tails.weight > 0.0)
            || !response.errors.has_normal_shape()
        {
            model.observation.response = Response { rare: None, ..response };
        }
        model.observation.noise =
            earlier.observation.noise.clone().filter(|surface| {
                choices.varying_noise != Some(false) && surface.columns == columns
            });
    }
    if let Some(recipe) = recipe {
        *model = with_values_of(model.clone(), earlier);
        recipe.take_values(&*model.kernel);
    }
}

fn has_periods(model: &Model, periods: &[f64]) -> bool {
    let own = Vec::from_iter(Season::all_in(&*model.kernel).iter().map(|it| it.period.value()));
    let is_among = |all: &[f64], period: f64| all.iter().any(|&it| !varies(&[it, period]));
    own.iter().all(|&it| is_among(periods, it)) && periods.iter().all(|&it| is_among(&own, it))
}

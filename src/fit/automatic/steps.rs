//! The order of the choices.

use std::cell::OnceCell;
use std::f64::consts::TAU;

use super::context::Context;
use super::review::{Review, Suspects, dominant};
use super::rows::{has, union, without};
use super::{couplings, outliers, series, structure, transform};
use crate::error::{Error, Result};
use crate::fit::choices::Policy;
use crate::fit::fitter::{Fitter, Hypothesis, Starts, Trial};
use crate::fit::recipe::Recipe;
use crate::fit::refinement::Refinement;
use crate::model::Model;

/// Each discounting can unmask further outliers.
const MOST_NOISE_ROUNDS: usize = 5;
/// The first rival of a model finds what is gross, and the second what that had masked.
const MOST_RIVALS: usize = 2;
/// A change that gains less log likelihood for each row would barely move θ, and gets no run.
const LEAST_CHANGE: f64 = 0.05;

/// A search that begins always ends somewhere.
pub fn fitted(trial: Result<Option<Trial>>) -> Result<Trial> {
    trial?.ok_or(Error::NotComputable { what: "the log marginal likelihood" })
}

/// The best model that starts from this one.
pub fn choose(
    fitter: &mut Fitter<'_, '_, '_>,
    first: Hypothesis,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let trial = first_fit(fitter, first, earlier)?;
    if !fitter.policies.allow_any() {
        return Ok(trial);
    }
    // Short lengths or a transform can follow a few far rows, at a cost to all the others. So the model
    // that has had its search with those rows competes with one that takes them for events.
    let trial = structure::add_events(fitter, trial);
    let mut suspects = suspects_of(fitter, &trial);
    let mut trial = choose_transform(fitter, trial);
    for _ in 0..MOST_RIVALS {
        let Some(rows) = suspects.take() else { break };
        let gains = fitter.replace_gains(Vec::new());
        let other = fit_without(fitter, rows).map(|other| {
            suspects = suspects_of(fitter, &other);
            choose_transform(fitter, other)
        });
        // A limit may have ended its runs near their start.
        match other.filter(|_| fitter.may_search()) {
            Some(other) if evidence(fitter, &other) > evidence(fitter, &trial) => trial = other,
            _ => drop(fitter.replace_gains(gains)),
        }
    }
    let trial = structure::choose(fitter, trial);
    Ok(refine_noise(fitter, trial))
}

/// Its far rows, with those that dominate its errors or those of its stiffer form. `None` if none do.
fn suspects_of(fitter: &mut Fitter<'_, '_, '_>, trial: &Trial) -> Option<Vec<usize>> {
    let Hypothesis { recipe, outliers, of_features, .. } = &trial.hypothesis;
    (fitter.may_search() && fitter.policies.seek_outliers()).then_some(())?;
    let stiff = recipe.as_ref().and_then(Recipe::stiffened);
    let stiff = stiff.map(|it| fitter.hold(trial.hypothesis.with_recipe(it.noisier())));
    let new = [trial].into_iter().chain(&stiff).filter_map(|trial| {
        dominant(Context::of(fitter, trial)?, outliers, |&row| !has(of_features, row))
    });
    Some(union(&trial.hypothesis.far_rows(), &new.reduce(|a, b| union(&a, &b))?))
}

/// The first model without these rows, which then takes back those that it predicts or that are features.
fn fit_without(fitter: &mut Fitter<'_, '_, '_>, suspects: Vec<usize>) -> Option<Trial> {
    let first = fitter.first_hypothesis(suspects).ok()?;
    let first = series::in_time(fitter, first);
    let mut trial = first_fit(fitter, first, None).ok()?;
    for _ in 0..MOST_NOISE_ROUNDS {
        trial = structure::add_events(fitter, trial);
        let mut context = Context::of(fitter, &trial)?;
        context.policies.varying_noise = Policy::Off;
        let review = Review::new(context, trial.hypothesis.clone(), Suspects::Any);
        if review.hypothesis.outliers == trial.hypothesis.outliers && !review.has_features {
            break;
        }
        trial = fitter.replace(trial, Refinement::Outliers, review.hypothesis);
    }
    Some(trial)
}

/// The log evidence of all the rows. An outlier has a normal density as wide as its error.
fn evidence(fitter: &mut Fitter<'_, '_, '_>, trial: &Trial) -> f64 {
    let Hypothesis { model, recipe, outliers, .. } = &trial.hypothesis;
    let Some(examination) = fitter.examine(trial) else { return f64::NEG_INFINITY };
    let of_outlier = |&row: &usize| {
        let residual = examination.residuals.all[row];
        let [centre, above] = [0.0, residual.total_variance().sqrt()]
            .map(|offset| model.transform().inverse(residual.mean + offset));
        -(fitter.data.y[row] - centre).hypot(above - centre).ln() - 0.5 * (TAU.ln() + 1.0)
    };
    let shifts = recipe.as_ref().map_or(0, |it| it.latents[0].shifts.len());
    let events = outliers.len() + shifts + model.observation.features.len();
    trial.evidence
        + outliers.iter().map(of_outlier).sum::<f64>()
        + outliers::log_prior(events, fitter.data.len())
}

/// A series has only variances to fit, so one start finds its optimum.
fn first_fit(
    fitter: &mut Fitter<'_, '_, '_>,
    first: Hypothesis,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let starts = if first.is_series() { Starts::Given(&[]) } else { Starts::Explore(earlier) };
    let trial = fitted(fitter.fit(first, starts))?;
    let mut regressed = || {
        (fitter.choices.outputs.is_some() && fitter.may_search()).then_some(())?;
        let recipe = trial.hypothesis.recipe.as_ref()?;
        let start = couplings::regressed(Context::of(fitter, &trial)?, recipe)?;
        fitter.fit(trial.hypothesis.with_recipe(start), Starts::Against(trial.evidence)).ok()?
    };
    Ok(regressed().filter(|other| other.evidence > trial.evidence).unwrap_or(trial))
}

fn choose_transform(fitter: &mut Fitter<'_, '_, '_>, trial: Trial) -> Trial {
    let before = trial.hypothesis.model.transform();
    let mut trial = transform::choose(fitter, trial);
    // Series or function, and what passed for shifts, were judged on another scale.
    // A series so long that it is sampled leaves no doubt about the first.
    let is_short = fitter.sample_of.is_none();
    let depends_on_scale =
        |it: &Recipe| (it.is_series() && is_short) || !it.latents[0].shifts.is_empty();
    if trial.hypothesis.model.transform() != before
        && trial.hypothesis.recipe.as_ref().is_some_and(depends_on_scale)
        && fitter.may_search()
        && let Some(again) = on_its_scale(fitter, &trial.hypothesis)
    {
        trial = again;
    }
    trial
}

/// The first model with its events, under the transform of this one.
fn on_its_scale(fitter: &mut Fitter<'_, '_, '_>, hypothesis: &Hypothesis) -> Option<Trial> {
    let units = fitter.units(&hypothesis.model, &hypothesis.far_rows()).ok()?;
    let mut recipe = fitter.first_hypothesis(hypothesis.far_rows()).ok()?.recipe?.in_units(units);
    recipe.features.clone_from(&hypothesis.recipe.as_ref()?.features);
    for refinement in [Refinement::Season, Refinement::Shift] {
        fitter.note_anew(refinement, 0.0);
    }
    let first = series::in_time(fitter, hypothesis.with_recipe(recipe));
    let trial = fitter.fit(first, Starts::Given(&[])).ok()??;
    Some(structure::add_events(fitter, trial))
}

/// Fits a model that was chosen on a sample to all the rows, from the values of `others` too.
pub fn extend(
    fitter: &mut Fitter<'_, '_, '_>,
    mut chosen: Hypothesis,
    others: &[Model],
) -> Result<Trial> {
    // If the sample had outliers then so have the other rows, and a run would be lost on them.
    if !chosen.outliers.is_empty() {
        chosen = reviewed(fitter, chosen);
    }
    let trial = fitted(fitter.fit(chosen, Starts::Given(others)))?;
    Ok(refine_noise(fitter, trial))
}

/// Takes a series that was fitted to its latest rows to all the rows. Those rows set θ well, and
/// are the ones that a forecast follows, so it is held.
pub fn extend_series(fitter: &mut Fitter<'_, '_, '_>, chosen: Hypothesis) -> Trial {
    let search = fitter.search.take();
    let trial = refine_noise(fitter, fitter.hold(chosen));
    fitter.search = search;
    trial
}

/// The hypothesis after one review at its present values.
pub fn reviewed(fitter: &mut Fitter<'_, '_, '_>, hypothesis: Hypothesis) -> Hypothesis {
    let held = fitter.hold(hypothesis.clone());
    let Some(context) = Context::of(fitter, &held) else { return hypothesis };
    Review::new(context, hypothesis, Suspects::Any).hypothesis
}

/// Lets the noise vary and discounts outliers, as far as the residuals call for either.
pub fn refine_noise(fitter: &mut Fitter<'_, '_, '_>, mut trial: Trial) -> Trial {
    if [fitter.policies.outliers, fitter.policies.varying_noise] == [Policy::Off; 2] {
        return trial;
    }
    for round in 1..=MOST_NOISE_ROUNDS {
        let Some(context) = Context::of(fitter, &trial) else { break };
        let suspects = if round < MOST_NOISE_ROUNDS { Suspects::Any } else { Suspects::Present };
        let review = Review::new(context, trial.hypothesis.clone(), suspects);
        review.noise_gain.inspect(|&gain| fitter.note_anew(Refinement::VaryingNoise, gain));
        let Review { mut hypothesis, of_noise, of_outliers, has_features, noise_gain, .. } = review;
        if of_outliers + of_noise >= LEAST_CHANGE {
            let refinement = if of_noise > of_outliers {
                Refinement::VaryingNoise
            } else {
                Refinement::Outliers
            };
            trial.examination.take();
            trial = fitter.replace(trial, refinement, hypothesis);
        } else if has_features {
            (trial.hypothesis, trial.examination) = (hypothesis, OnceCell::new());
        } else {
            hypothesis.outliers = without(&hypothesis.outliers, &review.provisional);
            trial.is_examination_stale =
                noise_gain.is_some() || hypothesis.outliers != trial.hypothesis.outliers;
            trial.hypothesis = hypothesis;
            break;
        }
    }
    trial
}

//! The order of the choices.

use std::cell::OnceCell;
use std::mem;

use super::context::Context;
use super::review::{DOMINANT_INFLATION, Review, Suspects, few_dominant};
use super::rows::{union, without};
use super::{outliers, series, structure, transform};
use crate::error::{Error, Result};
use crate::fit::choices::Policy;
use crate::fit::fitter::{Fitter, Hypothesis, Starts, Trial};
use crate::fit::recipe::Recipe;
use crate::fit::refinement::Refinement;
use crate::model::Model;

/// Each discounting can unmask further outliers.
const MOST_NOISE_ROUNDS: usize = 5;
/// A change that gains less log likelihood for each row would barely move θ, and gets no run.
const LEAST_CHANGE: f64 = 0.05;

/// A search that begins always ends somewhere.
pub fn fitted(trial: Result<Option<Trial>>) -> Result<Trial> {
    trial?.ok_or(Error::NotComputable { what: "the log marginal likelihood" })
}

/// The best model that starts from this one.
pub fn choose(
    fitter: &mut Fitter<'_, '_, '_>,
    mut first: Hypothesis,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let mut trial = first_fit(fitter, first.clone(), earlier)?;
    if !fitter.policies.allow_any() {
        return Ok(trial);
    }
    // A transform would be chosen for the sake of a few such rows. A review may still take them back.
    if fitter.may_search()
        && let Some(examination) = fitter.examine(&trial)
        && let Some(rows) =
            few_dominant(Context::new(fitter, examination), &first.outliers, |_| true)
        && let Ok(without) = start_again(fitter, rows)
    {
        (first.outliers, trial) = (without.hypothesis.outliers.clone(), without);
    }
    let trial = choose_signal(fitter, trial);
    let mut of_features = Vec::new();
    let trial = refine(fitter, trial, &mut of_features);
    // Choices that were made for the sake of a feature or of dominant outliers are made again without.
    let outliers = &trial.hypothesis.outliers;
    let have_shaped_it = fitter.may_search()
        && (!without(&of_features, &first.outliers).is_empty()
            || *outliers != first.outliers
                && fitter.examine(&trial).is_some_and(|it| {
                    outliers::inflation(&it.residuals, &first.outliers, outliers)
                        > DOMINANT_INFLATION
                }));
    if !have_shaped_it {
        return Ok(trial);
    }
    let Ok(again) = start_again(fitter, union(outliers, &of_features)) else { return Ok(trial) };
    // A limit may have ended that run near its start.
    if !fitter.may_search() {
        return Ok(trial);
    }
    let again = choose_signal(fitter, again);
    Ok(refine_noise(fitter, again))
}

/// The first model, fitted without these rows.
fn start_again(fitter: &mut Fitter<'_, '_, '_>, outliers: Vec<usize>) -> Result<Trial> {
    let first = fitter.first_hypothesis(outliers)?;
    let gains = fitter.search.as_deref_mut().map(|search| mem::take(&mut search.gains));
    let first = series::in_time(fitter, first);
    first_fit(fitter, first, None).inspect_err(|_| {
        fitter.search.iter_mut().zip(gains).for_each(|(search, gains)| search.gains = gains);
    })
}

/// A series has only variances to fit, so one start finds its optimum.
fn first_fit(
    fitter: &mut Fitter<'_, '_, '_>,
    first: Hypothesis,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let starts = if first.is_series() { Starts::Given(&[]) } else { Starts::Explore(earlier) };
    fitted(fitter.fit(first, starts))
}

fn choose_signal(fitter: &mut Fitter<'_, '_, '_>, trial: Trial) -> Trial {
    let trial = structure::add_events(fitter, trial);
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
    structure::choose(fitter, trial)
}

/// The first model with its events, under the transform of this one.
fn on_its_scale(fitter: &mut Fitter<'_, '_, '_>, hypothesis: &Hypothesis) -> Option<Trial> {
    let units = fitter.units(&hypothesis.model, &hypothesis.outliers).ok()?;
    let recipe = fitter.first_hypothesis(hypothesis.outliers.clone()).ok()?.recipe?;
    for refinement in [Refinement::Season, Refinement::Shift] {
        fitter.note_anew(refinement, 0.0);
    }
    let first = series::in_time(fitter, hypothesis.with_recipe(recipe.in_units(units)));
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
    let Some(examination) = fitter.examine(&held) else { return hypothesis };
    Review::new(Context::new(fitter, examination), hypothesis, &mut Vec::new(), Suspects::Any)
        .hypothesis
}

/// Lets the noise vary and discounts outliers, as far as the residuals call for either.
pub fn refine_noise(fitter: &mut Fitter<'_, '_, '_>, trial: Trial) -> Trial {
    refine(fitter, trial, &mut Vec::new())
}

/// It also lists the rows that it finds to be features.
fn refine(
    fitter: &mut Fitter<'_, '_, '_>,
    mut trial: Trial,
    of_features: &mut Vec<usize>,
) -> Trial {
    if [fitter.policies.outliers, fitter.policies.varying_noise] == [Policy::Off; 2] {
        return trial;
    }
    for round in 1..=MOST_NOISE_ROUNDS {
        let Some(examination) = fitter.examine(&trial) else { break };
        let suspects = if round < MOST_NOISE_ROUNDS { Suspects::Any } else { Suspects::Present };
        let context = Context::new(fitter, examination);
        let review = Review::new(context, trial.hypothesis.clone(), of_features, suspects);
        review.noise_gain.inspect(|&gain| fitter.note_anew(Refinement::VaryingNoise, gain));
        let Review { hypothesis, of_noise, of_outliers, has_features, noise_gain } = review;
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
            trial.is_examination_stale =
                noise_gain.is_some() || hypothesis.outliers != trial.hypothesis.outliers;
            trial.hypothesis = hypothesis;
            break;
        }
    }
    trial
}

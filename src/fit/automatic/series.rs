//! Series or function: whether the level wanders along time, or is a function of x.

use super::structure::{self, Alternative};
use super::{season, steps};
use crate::error::Result;
use crate::fit::choices::Policy;
use crate::fit::fitter::{Fitter, Hypothesis, Starts, Trial};
use crate::fit::recipe::Recipe;
use crate::fit::refinement::Refinement;
use crate::fit::sample::Sample;

/// A function forecasts a return to its mean with confidence, which the evidence does not look at.
const PRICE_OF_FUNCTION: f64 = 2.0;
/// A short stretch of a walk often looks smooth, so the price rises by this over the rows.
const FEW_ROWS: f64 = 140.0;
/// A function that follows a walk leaves little noise. One that leaves this share of the changes has no price.
const MOSTLY_NOISE: f64 = 1.0 / 3.0;
/// With other columns a function loses the filter too, and neighbours forecast poorly.
const PRICE_PER_ROW: f64 = 0.1;
/// The smooth term starts at these shares of its usual length along time.
const LENGTHS: [f64; 3] = [1.0, 0.25, 0.06];

/// What the search starts from, given the `first` function: a series if the rows are one, and in any
/// case with the seasons and the shifts that are known.
pub fn in_time(fitter: &mut Fitter<'_, '_, '_>, first: Hypothesis) -> Hypothesis {
    let (Some(time), Some(recipe)) = (fitter.time.clone(), &first.recipe) else { return first };
    let Some(innovations) = season::innovations(fitter, &first, None) else { return first };
    if !time.may_be_series {
        if fitter.choices.seasons.is_none() {
            return first;
        }
        return first.with_recipe(season::with_known(fitter, &time, recipe.clone(), innovations));
    }
    let Fitter { choices, inputs, .. } = &*fitter;
    let (x, affordable) = (fitter.trusted(&[]).x, fitter.affordable_functions());
    let series =
        recipe.clone().into_series(&time, innovations.variance(), choices, &x, inputs, affordable);
    let series = first.with_recipe(season::with_known(fitter, &time, series, innovations));
    if !fitter.may_search() || fitter.policies.structure == Policy::Off {
        return series;
    }
    let function = first.with_recipe(with_events(recipe, series.recipe.as_ref()));
    let chosen = match Sample::latest(fitter, &time, &function) {
        None => choose(fitter, series.clone(), recipe),
        Some(Sample { rows, backend, .. }) => {
            fitter.on_rows(&rows, backend, |some| choose(some, series.on_rows(&rows), recipe))
        }
    };
    chosen.map_or(series, |recipe| first.with_recipe(recipe))
}

/// The function with the seasons and the shifts of the series.
fn with_events(function: &Recipe, series: Option<&Recipe>) -> Recipe {
    let mut function = function.clone();
    for (own, other) in function.latents.iter_mut().zip(series.iter().flat_map(|it| &it.latents)) {
        (own.seasons, own.shifts) = (other.seasons.clone(), other.shifts.clone());
    }
    function
}

/// The better of the two, with its fitted values.
fn choose(
    fitter: &mut Fitter<'_, '_, '_>,
    series: Hypothesis,
    function: &Recipe,
) -> Result<Recipe> {
    let series = steps::fitted(fitter.fit(series, Starts::Given(&[])))?;
    let series = structure::add_events(fitter, series);
    let of_series = series.hypothesis.recipe.clone().unwrap_or_else(|| function.clone());
    let Alternative { starts, price } = as_function(fitter, function, &of_series);
    let rival = series.evidence + free_level(fitter, &series);
    let starts = starts.into_iter().map(|it| series.hypothesis.with_recipe(it)).collect();
    let Some(start) = fitter.most_likely(starts) else { return Ok(of_series) };
    let Ok(Some(mut other)) = fitter.fit(start, Starts::Against(rival)) else {
        return Ok(of_series);
    };
    let fitted = other.hypothesis.recipe.clone();
    let noise = fitted.as_ref().map_or(0.0, |it| it.latents[0].noise.value());
    let share = of_series.variance_of_changes().map_or(0.0, |it| noise / it);
    let price = price * (1.0 - share / MOSTLY_NOISE).max(0.0);
    // The function may gain the rest of its price from a smoother kernel.
    let margin = |fitter: &mut Fitter<'_, '_, '_>, other: &Trial| {
        other.evidence + free_level(fitter, other) - rival
    };
    if (0.0..price).contains(&margin(fitter, &other)) {
        other = structure::choose_smoothness(fitter, other);
    }
    let is_function = margin(fitter, &other) > price;
    fitter.forget(Refinement::Smoother);
    Ok(fitted.filter(|_| is_function).unwrap_or(of_series))
}

fn as_function(fitter: &Fitter<'_, '_, '_>, function: &Recipe, series: &Recipe) -> Alternative {
    let start = |share: f64| {
        let mut function = with_events(function, Some(series));
        for (own, other) in function.latents.iter_mut().zip(&series.latents) {
            own.noise.set_value(other.noise.value());
            let is_time =
                |column: usize| fitter.time.as_ref().is_some_and(|it| it.column == column);
            for axis in own.smooth.axes.iter_mut().filter(|axis| is_time(axis.column)) {
                axis.length.set_value(share * axis.length.value());
            }
        }
        function
    };
    let has_others = fitter.inputs.varying > 1 || !fitter.choices.categorical.is_empty();
    let of_rows = if has_others { PRICE_PER_ROW * fitter.data.len() as f64 } else { 0.0 };
    Alternative {
        starts: LENGTHS.map(start).into(),
        price: PRICE_OF_FUNCTION + FEW_ROWS / fitter.data.len() as f64 + of_rows,
    }
}

/// What the evidence gains if the constant of the mean is integrated out, up to a constant. Taken at
/// its best value, it would charge a series for how far its level could be from that.
fn free_level(fitter: &mut Fitter<'_, '_, '_>, trial: &Trial) -> f64 {
    let Some(examination) = fitter.examine(trial) else { return 0.0 };
    let (posterior, rows) = (&examination.posterior, fitter.data.len() as f64);
    let unit = trial.hypothesis.recipe.as_ref().map_or(1.0, |it| it.variance_of_y().sqrt());
    let root = posterior.factorization().estimate.root.diagonal().column_vector();
    let pivots = root.iter().take(posterior.problem.trend.basis.len());
    pivots.map(|pivot| -(pivot * unit).min(rows).ln()).sum()
}

//! The seasons: those that the user named, and those that the data show.

use super::context::Context;
use super::rows::has;
use super::structure::Alternative;
use crate::data::column;
use crate::fit::choices::MOST_SEASONS;
use crate::fit::cycles::Cycle;
use crate::fit::fitter::{Fitter, Hypothesis, Trial};
use crate::fit::innovations::Innovations;
use crate::fit::periodogram::peaks;
use crate::fit::recipe::Recipe;
use crate::fit::scales::LogRange;
use crate::fit::time::Time;
use crate::kernel::{Group, Season, Trend, expression};
use crate::numerics::statistics::deviation;
use crate::numerics::{matrix, simd};
use crate::posterior::{Component, Posterior};
use crate::solver::Covariance;

/// A cycle that is expected to gain this much needs no fit without it. One that is expected to lose
/// this much gets no fit with it.
const CLEAR_GAIN: f64 = 10.0;
const CLEAR_LOSS: f64 = 2.0;
/// What a period must gain by leaving a whole number of steps.
const PRICE_OF_FREE_PERIOD: f64 = 4.0;
/// That is tried for periods of more than this many steps, with fewer than this many cycles.
const LONG_PERIOD: f64 = 16.0;
const FEW_CYCLES: f64 = 8.0;
/// A start for a strong season, as a share of the variance of y.
const STRONG_SHARE: f64 = 0.3;

/// Those of y at the trusted rows, less what is `explained`, over the deviation of y in each output.
pub fn innovations(
    fitter: &Fitter<'_, '_, '_>,
    hypothesis: &Hypothesis,
    explained: Option<&[f64]>,
) -> Option<Innovations> {
    let (data, transform) = (fitter.data, hypothesis.model.transform());
    let mut values = Vec::from_iter(data.y.iter().map(|&y| transform.forward(y)));
    let rows = data.rows_except(hypothesis.outliers.iter().chain(&fitter.ignored).copied());
    for output in data.groups(fitter.choices.outputs) {
        let trusted = output.iter().filter(|&&row| has(&rows, row));
        let unit = deviation(&Vec::from_iter(trusted.map(|&row| values[row])));
        let unit = if unit.is_normal() { unit } else { 1.0 };
        for row in output {
            values[row] = (values[row] - explained.map_or(0.0, |it| it[row])) / unit;
        }
    }
    Innovations::new(fitter.time.as_ref()?, &data.x, rows, &values)
}

/// The recipe with the seasons that the user named, or else with those that are beyond doubt.
pub fn with_known(
    fitter: &Fitter<'_, '_, '_>,
    time: &Time,
    mut recipe: Recipe,
    mut innovations: Innovations,
) -> Recipe {
    let mut known = Vec::new();
    while known.len() < MOST_SEASONS {
        let cycle = match &fitter.choices.seasons {
            Some(named) => named.get(known.len()).map(|&it| Cycle::named(&innovations, time, it)),
            None => Cycle::strongest(&innovations, time, &known)
                .filter(|it| it.gain > CLEAR_GAIN && (it.is_exact || known.is_empty())),
        };
        let Some(cycle) = cycle else { break };
        let (of_changes, affordable) = (innovations.variance(), fitter.affordable_functions());
        let shares = [(1.0 - cycle.left).max(0.1) * of_changes, of_changes];
        recipe = recipe.with_season(time, cycle, shares, fitter.choices, affordable);
        cycle.remove(&mut innovations, time);
        known.push(cycle.period);
    }
    recipe
}

/// At each row, the sum of the terms that cannot follow a further cycle.
fn explained(posterior: &Posterior) -> Vec<f64> {
    let (kernel, x) = (&*posterior.model.kernel, &*posterior.data().x);
    let mut sum = vec![0.0; x.nrows()];
    for (index, term) in expression::terms(kernel).into_iter().enumerate() {
        let is_rigid = |group: &Group| {
            let functions = group.functions();
            Trend::is_in(kernel) || functions.are_harmonics() || functions.as_shift().is_some()
        };
        // With several outputs, all the terms are one.
        let is_season =
            !Season::all_in(term).is_empty() && posterior.model.mean.output_column().is_none();
        if is_season || Group::of(term).is_some_and(is_rigid) {
            let means = posterior.predict(Component::Term(index), x.into(), Covariance::None).means;
            simd::add_scaled(&mut sum, 1.0, matrix::column(means.as_ref(), 0));
        }
    }
    sum
}

/// The period of a cycle that a kernel of the user's misses.
pub fn period_in_residuals(context: Context<'_>) -> Option<f64> {
    let (x, trusted) = (&context.data().x, &context.residuals.trusted);
    let Time { column: j, step, extent, .. } = Time::find(x, context.inputs, context.choices)?;
    let scan = Some(LogRange::new(2.0 * step, extent / 3.0)).filter(|it| it.lower < it.upper)?;
    let times = Vec::from_iter(trusted.iter().map(|&row| column(x, j)[row]));
    let errors = Vec::from_iter(context.residuals.of_trusted().map(|it| it.standardized()));
    peaks(&times, &errors, step, scan).iter().find(|it| it.is_significant).map(|it| it.period)
}

pub fn propose(
    fitter: &mut Fitter<'_, '_, '_>,
    trial: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    let time = fitter.time.clone().filter(|_| fitter.choices.seasons.is_none())?;
    let known = Vec::from_iter(recipe.periods().iter().map(|period| period / time.step));
    (known.len() < MOST_SEASONS).then_some(())?;
    let examination = fitter.examine(trial)?;
    let mut innovations =
        innovations(fitter, &trial.hypothesis, Some(&explained(&examination.posterior)))?;
    for &period in known.iter().filter(|_| fitter.choices.outputs.is_some()) {
        Cycle::named(&innovations, &time, period * time.step).remove(&mut innovations, &time);
    }
    let cycle = Cycle::strongest(&innovations, &time, &known).filter(|it| it.gain > -CLEAR_LOSS)?;
    let (of_changes, affordable) = (innovations.variance(), fitter.affordable_functions());
    let start =
        |share| recipe.with_season(&time, cycle, [share, of_changes], fitter.choices, affordable);
    let mut starts = vec![start((1.0 - cycle.left).max(0.1) * of_changes), start(STRONG_SHARE)];
    if !recipe.is_series() {
        // The smooth term may have been following the cycle, and then have taken noise for signal too.
        for noise in [0.0, 0.25 * examination.residuals.typical_variance()] {
            let mut smoother = start(STRONG_SHARE);
            let latent = &mut smoother.latents[0];
            for axis in latent.smooth.axes.iter_mut().filter(|axis| axis.column == time.column) {
                axis.length.set_value(axis.length.value().max(3.0 * cycle.period * time.step));
            }
            latent.noise.set_value(noise.max(latent.noise.value()));
            starts.push(smoother);
        }
    }
    // A long series would lose its exact solver, and neighbours forecast poorly.
    let model = &trial.hypothesis.model;
    let keeps_solver =
        fitter.cost(&model.with_kernel(starts[0].kernel())).held == fitter.cost(model).held;
    keeps_solver.then_some(Alternative { starts, price: cycle.price })
}

/// A few cycles of a long period look much like those of the whole numbers beside it, until they are fitted.
pub fn free_periods(
    fitter: &mut Fitter<'_, '_, '_>,
    _: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    let time = fitter.time.as_ref().filter(|_| fitter.choices.seasons.is_none())?;
    fitter.sample_of.is_none().then_some(())?;
    let is_doubtful = |period: f64| {
        let steps = period / time.step;
        steps > LONG_PERIOD && time.steps() < FEW_CYCLES * steps
    };
    let free = recipe.with_free_periods(is_doubtful)?;
    Some(Alternative { starts: vec![free], price: PRICE_OF_FREE_PERIOD })
}

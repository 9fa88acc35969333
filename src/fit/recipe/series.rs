//! The terms of the default model along time, and their priors.
//!
//! The priors of a series follow the variance of its changes from one step to the next, since its
//! level may wander any distance.

use nalgebra::DMatrix;

use super::priors::{LENGTH_SCALE, around, minor_around, scaled, starting_at};
use super::terms::{Latent, MOST_ROWS, PIECES, Recipe};
use crate::fit::choices::Choices;
use crate::fit::cycles::{Cycle, MOST_PHASES};
use crate::fit::scales::InputScales;
use crate::fit::time::Time;
use crate::kernel::season::MOST_HARMONICS;
use crate::kernel::{BasisFunctions, Categorical, Extent, Group, Kernel, Kind, Product};
use crate::kernel::{Season, Shift, Slope, Trend, replace_hyperparameters};
use crate::numerics::statistics::spread_indices;
use crate::parameter::{Hyperparameter, fixed};

/// The centre and the scale of a prior on the logarithm of a variance, over that of the changes.
#[derive(Clone, Copy)]
struct VariancePrior {
    centre: f64,
    scale: f64,
}

const WALK: VariancePrior = VariancePrior { centre: 0.0, scale: 0.5 };
const WHITE: VariancePrior = VariancePrior { centre: -1.7, scale: 1.7 };
const DRIFT: VariancePrior = VariancePrior { centre: -2.5, scale: 2.0 };
const SLOPE: VariancePrior = VariancePrior { centre: -3.5, scale: 1.7 };
const ROUGH: VariancePrior = VariancePrior { centre: -1.5, scale: 1.2 };
const SMOOTH: VariancePrior = VariancePrior { centre: -2.0, scale: 1.2 };
const SEASON: VariancePrior = VariancePrior { centre: -0.7, scale: 2.5 };
const PHASES: VariancePrior = VariancePrior { centre: -2.0, scale: 2.5 };
const EFFECT: VariancePrior = VariancePrior { centre: 0.0, scale: 2.5 };
/// How far below and above that variance any of them may go.
const LEEWAY: [f64; 2] = [1e-9, 1e8];

/// The trend forgets its past over this many lengths of the series.
const SPAN: f64 = 50.0;
/// The steps for which a deviation usually lasts, and the cycles for which a season's shape does.
const PASSING_STEPS: f64 = 3.0;
const SEASON_CYCLES: f64 = 100.0;
/// At this the harmonics of a season fall off about as those of a `Periodic` of length 0.3 do.
const SEASON_SMOOTHNESS: f64 = 0.5;
/// The factor by which a period may move from its peak. Further off, it would be another cycle.
const PERIOD_LEEWAY: f64 = 1.25;
/// A period this close to a whole number of steps is that number, as a year of uneven months is.
const WHOLE_LEEWAY: f64 = 0.05;
/// A period of up to this many steps gets an offset for each phase in any case, as they cost little.
const CHEAP_PHASES: f64 = 64.0;
/// The phases may have this many times the basis functions that other terms may.
const BUDGET_OF_PHASES: usize = 8;
/// The bumps through which the other columns act together, for each of those and at most.
const BUMPS_PER_COLUMN: usize = 10;
const MOST_BUMPS: usize = 64;

impl VariancePrior {
    fn about(self, unit: f64) -> Hyperparameter {
        around(self.centre.exp() * unit, self.scale).with_bounds(LEEWAY[0] * unit, LEEWAY[1] * unit)
    }
}

fn period_near(period: f64) -> Hyperparameter {
    around(period, LENGTH_SCALE).with_bounds(period / PERIOD_LEEWAY, PERIOD_LEEWAY * period)
}

/// A kernel that each series has a version of, and that they share in part.
fn of_each_series(kernel: impl Kernel, time: &Time, choices: &Choices) -> Box<dyn Kernel> {
    let labels = time.labels.iter().filter(|&&j| Some(j) != choices.outputs);
    let factors = labels.map(|&j| Categorical::new(j).with_length_scale(around(1.0, LENGTH_SCALE)));
    match Vec::from_iter(factors.map(Box::<dyn Kernel>::from)) {
        factors if factors.is_empty() => kernel.into(),
        factors => Product::new([kernel.into()].into_iter().chain(factors)).into(),
    }
}

impl Recipe {
    /// The model of a series whose changes have this share of the variance of y.
    pub fn into_series(
        mut self,
        time: &Time,
        share: f64,
        choices: &Choices,
        x: &DMatrix<f64>,
        inputs: &InputScales,
        affordable: usize,
    ) -> Self {
        let sample = x.select_rows(&spread_indices(x.nrows(), MOST_ROWS));
        let others = (0..x.ncols()).filter(|&j| j != time.column && inputs.columns[j].is_some());
        let (others, span) = (Vec::from_iter(others), SPAN * time.steps().max(1.0));
        let spread = inputs.columns[time.column].map_or(1.0, |it| it.deviation / time.step);
        let drift = BasisFunctions::slopes(&sample, &[Slope { column: time.column, warp: None }]);
        for (latent, output) in self.latents.iter_mut().zip(&self.units.outputs) {
            let unit = share * output.size.variance;
            let mut trend = Trend::new(time.column, time.step, span);
            let length = around(PASSING_STEPS * time.step, LENGTH_SCALE);
            let values = [
                WALK.about(unit),
                SLOPE.about(unit),
                ROUGH.about(unit),
                length,
                SMOOTH.about(unit),
                around(2.0 * PASSING_STEPS * time.step, LENGTH_SCALE),
            ];
            replace_hyperparameters(&mut trend, values);
            latent.trend = vec![of_each_series(trend, time, choices)];
            if choices.mean.is_none() && drift.len() > 0 {
                let drift = Group::new(drift.clone(), DRIFT.about(unit * spread * spread));
                latent.trend.push(drift.into());
            }
            (latent.smooth.axes, latent.smooth.labels, latent.rough) = Default::default();
            latent.add_effects(
                &sample,
                &others,
                &self.warps,
                PIECES,
                affordable,
                &EFFECT.about(unit),
            );
            let bumps = interactions(&sample, &others, time, choices, inputs, affordable);
            latent.interactions = bumps.map(|it| Group::new(it, PHASES.about(unit)).into());
            // Tied values have raised the least noise already.
            let least = latent.noise.bounds().map_or(0.0, |bounds| *bounds.start()).min(unit);
            latent.noise =
                WHITE.about(unit).with_bounds(least.max(LEEWAY[0] * unit), LEEWAY[1] * unit);
        }
        self.warps.fill(None);
        self.repeated.clear();
        self
    }

    pub fn is_series(&self) -> bool {
        !self.latents[0].trend.is_empty()
    }

    /// The periods of its seasons.
    pub fn periods(&self) -> Vec<f64> {
        let seasons = self.latents[0].seasons.iter().flat_map(|term| Season::all_in(&**term));
        seasons.map(|season| season.period.value()).collect()
    }

    /// With a season that starts at this share of the variance of y. Before it, the changes of the
    /// series have the share `of_changes`.
    pub fn with_season(
        &self,
        time: &Time,
        cycle: Cycle,
        [share, of_changes]: [f64; 2],
        choices: &Choices,
        affordable: usize,
    ) -> Self {
        let (mut recipe, period) = (self.leaving(cycle.left), cycle.period * time.step);
        // Times that fall on ever new phases show more of the shape than one cycle does.
        let is_whole = time.is_even
            && cycle.is_exact
            && (cycle.period - cycle.period.round()).abs() < WHOLE_LEEWAY;
        let phases = if is_whole {
            cycle.period.round()
        } else {
            cycle.period.max(2.0 * MOST_HARMONICS as f64)
        };
        let harmonics = ((0.5 * phases) as usize).clamp(1, MOST_PHASES / 2);
        let offsets = harmonics.min(BUDGET_OF_PHASES * affordable / 2);
        let has_offsets = offsets > MOST_HARMONICS
            && (cycle.is_sharp || cycle.is_exact && phases <= CHEAP_PHASES);
        for (latent, output) in recipe.latents.iter_mut().zip(&self.units.outputs) {
            let unit = cycle.left * of_changes * output.size.variance;
            let variance = (share * output.size.variance).max(LEEWAY[0] * unit);
            let mut season = Season::new(time.column, harmonics.min(MOST_HARMONICS));
            // A shape changes as much as the rest does, so a strong one changes by less of itself.
            let memory = SEASON_CYCLES * period * cycle.left.powf(-0.5);
            let values = [
                starting_at(variance, SEASON.about(unit))
                    .with_bounds(LEEWAY[0] * unit, 1e3 * output.size.variance),
                around(memory, 2.0).with_bounds(period, 1e12 * period),
                around(SEASON_SMOOTHNESS, 1.0).with_bounds(0.01, 30.0),
                if cycle.is_exact { fixed(period) } else { period_near(period) },
            ];
            replace_hyperparameters(&mut season, values);
            latent.seasons.push(of_each_series(season, time, choices));
            // A season that is measured without noise may lack the finest detail and have all the rest.
            let middle = (offsets / 3).max(MOST_HARMONICS) + 1;
            for band in [1..middle, middle..offsets + 1].into_iter().filter(|_| has_offsets) {
                let functions = BasisFunctions::harmonics(time.column, period, band);
                latent.seasons.push(Group::new(functions, PHASES.about(unit)).into());
            }
        }
        recipe
    }

    /// With each period that `is_doubtful` left to the search. `None` if no such period is fixed.
    pub fn with_free_periods(&self, is_doubtful: impl Fn(f64) -> bool) -> Option<Self> {
        let (mut recipe, mut is_changed) = (self.clone(), false);
        for latent in &mut recipe.latents {
            let mut was_freed = false;
            latent.seasons.retain_mut(|term| {
                // The harmonics that follow a season have its fixed period.
                if Group::of(&**term).is_some() {
                    return !was_freed;
                }
                let mut periods = term.hyperparameters_mut().into_iter();
                let period = periods.find(|p| matches!(p.kind(), Kind::Period { .. }));
                let period = period.filter(|p| !p.is_free() && is_doubtful(p.value()));
                was_freed = period.is_some();
                if let Some(p) = period {
                    *p = period_near(p.value()).named(p.name().to_owned(), p.kind());
                }
                is_changed |= was_freed;
                true
            });
        }
        is_changed.then_some(recipe)
    }

    /// The variance of the errors of a simple forecast one step ahead, which the priors of a series follow.
    pub fn variance_of_changes(&self) -> Option<f64> {
        Some(self.latents[0].noise.prior()?.median()? / WHITE.centre.exp())
    }

    /// With a shift of about this height, which leaves this share of the variance of the errors.
    pub fn with_shift(&self, shift: Shift, height: f64, left: f64) -> Self {
        let mut recipe = self.leaving(left);
        let variance = starting_at(height * height, minor_around(height * height));
        recipe.latents[0].shifts.push(Group::new(BasisFunctions::shift(shift), variance).into());
        recipe
    }

    /// The same priors for a series whose changes have become smaller by this factor.
    fn leaving(&self, factor: f64) -> Self {
        let mut recipe = self.clone();
        for Latent { trend, noise, .. } in
            recipe.latents.iter_mut().filter(|it| !it.trend.is_empty())
        {
            let own = trend.iter_mut().flat_map(|term| term.hyperparameters_mut());
            own.filter(|p| p.is_variance()).for_each(|p| *p = scaled(p, factor));
            *noise = scaled(noise, factor);
        }
        recipe
    }
}

/// `None` unless there are two columns besides time and the labels of the series, one of them numbers.
fn interactions(
    x: &DMatrix<f64>,
    numbers: &[usize],
    time: &Time,
    choices: &Choices,
    inputs: &InputScales,
    affordable: usize,
) -> Option<BasisFunctions> {
    let labels = Vec::from_iter(choices.categorical.iter().filter(|j| !time.labels.contains(j)));
    let columns = Some(numbers.len() + labels.len()).filter(|&it| it > 1 && !numbers.is_empty())?;
    let mut extents = vec![Extent::Ignored; x.ncols()];
    for &j in numbers {
        extents[j] =
            Extent::Length(inputs.columns[j]?.deviation * (0.5 * numbers.len() as f64).sqrt());
    }
    labels.into_iter().take(1).for_each(|&j| extents[j] = Extent::Label);
    let count =
        Some((BUMPS_PER_COLUMN * columns).min(MOST_BUMPS).min(affordable)).filter(|it| *it > 0)?;
    Some(BasisFunctions::bumps(&x.select_rows(&spread_indices(x.nrows(), count)), &extents))
}

//! A cycle in time that may drift, Periodic × Matérn 3/2. Each further cycle is one more such term.
//!
//! Its harmonics make it far slower than the rest of the model. A series that is too long for them
//! gets a cosine, and then a further cosine for each overtone that matters.

use super::context::Context;
use super::structure::Alternative;
use crate::data::column;
use crate::fit::fitter::{Fitter, Trial};
use crate::fit::periodogram::{Peak, peaks};
use crate::fit::recipe::Recipe;
use crate::fit::recipe::priors::{LENGTH_SCALE, SIGNAL_SCALE, around, starting_at};
use crate::fit::scales::{InputScales, LogRange};
use crate::kernel::{Constant, Cosine, Kernel, Kind, Matern, Periodic, expression};
use crate::model::Model;
use crate::numerics::{matrix, simd};
use crate::posterior::Component;
use crate::solver::Covariance;

/// High, as the period is the best of very many.
const PRICE: f64 = 8.0;

/// Fewer cycles than this are no sign that there will be more.
const FEWEST_CYCLES: f64 = 3.0;

/// A season's share of the variance of y: the prior median, and a start for a weak one.
const USUAL_SHARE: f64 = 0.3;
const FAINT_SHARE: f64 = 0.02;

/// The factor by which a period may move from its peak. Further off, it would be another cycle.
const PERIOD_LEEWAY: f64 = 1.25;

/// Each makes every later evaluation slower, and weaker ones barely change a forecast.
const MOST_SEASONS: usize = 4;

/// A further cycle must hold this share of the signal that the seasons leave. Slow random variation
/// has peaks too, but they seldom hold as much.
const DOMINANT_SHARE: f64 = 0.6;

/// The one column that varies, or else the first that rises from each row to the next.
#[derive(Clone, Copy)]
struct Time {
    column: usize,
    gap: f64,
    extent: f64,
}

impl Time {
    fn of(x: &nalgebra::DMatrix<f64>, inputs: &InputScales) -> Option<Self> {
        let mut varying =
            inputs.columns.iter().enumerate().filter_map(|(j, scale)| Some((j, (*scale)?)));
        let is_alone = varying.clone().count() == 1;
        let rises = |j| column(x, j).is_sorted_by(|a, b| a < b);
        let (column, scale) = varying.find(|&(j, _)| is_alone || rises(j))?;
        let times = x.column(column);
        Some(Self { column, gap: scale.gap, extent: times.max() - times.min() })
    }

    /// The cycle that stands out most in these values, one for each row, about a quadratic.
    fn strongest_cycle(self, context: Context<'_>, values: &[f64]) -> Option<Peak> {
        let scan = Some(LogRange::new(2.0 * self.gap, self.extent / FEWEST_CYCLES))
            .filter(|scan| scan.lower < scan.upper)?;
        let of_trusted =
            |all: &[f64]| Vec::from_iter(context.residuals.trusted.iter().map(|&row| all[row]));
        let peaks = peaks(
            &of_trusted(column(&context.data().x, self.column)),
            &of_trusted(values),
            self.gap,
            scan,
        );
        peaks.into_iter().find(|peak| peak.is_significant)
    }

    /// The period of a cycle in y that these terms leave, which the smooth term may be following.
    fn period_in_data(self, context: Context<'_>, seasons: &[usize]) -> Option<f64> {
        let posterior = context.posterior;
        let (x, mut rest) =
            (&*posterior.data().x, posterior.transformed_data().y.as_slice().to_vec());
        for &term in seasons {
            let season = posterior.predict(Component::Term(term), x.into(), Covariance::None).means;
            simd::add_scaled(&mut rest, -1.0, matrix::column(season.as_ref(), 0));
        }
        let peak = self.strongest_cycle(context, &rest)?;
        let signal = peak.total_variance - context.residuals.typical_variance();
        (seasons.is_empty() || peak.variance > DOMINANT_SHARE * signal).then_some(peak.period)
    }
}

/// The places of the seasons among the terms of the library's kernel.
fn terms(model: &Model) -> Vec<usize> {
    let has_period = |term: &dyn Kernel| {
        term.hyperparameters().iter().any(|p| matches!(p.kind(), Kind::Period { .. }))
    };
    let terms = expression::terms(&*model.kernel);
    (0..terms.len()).filter(|&index| has_period(terms[index])).collect()
}

/// The period of a cycle that the model misses. `None` unless a column can be taken for time.
pub fn period_in_residuals(context: Context<'_>) -> Option<f64> {
    let time = Time::of(&context.data().x, context.inputs)?;
    let errors = Vec::from_iter(context.residuals.all.iter().map(|it| it.standardized()));
    time.strongest_cycle(context, &errors).map(|peak| peak.period)
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Any,
    Sinusoid,
}

/// Where a search for a season starts.
#[derive(Clone, Copy)]
struct Start {
    period: f64,
    /// The season's share of the signal.
    share: f64,
    /// The least length scale of the rest along time, and the least noise.
    length: f64,
    noise: f64,
}

fn with_season(recipe: &Recipe, time: Time, shape: Shape, start: Start) -> Recipe {
    let Start { period, share, length, noise } = start;
    let (mut recipe, signal) = (recipe.clone(), recipe.variance_of_y());
    let variance = starting_at(share * signal, around(USUAL_SHARE * signal, SIGNAL_SCALE));
    let period =
        around(period, LENGTH_SCALE).with_bounds(period / PERIOD_LEEWAY, PERIOD_LEEWAY * period);
    let cycle = match shape {
        Shape::Any => Periodic::new(around(1.0, LENGTH_SCALE), period).boxed(),
        Shape::Sinusoid => Cosine::new(period).boxed(),
    };
    let drift = Matern::new(1.5, around(2.0 * time.extent, LENGTH_SCALE));
    let term = Constant::new(variance) * cycle * drift;
    let latent = &mut recipe.latents[0];
    latent.seasons.push(term.on_columns(&[time.column]).into());
    let along_time = latent.smooth.axes.iter_mut().filter(|axis| axis.column == time.column);
    along_time.for_each(|axis| axis.length.set_value(axis.length.value().max(length)));
    latent.noise.set_value(noise.max(latent.noise.value()));
    recipe
}

pub fn propose(
    fitter: &mut Fitter<'_, '_, '_>,
    trial: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    let (time, model) = (Time::of(&fitter.data.x, &fitter.inputs)?, &trial.hypothesis.model);
    let seasons = Some(terms(model)).filter(|seasons| seasons.len() < MOST_SEASONS)?;
    let faint = Start { period: time.extent, share: FAINT_SHARE, length: 0.0, noise: 0.0 };
    // The cost does not depend on the period, so this needs no periodogram.
    let is_affordable = |&shape: &Shape| {
        let cost =
            fitter.cost(&model.with_kernel(with_season(recipe, time, shape, faint).kernel()));
        let present = fitter.cost(model);
        cost.held == present.held && (cost.flops <= present.flops || cost.is_affordable())
    };
    let shape = [Shape::Any, Shape::Sinusoid].into_iter().find(is_affordable)?;
    let examination = fitter.examine(trial)?;
    let context = Context::new(fitter, examination);
    // The strongest peak may be an overtone.
    let multiples: &[f64] = if shape == Shape::Any { &[1.0, 2.0] } else { &[1.0] };
    let periods = [time.period_in_data(context, &seasons), period_in_residuals(context)];
    let periods = periods.into_iter().flatten();
    let periods =
        periods.flat_map(|period| multiples.iter().map(move |multiple| multiple * period));
    let periods = periods.filter(|period| FEWEST_CYCLES * period <= time.extent);
    // The smooth term may have been following the cycle, and may then have taken the noise for signal too.
    let error_variance = context.residuals.typical_variance();
    let length = 3.0 * periods.clone().fold(0.0, f64::max);
    let starts = periods.flat_map(|period| {
        let strong = Start { period, share: USUAL_SHARE, length, noise: 0.0 };
        [strong, Start { noise: 0.25 * error_variance, ..strong }, Start { period, ..faint }]
            .map(|start| with_season(recipe, time, shape, start))
    });
    Some(Alternative { starts: starts.collect(), price: PRICE })
}

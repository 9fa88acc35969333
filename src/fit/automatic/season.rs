//! A cycle in time that may drift, Periodic × Matérn 3/2. Each further cycle is one more such term.
//!
//! Its harmonics make it far slower than the rest of the model. A series that is too long for them
//! gets a cosine, and then a further cosine for each overtone that matters.

use super::parts::Parts;
use super::priors::{LENGTH_SCALE, SIGNAL_SCALE, around, starting_at};
use super::trial::{Context, Priority, Proposal};
use crate::data::column;
use crate::fit::periodogram::{Peak, peaks};
use crate::fit::scales::LogRange;
use crate::kernel::{Constant, Cosine, Kernel, Kind, Matern, Periodic, expression};
use crate::model::Model;
use crate::numerics::{matrix, simd};
use crate::posterior::Component;
use crate::solver::Covariance;

/// High, as the period is the best of very many.
const PENALTY: f64 = 8.0;

/// Fewer cycles than this are no sign that there will be more.
const FEWEST_CYCLES: f64 = 3.0;

/// A season is tried first only if this many evaluations of it are affordable as one, since every
/// later refinement must then carry it.
const LATER_RUNS: f64 = 10.0;

/// The periodogram does not say what a season will gain, so assume that it removes 40% of the error.
const GAIN_PER_ROW: f64 = 0.25;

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
    fn of(Context { posterior, scales, .. }: Context<'_>) -> Option<Self> {
        let mut varying =
            scales.inputs.columns.iter().enumerate().filter_map(|(j, scale)| Some((j, (*scale)?)));
        let is_alone = varying.clone().count() == 1;
        let rises = |j| column(&posterior.data().x, j).is_sorted_by(|a, b| a < b);
        let (column, scale) = varying.find(|&(j, _)| is_alone || rises(j))?;
        let times = posterior.data().x.column(column);
        Some(Self { column, gap: scale.gap, extent: times.max() - times.min() })
    }

    /// The cycle that stands out most in these values of the trusted rows, about a quadratic.
    fn strongest_cycle(self, context: Context<'_>, values: &[f64]) -> Option<Peak> {
        let scan = Some(LogRange::new(2.0 * self.gap, self.extent / FEWEST_CYCLES))
            .filter(|scan| scan.lower < scan.upper)?;
        let peaks = peaks(column(&context.posterior.data().x, self.column), values, self.gap, scan);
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
pub fn terms(model: &Model) -> Vec<usize> {
    let has_period = |term: &dyn Kernel| {
        term.hyperparameters().iter().any(|p| matches!(p.kind(), Kind::Period { .. }))
    };
    let terms = expression::terms(&*model.kernel);
    (0..terms.len()).filter(|&index| has_period(terms[index])).collect()
}

/// The period of a cycle that the model misses. `None` unless a column can be taken for time.
pub fn period_in_residuals(context: Context<'_>) -> Option<f64> {
    let time = Time::of(context)?;
    let errors = Vec::from_iter(context.residuals.of_trusted().map(|it| it.standardized()));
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
    /// The length scale of the rest, and the least noise.
    length: f64,
    noise: f64,
}

fn with_season(context: Context<'_>, time: Time, shape: Shape, start: Start) -> Model {
    let Start { period, share, length, noise } = start;
    let (mut parts, signal) = (Parts::of(context.model()), context.scales.target.mean_square);
    let variance = starting_at(share * signal, around(USUAL_SHARE * signal, SIGNAL_SCALE));
    let period =
        around(period, LENGTH_SCALE).with_bounds(period / PERIOD_LEEWAY, PERIOD_LEEWAY * period);
    let cycle = match shape {
        Shape::Any => Periodic::new(around(1.0, LENGTH_SCALE), period).boxed(),
        Shape::Sinusoid => Cosine::new(period).boxed(),
    };
    let drift = Matern::new(1.5, around(2.0 * time.extent, LENGTH_SCALE));
    let term = Constant::new(variance) * cycle * drift;
    parts.added.push(if parts.lengths.len() == 1 {
        term.into()
    } else {
        term.on_columns(&[time.column]).into()
    });
    if parts.lengths[time.column].is_free() {
        parts.lengths[time.column].set_value(length);
    }
    parts.noise.set_value(noise.max(parts.noise.value()));
    parts.into_model(context.model())
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (parts, time) = (Parts::of(context.model()), Time::of(context)?);
    let seasons = terms(context.model());
    if seasons.len() >= MOST_SEASONS {
        return None;
    }
    let (posterior, length) = (context.posterior, parts.lengths[time.column].value());
    let cost = |model: &Model| posterior.backend.cost(&*model.kernel, &posterior.data().x);
    let present = cost(context.model()).flops;
    let faint = Start { period: time.extent, share: FAINT_SHARE, length, noise: 0.0 };
    // The cost does not depend on the period, so this needs no periodogram.
    let is_affordable = |shape, times: f64| {
        let mut cost = cost(&with_season(context, time, shape, faint));
        let is_no_slower = cost.flops <= present;
        cost.flops *= times;
        is_no_slower || cost.is_affordable()
    };
    let shape =
        [Shape::Any, Shape::Sinusoid].into_iter().find(|&shape| is_affordable(shape, 1.0))?;

    let in_data = time.period_in_data(context, &seasons);
    // The strongest peak may be an overtone.
    let multiples: &[f64] = if shape == Shape::Any { &[1.0, 2.0] } else { &[1.0] };
    let periods = [in_data, period_in_residuals(context)].into_iter().flatten();
    let periods =
        periods.flat_map(|period| multiples.iter().map(move |multiple| multiple * period));
    let periods = periods.filter(|period| FEWEST_CYCLES * period <= time.extent);
    // The smooth term may have been following the cycle, and may then have taken the noise for signal too.
    let error_variance = context.residuals.typical_variance();
    let starts = Vec::from_iter(periods.flat_map(|period| {
        let strong =
            Start { period, share: USUAL_SHARE, length: length.max(3.0 * period), noise: 0.0 };
        [strong, Start { noise: 0.25 * error_variance, ..strong }, Start { period, ..faint }]
            .map(|start| with_season(context, time, shape, start))
    }));
    // A missed season spoils every other test, so it is tried early if it can be.
    let priority = if is_affordable(shape, LATER_RUNS) {
        Priority::ExpectedGain(GAIN_PER_ROW * context.rows())
    } else {
        Priority::Costly
    };
    // A run with several seasons is slow, and a real one shows at its start.
    let least_first_gain = if seasons.is_empty() { f64::NEG_INFINITY } else { 0.5 * PENALTY };
    (!starts.is_empty()).then(|| Proposal {
        penalty: PENALTY,
        least_first_gain,
        ..Proposal::new(context, priority, starts)
    })
}

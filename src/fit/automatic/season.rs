//! A cycle that may drift, Periodic × Matérn 3/2, where x has one column.
//!
//! Its harmonics make it far slower than the rest of the model. A series that is too long for them
//! gets a cosine, and one that is too long even for that gets no season.

use super::base::{LENGTH_SCALE, Parts, SIGNAL_SCALE, around, starting_at};
use super::trial::{Context, Proposal};
use crate::data::column;
use crate::fit::periodogram::peaks;
use crate::fit::scales::Span;
use crate::kernel::{Constant, Cosine, Kernel, Matern, Periodic};
use crate::model::Model;

/// High, as the period is the best of very many.
const PRICE: f64 = 8.0;

/// Fewer cycles than this are no sign that there will be more.
const FEWEST_CYCLES: f64 = 3.0;

/// A season is tried first only if this many evaluations of it are affordable as one, since every
/// later refinement must then carry it.
const LATER_RUNS: f64 = 10.0;

/// The one column that varies.
#[derive(Clone, Copy)]
struct Time {
    column: usize,
    gap: f64,
    extent: f64,
}

impl Time {
    fn of(Context { residuals, scales, .. }: Context<'_>) -> Option<Self> {
        let mut varying =
            scales.columns.iter().enumerate().filter_map(|(j, layout)| Some((j, (*layout)?)));
        let (Some((column, layout)), None) = (varying.next(), varying.next()) else { return None };
        let times = residuals.posterior.data().x.column(column);
        Some(Self { column, gap: layout.gap, extent: times.max() - times.min() })
    }
}

/// The periods that stand out in the data about a quadratic, and in what the model leaves of them.
pub struct Periods {
    pub in_data: Option<f64>,
    pub in_residuals: Option<f64>,
}

impl Periods {
    /// `None` unless exactly one column varies.
    pub fn find(context: Context<'_>) -> Option<Self> {
        let (Time { column: j, gap, extent }, residuals) = (Time::of(context)?, context.residuals);
        let x = &residuals.posterior.data().x;
        let scan = Some(Span::new(2.0 * gap, extent / FEWEST_CYCLES))
            .filter(|scan| scan.lower < scan.upper)?;
        let strongest = |y: &[f64]| {
            peaks(column(x, j), y, gap, scan)
                .into_iter()
                .find(|peak| peak.is_significant)
                .map(|peak| peak.period)
        };
        let errors = Vec::from_iter(residuals.of_trusted().map(|it| it.standardized()));
        let in_data = strongest(residuals.posterior.seen().y.as_slice());
        Some(Self { in_data, in_residuals: strongest(&errors) })
    }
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
    let (mut parts, signal) = (Parts::of(context.model()), context.scales.share.magnitude);
    let variance = starting_at(share * signal, around(0.3 * signal, SIGNAL_SCALE));
    let period = around(period, LENGTH_SCALE).with_bounds(0.8 * period, 1.25 * period);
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
    parts.lengths[time.column].set_value(length);
    parts.noise.set_value(noise.max(parts.noise.value()));
    parts.into_model(context.model())
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (parts, time) = (Parts::of(context.model()), Time::of(context)?);
    if context.has_part("Periodic", &[]) || context.has_part("Cosine", &[]) {
        return None;
    }
    let (posterior, length) = (&context.residuals.posterior, parts.lengths[time.column].value());
    let cost = |model: &Model| posterior.backend.cost(&*model.kernel, &posterior.data().x);
    let present = cost(context.model()).flops;
    let faint = Start { period: time.extent, share: 0.02, length, noise: 0.0 };
    // The cost does not depend on the period, so this needs no periodogram.
    let is_affordable = |shape, times: f64| {
        let mut cost = cost(&with_season(context, time, shape, faint));
        let is_no_dearer = cost.flops <= present;
        cost.flops *= times;
        is_no_dearer || cost.is_affordable()
    };
    let shape =
        [Shape::Any, Shape::Sinusoid].into_iter().find(|&shape| is_affordable(shape, 1.0))?;

    let Periods { in_data, in_residuals } = Periods::find(context)?;
    // The strongest peak may be an overtone.
    let multiples: &[f64] = if shape == Shape::Any { &[1.0, 2.0] } else { &[1.0] };
    let periods = [in_data, in_residuals].into_iter().flatten();
    let periods =
        periods.flat_map(|period| multiples.iter().map(move |multiple| multiple * period));
    let periods = periods.filter(|period| FEWEST_CYCLES * period <= time.extent);
    // The smooth term may have been following the cycle, and may then have taken the noise for signal too.
    let unexplained = context.residuals.typical_variance();
    let starts = Vec::from_iter(periods.flat_map(|period| {
        let strong = Start { period, share: 0.3, length: length.max(3.0 * period), noise: 0.0 };
        [strong, Start { noise: 0.25 * unexplained, ..strong }, Start { period, ..faint }]
            .map(|start| with_season(context, time, shape, start))
    }));
    // A missed season spoils every other test, so it is tried early if it can be.
    let promise = if is_affordable(shape, LATER_RUNS) { 0.25 * context.rows() } else { f64::MIN };
    (!starts.is_empty())
        .then(|| Proposal { price: PRICE, ..Proposal::new(context, promise, starts) })
}

//! A cycle that may drift, Periodic × Matérn 3/2, where x has one column.

use super::base::{LENGTH_SCALE, Parts, SIGNAL_SCALE, around, starting_at};
use super::trial::{Context, Proposal};
use crate::data::column;
use crate::fit::periodogram::peaks;
use crate::fit::scales::Span;
use crate::kernel::{Constant, Kernel, Matern, Periodic};

/// High, as the period is the best of very many.
const PRICE: f64 = 8.0;

/// Fewer cycles than this are no sign that there will be more.
const FEWEST_CYCLES: f64 = 3.0;

/// The periods that stand out in the data about a quadratic, and in what the model leaves of them.
pub struct Periods {
    column: usize,
    extent: f64,
    pub in_data: Option<f64>,
    pub in_residuals: Option<f64>,
}

impl Periods {
    /// `None` unless exactly one column varies.
    pub fn find(Context { residuals, scales, .. }: Context<'_>) -> Option<Self> {
        let mut varying =
            scales.columns.iter().enumerate().filter_map(|(j, layout)| Some((j, (*layout)?)));
        let (Some((j, layout)), None) = (varying.next(), varying.next()) else { return None };
        let x = &residuals.posterior.data().x;
        let extent = x.column(j).max() - x.column(j).min();
        let scan = Some(Span::new(2.0 * layout.gap, extent / FEWEST_CYCLES))
            .filter(|scan| scan.lower < scan.upper)?;
        let strongest = |y: &[f64]| {
            peaks(column(x, j), y, layout.gap, scan)
                .into_iter()
                .find(|peak| peak.is_significant)
                .map(|peak| peak.period)
        };
        let errors = Vec::from_iter(residuals.of_trusted().map(|it| it.standardized()));
        let in_data = strongest(residuals.posterior.seen().y.as_slice());
        Some(Self { column: j, extent, in_data, in_residuals: strongest(&errors) })
    }
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (parts, signal) = (Parts::of(context.model()), context.scales.share.magnitude);
    if parts.has("Periodic", &[]) {
        return None;
    }
    let Periods { column, extent, in_data, in_residuals } = Periods::find(context)?;
    let start = |period: f64, share: f64, length: f64| {
        let variance = starting_at(share * signal, around(0.3 * signal, SIGNAL_SCALE));
        let cycle = Periodic::new(
            around(1.0, LENGTH_SCALE),
            around(period, LENGTH_SCALE).with_bounds(0.8 * period, 1.25 * period),
        );
        let term =
            Constant::new(variance) * cycle * Matern::new(1.5, around(2.0 * extent, LENGTH_SCALE));
        let mut parts = parts.clone();
        parts.added.push(if parts.lengths.len() == 1 {
            term.into()
        } else {
            term.on_columns(&[column]).into()
        });
        parts.lengths[column].set_value(length);
        parts.into_model(context.model())
    };
    // The strongest peak may be an overtone. The smooth term may have been following the cycle.
    let periods =
        [in_data, in_residuals].into_iter().flatten().flat_map(|period| [period, 2.0 * period]);
    let periods = periods.filter(|period| FEWEST_CYCLES * period <= extent);
    let starts = periods.flat_map(|period| {
        [
            start(period, 0.3, (3.0 * period).max(parts.lengths[column].value())),
            start(period, 0.02, parts.lengths[column].value()),
        ]
    });
    let starts = Vec::from_iter(starts);
    // A missed season spoils every other test, so it is tried early.
    (!starts.is_empty())
        .then(|| Proposal { price: PRICE, ..Proposal::new(context, 0.25 * context.rows(), starts) })
}

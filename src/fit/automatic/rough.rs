//! A Matérn 1/2 term beside the smooth one.
//!
//! One Matérn alone has to choose between following fine detail and bridging wide gaps. The sum does both.

use super::parts::Parts;
use super::priors::{LENGTH_SCALE, SIGNAL_SCALE, around, starting_at};
use super::trial::{Context, Priority, Proposal};
use crate::kernel::{Constant, Matern};

const PENALTY: f64 = 2.0;

/// Its lengths start in the ratios of the smooth term's, and each that may leave them costs this.
const PENALTY_PER_LENGTH: f64 = 0.5;

/// Fewer rows for each length cannot tell roughness from noise.
const ROWS_PER_LENGTH: f64 = 20.0;

/// The prior median of its variance, as a share of the variance of y.
const PRIOR_SHARE: f64 = 0.1;

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (parts, signal) = (Parts::of(context.model()), context.scales.target.mean_square);
    let count = parts.lengths.iter().filter(|p| p.is_free()).count() as f64;
    if context.has_part("Matern", &[0.5])
        || count == 0.0
        || context.rows() < ROWS_PER_LENGTH * count
    {
        return None;
    }
    let error_variance = context.residuals.typical_variance();
    let start = |variance: f64, own_stretch: f64, smooth_stretch: f64| {
        let lengths = parts.lengths.iter().map(|p| {
            if p.is_free() { around(own_stretch * p.value(), LENGTH_SCALE) } else { p.clone() }
        });
        let variance = starting_at(variance, around(PRIOR_SHARE * signal, SIGNAL_SCALE));
        let mut parts = parts.clone().stretched(smooth_stretch);
        parts.added.push((Constant::new(variance) * Matern::ard(0.5, lengths)).into());
        parts.noise.set_value(0.5 * parts.noise.value());
        parts.into_model(context.model())
    };
    // It takes over part of the noise, or the detail of a smooth term that had to be short.
    let starts = vec![
        start(error_variance, 0.1, 1.0),
        start(3.0 * error_variance, 1.0, 1.3),
        start(0.5 * signal, 5.0, 3.0),
    ];
    let penalty = PENALTY + PENALTY_PER_LENGTH * count;
    Some(Proposal { penalty, ..Proposal::new(context, Priority::ExpectedGain(-penalty), starts) })
}

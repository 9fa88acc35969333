//! Length scales held at the centres of their priors.
//!
//! The best of many length scales can weave pure noise into a signal. If they gain no more than that
//! freedom gains by chance, the model does better without it.

use std::f64::consts::TAU;

use super::base::{Parts, central_length};
use super::trial::{Context, Proposal};
use crate::parameter::fixed;

/// What a length gains by chance if it stays long, and if it is one of the few to become short.
const CHANCE_GAIN: f64 = 0.5;
const CHANCE_GAIN_IF_SHORT: f64 = 1.0;

/// Among more long lengths than this, each has too little effect to gain anything.
const MOST_LONG: f64 = 30.0;

/// A signal that gains this many times as much over pure noise is real, whatever its lengths.
const BEYOND_DOUBT: f64 = 5.0;

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (mut parts, scales) = (Parts::of(context.model()), context.scales);
    let choice_of_column = (scales.varying as f64).ln();
    let (mut short, mut long) = (0.0, 0.0);
    for (column, length) in
        parts.lengths.iter_mut().enumerate().filter(|(_, length)| length.is_free())
    {
        let centre = central_length(scales, column)?;
        *if length.value() < 0.5 * centre { &mut short } else { &mut long } += 1.0;
        *length = fixed(centre);
    }
    let by_chance =
        short * (CHANCE_GAIN_IF_SHORT + choice_of_column) + CHANCE_GAIN * f64::min(long, MOST_LONG);
    let (posterior, variance) = (&context.residuals.posterior, scales.share.variation);
    let of_noise = -0.5 * context.rows() * ((TAU * variance).ln() + 1.0);
    let gain = posterior.log_likelihood() - posterior.problem.log_jacobian() - of_noise;
    parts.variance.set_value(0.2 * variance);
    parts.noise.set_value(0.8 * variance);
    // It closes the way to other structure, so it is tried last.
    let proposal =
        Proposal::new(context, f64::NEG_INFINITY, vec![parts.into_model(context.model())]);
    (gain < BEYOND_DOUBT * by_chance && by_chance > 0.0 && choice_of_column > 0.0)
        .then_some(Proposal { price: -by_chance, ..proposal })
}

//! Length scales held at the centres of their priors.
//!
//! Many free length scales can overfit pure noise. If they gain no more than chance would, fix them at
//! their prior medians.

use super::parts::Parts;
use super::priors::central_length;
use super::trial::{Context, Priority, Proposal};
use crate::fit::baseline::gain_over_noise;
use crate::parameter::fixed;

/// A length is short below this share of its prior median.
const SHORT: f64 = 0.5;

/// The signal's share of the variance at the start. It is small, as the data look like noise.
const SIGNAL_SHARE: f64 = 0.2;

/// What a length gains by chance if it stays long, and if it is one of the few to become short.
const CHANCE_GAIN: f64 = 0.5;
const CHANCE_GAIN_IF_SHORT: f64 = 1.0;

/// Among more long lengths than this, each has too little effect to gain anything.
const MOST_LONG: f64 = 30.0;

/// A signal that gains this many times as much over pure noise is real, whatever its lengths.
const CLEAR_SIGNAL: f64 = 5.0;

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (mut parts, scales) = (Parts::of(context.model()), context.scales);
    let choice_of_column = (scales.inputs.varying as f64).ln();
    let (mut short, mut long) = (0.0, 0.0);
    for (column, length) in
        parts.lengths.iter_mut().enumerate().filter(|(_, length)| length.is_free())
    {
        let centre = central_length(&scales.inputs, column)?;
        *if length.value() < SHORT * centre { &mut short } else { &mut long } += 1.0;
        *length = fixed(centre);
    }
    let by_chance =
        short * (CHANCE_GAIN_IF_SHORT + choice_of_column) + CHANCE_GAIN * f64::min(long, MOST_LONG);
    parts.variance.set_value(SIGNAL_SHARE * scales.target.variance);
    parts.noise.set_value((1.0 - SIGNAL_SHARE) * scales.target.variance);
    // Tried last, because the other refinements need free length scales.
    let proposal = Proposal::new(context, Priority::Last, vec![parts.into_model(context.model())]);
    (gain_over_noise(context.posterior) < CLEAR_SIGNAL * by_chance
        && by_chance > 0.0
        && choice_of_column > 0.0)
        .then_some(Proposal { penalty: -by_chance, ..proposal })
}

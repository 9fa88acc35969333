//! The priors of the library's kernel.
//!
//! On few rows, maximum likelihood takes noise for signal and is overconfident. So the library's
//! hyperparameters have priors without units, whose heavy tails give way to any clear evidence.

use crate::fit::scales::{InputScales, Scales, TargetVariance};
use crate::model::Model;
use crate::parameter::{Hyperparameter, Kind, Prior, free};

/// The scales of the priors on the logarithms.
pub const SIGNAL_SCALE: f64 = 1.5;
pub const LENGTH_SCALE: f64 = 1.2;
const NOISE_SCALE: f64 = 2.5;

/// The prior's guess at the share of the variance of y that is noise.
const NOISE_SHARE: f64 = 0.05;

/// A hyperparameter at the median of its prior.
pub fn around(median: f64, scale: f64) -> Hyperparameter {
    free(median).with_prior(Prior::log_student(median, scale))
}

pub fn starting_at(value: f64, mut hyperparameter: Hyperparameter) -> Hyperparameter {
    hyperparameter.set_value(value);
    hyperparameter
}

pub fn noise_around(variance: f64) -> Hyperparameter {
    around(NOISE_SHARE * variance, NOISE_SCALE)
}

/// The median of the prior on a column's length scale. A constant column has none.
pub fn central_length(inputs: &InputScales, column: usize) -> Option<f64> {
    inputs.columns[column].map(|scale| scale.deviation * (inputs.varying as f64).sqrt())
}

/// Suits the library's kernel to y, after a refinement has multiplied its variance by `factor`.
pub fn rescale(model: &mut Model, scales: &Scales, factor: f64) {
    if model.mean.output_column().is_some() {
        // Each output has a scale of its own, which the proposal has set.
        return;
    }
    for p in model.free_mut().filter(|p| p.is_variance()) {
        let Some(scaled) = scaled(p, factor) else { continue };
        *p = if p.kind() == Kind::Noise { above_rounding(scaled, scales) } else { scaled };
    }
}

/// The same value, with its prior and any bounds multiplied by `factor`.
pub fn scaled(p: &Hyperparameter, factor: f64) -> Option<Hyperparameter> {
    let scaled = Hyperparameter::new(p.name().to_owned(), p.value(), p.kind())
        .with_prior(p.prior()?.scaled(factor));
    Some(match p.bounds() {
        Some(bounds) => scaled.with_bounds(factor * bounds.start(), factor * bounds.end()),
        None => scaled,
    })
}

/// Tied values would pass for proof of no noise, so the noise is at least that of rounding to them.
pub fn above_rounding(noise: Hyperparameter, scales: &Scales) -> Hyperparameter {
    let Some(gap) = scales.gap_between_ties else { return noise };
    let TargetVariance { mean_square, variance } = scales.target;
    noise.with_bounds((gap * gap / 12.0).min(NOISE_SHARE * variance), 1e2 * mean_square)
}

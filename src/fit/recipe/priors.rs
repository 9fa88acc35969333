//! The priors of the default model.
//!
//! On few rows, maximum likelihood takes noise for signal and is overconfident. So the library's
//! hyperparameters have priors without units, whose heavy tails give way to any clear evidence.

use crate::fit::scales::InputScales;
use crate::parameter::{Hyperparameter, Prior, free};

/// The scales of the priors on the logarithms.
pub const SIGNAL_SCALE: f64 = 1.5;
pub const LENGTH_SCALE: f64 = 1.2;
/// Of many columns, one is bound to fit the noise if its length is short, so that takes more evidence.
pub const SHORT_LENGTH_SCALE: f64 = 0.5;
/// A length is short below this share of its prior's centre.
pub const SHORT_SHARE: f64 = 0.5;
const DIAGONAL_SCALE: f64 = 1.0;
const MINOR_SCALE: f64 = 2.0;
const NOISE_SCALE: f64 = 2.5;
/// The prior's guess at the share of the variance of y that is noise.
pub const NOISE_SHARE: f64 = 0.05;
/// A run that starts with less noise may use short lengths in its place, and so interpolate it.
const FIRST_NOISE_SHARE: f64 = 0.5;
/// The prior's guess at the share of each term besides the smooth one: e⁻².
const MINOR_SHARE: f64 = 0.135;

/// A hyperparameter at the median of its prior.
pub fn around(median: f64, scale: f64) -> Hyperparameter {
    free(median).with_prior(Prior::log_student(median, scale))
}

pub fn starting_at(value: f64, mut hyperparameter: Hyperparameter) -> Hyperparameter {
    hyperparameter.set_value(value);
    hyperparameter
}

/// The noise, where y has this variance.
pub fn noise_around(variance: f64) -> Hyperparameter {
    starting_at(FIRST_NOISE_SHARE * variance, around(NOISE_SHARE * variance, NOISE_SCALE))
}

/// The variance of a term that the data may not need.
pub fn minor_around(variance: f64) -> Hyperparameter {
    around(MINOR_SHARE * variance, MINOR_SCALE)
}

/// That of a rotated plane. Either diagonal is as likely to be the longer.
pub fn diagonal_ratio() -> Hyperparameter {
    around(1.0, DIAGONAL_SCALE).with_bounds(1e-3, 1e3)
}

/// The length scale of a column. A constant one has none.
pub fn length(inputs: &InputScales, column: usize) -> Option<Hyperparameter> {
    let below = if inputs.varying > 1 { SHORT_LENGTH_SCALE } else { LENGTH_SCALE };
    let centre = central_length(inputs, column)?;
    Some(free(centre).with_prior(Prior::two_piece(centre, below, LENGTH_SCALE)))
}

/// The median of the prior on a column's length scale. A constant column has none.
pub fn central_length(inputs: &InputScales, column: usize) -> Option<f64> {
    inputs.columns[column].map(|scale| scale.deviation * (inputs.varying as f64).sqrt())
}

/// The same hyperparameter in other units: its value, its prior and any bounds are multiplied by `factor`.
pub fn scaled(p: &Hyperparameter, factor: f64) -> Hyperparameter {
    let mut scaled = starting_at(factor * p.value(), p.clone());
    if let Some(bounds) = p.bounds() {
        scaled = scaled.with_bounds(factor * bounds.start(), factor * bounds.end());
    }
    p.prior().into_iter().fold(scaled, |scaled, prior| scaled.with_prior(prior.scaled(factor)))
}

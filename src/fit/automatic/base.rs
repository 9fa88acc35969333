//! The model that a fit starts from: the user's, or Constant × ARD Matérn 5/2 + White.
//!
//! On few rows, maximum likelihood takes noise for signal and is overconfident. So the library's
//! hyperparameters have priors without units, whose heavy tails give way to any clear evidence.

use super::outputs;
pub use super::parts::Parts;
use crate::data::Dataset;
use crate::error::Result;
use crate::fit::choices::Choices;
use crate::fit::objective::Candidate;
use crate::fit::scales::{Scales, Share};
use crate::kernel::{Categorical, Constant, Kernel, Matern, Product, Sum, White};
use crate::memory::MemoryLimit;
use crate::model::{FittedTransform, Map, Model, Transform};
use crate::parameter::{Hyperparameter, Kind, Prior, fixed, free};

/// The length scale of a constant column. Any usual one would depend on that column's units.
pub const IGNORED: f64 = 1e200;

/// The length scale of a categorical column whose levels share nothing.
const UNRELATED: f64 = 1e-3;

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

/// The kernel with the user's mean, and with a transform that needs no fitting.
pub fn model(choices: &Choices, kernel: Box<dyn Kernel>) -> Model {
    let mut model = Model::new(kernel, choices.mean.unwrap_or_default());
    if choices.refinements.transform == Some(Transform::Log) {
        model.observation.response.transform = FittedTransform(Map::Log);
    }
    model
}

pub fn candidate(choices: &Choices, data: Dataset, limit: MemoryLimit) -> Result<Candidate> {
    match &choices.kernel {
        Some(kernel) => Candidate::of(model(choices, kernel.clone()), data, limit),
        None => {
            let (outputs, levels) = (outputs::of(choices, &data)?, levels(choices));
            // The scales must know which columns hold labels.
            let labelled = model(choices, Product::new(levels.clone()).into());
            Candidate::new(data, labelled, limit, |model, scales| {
                model.kernel = match &outputs {
                    Some(outputs) => {
                        outputs.kernel(scales, |variance| signal(variance, scales, &levels))
                    }
                    None => {
                        let noise = above_rounding(noise_around(scales.share.variation), scales);
                        (signal(around(scales.share.magnitude, SIGNAL_SCALE), scales, &levels)
                            + White::new(noise))
                        .into()
                    }
                }
            })
        }
    }
}

fn levels(choices: &Choices) -> Vec<Categorical> {
    let level =
        |&column: &usize| Categorical::new(column).with_length_scale(around(2.0, LENGTH_SCALE));
    choices.categorical.iter().map(level).collect()
}

pub fn noise_around(variance: f64) -> Hyperparameter {
    around(NOISE_SHARE * variance, NOISE_SCALE)
}

/// The median of the prior on a column's length scale. A constant column has none.
pub fn central_length(scales: &Scales, column: usize) -> Option<f64> {
    scales.columns[column].map(|layout| layout.deviation * (scales.varying as f64).sqrt())
}

fn signal(variance: Hyperparameter, scales: &Scales, levels: &[Categorical]) -> Box<dyn Kernel> {
    let length = |column| {
        central_length(scales, column).map_or(fixed(IGNORED), |centre| around(centre, LENGTH_SCALE))
    };
    let function =
        Constant::new(variance.clone()) * Matern::ard(2.5, (0..scales.columns.len()).map(length));
    if levels.is_empty() {
        return function.into();
    }
    // Each level also has a height of its own, as levels may differ in height and agree in shape.
    let height = |level: &Categorical| {
        Constant::new(variance.clone()) * level.clone().with_length_scale(fixed(UNRELATED))
    };
    let shapes = levels.iter().fold(function, |product, level| product * level.clone());
    Sum::new([shapes].into_iter().chain(levels.iter().map(height))).into()
}

/// Suits the library's kernel to y, after a refinement has multiplied its variance by `factor`.
pub fn rescale(model: &mut Model, scales: &Scales, factor: f64) {
    if model.mean.output_column().is_some() {
        // Each output has a scale of its own, which the proposal has set.
        return;
    }
    for p in model.free_mut().filter(|p| matches!(p.kind(), Kind::Variance | Kind::Noise)) {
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
fn above_rounding(noise: Hyperparameter, scales: &Scales) -> Hyperparameter {
    let Some(gap) = scales.gap_between_ties else { return noise };
    let Share { magnitude, variation } = scales.share;
    noise.with_bounds((gap * gap / 12.0).min(NOISE_SHARE * variation), 1e2 * magnitude)
}

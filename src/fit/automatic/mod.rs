//! The model for users who make no choices: Constant × ARD Matérn 5/2 + White.
//!
//! On few rows, maximum likelihood takes noise for signal and is overconfident. So the
//! hyperparameters have priors without units, whose heavy tails give way to any clear evidence.

use super::objective::Candidate;
use super::scales::Scales;
use crate::data::Dataset;
use crate::error::Result;
use crate::kernel::{Constant, Kernel, Matern, White};
use crate::memory::MemoryLimit;
use crate::model::{Mean, Model};
use crate::parameter::{Prior, fixed, free};

/// The length scale of a constant column. Any usual one would depend on that column's units.
const IGNORED: f64 = 1e200;

pub fn base(data: Dataset, mean: Mean, limit: MemoryLimit) -> Result<Candidate> {
    Candidate::new(data, mean, limit, |scales| Model::new(kernel(scales), mean))
}

/// The kernel at the medians of its priors.
fn kernel(scales: &Scales) -> Box<dyn Kernel> {
    let around = |median: f64, scale| free(median).with_prior(Prior::log_student(median, scale));
    let dimensions = scales.columns.iter().flatten().count() as f64;
    let lengths = scales.columns.iter().map(|layout| match layout {
        Some(layout) => around(layout.deviation * dimensions.sqrt(), 1.2),
        None => fixed(IGNORED),
    });
    let signal = Constant::new(around(scales.share.magnitude, 1.5)) * Matern::ard(2.5, lengths);
    (signal + White::new(around((-3f64).exp() * scales.share.variation, 2.5))).into()
}

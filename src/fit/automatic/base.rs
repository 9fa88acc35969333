//! The model that a fit starts from: the user's, or Constant × ARD Matérn 5/2 + White.

use std::sync::Arc;

use super::outputs::Outputs;
use super::priors::{
    LENGTH_SCALE, SIGNAL_SCALE, above_rounding, around, central_length, noise_around,
};
use crate::data::Dataset;
use crate::error::Result;
use crate::fit::objective::Candidate;
use crate::fit::plan::Plan;
use crate::fit::scales::InputScales;
use crate::kernel::{Categorical, Constant, Kernel, Matern, Sum, White};
use crate::memory::MemoryLimit;
use crate::parameter::{Hyperparameter, fixed};

/// The length scale of a constant column. Any usual one would depend on that column's units.
const IGNORED: f64 = 1e200;

/// The length scale of a categorical column whose levels share nothing.
const UNRELATED: f64 = 1e-3;

/// The prior median of that length scale, at which levels have a correlation of 0.78.
const RELATED: f64 = 2.0;

pub fn candidate(
    plan: &Plan,
    data: Dataset,
    inputs: &Arc<InputScales>,
    limit: MemoryLimit,
) -> Result<Candidate> {
    if let Some(kernel) = &plan.kernel {
        return Candidate::new(data, plan.model(kernel.clone()), inputs, limit, |_, _| {});
    }
    // The scales of y do not depend on the kernel, so any will do until they are known.
    let model = plan.model(Constant::new(1.0).into());
    let outputs = Outputs::of(&model, &data)?;
    let signal = |variance| signal(variance, inputs, &plan.categorical);
    Candidate::new(data, model, inputs, limit, |model, scales| {
        model.kernel = match &outputs {
            Some(outputs) => outputs.kernel(inputs, signal),
            None => {
                let noise = above_rounding(noise_around(scales.target.variance), scales);
                (signal(around(scales.target.mean_square, SIGNAL_SCALE)) + White::new(noise)).into()
            }
        }
    })
}

fn signal(
    variance: Hyperparameter,
    inputs: &InputScales,
    categorical: &[usize],
) -> Box<dyn Kernel> {
    let length = |column| {
        central_length(inputs, column).map_or(fixed(IGNORED), |centre| around(centre, LENGTH_SCALE))
    };
    let function =
        Constant::new(variance.clone()) * Matern::ard(2.5, (0..inputs.columns.len()).map(length));
    if categorical.is_empty() {
        return function.into();
    }
    let levels = |&column: &usize, length| Categorical::new(column).with_length_scale(length);
    let shapes = categorical.iter().map(|column| levels(column, around(RELATED, LENGTH_SCALE)));
    let shapes = shapes.fold(function, |product, levels| product * levels);
    // Add a random intercept for each level, as levels may differ by an offset only.
    let intercept = |column| Constant::new(variance.clone()) * levels(column, fixed(UNRELATED));
    Sum::new([shapes].into_iter().chain(categorical.iter().map(intercept))).into()
}

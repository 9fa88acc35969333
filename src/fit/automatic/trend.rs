//! A linear mean function, so that a forecast keeps its slope.

use super::trial::{Context, Priority, Proposal};
use crate::model::{Mean, Model};
use crate::numerics::statistics::deviation;
use crate::posterior::Posterior;

/// High, as a wrong trend does its harm beyond the data, where the likelihood does not look.
const PENALTY: f64 = 3.5;

/// A slope needs this many rows to be worth its risk beyond the data.
const ROWS_PER_SLOPE: f64 = 6.0;

/// Half of what a slope gains by chance. The kernel was fitted to carry the trend itself, so the test
/// sees only the start of the gain.
const LEAST_GAIN_PER_SLOPE: f64 = 0.25;

/// The likelihood is taken at the best coefficients of the mean. This averages over them instead,
/// under a prior as wide as y varies, so that means of different sizes can be compared.
pub fn evidence(Context { posterior, .. }: Context<'_>) -> f64 {
    let spread = deviation(posterior.transformed_data().y.as_slice());
    let root = posterior.factorization().estimate.root.diagonal().column_vector();
    root.iter().map(|precision| -(precision * spread).hypot(1.0).ln()).sum()
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (posterior, slopes) = (context.posterior, context.scales.inputs.varying as f64);
    if posterior.model.mean != Mean::Constant
        || slopes == 0.0
        || context.rows() < ROWS_PER_SLOPE * (slopes + 1.0)
    {
        return None;
    }
    let model = Model { mean: Mean::Linear, ..posterior.model.clone() };
    let sloping =
        Posterior::of(model.clone(), posterior.data().clone(), &posterior.backend_in_use()).ok()?;
    let gain = sloping.log_likelihood() - posterior.log_likelihood();
    let occam_factor = evidence(Context { posterior: &sloping, ..context }) - evidence(context);
    let priority = Priority::ExpectedGain(gain + occam_factor - PENALTY);
    (gain > LEAST_GAIN_PER_SLOPE * slopes)
        .then(|| Proposal { penalty: PENALTY, ..Proposal::new(context, priority, vec![model]) })
}

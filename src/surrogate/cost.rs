//! Whether a model makes thousands of predictions in well under a second.

use crate::{GaussianProcessRegressor, Route};

/// The points that each query is compared with.
fn support(gp: &GaussianProcessRegressor) -> usize {
    match gp.route() {
        Route::Dense | Route::Neighbors { .. } => gp.x().nrows(),
        Route::LowRank { rank } => rank,
        Route::StateSpace { states } => states,
        Route::Sparse { inducing_points } => inducing_points,
    }
}

pub fn has_quick_variances(gp: &GaussianProcessRegressor) -> bool {
    support(gp) <= 2000
}

/// A mean needs the variance under a transform, and a local solve among neighbours.
pub fn has_quick_means(gp: &GaussianProcessRegressor) -> bool {
    let is_sum = gp.transform().is_identity() && !matches!(gp.route(), Route::Neighbors { .. });
    is_sum || has_quick_variances(gp)
}

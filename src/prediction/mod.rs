//! The results that users get, in the units of y.

mod average;
mod density;
mod discrete;
mod distribution;
mod function;
mod gradient;
mod joint;
mod marginal;
mod moments;
pub(crate) mod sampling;
mod scores;

pub use average::Average;
pub(crate) use average::Batch;
pub use distribution::Interval;
pub(crate) use gradient::PointSlopes;
pub use gradient::QueryGradient;
pub use joint::JointPrediction;
pub use marginal::{PointPrediction, Prediction};
pub use scores::Scores;

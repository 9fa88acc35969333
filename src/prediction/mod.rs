//! The results that users get, in the units of y.

mod average;
mod density;
mod discrete;
mod distribution;
mod function;
mod gradient;
mod interval;
mod joint;
mod marginal;
mod moments;
mod point;
pub(crate) mod sampling;
mod scores;

pub use average::Average;
pub(crate) use average::Batch;
pub(crate) use distribution::Distribution;
pub(crate) use gradient::PointSlopes;
pub use gradient::QueryGradient;
pub use interval::Interval;
pub use joint::JointPrediction;
pub use marginal::Prediction;
pub use point::PointPrediction;
pub use scores::Scores;

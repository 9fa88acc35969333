//! The results that users get, in the units of y.

mod gradient;
mod joint;
mod marginal;
mod sampling;
mod scores;

pub use gradient::QueryGradient;
pub use joint::JointPrediction;
pub use marginal::{Interval, PointPrediction, Prediction};
pub use scores::Scores;

//! The fitted model, and everything that users ask of it.

mod builder;
mod gradient;
mod joint;
mod model;
mod predict;
mod prediction;
mod rolling;
mod scores;
mod terms;
mod update;
mod validation;

pub use builder::Builder;
pub use gradient::QueryGradient;
pub use joint::JointPrediction;
#[cfg(feature = "serde")]
pub(crate) use model::Choices;
pub use model::GaussianProcessRegressor;
pub use prediction::{Interval, PointPrediction, Prediction};
pub use scores::Scores;
pub use terms::{Term, Terms};

//! Gaussian process regression.

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

mod data;
mod error;
mod inference;
pub mod kernel;
mod numerics;
pub mod optimize;
#[cfg(feature = "plot")]
pub mod plot;
mod regressor;
pub mod report;
#[cfg(feature = "serde")]
pub mod save;
mod search;
mod solver;
mod text;

pub use data::{AsRows, Row};
pub use error::{Error, Result};
pub use inference::Mean;
pub use nalgebra;
pub use regressor::{
    Builder, GaussianProcessRegressor, Interval, JointPrediction, PointPrediction, Prediction,
    QueryGradient, Scores, Term, Terms,
};
pub use search::{Run, Step, Trajectory};
pub use solver::{Inducing, Route, Solver};

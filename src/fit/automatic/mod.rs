//! The choices that a fit makes from the data.
//!
//! The signal comes first: its few discrete choices are made by the evidence, and the transform by
//! the leave-one-out error. Varying noise and outliers are then judged against that full model.

mod calibration;
mod conclusion;
mod context;
mod couplings;
mod errors;
mod features;
mod groups;
mod levels;
mod local_terms;
mod metric;
mod noise;
pub mod outliers;
mod rare;
mod review;
pub mod rows;
mod season;
mod series;
mod shifts;
mod steps;
mod structure;
mod surface;
mod symptoms;
mod transform;
mod widening;

pub use conclusion::conclude;
pub use errors::inflation;
pub use rare::FEWEST_REPEATS;
pub use series::in_time;
pub use steps::{choose, extend, extend_series, refine_noise, reviewed};
pub use symptoms::{Symptom, symptoms};

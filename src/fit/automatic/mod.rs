//! The automatic fit: a base model, and refinements that are kept only when the evidence pays for them.
//!
//! Each refinement is a file with a cheap test on the leave-one-out residuals, an edit of the model,
//! and a price in log evidence. The result is an ordinary model.

pub mod base;
mod catalogue;
mod course;
mod levels;
mod noise;
mod outliers;
mod outputs;
mod parts;
mod refiner;
mod residuals;
mod rough;
mod season;
mod simpler;
mod smooth;
mod symptoms;
mod tails;
mod transform;
mod trend;
mod trial;

pub use course::fit;
pub use symptoms::{Symptom, symptoms};

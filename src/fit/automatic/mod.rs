//! The automatic fit: a base model, and refinements that are kept only if they raise the evidence.
//!
//! Each refinement is a file with a cheap test on the leave-one-out residuals, an edit of the model,
//! and a penalty in log evidence. The result is an ordinary model.

pub mod base;
mod catalogue;
mod driver;
mod held_lengths;
mod levels;
mod noise;
mod outliers;
mod outputs;
mod parts;
mod priors;
mod refiner;
mod residuals;
mod rough;
mod season;
mod smooth;
mod symptoms;
mod tails;
mod transform;
mod trend;
mod trial;

pub use driver::{base_model, fit};
pub use symptoms::{Symptom, symptoms};
pub use tails::inflation;

//! The default model: its named terms, their priors, and the kernel that they make.

mod outputs;
mod place;
pub mod priors;
mod series;
mod terms;
mod units;
mod warps;

pub use outputs::Regression;
pub use terms::{Latent, Recipe, affordable_functions};
pub use units::Units;

//! The builder and the fitted model: all that users call.

mod average;
mod builder;
mod effects;
mod fitted;
mod function;
mod predict;
mod process;
mod terms;
mod update;
mod validation;

pub use builder::Builder;
pub use effects::{Effect, Importance};
pub use fitted::GaussianProcessRegressor;
pub use function::DrawnFunction;
pub use terms::{Term, Terms};

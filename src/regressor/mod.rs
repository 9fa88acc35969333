//! The builder and the fitted model: all that users call.

mod builder;
mod complete_rows;
mod effects;
mod fitted;
mod function;
mod inputs;
mod missingness;
mod predict;
mod queries;
mod terms;
mod update;
mod validation;

pub use builder::Builder;
pub use effects::{Effect, Importance};
pub use fitted::GaussianProcessRegressor;
pub use function::DrawnFunction;
pub use terms::{Term, Terms};

//! A model as a stand-in for something costly: where to try next, and which inputs matter.
//!
//! The [manual](crate::guide::surrogates) has a whole loop.
//!
//! Bounds are a `(lower, upper)` for each column. Equal bounds hold a column at that value. Those of a
//! categorical column select among the levels that the data have, and those of the column of outputs
//! must be equal. A [`Domain`] adds whole numbers and constraints to them. Everything describes the
//! first target; use [`target`](crate::GaussianProcessRegressor::target) for another.

mod acquisition;
mod constraint;
mod design;
mod discounted;
mod domain;
mod indices;
mod normal;
mod search;
mod space;
mod suggest;

pub use acquisition::Goal;
pub use design::space_filling;
pub use domain::Domain;
pub use indices::{Sensitivity, sensitivity};
pub use suggest::{suggest, suggest_batch};

//! What a model says about itself, and how far to trust it.

mod curvature;
mod diagnosis;
mod explanation;
mod finding;
mod relevance;
mod summary;

pub use finding::{Bound, Finding};
pub use summary::{FittedHyperparameter, PriorUse, Report, SearchSummary};

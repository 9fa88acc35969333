//! What a model says about itself, and how far to trust it.

mod curvature;
mod diagnosis;
mod events;
mod explanation;
mod finding;
mod relevance;
mod summary;
mod terms;

pub use finding::{Bound, Finding};
pub use summary::{FittedHyperparameter, PriorUse, Report, SearchSummary};

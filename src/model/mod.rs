//! A model: everything that θ changes.

mod basis;
mod mean;
mod specification;
mod trend;
mod winsorized;

pub(crate) use basis::Basis;
pub use mean::Mean;
pub(crate) use specification::Model;
pub(crate) use trend::Trend;
pub(crate) use winsorized::{informative_rows, winsorized_targets};

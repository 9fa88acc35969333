//! The mean function.

mod basis;
mod mean;
mod winsorized;

pub(crate) use basis::Basis;
pub use mean::Mean;
pub(crate) use mean::Trend;
pub(crate) use winsorized::{Winsorized, winsorized_targets};

//! The user's data, checked.

mod arrays;
mod censored;
mod dataset;
mod names;

pub use arrays::{AsRows, Row};
pub(crate) use arrays::{
    Targets, column, known_noise, matrix, point, require_filled, require_finite, with_columns,
};
pub use censored::Censored;
pub(crate) use censored::Limits;
pub(crate) use dataset::{Cause, Dataset, Discount, Site, groups};
pub(crate) use names::ColumnNames;

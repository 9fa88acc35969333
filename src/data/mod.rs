//! The user's data, checked.

mod arrays;
mod dataset;
mod names;

pub use arrays::{AsRows, Row};
pub(crate) use arrays::{
    column, known_noise, matrix, point, require_filled, require_finite, with_columns,
};
pub(crate) use dataset::{Cause, Dataset, Discount, groups};
pub(crate) use names::ColumnNames;

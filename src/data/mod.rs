//! The user's data, checked.

mod arrays;
#[cfg(feature = "csv")]
mod cells;
mod censored;
#[cfg(feature = "csv")]
mod csv;
mod dataset;
pub(crate) mod dates;
mod encoding;
mod imputer;
mod names;
mod table;

pub use arrays::{AsRows, Row};
pub(crate) use arrays::{
    Targets, column, known_noise, matrix, point, require_filled, require_finite, with_columns,
};
pub use censored::Censored;
pub(crate) use censored::Limits;
pub(crate) use dataset::{Cause, Dataset, Discount, Site, groups};
pub(crate) use encoding::Encoding;
pub(crate) use imputer::Imputer;
pub(crate) use names::ColumnNames;
pub(crate) use table::ColumnKind;
pub use table::Table;

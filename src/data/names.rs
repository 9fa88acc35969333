//! The names that a user gave to the columns of x.

use crate::error::{Error, Result, require_size};
use crate::text::plain;

/// One name for each column, or none at all.
#[derive(Debug, Clone, Default)]
pub struct ColumnNames(pub Vec<String>);

impl ColumnNames {
    pub fn new(names: &[impl AsRef<str>]) -> Self {
        Self(names.iter().map(|name| name.as_ref().to_owned()).collect())
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        require_size("column names, one for each column of x", columns, self.0.len())
    }

    /// A column's name, or else its number.
    pub fn describe(&self, column: usize) -> String {
        self.0.get(column).map_or_else(|| format!("column {column}"), |name| plain(name))
    }

    /// Adds the name to an error about a column of the inputs.
    pub fn in_error(&self, error: Error) -> Error {
        let name = match &error {
            Error::NotFinite { array, column, .. } | Error::ExtremeScale { array, column, .. }
                if ["x", "the query", "the inducing points"].contains(array) =>
            {
                self.0.get(*column)
            }
            _ => None,
        };
        match name {
            Some(name) => Error::InColumn { name: name.clone(), error: Box::new(error) },
            None => error,
        }
    }
}

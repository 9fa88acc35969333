//! The saved form of a matrix.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use crate::data::require_finite;
use crate::error::Result;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedMatrix {
    rows: usize,
    columns: usize,
    column_major: Vec<f64>,
}

impl SavedMatrix {
    pub fn new(matrix: &DMatrix<f64>) -> Self {
        Self {
            rows: matrix.nrows(),
            columns: matrix.ncols(),
            column_major: matrix.as_slice().to_vec(),
        }
    }

    pub fn len(&self) -> usize {
        self.column_major.len()
    }

    pub fn restore(&self, array: &'static str) -> Result<DMatrix<f64>> {
        let Self { rows, columns, ref column_major } = *self;
        let reason = format!(
            "{array} is said to be {rows} × {columns}, but has {} values",
            column_major.len()
        );
        ensure(
            !column_major.is_empty() && rows.checked_mul(columns) == Some(column_major.len()),
            &reason,
        )?;
        require_finite(array, rows, column_major)?;
        Ok(DMatrix::from_column_slice(rows, columns, column_major))
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add([self.rows as f64]);
        checksum.add(self.column_major.iter().copied());
    }
}

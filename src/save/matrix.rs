//! The saved form of a matrix.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use super::number::{Exact, Number, converted};
use crate::data::require_finite;
use crate::error::Result;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedMatrix<N = f64> {
    rows: usize,
    columns: usize,
    column_major: Vec<N>,
}

impl SavedMatrix {
    pub fn migrate(&self) -> SavedMatrix<Exact> {
        let Self { rows, columns, ref column_major } = *self;
        SavedMatrix { rows, columns, column_major: converted(column_major) }
    }
}

impl<N: Number> SavedMatrix<N> {
    pub fn new(matrix: &DMatrix<f64>) -> Self {
        Self {
            rows: matrix.nrows(),
            columns: matrix.ncols(),
            column_major: converted(matrix.as_slice()),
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
        let matrix = DMatrix::from_vec(rows, columns, converted(column_major));
        require_finite(array, rows, matrix.as_slice())?;
        Ok(matrix)
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add([self.rows as f64]);
        checksum.add(self.column_major.iter().map(|&number| number.into()));
    }
}

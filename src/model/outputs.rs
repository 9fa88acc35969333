//! The indicators of the outputs, which give each output a constant mean of its own.

use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use crate::data;
use crate::error::Error;
use crate::kernel::Points;

#[derive(Debug, Clone)]
pub struct Outputs {
    pub column: usize,
    /// In increasing order.
    pub numbers: Vec<f64>,
    /// What gives each indicator a mean square of 1.
    heights: Vec<f64>,
}

impl Outputs {
    /// One for each distinct number in this column.
    pub fn new(x: &DMatrix<f64>, column: usize) -> Self {
        let mut sorted = data::column(x, column).to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let groups = sorted.chunk_by(|a, b| a == b);
        let (numbers, heights) =
            groups.map(|rows| (rows[0], (x.nrows() as f64 / rows.len() as f64).sqrt())).unzip();
        Self { column, numbers, heights }
    }

    pub fn at(&self, points: Points<'_>) -> Mat<f64> {
        let own = points.coordinate(self.column);
        let entry =
            |i: usize, j: usize| if own[i] == self.numbers[j] { self.heights[j] } else { 0.0 };
        Mat::from_fn(own.len(), self.numbers.len(), entry)
    }

    /// The constant of each output.
    pub fn in_data_units(&self, coefficients: MatRef<'_, f64>, offset: f64) -> Vec<f64> {
        let scaled = self.heights.iter().zip(coefficients.col(0).iter());
        scaled.map(|(height, coefficient)| offset + height * coefficient).collect()
    }

    /// The error for a row whose output has no other rows to be predicted from.
    pub fn unknown(&self, row: usize, number: f64) -> Error {
        let known = self.numbers.iter().copied().filter(|&known| known != number).collect();
        Error::UnknownOutput { row, column: self.column, number, known }
    }
}

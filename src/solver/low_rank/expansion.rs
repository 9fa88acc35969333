//! The data stretched about their centre, which gives points just outside them.

use nalgebra::DMatrix;

use crate::kernel::expression;
use crate::solver::system::System;

/// This reaches a quarter of each range beyond the data, which covers the margin of a plot and a
/// short forecast. The rank grows with its power of the number of columns.
const FACTOR: f64 = 1.5;

pub struct Expansion {
    /// `None` for a column of labels, which stays as it is.
    centres: Vec<Option<f64>>,
}

impl Expansion {
    pub fn of(system: &System<'_>) -> Self {
        let labels = expression::label_columns(system.kernel, system.x.ncols());
        let centres = system.x.column_iter().enumerate().map(|(j, values)| {
            (!labels.contains(&j)).then(|| f64::midpoint(values.min(), values.max()))
        });
        Self { centres: centres.collect() }
    }

    /// The points, and then each of them moved away from the centre.
    pub fn with_moved(&self, points: DMatrix<f64>) -> DMatrix<f64> {
        let count = points.nrows();
        DMatrix::from_fn(2 * count, points.ncols(), |i, j| match self.centres[j] {
            Some(centre) if i >= count => centre + FACTOR * (points[(i - count, j)] - centre),
            _ => points[(i % count, j)],
        })
    }
}

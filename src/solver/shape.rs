//! What the cost of a solver depends on, besides the kernel.

use nalgebra::DMatrix;

/// The size of the inputs.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
}

impl Shape {
    pub fn of(x: &DMatrix<f64>) -> Self {
        Self { rows: x.nrows(), columns: x.ncols() }
    }
}

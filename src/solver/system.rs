//! The linear system that every solver is given.

use faer::MatRef;
use nalgebra::DMatrix;

use super::shape::Shape;
use crate::kernel::{Kernel, Points, Variance};

/// The covariance K = k(X, X) + D of the observations, and the columns B = [Y H] to solve it for.
#[derive(Clone, Copy)]
pub(crate) struct System<'a> {
    pub kernel: &'a dyn Kernel,
    pub x: &'a DMatrix<f64>,
    /// The diagonal of k(X, X), and D, which holds all noise and jitter.
    pub diagonal: &'a [Variance],
    /// B, n × c.
    pub columns: MatRef<'a, f64>,
    /// How many of those columns, from the first, are targets.
    pub targets: usize,
}

impl<'a> System<'a> {
    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    pub fn shape(&self) -> Shape {
        Shape::of(self.x)
    }

    pub fn points(&self) -> Points<'a> {
        self.x.into()
    }
}

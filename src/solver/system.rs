//! The linear system that every solver is given.

use std::sync::OnceLock;

use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use crate::kernel::{Kernel, Points, Variance, expression};
use crate::numerics::matrix::copy_transposed;
use crate::numerics::threads::pieces;

/// The size of x, which is all that a solver's cost depends on besides the kernel.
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

/// The part of the function to predict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Whole,
    /// The kernel's term of this index.
    Term(usize),
}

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
    /// Room for Bᵀ that outlives the system, if B is so wide that gathering its rows needs that.
    pub transposed: Option<&'a OnceLock<Mat<f64>>>,
}

impl<'a> System<'a> {
    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    pub fn shape(&self) -> Shape {
        Shape::of(self.x)
    }

    pub fn kernel_of(&self, signal: Signal) -> &'a dyn Kernel {
        match signal {
            Signal::Whole => self.kernel,
            Signal::Term(index) => expression::terms(self.kernel)[index],
        }
    }

    /// Bᵀ, if B is wide.
    pub fn transposed(&self) -> Option<MatRef<'a, f64>> {
        let transpose = || {
            let mut transposed = Mat::zeros(self.columns.ncols(), self.len());
            for rows in pieces(0..self.len(), 256) {
                copy_transposed(transposed.get_mut(.., rows.clone()), self.columns.get(rows, ..));
            }
            transposed
        };
        self.transposed.map(|cell| cell.get_or_init(transpose).as_ref())
    }

    pub fn points(&self) -> Points<'a> {
        self.x.into()
    }
}

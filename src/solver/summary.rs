//! What the likelihood needs of a factor. Its size is linear in the number of targets.

use faer::{Mat, MatRef};

use crate::numerics::matrix::{
    add_lower_product, add_product, column, inner_products, mirror_lower,
};
use crate::numerics::simd;

/// The parts of BᵀK⁻¹B that matter, for B = [Y H]. Products of two different targets do not.
#[derive(Debug, Clone)]
pub struct Gram {
    /// The diagonal of YᵀK⁻¹Y.
    pub targets: Vec<f64>,
    /// HᵀK⁻¹[Y H].
    pub basis: Mat<f64>,
}

impl Gram {
    /// Beyond this many functions, their products are a large part of the work.
    pub(super) const NARROW: usize = 32;

    pub fn zeros(columns: usize, targets: usize) -> Self {
        Self { targets: vec![0.0; targets], basis: Mat::zeros(columns - targets, columns) }
    }

    /// From W = L⁻¹B, where K = LLᵀ.
    pub fn of(whitened: MatRef<'_, f64>, targets: usize) -> Self {
        let square = |j| simd::dot(column(whitened, j), column(whitened, j));
        let (of_targets, functions) = whitened.split_at_col(targets);
        let basis = if functions.ncols() <= Self::NARROW {
            inner_products(functions, whitened)
        } else {
            let mut basis = Mat::zeros(functions.ncols(), whitened.ncols());
            let (mixed, mut square) = basis.split_at_col_mut(targets);
            add_product(mixed, 1.0, functions.transpose(), of_targets);
            add_lower_product(square.as_mut(), 1.0, functions.transpose(), functions);
            mirror_lower(square);
            basis
        };
        Self { targets: (0..targets).map(square).collect(), basis }
    }

    pub fn add_scaled(&mut self, scale: f64, other: &Self) {
        simd::add_scaled(&mut self.targets, scale, &other.targets);
        self.basis += &other.basis * faer::Scale(scale);
    }
}

#[derive(Debug, Clone)]
pub struct Summary {
    pub gram: Gram,
    /// ln det K.
    pub log_determinant: f64,
    /// tr D⁻¹(K − Q), where Q is the factor's approximation of K (Titsias 2009).
    pub trace_residual: f64,
}

impl Summary {
    /// That of no rows.
    pub fn zeros(columns: usize, targets: usize) -> Self {
        Self { gram: Gram::zeros(columns, targets), log_determinant: 0.0, trace_residual: 0.0 }
    }
}

/// Y − Hβ, from [Y H] or from any matrix times it.
pub fn subtract_mean(columns: MatRef<'_, f64>, beta: MatRef<'_, f64>) -> Mat<f64> {
    let (targets, basis) = columns.split_at_col(beta.ncols());
    let mut residuals = targets.to_owned();
    if beta.nrows() > 0 {
        add_product(residuals.as_mut(), -1.0, basis, beta);
    }
    residuals
}

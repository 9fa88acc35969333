//! The coefficients of the basis, as the gradient of the likelihood needs them.
//!
//! The last columns of B may be functions Φ whose coefficients are integrated out, with the precision
//! A = LLᵀ. For t targets, the likelihood then has the term −(t/2) ln det A, whose derivative has the
//! weights ½t K⁻¹ΦA⁻¹ΦᵀK⁻¹. So the gradient keeps its weights ½(ααᵀ − tK⁻¹), and α = K⁻¹R gets more
//! columns: R holds the residuals of the targets, and then the *spread* √t ΦL⁻ᵀ.

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatRef};

use super::summary::subtract_mean;
use crate::numerics::matrix::{add_product, copy};
use crate::numerics::triangular::{backward_rows, forward_tall};

#[derive(Debug, Clone, Copy)]
pub struct Coefficients<'a> {
    /// A row for each function of the basis, and a column for each target.
    pub beta: MatRef<'a, f64>,
    /// L.
    pub root: MatRef<'a, f64>,
}

impl Coefficients<'_> {
    /// The columns of Φ, and so of the spread.
    pub fn integrated(self) -> usize {
        self.root.nrows()
    }

    fn scale(self) -> faer::Scale<f64> {
        faer::Scale((self.beta.ncols() as f64).sqrt())
    }

    /// The spread, from B or from any matrix times it.
    pub fn spread(self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let mut spread = columns.get(.., columns.ncols() - self.integrated()..) * self.scale();
        if self.integrated() > 0 {
            forward_tall(self.root, spread.as_mut());
        }
        spread
    }

    /// R = BC, from B or from any matrix times it.
    pub fn combine(self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let (mut combined, targets) = (subtract_mean(columns, self.beta), self.beta.ncols());
        if self.integrated() > 0 {
            combined.resize_with(columns.nrows(), targets + self.integrated(), |_, _| 0.0);
            copy(combined.get_mut(.., targets..), self.spread(columns).as_ref());
        }
        combined
    }

    /// ZCᵀ, which turns each row of weights for the columns of R into weights for those of B.
    pub fn distribute(self, weights: MatRef<'_, f64>) -> Mat<f64> {
        let (of_residuals, of_spread) = weights.split_at_col(self.beta.ncols());
        let mut distributed = Mat::zeros(weights.nrows(), self.beta.ncols() + self.beta.nrows());
        let (of_targets, mut of_basis) = distributed.split_at_col_mut(self.beta.ncols());
        copy(of_targets, of_residuals);
        if self.integrated() > 0 {
            let mut of_groups =
                of_basis.rb_mut().get_mut(.., self.beta.nrows() - self.integrated()..);
            copy(of_groups.rb_mut(), of_spread);
            of_groups *= self.scale();
            backward_rows(self.root, of_groups);
        }
        add_product(of_basis, -1.0, of_residuals, self.beta.transpose());
        distributed
    }
}

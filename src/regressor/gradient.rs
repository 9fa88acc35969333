//! How a prediction changes with the query.

use faer::Mat;
use nalgebra::DVector;

use super::GaussianProcessRegressor;
use super::prediction::PerTarget;
use crate::error::{Result, require_computed};
use crate::kernel::tiles;
use crate::numerics::matrix::{add_product, column, column_mut, product};
use crate::numerics::threads::pieces;
use crate::numerics::triangular;
use crate::solver::Sensitivity;

/// The gradients of a prediction with respect to the query, with an entry for each column of x.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct QueryGradient {
    means: PerTarget,
    latent: DVector<f64>,
}

impl QueryGradient {
    /// The gradient of the mean.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.means.vectors[0]
    }

    /// The gradient of the latent variance.
    #[must_use]
    pub fn latent_variance(&self) -> &DVector<f64> {
        &self.latent
    }

    /// The gradients for one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        let (means, factor) = self.means.only(target)?;
        Self { means, latent: &self.latent * factor }.checked()
    }

    fn checked(self) -> Result<Self> {
        self.means.check("the gradient of the mean")?;
        require_computed("the gradient of the variance", self.latent.as_slice())?;
        Ok(self)
    }
}

impl GaussianProcessRegressor {
    /// The gradients of the mean and of the latent variance at one point.
    ///
    /// They are analytic for built-in kernels. For your own, see
    /// [`Kernel::contract_query`](crate::kernel::Kernel::contract_query).
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_gradient(&self, point: &[f64]) -> Result<QueryGradient> {
        let query = self.query(point)?;
        let (trend, estimate) = (&self.problem.trend, &self.posterior.estimate);
        let Sensitivity { points, cross, weights } =
            self.posterior.factor.sensitivity(&self.system(), point);
        let (for_columns, for_reduction) = weights.split_at_col(weights.ncols() - 1);
        let for_basis = for_columns.get(.., trend.targets()..);
        let contract = |weights: &[f64], sums: &mut [f64]| {
            for rows in pieces(0..points.len(), tiles::AREA) {
                self.kernel.contract_query(points.rows(rows.clone()), point, &weights[rows], sums);
            }
        };

        let basis_gradients = trend.basis.gradients(point);
        let mut means = product(basis_gradients.as_ref(), estimate.coefficients.as_ref());
        let alpha = product(for_columns, estimate.combination.as_ref());
        for (j, scale) in trend.scales.iter().enumerate() {
            contract(column(alpha.as_ref(), j), column_mut(means.as_mut(), j));
            means.col_mut(j).iter_mut().for_each(|slope| *slope *= scale);
        }

        // The variance is k(q, q) − reduction + uᵀG⁻¹u, with u = h(q) − HᵀK⁻¹k(X, q) and G = HᵀK⁻¹H.
        // Each term is symmetric in two appearances of q, so this is half the gradient.
        let mut pull = trend.basis.at(query).transpose().to_owned();
        add_product(pull.as_mut(), -1.0, for_basis.transpose(), cross.as_ref());
        triangular::solve(estimate.root.as_ref(), pull.as_mut());
        let mut half = product(basis_gradients.as_ref(), pull.as_ref());
        let mut weights: Mat<f64> = -for_reduction;
        add_product(weights.as_mut(), -1.0, for_basis, pull.as_ref());
        contract(column(weights.as_ref(), 0), column_mut(half.as_mut(), 0));
        self.kernel.contract_query(query, point, &[1.0], column_mut(half.as_mut(), 0));

        let latent = DVector::from_column_slice(column(half.as_ref(), 0)) * 2.0;
        QueryGradient { means: self.per_target(&means), latent }.checked()
    }
}

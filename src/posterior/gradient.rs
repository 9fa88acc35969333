//! How a prediction changes with the query.

use faer::Mat;

use super::basis::Component;
use super::conditioned::Posterior;
use crate::kernel::Points;

use crate::numerics::matrix::{add_product, column, column_mut, product};
use crate::numerics::triangular;
use crate::solver::{Sensitivity, subtract_mean};

/// Derivatives with respect to each column of the query.
pub struct Slopes {
    /// A column for each target.
    pub means: Mat<f64>,
    pub latent_variance: Vec<f64>,
}

impl Posterior {
    pub fn slopes(&self, point: &[f64]) -> Slopes {
        let (query, kernel) = (Points::single(point), self.system().kernel);
        let (trend, estimate) = (&self.problem.trend, &self.factorization().estimate);
        let sensitivity = self.factor().sensitivity(&self.system(), point);
        let Sensitivity { weighted, of_columns, of_reduction, .. } = &sensitivity;
        let for_basis = of_columns.get(.., trend.targets()..);
        let contract = |weights: &[f64], sums: &mut [f64]| {
            sensitivity.add_gradient(kernel, point, weights, sums)
        };

        let basis_gradients = self.basis_gradients(point);
        let mut means = product(basis_gradients.as_ref(), estimate.coefficients.as_ref());
        let alpha = subtract_mean(of_columns.as_ref(), estimate.beta.as_ref());
        for j in 0..trend.targets() {
            contract(column(alpha.as_ref(), j), column_mut(means.as_mut(), j));
        }

        // The variance is k(q, q) − reduction + uᵀG⁻¹u, with u = h(q) − HᵀK⁻¹k(X, q) and G = HᵀK⁻¹H.
        // Each term is symmetric in two appearances of q, so this is half the gradient.
        let mut solved = self.basis_at(Component::Whole, query).transpose().to_owned();
        solved -= weighted.get(.., trend.targets()..).transpose();
        triangular::solve(estimate.root.as_ref(), solved.as_mut());
        let mut half = product(basis_gradients.as_ref(), solved.as_ref());
        let mut weights: Mat<f64> = -of_reduction;
        add_product(weights.as_mut(), -1.0, for_basis, solved.as_ref());
        contract(column(weights.as_ref(), 0), column_mut(half.as_mut(), 0));
        kernel.contract_query(query, point, &[1.0], column_mut(half.as_mut(), 0));

        Slopes { means, latent_variance: half.col(0).iter().map(|half| 2.0 * half).collect() }
    }
}

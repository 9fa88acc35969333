//! One query's projection, in a form that can be differentiated with respect to the query.

use std::borrow::Cow;

use faer::Mat;
use nalgebra::DMatrix;

use crate::kernel::{Kernel, Points, tiles};
use crate::numerics::matrix::inner_products;
use crate::numerics::simd;
use crate::numerics::threads::pieces;

/// With c the query's covariance with the rows, the projection is cᵀK⁻¹B and cᵀK⁻¹c.
pub(crate) struct Sensitivity<'a> {
    /// cᵀK⁻¹B, as a row.
    pub weighted: Mat<f64>,
    /// Each column holds the weights that give the gradient of one entry of that row.
    pub of_columns: Mat<f64>,
    /// The weights that give half the gradient of cᵀK⁻¹c.
    pub of_reduction: Mat<f64>,
    /// The weights multiply the kernel between the query and these. Without any, they are gradients.
    pub(super) points: Option<Cow<'a, DMatrix<f64>>>,
}

impl<'a> Sensitivity<'a> {
    /// `cross` is k(points, query).
    pub(super) fn over_points(
        points: Cow<'a, DMatrix<f64>>,
        cross: &Mat<f64>,
        of_columns: Mat<f64>,
        of_reduction: Mat<f64>,
    ) -> Self {
        let weighted = inner_products(cross.as_ref(), of_columns.as_ref());
        Self { weighted, of_columns, of_reduction, points: Some(points) }
    }

    /// Adds the gradient for a linear combination of its weights.
    pub fn add_gradient(
        &self,
        kernel: &dyn Kernel,
        query: &[f64],
        weights: &[f64],
        sums: &mut [f64],
    ) {
        let Some(points) = self.points.as_deref().map(Points::from) else {
            return simd::add_scaled(sums, 1.0, weights);
        };
        for rows in pieces(0..points.len(), tiles::AREA) {
            kernel.contract_query(points.rows(rows.clone()), query, &weights[rows], sums);
        }
    }
}

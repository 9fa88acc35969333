//! The sums over all rows that a low-rank factor needs, and the m × m system that they make.

use std::ops::Range;

use faer::Mat;
use faer::reborrow::{Reborrow, ReborrowMut};

use super::inducing::FeatureMap;
use super::pass::pass;
use super::tolerance;
use crate::error::{Error, Result};
use crate::numerics::matrix::{add_lower_product, add_product, scale_rows};
use crate::numerics::{cholesky, elementary, simd, triangular};
use crate::solver::projection::{Covariance, Projection};
use crate::solver::summary::{Gram, Summary};
use crate::solver::system::System;

/// Sums over the rows.
#[derive(Debug, Clone)]
pub struct Moments {
    /// The lower triangle of VᵀD⁻¹V.
    pub features: Mat<f64>,
    /// VᵀD⁻¹B.
    mixed: Mat<f64>,
    /// BᵀD⁻¹B.
    pub columns: Gram,
    log_noise: f64,
    trace_residual: f64,
}

#[derive(Debug, Clone)]
pub struct Solution {
    /// The factor of A.
    pub root: Mat<f64>,
    /// A⁻¹VᵀD⁻¹B.
    pub coefficients: Mat<f64>,
    pub summary: Summary,
}

impl Solution {
    /// Adds uᵀA⁻¹VᵀD⁻¹B to the projections and takes uᵀA⁻¹u from the reduction, for each row u.
    pub fn project(
        &self,
        mut features: Mat<f64>,
        covariance: Covariance,
        projection: &mut Projection,
    ) {
        add_product(
            projection.weighted.as_mut(),
            1.0,
            features.as_ref(),
            self.coefficients.as_ref(),
        );
        if covariance != Covariance::None {
            triangular::forward_rows(self.root.as_ref(), features.as_mut());
            covariance.add_squares(projection.reduction.as_mut(), -1.0, features.as_ref());
        }
    }
}

impl Moments {
    fn zeros(rank: usize, system: &System<'_>) -> Self {
        Self {
            features: Mat::zeros(rank, rank),
            mixed: Mat::zeros(rank, system.columns.ncols()),
            columns: Gram::zeros(system.columns.ncols(), system.targets),
            log_noise: 0.0,
            trace_residual: 0.0,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.features += &other.features;
        self.mixed += &other.mixed;
        self.columns.add_scaled(1.0, &other.columns);
        self.log_noise += other.log_noise;
        self.trace_residual += other.trace_residual;
    }

    /// Solves the model whose noise is `inflation` times D.
    pub fn solve(&self, inflation: f64) -> Result<Solution> {
        let (rank, targets) = (self.features.nrows(), self.columns.targets.len());
        let precision = &self.features * faer::Scale(1.0 / inflation);
        let root = cholesky::factor_of(precision + Mat::<f64>::identity(rank, rank))
            .map_err(|_| Error::NotComputable { what: "the low-rank factor" })?;
        let mut coefficients = &self.mixed * faer::Scale(1.0 / inflation);
        triangular::forward(root.as_ref(), coefficients.as_mut());
        let mut gram = Gram::zeros(coefficients.ncols(), targets);
        gram.add_scaled(1.0 / inflation, &self.columns);
        gram.add_scaled(-1.0, &Gram::of(coefficients.as_ref(), targets));
        triangular::backward(root.as_ref(), coefficients.as_mut());
        let log_determinant = self.log_noise + cholesky::log_determinant(root.as_ref());
        Ok(Solution {
            root,
            coefficients,
            summary: Summary { gram, log_determinant, trace_residual: self.trace_residual },
        })
    }
}

/// The moments and the residuals of some rows.
pub fn measure(
    inducing: &dyn FeatureMap,
    system: &System<'_>,
    rows: Range<usize>,
) -> (Moments, Vec<f64>) {
    let (rank, columns) = (inducing.len(), system.columns.ncols());
    let start = || (Moments::zeros(rank, system), Vec::new());
    let parts = pass(
        inducing,
        system,
        rows,
        columns,
        start,
        |(moments, all_residuals), rows, precisions, mut block| {
            let diagonal = &system.diagonal[rows.clone()];
            let mut residuals = tolerance::residuals(diagonal, block.rb().get(.., ..rank));
            moments.trace_residual += simd::dot(&residuals, precisions);
            moments.log_noise += elementary::sum_ln(diagonal.iter().map(|v| v.noise));
            all_residuals.append(&mut residuals);
            block.rb_mut().get_mut(.., rank..).copy_from(system.columns.get(rows, ..));
            scale_rows(
                block.rb_mut(),
                &Vec::from_iter(precisions.iter().map(|precision| precision.sqrt())),
            );
            let (features, columns) = block.rb().split_at_col(rank);
            add_lower_product(moments.features.as_mut(), 1.0, features.transpose(), features);
            add_product(moments.mixed.as_mut(), 1.0, features.transpose(), columns);
            moments.columns.add_scaled(1.0, &Gram::of(columns, system.targets));
        },
    );
    let joined =
        parts.into_iter().reduce(|(mut moments, mut residuals), (more, mut more_residuals)| {
            moments.add(&more);
            residuals.append(&mut more_residuals);
            (moments, residuals)
        });
    joined.unwrap_or_else(start)
}

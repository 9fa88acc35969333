//! K ≈ VVᵀ + D, where the n × m matrix V holds each row's features.
//!
//! By Woodbury's identity everything follows from the m × m matrix A = I + VᵀD⁻¹V. V is never
//! stored: each pass over the data rebuilds it a block at a time. The likelihood is Titsias's
//! variational bound, which is the exact value once the residuals kᵢᵢ − vᵢ·vᵢ are negligible.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatRef};

use super::inducing::{FeatureMap, InducingSet};
use super::pass::{BLOCK, Pass, whitening_weights};
use super::tolerance;
use crate::error::{Error, Result};
use crate::numerics::matrix::{add_lower_product, add_product, scale_rows};
use crate::numerics::threads::row_bands;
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
    columns: Gram,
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
    /// That of queries with these features, which account for all their covariance with the rows.
    pub fn project(&self, features: Mat<f64>, covariance: Covariance) -> Projection {
        self.project_corrected(features, covariance, |_, _| {})
    }

    /// For features v, the projection is vᵀA⁻¹VᵀD⁻¹B and the reduction is v·v − vᵀA⁻¹v. `correct` may
    /// add to both, and change the features that meet A⁻¹.
    pub fn project_corrected(
        &self,
        mut features: Mat<f64>,
        covariance: Covariance,
        correct: impl FnOnce(&mut Projection, &mut Mat<f64>),
    ) -> Projection {
        let coefficients = self.coefficients.as_ref();
        let mut projection = Projection::zeros(features.nrows(), coefficients.ncols(), covariance);
        covariance.add_squares(projection.reduction.as_mut(), 1.0, features.as_ref());
        correct(&mut projection, &mut features);
        add_product(projection.weighted.as_mut(), 1.0, features.as_ref(), coefficients);
        if covariance != Covariance::None {
            triangular::forward_rows(self.root.as_ref(), features.as_mut());
            covariance.add_squares(projection.reduction.as_mut(), -1.0, features.as_ref());
        }
        projection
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
    let pass = Pass { rows, spare: columns, ..Pass::new(inducing, system) };
    let parts = pass.run(start, |(moments, all_residuals), rows, precisions, mut block| {
        let diagonal = &system.diagonal[rows.clone()];
        let mut residuals = tolerance::residuals(diagonal, block.rb().get(.., ..rank));
        moments.trace_residual += simd::dot(&residuals, precisions);
        moments.log_noise += elementary::sum_ln(diagonal.iter().map(|v| v.noise));
        all_residuals.append(&mut residuals);
        block.rb_mut().get_mut(.., rank..).copy_from(system.columns.get(rows, ..));
        scale_rows(block.rb_mut(), &whitening_weights(precisions));
        let (features, columns) = block.rb().split_at_col(rank);
        add_lower_product(moments.features.as_mut(), 1.0, features.transpose(), features);
        add_product(moments.mixed.as_mut(), 1.0, features.transpose(), columns);
        moments.columns.add_scaled(1.0, &Gram::of(columns, system.targets));
    });
    let joined =
        parts.into_iter().reduce(|(mut moments, mut residuals), (more, mut more_residuals)| {
            moments.add(&more);
            residuals.append(&mut more_residuals);
            (moments, residuals)
        });
    joined.unwrap_or_else(start)
}

#[derive(Debug, Clone)]
pub struct Woodbury {
    pub inducing: InducingSet,
    /// kᵢᵢ − vᵢ·vᵢ for each row.
    pub residuals: Vec<f64>,
    pub moments: Moments,
    pub solution: Solution,
}

impl Woodbury {
    pub fn new(inducing: InducingSet, system: &System<'_>) -> Result<Self> {
        let (moments, residuals) = measure(&inducing, system, 0..system.len());
        let solution = moments.solve(1.0)?;
        Ok(Self { inducing, residuals, moments, solution })
    }

    /// Where the cancellation in Woodbury's form would show, spends a pass to recompute BᵀK⁻¹B as
    /// RᵀD⁻¹R + wᵀw, with w the coefficients and R = B − Vw.
    pub fn refine_gram(&mut self, system: &System<'_>) {
        let far_above_noise =
            self.moments.columns.targets.iter().any(|square| *square > 1e6 * system.len() as f64);
        // Far from the data, a sloping mean magnifies any error in its coefficients.
        let sloping_mean = system.columns.ncols() > system.targets + 1;
        if !(far_above_noise || sloping_mean) {
            return;
        }
        let (w, columns) = (self.solution.coefficients.as_ref(), system.columns.ncols());
        let start = || Gram::zeros(columns, system.targets);
        let pass = Pass::new(&self.inducing, system);
        let parts = pass.run(start, |sum, rows, precisions, features| {
            let mut residuals = system.columns.get(rows, ..).to_owned();
            add_product(residuals.as_mut(), -1.0, features.rb(), w);
            scale_rows(residuals.as_mut(), &whitening_weights(precisions));
            sum.add_scaled(1.0, &Gram::of(residuals.as_ref(), system.targets));
        });
        let mut gram = Gram::of(w, system.targets);
        parts.iter().for_each(|part| gram.add_scaled(1.0, part));
        self.solution.summary.gram = gram;
    }

    pub fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        let start = || Mat::zeros(self.inducing.len(), columns.ncols());
        let pass = Pass::new(&self.inducing, system);
        let parts = pass.run(start, |sum, rows, precisions, mut features| {
            scale_rows(features.rb_mut(), precisions);
            add_product(sum.as_mut(), 1.0, features.rb().transpose(), columns.get(rows, ..));
        });
        let mut coefficients = parts.iter().fold(start(), |sum, part| sum + part);
        triangular::solve(self.solution.root.as_ref(), coefficients.as_mut());
        self.solve_with(system, columns, coefficients.as_ref())
    }

    pub fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.solve_with(system, system.columns, self.solution.coefficients.as_ref())
    }

    /// K⁻¹X = D⁻¹(X − V·A⁻¹VᵀD⁻¹X), given those coefficients.
    fn solve_with(
        &self,
        system: &System<'_>,
        x: MatRef<'_, f64>,
        coefficients: MatRef<'_, f64>,
    ) -> Mat<f64> {
        let pass = Pass::new(&self.inducing, system);
        let parts = pass.run(Vec::new, |blocks, rows, precisions, features| {
            let mut block = x.get(rows, ..).to_owned();
            add_product(block.as_mut(), -1.0, features.rb(), coefficients);
            scale_rows(block.as_mut(), precisions);
            blocks.push(block);
        });
        let mut solved = Mat::zeros(x.nrows(), x.ncols());
        for (mut band, block) in row_bands(solved.as_mut(), BLOCK).zip(parts.iter().flatten()) {
            band.entries.copy_from(block);
        }
        solved
    }
}

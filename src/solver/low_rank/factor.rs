//! K ≈ VVᵀ + D, where the n × m matrix V holds each row's features.
//!
//! By Woodbury's identity everything follows from the m × m matrix A = I + VᵀD⁻¹V. V is never
//! stored: each pass over the data rebuilds it a block at a time. The likelihood is Titsias's
//! variational bound, which is the exact value once the residuals kᵢᵢ − vᵢ·vᵢ are negligible.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use super::correction::Correction;
use super::gradient;
use super::inducing::InducingSet;
use super::moments::{Moments, Solution, measure};
use super::pass::{BLOCK, fits, pass};
use super::tolerance::{GOAL, Tolerance, absolute_trace_residual};
use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::matrix::{add_lower_product, add_product, scale_rows};
use crate::numerics::threads::{pieces, row_bands};
use crate::numerics::triangular;
use crate::solver::factor::{
    Extension, Factor, Forecast, InverseBlock, Sensitivity, Workspace, sensitivity_over_all_rows,
};
use crate::solver::projection::{Covariance, Projection, QUERY_BLOCK};
use crate::solver::route::Route;
use crate::solver::summary::{Gram, Summary};
use crate::solver::system::System;

/// Whether the factor stands for the exact model, or is the approximation that the user asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Exact(Tolerance),
    /// Sparse, on points that should follow the data.
    ChosenPoints,
    /// Sparse, on the user's points.
    GivenPoints,
}

/// The highest rank at which a factor of this many rows is faster than the dense one.
pub fn profitable_rank(rows: usize) -> usize {
    if rows < 200 { 0 } else { rows / 4 }
}

#[derive(Debug, Clone)]
pub struct LowRank {
    pub inducing: InducingSet,
    /// The points that those were taken from, if the kernel may have told only some of them apart.
    pub candidates: Option<DMatrix<f64>>,
    pub purpose: Purpose,
    /// kᵢᵢ − vᵢ·vᵢ for each row.
    pub residuals: Vec<f64>,
    moments: Moments,
    pub solution: Solution,
}

impl LowRank {
    pub fn new(inducing: InducingSet, system: &System<'_>, purpose: Purpose) -> Result<Self> {
        let (moments, residuals) = measure(&inducing, system, 0..system.len());
        let solution = moments.solve(1.0)?;
        Ok(Self { inducing, candidates: None, purpose, residuals, moments, solution })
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
        let parts = pass(
            &self.inducing,
            system,
            0..system.len(),
            0,
            start,
            |sum, rows, precisions, features| {
                let mut residuals = system.columns.get(rows, ..).to_owned();
                add_product(residuals.as_mut(), -1.0, features.rb(), w);
                scale_rows(
                    residuals.as_mut(),
                    &Vec::from_iter(precisions.iter().map(|p| p.sqrt())),
                );
                sum.add_scaled(1.0, &Gram::of(residuals.as_ref(), system.targets));
            },
        );
        let mut gram = Gram::of(w, system.targets);
        parts.iter().for_each(|part| gram.add_scaled(1.0, part));
        self.solution.summary.gram = gram;
    }

    /// Whether the points still serve their purpose, with further rows that have these residuals.
    fn serves(&self, further: &[f64], system: &System<'_>, summary: &Summary) -> bool {
        let (known, diagonal) = system.diagonal.split_at(self.residuals.len());
        match self.purpose {
            Purpose::Exact(tolerance) => {
                absolute_trace_residual(&self.residuals, known)
                    + absolute_trace_residual(further, diagonal)
                    <= tolerance.limit_for(system, summary)
            }
            // Row n is the worst explained with chance 1/n, unless the data have moved on.
            Purpose::ChosenPoints => {
                let worst = |residuals: &[f64], diagonal: &[Variance]| {
                    residuals.iter().zip(diagonal).map(|(r, v)| r / v.noise).fold(GOAL, f64::max)
                };
                worst(further, diagonal) <= worst(&self.residuals, known)
            }
            Purpose::GivenPoints => true,
        }
    }

    /// K⁻¹X = D⁻¹(X − V·A⁻¹VᵀD⁻¹X), given those coefficients.
    fn solve_with(
        &self,
        system: &System<'_>,
        x: MatRef<'_, f64>,
        coefficients: MatRef<'_, f64>,
    ) -> Mat<f64> {
        let parts = pass(
            &self.inducing,
            system,
            0..system.len(),
            0,
            Vec::new,
            |blocks, rows, precisions, features| {
                let mut block = x.get(rows, ..).to_owned();
                add_product(block.as_mut(), -1.0, features.rb(), coefficients);
                scale_rows(block.as_mut(), precisions);
                blocks.push(block);
            },
        );
        let mut solved = Mat::zeros(x.nrows(), x.ncols());
        for (mut band, block) in row_bands(solved.as_mut(), BLOCK).zip(parts.iter().flatten()) {
            band.entries.copy_from(block);
        }
        solved
    }
}

impl Factor for LowRank {
    fn route(&self) -> Route {
        match self.purpose {
            Purpose::Exact(_) => Route::LowRank { rank: self.inducing.len() },
            _ => Route::Sparse { inducing_points: self.inducing.len() },
        }
    }

    fn summary(&self) -> &Summary {
        &self.solution.summary
    }

    /// The true K lies between VVᵀ + D and VVᵀ + (1 + trace residual)·D. The first has the smaller
    /// determinant, and the second the smaller quadratic form (Titsias 2014).
    fn upper_bound(&self) -> Option<Summary> {
        if let Purpose::Exact(_) = self.purpose {
            return None;
        }
        let Summary { gram, log_determinant, trace_residual } = self.summary();
        let gram = self.moments.solve(1.0 + trace_residual.max(0.0)).map_or_else(
            |_| Gram::zeros(gram.basis.ncols(), gram.targets.len()),
            |solution| solution.summary.gram,
        );
        Some(Summary { gram, log_determinant: *log_determinant, trace_residual: 0.0 })
    }

    fn support(&self, _: &System<'_>) -> usize {
        self.inducing.len()
    }

    fn points(&self) -> Option<&DMatrix<f64>> {
        Some(self.candidates.as_ref().unwrap_or(&self.inducing.points))
    }

    fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        let start = || Mat::zeros(self.inducing.len(), columns.ncols());
        let parts = pass(
            &self.inducing,
            system,
            0..system.len(),
            0,
            start,
            |sum, rows, precisions, mut features| {
                scale_rows(features.rb_mut(), precisions);
                add_product(sum.as_mut(), 1.0, features.rb().transpose(), columns.get(rows, ..));
            },
        );
        let mut coefficients = parts.iter().fold(start(), |sum, part| sum + part);
        triangular::solve(self.solution.root.as_ref(), coefficients.as_mut());
        self.solve_with(system, columns, coefficients.as_ref())
    }

    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.solve_with(system, system.columns, self.solution.coefficients.as_ref())
    }

    /// For a query with features v and u = v − VᵀD⁻¹e, the reduction is v·v − uᵀA⁻¹u + eᵀD⁻¹e.
    fn project(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        let mut projection = Projection::zeros(queries.len(), system.columns.ncols(), covariance);
        let mut features = self.inducing.features(kernel, queries);
        covariance.add_squares(projection.reduction.as_mut(), 1.0, features.as_ref());
        if let Purpose::Exact(tolerance) = self.purpose
            && let Some(correction) =
                Correction::among(kernel, queries, features.as_ref(), tolerance)
        {
            correction.correct(&self.inducing, system, covariance, &mut projection, &mut features);
        }
        self.solution.project(features, covariance, &mut projection);
        projection
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        if let Purpose::Exact(_) = self.purpose {
            // The pivots may account for a query's value but not for its slope.
            return sensitivity_over_all_rows(self, system, query);
        }
        let (query, Solution { root, coefficients, .. }) = (Points::single(query), &self.solution);
        let features = self.inducing.features(system.kernel, query).transpose().to_owned();
        let mut uncertain = features.clone();
        triangular::solve(root.as_ref(), uncertain.as_mut());
        let mut weights = faer::concat![[coefficients, features - uncertain]];
        triangular::backward(self.inducing.root.as_ref(), weights.as_mut());
        let points = Points::from(&self.inducing.points);
        Sensitivity { points, cross: tiles::matrix(system.kernel, points, query), weights }
    }

    fn inverse_block(&self, system: &System<'_>, rows: &[usize]) -> InverseBlock {
        let precisions = Vec::from_iter(rows.iter().map(|&row| 1.0 / system.diagonal[row].noise));
        let mut features =
            self.inducing.features(system.kernel, (&system.x.select_rows(rows)).into());
        triangular::forward_rows(self.solution.root.as_ref(), features.as_mut());
        scale_rows(features.as_mut(), &precisions);
        let mut entries =
            Mat::from_fn(rows.len(), rows.len(), |i, j| if i == j { precisions[i] } else { 0.0 });
        add_lower_product(entries.as_mut(), -1.0, features.as_ref(), features.transpose());
        InverseBlock { entries, residuals: rows.iter().map(|&row| self.residuals[row]).collect() }
    }

    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        let (mut moments, _) = measure(&self.inducing, system, 0..first);
        for block in pieces(first..system.len(), block) {
            let solution = moments.solve(1.0)?;
            for rows in pieces(block.clone(), QUERY_BLOCK) {
                let features =
                    self.inducing.features(system.kernel, system.points().rows(rows.clone()));
                let mut projection =
                    Projection::zeros(rows.len(), system.columns.ncols(), Covariance::Diagonal);
                Covariance::Diagonal.add_squares(
                    projection.reduction.as_mut(),
                    1.0,
                    features.as_ref(),
                );
                solution.project(features, Covariance::Diagonal, &mut projection);
                visit(Forecast { rows, past: &solution.summary.gram, projection });
            }
            moments.add(&measure(&self.inducing, system, block).0);
        }
        Ok(())
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        beta: MatRef<'_, f64>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        let Self { inducing, moments, solution, residuals, .. } = &*self;
        gradient::add_gradient(inducing, moments, solution, residuals, system, beta, sums)
    }

    fn append(&mut self, Extension { system, unchanged_rows, limit, accept }: Extension<'_>) {
        let known = self.residuals.len();
        let points = self.points().map_or(0, DMatrix::nrows);
        if unchanged_rows < known
            || !fits(system.len(), points, limit)
            || system.diagonal[known..].iter().any(|v| !v.noise.is_normal())
        {
            return;
        }
        let (mut moments, mut residuals) = measure(&self.inducing, &system, known..system.len());
        moments.add(&self.moments);
        let Ok(solution) = moments.solve(1.0) else { return };
        if self.serves(&residuals, &system, &solution.summary) && accept(&solution.summary) {
            self.residuals.append(&mut residuals);
            (self.moments, self.solution) = (moments, solution);
        }
    }

    /// Exact pivots serve the kept rows as well as they did, so there is no search for new ones.
    fn restricted(&self, system: &System<'_>, _: &[usize]) -> Option<Box<dyn Factor>> {
        if !matches!(self.purpose, Purpose::Exact(_))
            || self.inducing.len() > profitable_rank(system.len())
        {
            return None;
        }
        let mut factor = Self::new(self.inducing.clone(), system, self.purpose).ok()?;
        factor.serves(&[], system, factor.summary()).then(|| {
            factor.refine_gram(system);
            Box::new(factor) as _
        })
    }
}

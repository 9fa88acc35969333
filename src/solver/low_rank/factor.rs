//! The factor of both solvers that work through inducing points.

use std::sync::Arc;

use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use super::correction::Correction;
use super::extended::ExtendedFactors;
use super::gradient;
use super::inducing::FeatureMap;
use super::pass::{Pass, fits};
use super::search::Exact;
use super::slopes;
use super::tolerance::{GOAL, Tolerance, absolute_trace_residual};
use super::woodbury::{Woodbury, measure};
use crate::error::Result;
use crate::kernel::{Points, Variance};
use crate::numerics::matrix::{add_lower_product, add_row_dots, product, scale_rows};
use crate::numerics::threads::pieces;
use crate::numerics::triangular;
use crate::solver::coefficients::Coefficients;
use crate::solver::factor::{
    Accuracy, Extension, Factor, Forecast, InverseBlock, InverseDiagonal, sensitivity_over_all_rows,
};
use crate::solver::projection::{Covariance, Projection, QUERY_BLOCK, Sensitivity};
use crate::solver::route::Route;
use crate::solver::summary::{Gram, Summary};
use crate::solver::system::{Signal, System};
use crate::solver::workspace::Workspace;

/// Whether the factor stands for the exact model, or is an approximation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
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
    woodbury: Woodbury,
    /// The points that its own were taken from, if the kernel may have told only some of them apart.
    candidates: Option<DMatrix<f64>>,
    role: Role,
    extended: Arc<ExtendedFactors>,
}

impl LowRank {
    /// `highest_rank` limits what it may build for queries outside the data.
    pub fn exact(Exact { woodbury, tolerance }: Exact, highest_rank: usize) -> Self {
        let extended = Arc::new(ExtendedFactors::new(&woodbury, highest_rank));
        Self { woodbury, candidates: None, role: Role::Exact(tolerance), extended }
    }

    pub fn sparse(woodbury: Woodbury, candidates: DMatrix<f64>, role: Role) -> Self {
        Self { woodbury, candidates: Some(candidates), role, extended: Arc::default() }
    }

    /// F for these rows, where their part of K⁻¹ is D⁻¹ − FFᵀ.
    fn inverse_root(&self, system: &System<'_>, rows: &[usize]) -> Mat<f64> {
        let x = system.x.select_rows(rows);
        let mut features = self.woodbury.inducing.features(system.kernel, (&x).into());
        triangular::forward_rows(self.woodbury.solution.root.as_ref(), features.as_mut());
        let precisions = rows.iter().map(|&row| 1.0 / system.diagonal[row].noise);
        scale_rows(features.as_mut(), &Vec::from_iter(precisions));
        features
    }

    /// Whether the points still serve their purpose, with further rows that have these residuals.
    fn is_still_accurate(&self, further: &[f64], system: &System<'_>, summary: &Summary) -> bool {
        let (known, diagonal) = system.diagonal.split_at(self.woodbury.residuals.len());
        match self.role {
            Role::Exact(tolerance) => {
                absolute_trace_residual(&self.woodbury.residuals, known)
                    + absolute_trace_residual(further, diagonal)
                    <= tolerance.limit_for(system, summary)
            }
            // Choose the points again if a new row has a larger residual than every old one. For rows
            // from the same distribution that has probability 1/n.
            Role::ChosenPoints => {
                let worst = |residuals: &[f64], diagonal: &[Variance]| {
                    residuals.iter().zip(diagonal).map(|(r, v)| r / v.noise).fold(GOAL, f64::max)
                };
                worst(further, diagonal) <= worst(&self.woodbury.residuals, known)
            }
            Role::GivenPoints => true,
        }
    }
}

impl Factor for LowRank {
    fn route(&self) -> Route {
        match self.role {
            Role::Exact(_) => Route::LowRank { rank: self.woodbury.inducing.len() },
            _ => Route::Sparse { inducing_points: self.woodbury.inducing.len() },
        }
    }

    fn summary(&self) -> &Summary {
        &self.woodbury.solution.summary
    }

    /// The true K lies between VVᵀ + D and VVᵀ + (1 + trace residual)·D. The first has the smaller
    /// determinant, and the second the smaller quadratic form (Titsias 2014).
    fn accuracy(&self, _: &System<'_>) -> Option<Accuracy> {
        if let Role::Exact(_) = self.role {
            return None;
        }
        let Summary { gram, log_determinant, trace_residual } = self.summary();
        let gram = self.woodbury.moments.solve(1.0 + trace_residual.max(0.0)).map_or_else(
            |_| Gram::zeros(gram.basis.ncols(), gram.targets.len()),
            |solution| solution.summary.gram,
        );
        Some(Accuracy::UpperBound(Summary {
            gram,
            log_determinant: *log_determinant,
            trace_residual: 0.0,
        }))
    }

    fn support(&self, _: &System<'_>) -> usize {
        self.woodbury.inducing.len()
    }

    /// Where a query at the edge of the data takes a pass, that costs about as much as a dense one.
    fn query_flops(&self, system: &System<'_>, covariance: Covariance) -> f64 {
        let is_quick = self.extended.are_worth_building();
        covariance
            .flops(if is_quick { self.support(system) } else { system.len() }, system.x.ncols())
    }

    fn points(&self) -> Option<&DMatrix<f64>> {
        Some(self.candidates.as_ref().unwrap_or(&self.woodbury.inducing.points))
    }

    fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        self.woodbury.solve(system, columns)
    }

    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.woodbury.solved(system)
    }

    /// For a query with features v and u = v − VᵀD⁻¹e, the reduction is v·v − uᵀA⁻¹u + eᵀD⁻¹e.
    fn project(
        &self,
        system: &System<'_>,
        signal: Signal,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        let (kernel, Woodbury { inducing, solution, .. }) =
            (system.kernel_of(signal), &self.woodbury);
        let features = inducing.features(kernel, queries);
        if let Role::Exact(tolerance) = self.role
            && let Some(correction) =
                Correction::among(kernel, queries, features.as_ref(), tolerance)
        {
            let wider = self.extended.project(system, tolerance, signal, queries, covariance);
            return wider.unwrap_or_else(|| {
                solution.project_corrected(features, covariance, |projection, features| {
                    correction.correct(inducing, system, covariance, projection, features)
                })
            });
        }
        solution.project(features, covariance)
    }

    /// In a sparse model, the rows observe only the part that the inducing points explain.
    fn observe(&self, system: &System<'_>, draw: &dyn Fn(&DMatrix<f64>) -> Vec<f64>) -> Vec<f64> {
        if let Role::Exact(_) = self.role {
            return draw(system.x);
        }
        let inducing = &self.woodbury.inducing;
        let at_points = draw(&inducing.points);
        let mut weights = Mat::from_fn(at_points.len(), 1, |i, _| at_points[i]);
        triangular::forward(inducing.root.as_ref(), weights.as_mut());
        let pass = Pass::new(inducing, system);
        let parts = pass.run(Vec::new, |values, _, _, features| {
            values.extend(product(features.as_ref(), weights.as_ref()).col(0).iter());
        });
        parts.concat()
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        let Woodbury { inducing, solution, .. } = &self.woodbury;
        match self.role {
            Role::Exact(tolerance) if !slopes::are_exact(system, inducing, tolerance, query) => {
                let wider = self.extended.sensitivity(system, tolerance, query);
                wider.unwrap_or_else(|| sensitivity_over_all_rows(self, system, query))
            }
            _ => slopes::sensitivity(system, inducing, solution, query),
        }
    }

    fn inverse_block(&self, system: &System<'_>, rows: &[usize]) -> InverseBlock {
        let root = self.inverse_root(system, rows);
        let precision =
            |i: usize, j| if i == j { 1.0 / system.diagonal[rows[i]].noise } else { 0.0 };
        let mut entries = Mat::from_fn(rows.len(), rows.len(), precision);
        add_lower_product(entries.as_mut(), -1.0, root.as_ref(), root.transpose());
        let residuals = rows.iter().map(|&row| self.woodbury.residuals[row]).collect();
        InverseBlock { entries, residuals }
    }

    fn inverse_diagonal(&self, system: &System<'_>) -> InverseDiagonal {
        let diagonal = InverseDiagonal::in_pieces(system.len(), self.support(system), |rows| {
            let root = self.inverse_root(system, &Vec::from_iter(rows.clone()));
            let mut entries = Vec::from_iter(system.diagonal[rows].iter().map(|v| 1.0 / v.noise));
            add_row_dots(&mut entries, -1.0, root.as_ref(), root.as_ref());
            entries
        });
        InverseDiagonal { residuals: self.woodbury.residuals.clone(), ..diagonal }
    }

    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        let inducing = &self.woodbury.inducing;
        let (mut moments, _) = measure(inducing, system, 0..first);
        for block in pieces(first..system.len(), block) {
            let solution = moments.solve(1.0)?;
            for rows in pieces(block.clone(), QUERY_BLOCK) {
                let features = inducing.features(system.kernel, system.points().rows(rows.clone()));
                let projection = solution.project(features, Covariance::Diagonal);
                visit(Forecast { rows, past: &solution.summary.gram, projection });
            }
            moments.add(&measure(inducing, system, block).0);
        }
        Ok(())
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        coefficients: Coefficients<'_>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        gradient::add_gradient(&self.woodbury, system, coefficients, sums)
    }

    fn append(&mut self, Extension { system, unchanged_rows, limit, accept }: Extension<'_>) {
        let known = self.woodbury.residuals.len();
        let points = self.points().map_or(0, DMatrix::nrows);
        if unchanged_rows < known
            || !fits(system.len(), points, limit)
            || system.diagonal[known..].iter().any(|v| !v.noise.is_normal())
        {
            return;
        }
        let (mut moments, mut residuals) =
            measure(&self.woodbury.inducing, &system, known..system.len());
        moments.add(&self.woodbury.moments);
        let Ok(solution) = moments.solve(1.0) else { return };
        if self.is_still_accurate(&residuals, &system, &solution.summary)
            && accept(&solution.summary)
        {
            self.woodbury.residuals.append(&mut residuals);
            (self.woodbury.moments, self.woodbury.solution) = (moments, solution);
            self.extended = Arc::new(self.extended.after_append());
        }
    }

    /// Exact pivots serve the kept rows as well as they did, so there is no search for new ones.
    fn restricted(&self, system: &System<'_>, _: &[usize]) -> Option<Box<dyn Factor>> {
        if !matches!(self.role, Role::Exact(_))
            || self.woodbury.inducing.len() > profitable_rank(system.len())
        {
            return None;
        }
        let woodbury = Woodbury::new(self.woodbury.inducing.clone(), system).ok()?;
        let extended = Arc::new(self.extended.renewed(&woodbury));
        let mut factor = Self { woodbury, candidates: None, role: self.role, extended };
        factor.is_still_accurate(&[], system, factor.summary()).then(|| {
            factor.woodbury.refine_gram(system);
            Box::new(factor) as _
        })
    }
}

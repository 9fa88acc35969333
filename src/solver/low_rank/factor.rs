//! K ≈ VVᵀ + D, where the n × m matrix V holds each row's features.
//!
//! By Woodbury's identity everything follows from the m × m matrix A = I + VᵀD⁻¹V. V is never
//! stored: each pass over the data rebuilds it a block at a time. The likelihood is Titsias's
//! variational bound, which is the exact value once the residuals kᵢᵢ − vᵢ·vᵢ are negligible.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatRef};

use super::correction::Correction;
use super::gradient;
use super::inducing::InducingSet;
use super::moments::{Moments, Solution, measure};
use super::pass::{BLOCK, pass};
use super::tolerance::{Tolerance, absolute_trace_residual};
use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::matrix::{add_lower_product, add_product, gram, scale_rows};
use crate::numerics::threads::{pieces, row_bands};
use crate::numerics::triangular;
use crate::solver::Route;
use crate::solver::{
    Covariance, Factor, Forecast, InverseBlock, Projection, QUERY_BLOCK, Sensitivity, Summary,
    System, Workspace,
};

/// Whether the factor stands for the exact model, or is the approximation that the user asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Exact(Tolerance),
    Sparse,
}

#[derive(Debug, Clone)]
pub struct LowRank {
    pub inducing: InducingSet,
    pub purpose: Purpose,
    /// kᵢᵢ − vᵢ·vᵢ for each row.
    pub residuals: Vec<f64>,
    moments: Moments,
    pub solution: Solution,
}

impl LowRank {
    pub fn new(inducing: InducingSet, system: &System<'_>, purpose: Purpose) -> Result<Self> {
        let (moments, residuals) = measure(&inducing, system, 0..system.len());
        let solution = moments.solve(inducing.len(), 1.0)?;
        Ok(Self { inducing, purpose, residuals, moments, solution })
    }

    /// Where the cancellation in Woodbury's form would show, spends a pass to recompute BᵀK⁻¹B as
    /// RᵀD⁻¹R + wᵀw, with w the coefficients and R = B − Vw.
    pub fn refine_gram(&mut self, system: &System<'_>) {
        let over_noise =
            |j: usize| self.moments.products[(self.inducing.len() + j, self.inducing.len() + j)];
        let far_above_noise =
            (0..system.targets).any(|j| over_noise(j) > 1e6 * system.len() as f64);
        // Far from the data, a sloping mean magnifies any error in its coefficients.
        let sloping_mean = system.columns.ncols() > system.targets + 1;
        if !(far_above_noise || sloping_mean) {
            return;
        }
        let (w, columns) = (self.solution.coefficients.as_ref(), system.columns.ncols());
        let start = || Mat::zeros(columns, columns);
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
                *sum += gram(residuals.as_ref());
            },
        );
        self.solution.summary.gram = parts.iter().fold(gram(w), |sum, part| sum + part);
    }

    /// Whether its purpose is met with this much slack.
    fn allows(&self, trace_residual: f64, system: &System<'_>, summary: &Summary) -> bool {
        match self.purpose {
            Purpose::Exact(tolerance) => trace_residual <= tolerance.limit_for(system, summary),
            Purpose::Sparse => true,
        }
    }

    /// The lower triangle of A − I.
    pub fn data_precision(&self) -> MatRef<'_, f64> {
        self.moments.products.get(..self.inducing.len(), ..self.inducing.len())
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
    fn boxed(&self) -> Box<dyn Factor> {
        Box::new(self.clone())
    }

    fn route(&self) -> Route {
        match self.purpose {
            Purpose::Exact(_) => Route::LowRank { rank: self.inducing.len() },
            Purpose::Sparse => Route::Sparse { inducing_points: self.inducing.len() },
        }
    }

    fn summary(&self) -> &Summary {
        &self.solution.summary
    }

    /// The true K lies between VVᵀ + D and VVᵀ + (1 + slack)·D. The first has the smaller
    /// determinant, and the second the smaller quadratic form (Titsias 2014).
    fn optimistic_summary(&self) -> Summary {
        let inflated =
            self.moments.solve(self.inducing.len(), 1.0 + self.moments.trace_residual.max(0.0));
        let gram = inflated.map_or_else(
            |_| &self.summary().gram * faer::Scale(0.0),
            |solution| solution.summary.gram,
        );
        Summary { gram, log_determinant: self.summary().log_determinant, trace_residual: 0.0 }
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
        let (query, Solution { root, coefficients, .. }) = (Points::single(query), &self.solution);
        if self.purpose == Purpose::Sparse {
            let features = self.inducing.features(system.kernel, query).transpose().to_owned();
            let mut unexplained = features.clone();
            triangular::solve(root.as_ref(), unexplained.as_mut());
            let mut weights = faer::concat![[coefficients, features - unexplained]];
            triangular::backward(self.inducing.root.as_ref(), weights.as_mut());
            let points = Points::from(&self.inducing.points);
            return Sensitivity {
                points,
                cross: tiles::matrix(system.kernel, points, query),
                weights,
            };
        }
        // The anchors may explain a query but not its slope, so this uses every row.
        let cross = tiles::matrix(system.kernel, system.points(), query);
        let start = || Mat::zeros(self.inducing.len(), 1);
        let parts = pass(
            &self.inducing,
            system,
            0..system.len(),
            0,
            start,
            |sum, rows, precisions, mut features| {
                scale_rows(features.rb_mut(), precisions);
                add_product(sum.as_mut(), 1.0, features.rb().transpose(), cross.get(rows, ..));
            },
        );
        let mut for_cross = parts.iter().fold(start(), |sum, part| sum + part);
        triangular::solve(root.as_ref(), for_cross.as_mut());
        let (columns, coefficients) =
            (faer::concat![[system.columns, cross]], faer::concat![[coefficients, for_cross]]);
        Sensitivity {
            points: system.points(),
            cross,
            weights: self.solve_with(system, columns.as_ref(), coefficients.as_ref()),
        }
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
            let solution = moments.solve(self.inducing.len(), 1.0)?;
            for rows in pieces(block.clone(), QUERY_BLOCK) {
                let features =
                    self.inducing.features(system.kernel, system.points().rows(rows.clone()));
                let mut projection =
                    Projection::zeros(rows.len(), system.columns.ncols(), Covariance::Each);
                Covariance::Each.add_squares(projection.reduction.as_mut(), 1.0, features.as_ref());
                solution.project(features, Covariance::Each, &mut projection);
                visit(Forecast { rows, past: &solution.summary, projection });
            }
            moments.add(&measure(&self.inducing, system, block).0);
        }
        Ok(())
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        combination: MatRef<'_, f64>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        gradient::add_gradient(&self, system, combination, sums)
    }

    fn append(
        &mut self,
        system: &System<'_>,
        same_columns: bool,
        accept: &mut dyn FnMut(&Summary) -> bool,
    ) {
        let known = self.residuals.len();
        if !same_columns || system.diagonal[known..].iter().any(|v| !v.noise.is_normal()) {
            return;
        }
        let (mut moments, mut residuals) = measure(&self.inducing, system, known..system.len());
        let trace_residual = absolute_trace_residual(&self.residuals, system.diagonal)
            + absolute_trace_residual(&residuals, &system.diagonal[known..]);
        moments.add(&self.moments);
        let Ok(solution) = moments.solve(self.inducing.len(), 1.0) else { return };
        if self.allows(trace_residual, system, &solution.summary) && accept(&solution.summary) {
            self.residuals.append(&mut residuals);
            (self.moments, self.solution) = (moments, solution);
        }
    }

    /// The anchors explain the kept rows as well as they did, so there is no search.
    fn restricted(&self, system: &System<'_>, _: &[usize]) -> Option<Box<dyn Factor>> {
        let mut factor = Self::new(self.inducing.clone(), system, self.purpose).ok()?;
        let trace_residual = absolute_trace_residual(&factor.residuals, system.diagonal);
        self.allows(trace_residual, system, factor.summary()).then(|| {
            factor.refine_gram(system);
            Box::new(factor) as _
        })
    }
}

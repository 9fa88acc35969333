//! K ≈ VVᵀ + D, where the n × m matrix V holds each row's features.
//!
//! By Woodbury's identity everything follows from the m × m matrix A = I + VᵀD⁻¹V. V is never
//! stored: each pass over the data rebuilds it a block at a time. The likelihood is Titsias's
//! variational bound, which is the exact value once the residuals kᵢᵢ − vᵢ·vᵢ are negligible.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};

use super::allowance::{Allowance, absolute_slack};
use super::factor::{
    Explained, Factor, InverseBlock, QUERY_BLOCK, Sensitivity, Spread, Summary, System, Workspace,
};
use super::inducing::Anchors;
use super::moments::{Moments, Solution, measure};
use super::pass::{BLOCK, FEWEST_ROWS, pass};
use super::{Route, low_rank_gradient};
use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::matrix::{add_lower_product, add_product, add_row_dots, gram, scale_rows};
use crate::numerics::threads::{pieces, row_bands};
use crate::numerics::triangular;

/// Whether the factor stands for the exact model, or is the approximation that the user asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Exact(Allowance),
    Sparse,
}

#[derive(Debug, Clone)]
pub struct LowRank {
    pub anchors: Anchors,
    pub purpose: Purpose,
    /// kᵢᵢ − vᵢ·vᵢ for each row.
    pub residuals: Vec<f64>,
    moments: Moments,
    pub solution: Solution,
}

impl LowRank {
    pub fn new(anchors: Anchors, system: &System<'_>, purpose: Purpose) -> Result<Self> {
        let (moments, residuals) = measure(&anchors, system, 0..system.len());
        let solution = moments.solve(anchors.len(), 1.0)?;
        Ok(Self { anchors, purpose, residuals, moments, solution })
    }

    /// Where the cancellation in Woodbury's form would show, spends a pass to recompute BᵀK⁻¹B as
    /// RᵀD⁻¹R + wᵀw, with w the coefficients and R = B − Vw.
    pub fn refine_gram(&mut self, system: &System<'_>) {
        let over_noise =
            |j: usize| self.moments.products[(self.anchors.len() + j, self.anchors.len() + j)];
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
            &self.anchors,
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

    /// The lower triangle of A − I.
    pub fn data_precision(&self) -> MatRef<'_, f64> {
        self.moments.products.get(..self.anchors.len(), ..self.anchors.len())
    }

    /// K⁻¹X = D⁻¹(X − V·A⁻¹VᵀD⁻¹X), given those coefficients.
    fn solve_with(
        &self,
        system: &System<'_>,
        x: MatRef<'_, f64>,
        coefficients: MatRef<'_, f64>,
    ) -> Mat<f64> {
        let parts = pass(
            &self.anchors,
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

    /// Whether the anchors alone would predict any of these queries less than exactly.
    ///
    /// A query's covariance with row i is off by at most √(its residual · that row's).
    fn misses(&self, kernel: &dyn Kernel, queries: Points<'_>, features: MatRef<'_, f64>) -> bool {
        let Purpose::Exact(allowance) = self.purpose else { return false };
        let variances = tiles::diagonal(kernel, queries);
        let mut residuals = Vec::from_iter(variances.iter().map(|v| v.signal));
        add_row_dots(&mut residuals, -1.0, features, features);
        residuals
            .iter()
            .zip(variances)
            .any(|(residual, v)| residual.abs() * allowance.slack > 1e-15 * v.signal)
    }

    /// Accounts for E = k(X, queries) − V·featuresᵀ: adds EᵀD⁻¹B and EᵀD⁻¹E, and returns EᵀD⁻¹V.
    fn add_missed(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        features: MatRef<'_, f64>,
        spread: Spread,
        explained: &mut Explained,
    ) -> Mat<f64> {
        let (count, rank) = (queries.len(), self.anchors.len());
        let start = || Missed {
            explained: Explained::zeros(count, system.columns.ncols(), spread),
            leak: Mat::zeros(count, rank),
        };
        let visit =
            |sums: &mut Missed, rows: Range<usize>, precisions: &[f64], block: MatMut<'_, f64>| {
                let (mut own, mut missed) = block.split_at_col_mut(rank);
                let points = system.points().rows(rows.clone());
                tiles::fill_matrix(kernel, points, queries, 0.0, missed.rb_mut());
                add_product(missed.rb_mut(), -1.0, own.rb(), features.transpose());
                let mut columns = system.columns.get(rows, ..).to_owned();
                let weights = Vec::from_iter(precisions.iter().map(|precision| precision.sqrt()));
                for matrix in [missed.rb_mut(), own.rb_mut(), columns.as_mut()] {
                    scale_rows(matrix, &weights);
                }
                let missed = missed.rb().transpose();
                spread.add_squares(sums.explained.reduction.as_mut(), 1.0, missed);
                add_product(sums.explained.projections.as_mut(), 1.0, missed, columns.as_ref());
                add_product(sums.leak.as_mut(), 1.0, missed, own.rb());
            };
        // A large joint reduction cannot have a copy for each task, so it goes a task at a time.
        let stride = if count > QUERY_BLOCK { FEWEST_ROWS } else { system.len() };
        let mut leak = Mat::zeros(count, rank);
        for rows in pieces(0..system.len(), stride) {
            for part in pass(&self.anchors, system, rows, count, start, visit) {
                explained.projections += part.explained.projections;
                explained.reduction += part.explained.reduction;
                leak += part.leak;
            }
        }
        leak
    }
}

/// One task's share of [`LowRank::add_missed`].
struct Missed {
    explained: Explained,
    leak: Mat<f64>,
}

impl Factor for LowRank {
    fn boxed(&self) -> Box<dyn Factor> {
        Box::new(self.clone())
    }

    fn route(&self) -> Route {
        match self.purpose {
            Purpose::Exact(_) => Route::LowRank { rank: self.anchors.len() },
            Purpose::Sparse => Route::Sparse { inducing_points: self.anchors.len() },
        }
    }

    fn summary(&self) -> &Summary {
        &self.solution.summary
    }

    /// The true K lies between VVᵀ + D and VVᵀ + (1 + slack)·D. The first has the smaller
    /// determinant, and the second the smaller quadratic form (Titsias 2014).
    fn optimistic_summary(&self) -> Summary {
        let inflated = self.moments.solve(self.anchors.len(), 1.0 + self.moments.slack.max(0.0));
        let gram = inflated.map_or_else(
            |_| &self.summary().gram * faer::Scale(0.0),
            |solution| solution.summary.gram,
        );
        Summary { gram, log_determinant: self.summary().log_determinant, slack: 0.0 }
    }

    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.solve_with(system, system.columns, self.solution.coefficients.as_ref())
    }

    /// For a query with features v and u = v − VᵀD⁻¹e, the reduction is v·v − uᵀA⁻¹u + eᵀD⁻¹e.
    fn explain(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        spread: Spread,
    ) -> Explained {
        let mut explained = Explained::zeros(queries.len(), system.columns.ncols(), spread);
        let mut features = self.anchors.features(kernel, queries);
        spread.add_squares(explained.reduction.as_mut(), 1.0, features.as_ref());
        if self.misses(kernel, queries, features.as_ref()) {
            let leak =
                self.add_missed(system, kernel, queries, features.as_ref(), spread, &mut explained);
            features -= leak;
        }
        add_product(
            explained.projections.as_mut(),
            1.0,
            features.as_ref(),
            self.solution.coefficients.as_ref(),
        );
        if spread != Spread::None {
            triangular::forward_rows(self.solution.root.as_ref(), features.as_mut());
            spread.add_squares(explained.reduction.as_mut(), -1.0, features.as_ref());
        }
        explained
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        let (query, Solution { root, coefficients, .. }) = (Points::single(query), &self.solution);
        if self.purpose == Purpose::Sparse {
            let features = self.anchors.features(system.kernel, query).transpose().to_owned();
            let mut unexplained = features.clone();
            triangular::solve(root.as_ref(), unexplained.as_mut());
            let mut weights = faer::concat![[coefficients, features - unexplained]];
            triangular::backward(self.anchors.root.as_ref(), weights.as_mut());
            let points = Points::from(&self.anchors.points);
            return Sensitivity {
                points,
                cross: tiles::matrix(system.kernel, points, query),
                weights,
            };
        }
        // The anchors may explain a query but not its slope, so this uses every row.
        let cross = tiles::matrix(system.kernel, system.points(), query);
        let start = || Mat::zeros(self.anchors.len(), 1);
        let parts = pass(
            &self.anchors,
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
            self.anchors.features(system.kernel, (&system.x.select_rows(rows)).into());
        triangular::forward_rows(self.solution.root.as_ref(), features.as_mut());
        scale_rows(features.as_mut(), &precisions);
        let mut entries =
            Mat::from_fn(rows.len(), rows.len(), |i, j| if i == j { precisions[i] } else { 0.0 });
        add_lower_product(entries.as_mut(), -1.0, features.as_ref(), features.transpose());
        InverseBlock { entries, residuals: rows.iter().map(|&row| self.residuals[row]).collect() }
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        combination: MatRef<'_, f64>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        low_rank_gradient::add_gradient(&self, system, combination, sums)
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
        let (mut moments, mut residuals) = measure(&self.anchors, system, known..system.len());
        let slack = absolute_slack(&self.residuals, system.diagonal)
            + absolute_slack(&residuals, &system.diagonal[known..]);
        moments.add(&self.moments);
        let Ok(solution) = moments.solve(self.anchors.len(), 1.0) else { return };
        let exact_enough = match self.purpose {
            Purpose::Exact(allowance) => slack <= allowance.slack_for(system, &solution.summary),
            Purpose::Sparse => true,
        };
        if exact_enough && accept(&solution.summary) {
            self.residuals.append(&mut residuals);
            (self.moments, self.solution) = (moments, solution);
        }
    }
}

//! The filtered series as a factor of K.

use std::sync::Arc;

use faer::{Mat, MatRef};

use super::cost::Size;
use super::filtered::Filtered;
use super::order::Order;
use super::series::Series;
use super::smoother::{Cache, Smoother};
use super::{coupling, gradient, predict};
use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance};
use crate::memory::MemoryLimit;
use crate::numerics::matrix::{column, scale_rows};
use crate::numerics::simd;
use crate::solver::factor::{Extension, Factor, Forecast, InverseBlock, Workspace};
use crate::solver::jitter::MARGIN;
use crate::solver::projection::{Covariance, Projection};
use crate::solver::route::Route;
use crate::solver::summary::Summary;
use crate::solver::system::System;

#[derive(Debug, Clone)]
pub struct Kalman {
    series: Series,
    rows: usize,
    filtered: Filtered,
    limit: MemoryLimit,
    cache: Arc<Cache>,
}

fn has_enough_noise(diagonal: &[Variance]) -> bool {
    diagonal
        .iter()
        .fold(true, |all, v| all & (v.noise >= MARGIN * v.signal) & (v.noise < f64::INFINITY))
}

/// Whether further rows clearly keep the margin, which would take a whole pass to check. They do if
/// they have noise, or if the product of their pivots, as shares of their variances, is far above it.
fn keeps_margin(more: &[Variance], log_determinant: f64) -> bool {
    let of_prior: f64 = more.iter().map(|v| (v.signal + v.noise).ln()).sum();
    has_enough_noise(more) || log_determinant - of_prior >= 0.5 * MARGIN.ln()
}

impl Kalman {
    pub fn new(series: Series, system: &System<'_>, limit: MemoryLimit) -> Self {
        let filtered = Filtered::new(&series, system);
        Self { series, rows: system.len(), filtered, limit, cache: Arc::default() }
    }

    /// The same with a determinant of 0, which is refused and calls for jitter.
    pub fn into_singular(mut self) -> Self {
        self.filtered.summary.log_determinant = f64::NEG_INFINITY;
        self
    }

    /// Whether the least eigenvalue of the correlation matrix is above [`MARGIN`], as the dense
    /// solver demands. Both then choose the same jitter.
    pub fn has_margin(&self, system: &System<'_>) -> bool {
        if has_enough_noise(system.diagonal) {
            return true;
        } else if !self.filtered.summary.log_determinant.is_finite() {
            return false;
        }
        // The Rayleigh quotient after one step of inverse iteration, from a vector without pattern.
        let scales = Vec::from_iter(system.diagonal.iter().map(|v| (v.signal + v.noise).sqrt()));
        let start = Mat::from_fn(self.rows, 1, |i, _| scales[i] * ((i + 1) as f64).powi(2).sin());
        let mut solved = self.solve(system, start.as_ref());
        let quadratic_form = simd::dot(column(start.as_ref(), 0), column(solved.as_ref(), 0));
        scale_rows(solved.as_mut(), &scales);
        quadratic_form >= MARGIN * solved.squared_norm_l2()
    }

    fn size(&self, system: &System<'_>) -> Size {
        Size::new(&self.series.dynamics, system.len(), system.columns.ncols())
    }

    fn smoother<'a>(&'a self, system: &'a System<'a>) -> Smoother<'a> {
        let (filtered, room) = (&self.filtered, self.size(system).blocks_within(self.limit));
        Smoother { series: &self.series, system, filtered, cache: &self.cache, room }
    }
}

impl Factor for Kalman {
    fn route(&self) -> Route {
        Route::StateSpace { states: self.series.states() }
    }

    fn summary(&self) -> &Summary {
        &self.filtered.summary
    }

    fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        let system = System { columns, targets: columns.ncols(), ..*system };
        Filtered::new(&self.series, &system).solved(&self.series, &system)
    }

    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.filtered.solved(&self.series, system)
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        beta: MatRef<'_, f64>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        gradient::gradient(&self.series, system, &self.filtered, beta, sums)
    }

    fn support(&self, system: &System<'_>) -> usize {
        self.size(system).equivalent_rank()
    }

    fn project(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        predict::project(self.smoother(system), kernel, queries, covariance)
    }

    fn inverse_block(&self, system: &System<'_>, rows: &[usize]) -> InverseBlock {
        let entries = coupling::inverse_block(self.smoother(system), rows);
        InverseBlock { entries, residuals: vec![0.0; rows.len()] }
    }

    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        if matches!(self.series.order, Order::Given) {
            predict::forecast(
                &self.series,
                system,
                &self.filtered.checkpoints,
                first,
                block,
                visit,
            );
        }
        Ok(())
    }

    /// Rows at the end of the series continue the filter.
    fn append(&mut self, Extension { system, unchanged_rows, limit, accept }: Extension<'_>) {
        let known = self.rows;
        if unchanged_rows < known
            || self.size(&system).cost().bytes > limit.0 as f64
            || !self.series.order.extend(system.x.as_slice(), known)
        {
            return;
        }
        let more = self.filtered.continuation(&self.series, &system);
        let gained = more.0.summary.log_determinant - self.filtered.summary.log_determinant;
        if gained.is_finite()
            && keeps_margin(&system.diagonal[known..], gained)
            && accept(&more.0.summary)
        {
            self.filtered.extend(more);
            (self.rows, self.cache) = (system.len(), Arc::default());
        } else {
            self.series.order.truncate(known);
        }
    }
}

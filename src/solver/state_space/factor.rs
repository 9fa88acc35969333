//! The filtered series as a factor of K.

use std::sync::Arc;

use faer::{Mat, MatRef};

use super::cost::Size;
use super::order::Order;
use super::series::Series;
use super::smoother::{Cache, Smoother};
use super::sweep::{self, Filtered, Progress};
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
    diagonal.iter().fold(true, |all, v| all & (v.noise >= MARGIN * v.signal))
}

impl Kalman {
    /// `None` if K is not positive definite.
    pub fn new(series: Series, system: &System<'_>, limit: MemoryLimit) -> Option<Self> {
        let filtered = Progress::start(&series, system).filter_to_end(&series, system);
        let is_definite = filtered.least_pivot > 0.0;
        is_definite.then(|| Self {
            series,
            rows: system.len(),
            filtered,
            limit,
            cache: Arc::default(),
        })
    }

    /// Whether the least eigenvalue of the correlation matrix is above [`MARGIN`], as the dense
    /// solver demands. Both then choose the same jitter.
    pub fn has_margin(&self, system: &System<'_>) -> bool {
        if self.filtered.least_pivot < 0.5 * MARGIN {
            return false;
        } else if has_enough_noise(system.diagonal) {
            return true;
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
        let (filtered, room) =
            (&self.filtered.checkpoints, self.size(system).blocks_within(self.limit));
        Smoother { series: &self.series, system, filtered, cache: &self.cache, room }
    }
}

impl Factor for Kalman {
    fn route(&self) -> Route {
        Route::StateSpace { states: self.series.states() }
    }

    fn summary(&self) -> &Summary {
        &self.filtered.end.summary
    }

    fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        let system = System { columns, targets: columns.ncols(), ..*system };
        let filtered = Progress::start(&self.series, &system).filter_to_end(&self.series, &system);
        sweep::solve(&self.series, &system, &filtered.checkpoints)
    }

    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        sweep::solve(&self.series, system, &self.filtered.checkpoints)
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        beta: MatRef<'_, f64>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        gradient::gradient(&self.series, system, &self.filtered.checkpoints, beta, sums)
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
        predict::project(
            self.smoother(system),
            &self.filtered.end.state,
            kernel,
            queries,
            covariance,
        )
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
        let start = self.filtered.last_block.clone();
        let (index, more) = (start.index, start.filter_to_end(&self.series, &system));
        // Rows with enough noise keep the margin. Without it the margin takes a whole pass to check,
        // which only a pivot that is no longer far above it calls for.
        let least_pivot = more.least_pivot.min(self.filtered.least_pivot);
        let is_safe = least_pivot >= MARGIN.sqrt()
            || (least_pivot >= 0.5 * MARGIN && has_enough_noise(&system.diagonal[known..]));
        if is_safe && accept(&more.end.summary) {
            self.filtered.checkpoints.replace_from(index, &more.checkpoints);
            (self.filtered.last_block, self.filtered.end) = (more.last_block, more.end);
            (self.filtered.least_pivot, self.rows) = (least_pivot, system.len());
            self.cache = Arc::default();
        } else {
            self.series.order.truncate(known);
        }
    }
}

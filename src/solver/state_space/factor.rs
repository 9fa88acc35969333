//! The filtered series as a factor of K, with the time and the memory that it takes.

use std::sync::Arc;

use faer::{Mat, MatRef};

use super::draws::Simulation;
use super::dynamics::Dynamics;
use super::filtered::Filtered;
use super::lanes::BLOCK;
use super::recursion::unrolled;
use super::series::Series;
use super::smoother::{Cache, Smoother};
use super::{banded, coupling, gradient, predict, slopes};
use crate::error::Result;
use crate::kernel::{Points, Variance};
use crate::memory::MemoryLimit;
use crate::solver::coefficients::Coefficients;
use crate::solver::dense;
use crate::solver::factor::{Extension, Factor, Forecast, InverseBlock, InverseDiagonal, Sampler};
use crate::solver::jitter::{self, MARGIN};
use crate::solver::projection::{Covariance, Projection, Sensitivity};
use crate::solver::request::Cost;
use crate::solver::route::Route;
use crate::solver::summary::Summary;
use crate::solver::system::{Shape, Signal, System};
use crate::solver::workspace::Workspace;

#[derive(Debug, Clone)]
pub struct Kalman {
    series: Series,
    rows: usize,
    filtered: Filtered,
    limit: MemoryLimit,
    cache: Arc<Cache>,
}

/// Whether further rows clearly keep the margin, which would take a whole pass to check. They do if
/// they have noise, or if the product of their pivots, as shares of their variances, is far above it.
fn keeps_margin(more: &[Variance], log_determinant: f64) -> bool {
    let of_prior: f64 = more.iter().map(|v| (v.signal + v.noise).ln()).sum();
    jitter::has_enough_noise(more) || log_determinant - of_prior >= 0.5 * MARGIN.ln()
}

impl Kalman {
    pub fn new(series: Series, system: &System<'_>, limit: MemoryLimit) -> Self {
        let filtered = Filtered::new(&series, system);
        Self { series, rows: system.len(), filtered, limit, cache: Arc::default() }
    }

    pub fn has_margin(&self, system: &System<'_>) -> bool {
        jitter::has_margin(system.diagonal, |vector| self.solve(system, vector.as_ref()))
    }

    fn filter_cost(&self, system: &System<'_>) -> FilterCost {
        FilterCost::new(&self.series.dynamics, system.len(), system.columns.ncols())
    }

    fn smoother<'a>(&'a self, system: &'a System<'a>) -> Smoother<'a> {
        let (filtered, most_kept) =
            (&self.filtered, self.filter_cost(system).blocks_within(self.limit));
        Smoother { series: &self.series, system, filtered, cache: &self.cache, most_kept }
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
        let system = System { columns, targets: columns.ncols(), transposed: None, ..*system };
        Filtered::new(&self.series, &system).solved(&self.series, &system)
    }

    fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.filtered.solved(&self.series, system)
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        coefficients: Coefficients<'_>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        gradient::gradient(&self.series, system, &self.filtered, coefficients, sums)
    }

    fn support(&self, system: &System<'_>) -> usize {
        self.filter_cost(system).equivalent_rank()
    }

    fn project(
        &self,
        system: &System<'_>,
        signal: Signal,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        match covariance {
            Covariance::Full => predict::project_jointly(self.smoother(system), queries),
            _ => predict::project(self.smoother(system), signal, queries, covariance, None),
        }
    }

    fn sampler<'a>(
        &'a self,
        system: &'a System<'a>,
        queries: Points<'a>,
    ) -> Option<Box<dyn Sampler + 'a>> {
        // A few queries of a long series have a covariance that is quicker than a pass over the rows.
        let of_covariance = dense::cost(Shape { rows: queries.len(), columns: 1 });
        let is_small = of_covariance.flops < self.filter_cost(system).cost().flops
            && self.limit.holds(3.0 * of_covariance.bytes);
        (!is_small).then(|| Box::new(Simulation { smoother: self.smoother(system), queries }) as _)
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        slopes::sensitivity(self.smoother(system), query[self.series.dynamics.column])
    }

    fn inverse_block(&self, system: &System<'_>, rows: &[usize]) -> InverseBlock {
        InverseBlock::without_residuals(coupling::inverse_block(self.smoother(system), rows))
    }

    fn inverse_diagonal(&self, system: &System<'_>) -> InverseDiagonal {
        InverseDiagonal::without_residuals(self.filtered.inverse_diagonal(&self.series, system))
    }

    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        predict::forecast(&self.series, system, &self.filtered.checkpoints, first, block, visit);
        Ok(())
    }

    /// Rows at the end of the series continue the filter.
    fn append(&mut self, Extension { system, unchanged_rows, limit, accept }: Extension<'_>) {
        let (known, times) = (self.rows, self.series.dynamics.times(system.points()));
        if unchanged_rows < known
            || !limit.holds(self.filter_cost(&system).cost().bytes)
            || !Arc::make_mut(&mut self.series.order).extend(times, known)
        {
            return;
        }
        let more = self.filtered.continuation(&self.series, &system);
        let gained = more.summary.log_determinant - self.filtered.summary.log_determinant;
        if gained.is_finite()
            && keeps_margin(&system.diagonal[known..], gained)
            && accept(&more.summary)
        {
            self.filtered.extend(more);
            (self.rows, self.cache) = (system.len(), Arc::default());
        } else {
            Arc::make_mut(&mut self.series.order).truncate(known);
        }
    }
}

/// The blocks that a smoother keeps may take this share of the memory limit.
const CACHE_SHARE: f64 = 0.125;

/// The time to set up the tables, which is that of about 40 dense rows.
const SETUP_FLOPS: f64 = 7e5;

#[derive(Clone, Copy)]
pub struct FilterCost {
    rows: f64,
    /// The numbers in one state.
    state: f64,
    /// The numbers in one row's tables.
    tables: f64,
    /// The time of one row, in the unit of [`Cost::flops`].
    row_flops: f64,
}

impl FilterCost {
    pub fn new(dynamics: &Dynamics, rows: usize, columns: usize) -> Self {
        let pattern = &dynamics.pattern;
        let (states, links) = (pattern.states as f64, pattern.transitions.len() as f64);
        // Both formulas are fitted to timings. They are far above the count of operations, because
        // each row waits for the one before.
        let (width, row_flops) = match unrolled(pattern) {
            Some(_) => (states, 2000.0 + 200.0 * states * states),
            None => {
                let width = banded::width(pattern) as f64;
                (width, 8000.0 + (states + links) * (800.0 + 50.0 * width))
            }
        };
        let state = (states + columns as f64) * width;
        let tables = links + pattern.noise.len() as f64 + 3.0 * width + columns as f64;
        Self { rows: rows as f64, state, tables, row_flops }
    }

    fn block_bytes(self) -> f64 {
        8.0 * BLOCK as f64 * (2.0 * self.state + self.tables)
    }

    pub fn cost(self) -> Cost {
        // A row has its place in the order, and its diagonal entry with a weight. A block has two
        // checkpoints, and on average two products of transitions.
        let row_bytes = 64.0 + 8.0 * 4.0 * self.state / BLOCK as f64;
        // The extra rows stand for a last block that is not full.
        let flops = SETUP_FLOPS + (self.rows + BLOCK as f64) * self.row_flops;
        Cost::exact(flops, self.rows * row_bytes + self.block_bytes())
    }

    /// How many smoothed blocks may be kept.
    fn blocks_within(self, limit: MemoryLimit) -> usize {
        let spare = (limit.0 as f64 - self.cost().bytes).min(CACHE_SHARE * limit.0 as f64);
        (spare / self.block_bytes()) as usize
    }

    /// The rank of a low-rank factor that takes as long.
    fn equivalent_rank(self) -> usize {
        (self.row_flops / 4.0).sqrt() as usize
    }
}

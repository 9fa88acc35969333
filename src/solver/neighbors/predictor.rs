//! Predictions of separate queries, each by the exact posterior given its own neighbours.

use std::borrow::Cow;

use faer::Mat;
use nalgebra::DMatrix;

use super::conditionals::dot_at;
use super::finder::Finder;
use super::index::{Index, select};
use crate::kernel::{Kernel, Points, tiles};
use crate::memory::MemoryLimit;
use crate::numerics::matrix::column;
use crate::numerics::threads::{Threads, pieces};
use crate::numerics::{simd, statistics, triangular};
use crate::solver::dense::small_factor;
use crate::solver::projection::{Projection, Sensitivity};
use crate::solver::system::{Signal, System};

/// A prediction uses at least this many times the likelihood's neighbours. It is made once, where
/// the likelihood is computed at every step, and it has no other rows to make up for what it misses.
pub const LEAST_MULTIPLE: usize = 5;

/// The neighbours are doubled only up to this many, which take some milliseconds for each query.
pub const MOST_NEIGHBORS: usize = 640;

/// They are doubled if their farther half took this share off the variance of an observation.
/// The next doubling then gains a few percent of the error.
const WORTHWHILE_GAIN: f64 = 0.1;

/// A variance below this share of the prior one is not worth reducing.
const NEGLIGIBLE_VARIANCE: f64 = 1e-8;

/// How many neighbours a prediction may use.
#[derive(Debug, Clone, Copy)]
pub struct NeighborCounts {
    pub least: usize,
    pub most: usize,
}

impl NeighborCounts {
    pub fn new(neighbors: usize, rows: usize) -> Self {
        let least = neighbors.saturating_mul(LEAST_MULTIPLE).min(rows);
        Self { least, most: MOST_NEIGHBORS.clamp(least, rows) }
    }

    pub fn query_flops(self) -> f64 {
        (self.least as f64 + 50.0).powi(3)
    }
}

/// The neighbours N of a query.
pub struct Neighborhood {
    pub rows: Vec<u32>,
    pub x: DMatrix<f64>,
    /// The Cholesky factor L of K_NN.
    lower: Mat<f64>,
    /// L⁻¹k(N, query).
    pub whitened: Mat<f64>,
}

impl Neighborhood {
    /// That of the finder's point, as large as is worthwhile. The row `without` is not in it.
    pub fn new(
        system: &System<'_>,
        finder: &mut Finder<'_>,
        counts: NeighborCounts,
        without: Option<u32>,
    ) -> Self {
        let (mut size, most) = (counts.least, counts.most.min(finder.candidates()));
        loop {
            let mut rows = finder.best_first(size + usize::from(without.is_some()));
            rows.retain(|&row| Some(row) != without);
            rows.truncate(size);
            let wanted = rows.len();
            let local = Self::of_best(system, finder.point(), rows);
            if size >= most
                || local.rows.len() < wanted
                || !local.would_gain_from_more(system, finder.point())
            {
                return local;
            }
            size = most.min(2 * size);
        }
    }

    /// Of as many of the first `rows` as have a factor.
    fn of_best(system: &System<'_>, query: Points<'_>, mut rows: Vec<u32>) -> Self {
        let x = select(system.x, &rows);
        let diagonal = Vec::from_iter(rows.iter().map(|&row| system.diagonal[row as usize]));
        // These blocks are larger than those that set the model's jitter, so they may need more.
        let Ok(lower) = small_factor(system.kernel, (&x).into(), &diagonal) else {
            rows.truncate(rows.len() / 2);
            return Self::of_best(system, query, rows);
        };
        let local = Self { rows, x, lower, whitened: Mat::new() };
        Self { whitened: local.whiten(system.kernel, query), ..local }
    }

    fn would_gain_from_more(&self, system: &System<'_>, query: Points<'_>) -> bool {
        let whitened = column(self.whitened.as_ref(), 0);
        let farther = &whitened[whitened.len() / 2..];
        let prior = tiles::diagonal(system.kernel, query)[0].signal;
        let noise = self.rows.iter().map(|&row| system.diagonal[row as usize].noise);
        let left = prior - simd::dot(whitened, whitened) + statistics::median(noise.collect());
        simd::dot(farther, farther) > WORTHWHILE_GAIN * left.max(NEGLIGIBLE_VARIANCE * prior)
    }

    /// L⁻¹k(N, points).
    pub fn whiten(&self, kernel: &dyn Kernel, points: Points<'_>) -> Mat<f64> {
        let mut cross = tiles::matrix(kernel, (&self.x).into(), points);
        triangular::forward(self.lower.as_ref(), cross.as_mut());
        cross
    }

    /// K_NN⁻¹ times `columns`.
    pub fn solve(&self, mut columns: Mat<f64>) -> Mat<f64> {
        triangular::solve(self.lower.as_ref(), columns.as_mut());
        columns
    }

    /// cᵀK_NN⁻¹B_N and then cᵀK_NN⁻¹c, given L⁻¹c.
    pub fn project(&self, system: &System<'_>, whitened: &Mat<f64>) -> Vec<f64> {
        let mut weights = whitened.clone();
        triangular::backward(self.lower.as_ref(), weights.as_mut());
        let (weights, whitened) = (column(weights.as_ref(), 0), column(whitened.as_ref(), 0));
        let weighted = |j| dot_at(weights, &self.rows, column(system.columns, j));
        (0..system.columns.ncols()).map(weighted).chain([simd::dot(whitened, whitened)]).collect()
    }
}

/// The queries that one task takes.
const QUERIES: usize = 8;

/// The rows that each query is predicted from.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    All,
    /// Those with a rank below this function of the query's number.
    Before(&'a (dyn Fn(usize) -> usize + Sync)),
    /// All but this one for each query.
    AllBut(&'a [u32]),
}

#[derive(Clone, Copy)]
pub struct Predictor<'a> {
    pub system: System<'a>,
    pub index: &'a Index,
    /// The number that the likelihood uses.
    pub neighbors: usize,
    counts: NeighborCounts,
    limit: MemoryLimit,
}

impl<'a> Predictor<'a> {
    pub fn new(system: System<'a>, index: &'a Index, neighbors: usize, limit: MemoryLimit) -> Self {
        let counts = NeighborCounts::new(neighbors, system.len());
        Self { system, index, neighbors, counts, limit }
    }

    /// The same with the rows in another order.
    pub fn with_index(self, index: &'a Index) -> Self {
        Self { index, ..self }
    }

    /// With the neighbours held.
    pub fn sensitivity(self, query: &[f64]) -> Sensitivity<'a> {
        let (system, query) = (self.system, Points::single(query));
        let local = self.map(query, Given::All, |_, local| local).remove(0);
        let cross = tiles::matrix(system.kernel, (&local.x).into(), query);
        let entry = |i: usize, j| system.columns[(local.rows[i] as usize, j)];
        let of_columns = local.solve(Mat::from_fn(local.rows.len(), system.columns.ncols(), entry));
        let of_reduction = local.solve(cross.clone());
        Sensitivity::over_points(Cow::Owned(local.x), &cross, of_columns, of_reduction)
    }

    /// The result of `work` on each query's neighbourhood.
    pub fn map<T: Send>(
        &self,
        queries: Points<'_>,
        given: Given<'_>,
        work: impl Fn(usize, Neighborhood) -> T + Sync,
    ) -> Vec<T> {
        let threads = Threads::for_flops(queries.len() as f64 * self.counts.query_flops());
        let threads = threads.within(self.limit, (self.counts.most as f64).powi(2));
        let parts = threads.map(pieces(0..queries.len(), QUERIES), |range| {
            let mut finder = Finder::new(self.index, self.system.kernel);
            Vec::from_iter(range.map(|i| {
                let (before, without) = match given {
                    Given::All => (self.index.len(), None),
                    Given::Before(rank) => (rank(i), None),
                    Given::AllBut(rows) => (self.index.len(), Some(rows[i])),
                };
                finder.move_to(queries, i, before);
                work(i, Neighborhood::new(&self.system, &mut finder, self.counts, without))
            }))
        });
        parts.into_iter().flatten().collect()
    }

    /// With the diagonal of the reduction. A term has the whole kernel's neighbours, so terms add up.
    pub fn project(&self, signal: Signal, queries: Points<'_>, given: Given<'_>) -> Projection {
        let kernel = self.system.kernel_of(signal);
        let rows = self.map(queries, given, |i, local| {
            if signal == Signal::Whole {
                return local.project(&self.system, &local.whitened);
            }
            local.project(&self.system, &local.whiten(kernel, queries.rows(i..i + 1)))
        });
        self.gather(&rows)
    }

    /// From the results of [`Neighborhood::project`].
    pub fn gather(&self, rows: &[Vec<f64>]) -> Projection {
        let columns = self.system.columns.ncols();
        Projection {
            weighted: Mat::from_fn(rows.len(), columns, |i, j| rows[i][j]),
            reduction: Mat::from_fn(rows.len(), 1, |i, _| rows[i][columns]),
        }
    }
}

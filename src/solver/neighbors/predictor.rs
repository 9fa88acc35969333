//! Predictions of separate queries, each from its own neighbours.

use std::borrow::Cow;

use faer::Mat;

use super::finder::Finder;
use super::index::Index;
use super::local::{NeighborCounts, Neighborhood};
use crate::kernel::{Points, tiles};
use crate::memory::MemoryLimit;
use crate::numerics::threads::{Threads, pieces};
use crate::solver::projection::Projection;
use crate::solver::sensitivity::Sensitivity;
use crate::solver::system::{Signal, System};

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
    sizes: NeighborCounts,
    limit: MemoryLimit,
}

impl<'a> Predictor<'a> {
    pub fn new(system: System<'a>, index: &'a Index, neighbors: usize, limit: MemoryLimit) -> Self {
        Self {
            system,
            index,
            neighbors,
            sizes: NeighborCounts::new(neighbors, system.len()),
            limit,
        }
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
        let threads = Threads::for_flops(queries.len() as f64 * self.sizes.query_flops());
        let threads = threads.within(self.limit, (self.sizes.most as f64).powi(2));
        let parts = threads.map(pieces(0..queries.len(), QUERIES), |range| {
            let mut finder = Finder::new(self.index, self.system.kernel);
            Vec::from_iter(range.map(|i| {
                let (before, without) = match given {
                    Given::All => (self.index.len(), None),
                    Given::Before(rank) => (rank(i), None),
                    Given::AllBut(rows) => (self.index.len(), Some(rows[i])),
                };
                finder.move_to(queries, i, before);
                work(i, Neighborhood::new(&self.system, &mut finder, self.sizes, without))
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

//! Predictions of separate queries, each from its own neighbours.

use std::ptr;

use faer::Mat;

use super::index::{Finder, Index};
use super::local::{Neighborhood, Sizes};
use crate::kernel::{Kernel, Points, tiles};
use crate::numerics::threads::pieces;
use crate::solver::factor::Sensitivity;
use crate::solver::projection::Projection;
use crate::solver::system::System;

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
    sizes: Sizes,
}

impl<'a> Predictor<'a> {
    pub fn new(system: System<'a>, index: &'a Index, neighbors: usize) -> Self {
        Self { system, index, neighbors, sizes: Sizes::new(neighbors, system.len()) }
    }

    /// The neighbours are held, so all other rows have a weight of 0.
    pub fn sensitivity(self, query: &[f64]) -> Sensitivity<'a> {
        let system = self.system;
        let (query, count) = (Points::single(query), system.columns.ncols());
        let local = self.map(query, Given::All, |_, local| local).remove(0);
        let near = tiles::matrix(system.kernel, (&local.x).into(), query);
        let solved = local.solve(Mat::from_fn(local.rows.len(), count + 1, |i, j| {
            if j < count { system.columns[(local.rows[i] as usize, j)] } else { near[(i, 0)] }
        }));
        let (mut cross, mut weights) =
            (Mat::zeros(system.len(), 1), Mat::zeros(system.len(), count + 1));
        for (i, &row) in local.rows.iter().enumerate() {
            cross[(row as usize, 0)] = near[(i, 0)];
            weights.row_mut(row as usize).copy_from(solved.row(i));
        }
        Sensitivity { points: system.points(), cross, weights }
    }

    /// The result of `work` on each query's neighbourhood.
    pub fn map<T: Send>(
        &self,
        queries: Points<'_>,
        given: Given<'_>,
        work: impl Fn(usize, Neighborhood) -> T + Sync,
    ) -> Vec<T> {
        let parts =
            self.sizes.threads(queries.len()).map(pieces(0..queries.len(), QUERIES), |range| {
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
    pub fn project(
        &self,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        given: Given<'_>,
    ) -> Projection {
        let rows = self.map(queries, given, |i, local| {
            if ptr::eq(kernel, self.system.kernel) {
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

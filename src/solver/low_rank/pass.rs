//! One pass over the rows, a block of features at a time.

use std::ops::Range;

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};

use super::inducing::FeatureMap;
use crate::memory::MemoryLimit;
use crate::numerics::threads::{Threads, pieces};
use crate::solver::system::System;

/// The rows whose features exist at one time on one thread.
pub const BLOCK: usize = 192;

/// The fewest rows that are worth a task.
pub const FEWEST_ROWS: usize = 4 * BLOCK;

/// The highest rank that is taken unasked, so that data which need more are refused quickly.
const HIGHEST_RANK: usize = 2048;

/// The most tasks in a pass. Each has m × m sums of its own.
const MOST_TASKS: usize = 16;

/// The most `f64`s that a low-rank evaluation holds: a few for each row, and some m × m matrices.
pub fn values_held(rows: usize, rank: usize) -> f64 {
    let tasks = rows.div_ceil(FEWEST_ROWS).min(MOST_TASKS);
    8.0 * rows as f64 + (tasks + 8) as f64 * (rank as f64).powi(2)
}

/// Whether they fit within the limit.
pub fn fits(rows: usize, rank: usize, limit: MemoryLimit) -> bool {
    limit.holds(8.0 * values_held(rows, rank))
}

/// About the highest rank up to `wanted` that fits.
pub fn fitting_rank(rows: usize, wanted: usize, limit: MemoryLimit) -> usize {
    let mut rank = wanted.min(HIGHEST_RANK);
    while rank > 0 && !fits(rows, rank, limit) {
        rank = rank * 7 / 8;
    }
    rank
}

/// The rows to visit, and the features to give them.
pub struct Pass<'a> {
    pub map: &'a dyn FeatureMap,
    pub system: &'a System<'a>,
    pub rows: Range<usize>,
    /// The columns after the features, for the visitor's own use.
    pub spare: usize,
}

impl<'a> Pass<'a> {
    /// Over all the rows, without spare columns.
    pub fn new(map: &'a dyn FeatureMap, system: &'a System<'a>) -> Self {
        Self { map, system, rows: 0..system.len(), spare: 0 }
    }

    /// Visits the rows in blocks, on several threads if that is faster. Returns each task's state, in
    /// row order. `visit` gets a block's rows, their 1/noise, and their features with the spare columns.
    pub fn run<State: Send>(
        self,
        start: impl Fn() -> State + Sync,
        visit: impl Fn(&mut State, Range<usize>, &[f64], MatMut<'_, f64>) + Sync,
    ) -> Vec<State> {
        let Self { map, system, rows, spare } = self;
        let rank = map.len();
        let threads = Threads::for_flops(
            rows.len() as f64 * (2 * rank + spare + 64) as f64 * (rank + spare) as f64 * 2.0,
        );
        let share = rows.len().div_ceil(MOST_TASKS).max(FEWEST_ROWS).next_multiple_of(BLOCK);
        threads.map(pieces(rows, share), |task| {
            let mut state = start();
            // One more cache line to a column keeps the columns in different cache sets.
            let mut buffer = Mat::zeros(task.len().min(BLOCK + 8), rank + spare);
            for rows in pieces(task, BLOCK) {
                let mut block = buffer.get_mut(..rows.len(), ..);
                let (points, features) =
                    (system.points().rows(rows.clone()), block.rb_mut().get_mut(.., ..rank));
                map.fill_features(system.kernel, points, features);
                let precisions =
                    Vec::from_iter(system.diagonal[rows.clone()].iter().map(|v| 1.0 / v.noise));
                visit(&mut state, rows, &precisions, block);
            }
            state
        })
    }
}

/// The weights that give each row a noise of 1, from its 1/noise.
pub fn whitening_weights(precisions: &[f64]) -> Vec<f64> {
    precisions.iter().map(|precision| precision.sqrt()).collect()
}

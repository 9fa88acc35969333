//! The time and the memory that a filter takes.

use super::banded;
use super::dynamics::Dynamics;
use super::lanes::BLOCK;
use super::recursion::unrolled;
use crate::memory::MemoryLimit;
use crate::solver::cost::Cost;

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
    pub fn blocks_within(self, limit: MemoryLimit) -> usize {
        let spare = (limit.0 as f64 - self.cost().bytes).min(CACHE_SHARE * limit.0 as f64);
        (spare / self.block_bytes()) as usize
    }

    /// The rank of a low-rank factor that takes as long.
    pub fn equivalent_rank(self) -> usize {
        (self.row_flops / 4.0).sqrt() as usize
    }
}

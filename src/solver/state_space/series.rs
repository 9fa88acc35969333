//! A system in order of time, cut into blocks that the recursions can run over.

use std::fmt::{self, Debug, Formatter};
use std::ops::Range;
use std::sync::Arc;

use faer::MatRef;

use super::block::{Block, State};
use super::dynamics::Dynamics;
use super::lanes::{BLOCK, table};
use super::order::Order;
use super::recursion::{Recursion, unrolled};
use crate::numerics::matrix::column;
use crate::solver::system::System;

/// What a block keeps of each row, besides its columns and pivots. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Keep {
    Nothing,
    Gains,
    Past,
    Future,
}

#[derive(Clone)]
pub struct Series {
    pub dynamics: Dynamics,
    pub recursion: Arc<dyn Recursion>,
    /// Π, as the recursion arranges a matrix.
    pub stationary: Vec<f64>,
    pub order: Order,
}

impl Debug for Series {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Series").field("dynamics", &self.dynamics).finish_non_exhaustive()
    }
}

/// The positions in one block of a series of this length.
pub fn positions(index: usize, len: usize) -> Range<usize> {
    index * BLOCK..len.min((index + 1) * BLOCK)
}

impl Series {
    pub fn new(dynamics: Dynamics, system: &System<'_>) -> Self {
        let pattern = &dynamics.pattern;
        let recursion = unrolled(pattern).unwrap_or_else(|| Arc::new(pattern.clone()));
        let width = recursion.vector_length();
        let mut stationary = vec![0.0; pattern.states * width];
        for (link, &value) in pattern.noise.iter().zip(&pattern.stationary) {
            stationary[link.row * width + link.column] = value;
        }
        Self { dynamics, recursion, stationary, order: Order::of(system.x.as_slice()) }
    }

    pub fn states(&self) -> usize {
        self.dynamics.pattern.states
    }

    pub fn times<'a>(&'a self, system: &System<'a>) -> &'a [f64] {
        self.order.times(system.x.as_slice())
    }

    /// The backward state after the last row.
    pub fn zero_state(&self, columns: usize) -> State {
        vec![0.0; self.stationary.len() + columns * self.recursion.vector_length()]
    }

    /// The forward state before the first row.
    pub fn prior_state(&self, columns: usize) -> State {
        let mut state = self.zero_state(columns);
        state[..self.stationary.len()].copy_from_slice(&self.stationary);
        state
    }

    pub fn block(&self, columns: usize, keep: Keep) -> Block {
        let vector = self.recursion.vector_length();
        let state = self.stationary.len() + columns * vector;
        let record = |from: Keep, length| vec![0.0; if keep >= from { BLOCK * length } else { 0 }];
        Block {
            len: 0,
            tables: self.dynamics.tables(),
            noise: [0.0; BLOCK],
            columns: table(columns),
            pivots: [1.0; BLOCK],
            inverse_diagonal: [0.0; BLOCK],
            gains: record(Keep::Gains, vector),
            past: record(Keep::Past, state),
            future: record(Keep::Future, state),
            responses: record(Keep::Future, vector),
        }
    }

    /// Reads the times and the noise of a block.
    pub fn load(&self, system: &System<'_>, index: usize, block: &mut Block) {
        let (own, times) = (positions(index, system.len()), self.times(system));
        let (len, tables) = (own.len(), &mut block.tables);
        block.len = len;
        tables.times[..len].copy_from_slice(&times[own.clone()]);
        tables.times[len..].fill(times[own.start]);
        for i in 1..len {
            tables.gaps[i] = tables.times[i] - tables.times[i - 1];
        }
        tables.gaps[0] = times[own.start] - times[own.start.saturating_sub(1)];
        tables.gaps[len..].fill(0.0);
        self.dynamics.fill_moves(tables);
        self.dynamics.fill_features(tables);
        self.order.gather(system.diagonal, own.start, &mut block.noise, |it| it.noise);
        block.pivots[len..].fill(1.0);
    }

    /// Reads that block's rows of some columns.
    pub fn load_columns(&self, columns: MatRef<'_, f64>, index: usize, block: &mut Block) {
        for (j, lanes) in block.columns.iter_mut().enumerate() {
            self.order.gather(column(columns, j), index * BLOCK, lanes, |&value| value);
            lanes[block.len..].fill(0.0);
        }
    }

    /// Reads a block of the system and filters it.
    pub fn filter(&self, system: &System<'_>, index: usize, state: &mut [f64], block: &mut Block) {
        self.load(system, index, block);
        self.load_columns(system.columns, index, block);
        self.recursion.filter(&self.stationary, state, block);
    }
}

//! A system in order of time, cut into blocks that the recursions can run over.

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use super::block::{Block, State};
use super::dynamics::Dynamics;
use super::lanes::{BLOCK, Lanes, table};
use super::order::Order;
use super::recursion::{Recursion, recursion};
use super::tile::Tile;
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

impl Series {
    pub fn new(dynamics: Dynamics, system: &System<'_>) -> Self {
        let pattern = &dynamics.pattern;
        let recursion = recursion(pattern);
        let width = recursion.width();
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
        vec![0.0; self.stationary.len() + columns * self.recursion.width()]
    }

    /// The forward state before the first row.
    pub fn prior_state(&self, columns: usize) -> State {
        let mut state = self.zero_state(columns);
        state[..self.stationary.len()].copy_from_slice(&self.stationary);
        state
    }

    pub fn block(&self, columns: usize, keep: Keep) -> Block {
        let vector = self.recursion.width();
        let state = self.stationary.len() + columns * vector;
        let record = |from: Keep, length| vec![0.0; if keep >= from { BLOCK * length } else { 0 }];
        Block {
            tables: self.dynamics.tables(),
            process_noise: self.dynamics.noise_table(),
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

    /// Reads all but the columns of a tile.
    pub fn load(&self, system: &System<'_>, tile: Tile, block: &mut Block) {
        let (times, tables) = (self.times(system), &mut block.tables);
        let last = times.len() - 1;
        tables.times = tile.gather(&Order::Given, times, times[last], |&time| time);
        for (lane, gap) in tables.gaps[..tile.ways].iter_mut().enumerate() {
            *gap = tables.times[lane] - times[tile.position(lane).saturating_sub(1)];
        }
        let pairs = tables.times[tile.ways..].iter().zip(&tables.times);
        tables.gaps[tile.ways..]
            .iter_mut()
            .zip(pairs)
            .for_each(|(gap, (to, from))| *gap = to - from);
        self.dynamics.fill_transitions(tables);
        self.dynamics.fill_noise(tables, &mut block.process_noise);
        self.dynamics.fill_features(tables);
        block.noise = tile.gather(&self.order, system.diagonal, f64::INFINITY, |it| it.noise);
    }

    /// A tile of one column of B.
    pub fn column(&self, system: &System<'_>, tile: Tile, j: usize) -> Lanes {
        tile.gather(&self.order, column(system.columns, j), 0.0, |&value| value)
    }

    /// Reads a tile of the system and filters it.
    pub fn filter(&self, system: &System<'_>, tile: Tile, state: &mut [f64], block: &mut Block) {
        self.load(system, tile, block);
        for (j, lanes) in block.columns.iter_mut().enumerate() {
            *lanes = self.column(system, tile, j);
        }
        self.recursion.filter(tile.ways, &self.stationary, state, block);
    }
}

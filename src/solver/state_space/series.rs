//! A system in order of time, cut into blocks that the recursions can run over.

use std::fmt::{self, Debug, Formatter};
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use super::block::{Band, Block, State};
use super::dynamics::Dynamics;
use super::lanes::{BLOCK, Lanes, table};
use super::recursion::{Pass, Recursion, recursion};
use crate::numerics::matrix::column;
use crate::solver::order::Order;
use crate::solver::system::System;

/// What a block keeps of each row, besides its columns and their variances. Each includes those before it.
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
    pub order: Arc<Order>,
}

impl Debug for Series {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Series").field("dynamics", &self.dynamics).finish_non_exhaustive()
    }
}

impl Series {
    pub fn new(dynamics: Dynamics, order: Arc<Order>) -> Self {
        let pattern = &dynamics.pattern;
        let recursion = recursion(pattern);
        let width = recursion.width();
        let mut stationary = vec![0.0; pattern.states * width];
        for (link, &value) in pattern.noise.iter().zip(&pattern.stationary) {
            stationary[link.row * width + link.column] = value;
        }
        Self { dynamics, recursion, stationary, order }
    }

    pub fn states(&self) -> usize {
        self.dynamics.pattern.states
    }

    pub fn times<'a>(&'a self, system: &System<'a>) -> &'a [f64] {
        self.order.times(self.dynamics.times(system.points()))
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
            innovation_variances: [1.0; BLOCK],
            inverse_diagonal: [0.0; BLOCK],
            gains: record(Keep::Gains, vector),
            past: record(Keep::Past, state),
            future: record(Keep::Future, state),
            responses: record(Keep::Future, vector),
        }
    }

    /// Reads a band into its blocks. `column` gives each of their columns at some positions.
    pub fn load(
        &self,
        system: &System<'_>,
        band: Band,
        blocks: &mut [Block],
        column: impl Fn(usize, Range<usize>) -> Lanes,
    ) {
        let times = self.times(system);
        for (segment, run) in band.runs(system.len()).enumerate() {
            let own = Order::Given.gather(times, run.clone(), times[run.end - 1], |&time| time);
            let mut gaps = [own[0] - times[run.start.saturating_sub(1)]; BLOCK];
            (1..BLOCK).for_each(|i| gaps[i] = own[i] - own[i - 1]);
            band.interleave(segment, &gaps, blocks, |block| &mut block.tables.gaps);
            if self.dynamics.pattern.has_features {
                band.interleave(segment, &own, blocks, |block| &mut block.tables.times);
            }
            let noise =
                self.order.gather(system.diagonal, run.clone(), f64::INFINITY, |it| it.noise);
            band.interleave(segment, &noise, blocks, |block| &mut block.noise);
            for j in 0..blocks[0].columns.len() {
                band.interleave(segment, &column(j, run.clone()), blocks, |block| {
                    &mut block.columns[j]
                });
            }
        }
    }

    /// A column of B at some positions.
    #[inline(always)]
    pub fn column(&self, system: &System<'_>, j: usize, positions: Range<usize>) -> Lanes {
        self.order.gather(column(system.columns, j), positions, 0.0, |&value| value)
    }

    /// Takes the state through the blocks of a band that is loaded.
    pub fn filter_loaded(&self, band: Band, state: &mut [f64], blocks: &mut [Block]) {
        for block in &mut blocks[..band.segments] {
            self.dynamics.fill_with_noise(&mut block.tables, &mut block.process_noise);
            let stationary = &self.stationary;
            self.recursion.run(band.segments, Pass::Forward { stationary, state, block });
        }
    }

    /// Reads a band of the system and filters it.
    pub fn filter(&self, system: &System<'_>, band: Band, state: &mut [f64], blocks: &mut [Block]) {
        self.load(system, band, blocks, |j, positions| self.column(system, j, positions));
        self.filter_loaded(band, state, blocks);
    }

    /// Filters the block of this index from the state before it, or from just its covariance.
    pub fn refilter(&self, system: &System<'_>, index: usize, before: &[f64], block: &mut Block) {
        self.filter(system, Band::single(index), &mut before.to_vec(), slice::from_mut(block));
    }
}

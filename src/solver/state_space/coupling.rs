//! Covariances between separate times, given the rows.
//!
//! An error in the state passes through each row as x ← (I − kuᵀ)Ax. So an entry of K⁻¹ or of a
//! joint prediction is a vector from the earlier time, carried through the rows between, times a
//! vector from the later time. Products over runs of blocks carry it any distance in log n steps.

use std::mem;
use std::ops::Range;

use faer::{Mat, MatMut};

use super::block::{Block, row_of};
use super::lanes::BLOCK;
use super::layout::{Pattern, SparseEntry, Transition};
use super::series::Keep;
use super::smoother::{Reader, Smoother};
use crate::numerics::matrix::{column, column_mut, product, set_product};
use crate::numerics::simd;

/// Vectors that are carried together, one in each row.
pub struct Propagated<'a> {
    pattern: &'a Pattern,
    vectors: Mat<f64>,
    spare: Mat<f64>,
    observed: Vec<f64>,
    len: usize,
}

impl<'a> Propagated<'a> {
    pub fn with_room_for(vectors: usize, pattern: &'a Pattern) -> Self {
        let empty = Mat::zeros(vectors, pattern.states);
        Self { pattern, spare: empty.clone(), vectors: empty, observed: vec![0.0; vectors], len: 0 }
    }

    /// This many vectors of zeros.
    pub fn zeros(vectors: usize, pattern: &'a Pattern) -> Self {
        Self { len: vectors, ..Self::with_room_for(vectors, pattern) }
    }

    pub fn vectors_mut(&mut self) -> MatMut<'_, f64> {
        self.vectors.get_mut(..self.len, ..)
    }

    pub fn push(&mut self, vector: &[f64]) {
        (0..self.pattern.states).for_each(|i| self.vectors[(self.len, i)] = vector[i]);
        self.len += 1;
    }

    /// The product of each vector with this one.
    pub fn products(&mut self, other: &[f64]) -> &[f64] {
        let out = &mut self.observed[..self.len];
        out.fill(0.0);
        simd::run(
            #[inline(always)]
            || {
                for (i, &scale) in other[..self.pattern.states].iter().enumerate() {
                    simd::add_scaled(out, scale, column(self.vectors.as_ref(), i));
                }
            },
        );
        out
    }

    /// x ← Ax.
    pub fn advance(&mut self, transition: Transition<'_>) {
        let Self { pattern, vectors, spare, len, .. } = self;
        simd::run(
            #[inline(always)]
            || {
                (0..pattern.states).for_each(|i| column_mut(spare.as_mut(), i)[..*len].fill(0.0));
                for &SparseEntry { row, column: from, entry } in &pattern.transitions {
                    let (value, from) = (
                        transition.entries[entry][transition.step],
                        column(vectors.as_ref(), from),
                    );
                    simd::add_scaled(&mut column_mut(spare.as_mut(), row)[..*len], value, from);
                }
            },
        );
        mem::swap(vectors, spare);
    }

    /// x ← (I − kuᵀ)x.
    pub fn update(&mut self, block: &Block, lane: usize) {
        let Self { pattern, vectors, observed, len, .. } = self;
        let observed = &mut observed[..*len];
        observed.fill(0.0);
        simd::run(
            #[inline(always)]
            || {
                for (features, &state) in block.tables.features.iter().zip(&pattern.observed) {
                    simd::add_scaled(observed, features[lane], column(vectors.as_ref(), state));
                }
                for (i, gain) in row_of(&block.gains, lane)[..pattern.states].iter().enumerate() {
                    simd::add_scaled(column_mut(vectors.as_mut(), i), -gain, observed);
                }
            },
        );
    }

    fn pass(&mut self, block: &Block, lanes: Range<usize>) {
        for lane in lanes {
            self.advance(Transition::new(&block.tables.transitions, lane));
            self.update(block, lane);
        }
    }

    /// Carries the vectors through the rows at these positions.
    pub fn carry(&mut self, reader: &mut Reader<'_>, Range { mut start, end }: Range<usize>) {
        while start < end && self.len > 0 {
            let (index, whole_blocks) = (start / BLOCK, (end - start) / BLOCK);
            if start % BLOCK == 0 && whole_blocks > 0 {
                let level = index.trailing_zeros().min(whole_blocks.ilog2()) as usize;
                let across = &transitions(reader.smoother)[level][index >> level];
                let (from, to) =
                    (self.vectors.get(..self.len, ..), self.spare.get_mut(..self.len, ..));
                set_product(to, 1.0, from, across.as_ref());
                mem::swap(&mut self.vectors, &mut self.spare);
                start += BLOCK << level;
            } else {
                let lanes = start % BLOCK..BLOCK.min(end - index * BLOCK);
                start += lanes.len();
                self.pass(reader.block(index, 1), lanes);
            }
        }
    }
}

/// The transposed products across aligned runs of 1, 2, 4, … whole blocks.
fn transitions(smoother: Smoother<'_>) -> &[Vec<Mat<f64>>] {
    let Smoother { series, system, filtered, cache, .. } = smoother;
    cache.transitions.get_or_init(|| {
        let (states, mut block) = (series.states(), series.block(0, Keep::Gains));
        let across_block = |index| {
            let covariance = &filtered.checkpoints.get(index)[..series.stationary.len()];
            series.refilter(system, index, covariance, &mut block);
            let mut vectors = Propagated::with_room_for(states, &series.dynamics.pattern);
            (vectors.vectors, vectors.len) = (Mat::identity(states, states), states);
            vectors.pass(&block, 0..BLOCK);
            vectors.vectors
        };
        let mut levels = vec![Vec::from_iter((0..system.len() / BLOCK).map(across_block))];
        while let Some(last) = levels.last().filter(|level| level.len() > 1) {
            let pairs =
                last.chunks_exact(2).map(|pair| product(pair[0].as_ref(), pair[1].as_ref()));
            levels.push(pairs.collect());
        }
        levels
    })
}

/// The lower triangle of K⁻¹ for these rows.
pub fn inverse_block(smoother: Smoother<'_>, rows: &[usize]) -> Mat<f64> {
    let Smoother { series, system, .. } = smoother;
    let position =
        |&row: &usize| series.order.position(row, series.dynamics.times(system.points()));
    let positions = Vec::from_iter(rows.iter().map(position));
    let mut order = Vec::from_iter(0..rows.len());
    order.sort_unstable_by_key(|&i| positions[i]);

    let mut entries = Mat::zeros(rows.len(), rows.len());
    let mut vectors = Propagated::with_room_for(rows.len(), &series.dynamics.pattern);
    let (mut reader, mut reached) = (smoother.reader(), 0);
    for run in order.chunk_by(|&a, &b| positions[a] / BLOCK == positions[b] / BLOCK) {
        let index = positions[run[0]] / BLOCK;
        vectors.carry(&mut reader, reached..index * BLOCK);
        reached = index * BLOCK;
        let block = reader.block(index, run.len());
        for &i in run {
            let lane = positions[i] % BLOCK;
            vectors.pass(block, reached - index * BLOCK..lane);
            for (&j, product) in order.iter().zip(vectors.products(row_of(&block.responses, lane)))
            {
                entries[(i.max(j), i.min(j))] = -product;
            }
            entries[(i, i)] = block.inverse_diagonal[lane];
            vectors.pass(block, lane..lane + 1);
            vectors.push(row_of(&block.gains, lane));
            reached = positions[i] + 1;
        }
    }
    entries
}

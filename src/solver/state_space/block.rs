//! What the recursions read and write for one block of rows, and which rows fill its lanes.

use std::ops::Range;

use super::dynamics::Tables;
use super::lanes::{BLOCK, Lanes};
use crate::solver::order::Order;

/// A symmetric matrix and then a vector for each column, as a layout arranges them.
///
/// Going forwards they are the state's covariance P and means, given the rows so far. Going
/// backwards they are N = UᵀK⁻¹U and UᵀK⁻¹B, where U takes the state to the rows still to come.
pub type State = Vec<f64>;

/// Lanes past the end of the series have no gap and infinite noise, so they change nothing.
#[derive(Debug, Clone)]
pub struct Block {
    pub tables: Tables,
    /// Q for each transition.
    pub process_noise: Vec<Lanes>,
    /// The variance of each row's noise.
    pub noise: Lanes,
    /// B at first, its innovations after the filter, and K⁻¹B in the end.
    pub columns: Vec<Lanes>,
    /// The variances of the innovations, which are the pivots of K.
    pub innovation_variances: Lanes,
    /// The diagonal of K⁻¹.
    pub inverse_diagonal: Lanes,
    /// For each row, the Kalman gain. Empty unless the block is to be smoothed.
    pub gains: Vec<f64>,
    /// For each row, the state after the previous one, with the explained covariance S = Π − P in
    /// place of P. Empty unless it is wanted.
    pub past: Vec<f64>,
    /// For each row, the backward state from it on. Empty unless it is wanted.
    pub future: Vec<f64>,
    /// For each row, its column of UᵀK⁻¹ for the state after the previous row. Goes with `future`.
    pub responses: Vec<f64>,
}

/// The derivatives of the likelihood with respect to a block's tables, where the covariance of rows
/// i > j is uᵢᵀAᵢ⋯Aⱼ₊₁vⱼ and v = Πu.
pub struct Adjoints {
    /// How many times K⁻¹ enters the weights.
    pub targets: usize,
    pub transitions: Vec<Lanes>,
    /// For each state, by v.
    pub as_earlier: Vec<Lanes>,
    /// For each feature, by u. Filled only if there are features.
    pub as_later: Vec<Lanes>,
}

/// One row's part of a record that has an equal part for each lane.
#[inline(always)]
pub fn row_of(record: &[f64], lane: usize) -> &[f64] {
    let length = record.len() / BLOCK;
    &record[lane * length..][..length]
}

/// One block's rows from each of some segments of the series.
///
/// They fill as many blocks. The first has the first rows of every segment, and its lanes go through
/// the segments before they go on to the next rows.
#[derive(Debug, Clone, Copy)]
pub struct Band {
    /// The index in the series of the first segment's block.
    pub first: usize,
    /// The blocks from one segment to the next.
    pub spacing: usize,
    /// The number of segments.
    pub segments: usize,
}

impl Band {
    /// The consecutive rows of the block of this index.
    pub fn single(index: usize) -> Self {
        Self { first: index, spacing: 0, segments: 1 }
    }

    /// The index in the series of each segment's block.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        (0..self.segments).map(move |segment| self.first + segment * self.spacing)
    }

    /// The positions of each segment's block, in a series of this length.
    pub fn runs(self, len: usize) -> impl Iterator<Item = Range<usize>> {
        self.indices().map(move |index| index * BLOCK..len.min((index + 1) * BLOCK))
    }

    /// Writes one segment's values into its lanes of one table of each block.
    #[inline(always)]
    pub fn interleave<B>(
        self,
        segment: usize,
        run: &Lanes,
        blocks: &mut [B],
        table: impl Fn(&mut B) -> &mut Lanes,
    ) {
        #[inline(always)]
        fn interleave<B>(
            segments: usize,
            segment: usize,
            run: &Lanes,
            blocks: &mut [B],
            table: impl Fn(&mut B) -> &mut Lanes,
        ) {
            for (block, values) in blocks.iter_mut().zip(run.chunks_exact(BLOCK / segments)) {
                let lanes = table(block).chunks_exact_mut(segments);
                lanes.zip(values).for_each(|(lanes, &value)| lanes[segment] = value);
            }
        }

        // Constant sizes let the compiler unroll the loops.
        match self.segments {
            1 => *table(&mut blocks[0]) = *run,
            4 => interleave(4, segment, run, blocks, table),
            8 => interleave(8, segment, run, blocks, table),
            segments => interleave(segments, segment, run, blocks, table),
        }
    }

    /// Hands `write` the row and the value of each lane of one table of each block.
    #[inline(always)]
    pub fn scatter<B>(
        self,
        order: &Order,
        len: usize,
        blocks: &[B],
        table: impl Fn(&B) -> &Lanes,
        mut write: impl FnMut(usize, f64),
    ) {
        for (segment, mut positions) in self.runs(len).enumerate() {
            for block in &blocks[..self.segments] {
                for (&value, position) in
                    table(block)[segment..].iter().step_by(self.segments).zip(&mut positions)
                {
                    write(order.row(position), value);
                }
            }
        }
    }
}

//! Which rows of the series fill the lanes of some blocks.

use std::ops::Range;

use super::lanes::{BLOCK, Lanes};
use crate::solver::order::Order;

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

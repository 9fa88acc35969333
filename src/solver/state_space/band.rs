//! Which rows of the series fill the lanes of some blocks.

use std::ops::Range;

use super::lanes::{BLOCK, Lanes};
use super::order::Order;

/// One block's rows from each of some stretches of the series.
///
/// They fill as many blocks. The first has the first rows of every stretch, and its lanes go through
/// the stretches before they go on to the next rows.
#[derive(Debug, Clone, Copy)]
pub struct Band {
    /// The index in the series of the first stretch's block.
    pub first: usize,
    /// The blocks from one stretch to the next.
    pub spacing: usize,
    /// The number of stretches.
    pub ways: usize,
}

impl Band {
    /// The consecutive rows of the block of this index.
    pub fn single(index: usize) -> Self {
        Self { first: index, spacing: 0, ways: 1 }
    }

    /// The index in the series of each stretch's block.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        (0..self.ways).map(move |way| self.first + way * self.spacing)
    }

    /// The positions of each stretch's block, in a series of this length.
    pub fn runs(self, len: usize) -> impl Iterator<Item = Range<usize>> {
        self.indices().map(move |index| index * BLOCK..len.min((index + 1) * BLOCK))
    }

    /// Writes one stretch's values into its lanes of one table of each block.
    #[inline(always)]
    pub fn deal<B>(
        self,
        way: usize,
        run: &Lanes,
        blocks: &mut [B],
        table: impl Fn(&mut B) -> &mut Lanes,
    ) {
        #[inline(always)]
        fn deal<B>(
            ways: usize,
            way: usize,
            run: &Lanes,
            blocks: &mut [B],
            table: impl Fn(&mut B) -> &mut Lanes,
        ) {
            for (block, values) in blocks.iter_mut().zip(run.chunks_exact(BLOCK / ways)) {
                let lanes = table(block).chunks_exact_mut(ways);
                lanes.zip(values).for_each(|(lanes, &value)| lanes[way] = value);
            }
        }

        // Constant sizes let the compiler unroll the loops.
        match self.ways {
            1 => *table(&mut blocks[0]) = *run,
            4 => deal(4, way, run, blocks, table),
            8 => deal(8, way, run, blocks, table),
            ways => deal(ways, way, run, blocks, table),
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
        for (way, mut positions) in self.runs(len).enumerate() {
            for block in &blocks[..self.ways] {
                for (&value, position) in
                    table(block)[way..].iter().step_by(self.ways).zip(&mut positions)
                {
                    write(order.row(position), value);
                }
            }
        }
    }
}

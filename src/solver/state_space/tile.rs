//! Which rows of the series fill the lanes of a block.

use super::lanes::{BLOCK, Lanes};
use super::order::Order;

/// Equal runs of rows from some stretches of the series. The lanes go through the stretches first.
#[derive(Debug, Clone, Copy)]
pub struct Tile {
    /// The position of the first row.
    start: usize,
    /// The positions from one stretch to the next.
    spacing: usize,
    /// The number of stretches, a power of two.
    pub ways: usize,
}

/// One whole block from each of some stretches, which takes as many tiles.
#[derive(Debug, Clone, Copy)]
pub struct Band {
    /// The index of the first block.
    pub first: usize,
    /// The blocks from one stretch to the next.
    pub spacing: usize,
    pub ways: usize,
}

impl Band {
    pub fn blocks(self) -> impl Iterator<Item = usize> {
        (0..self.ways).map(move |way| self.first + way * self.spacing)
    }

    pub fn tiles(self) -> impl DoubleEndedIterator<Item = Tile> + ExactSizeIterator {
        let Self { first, spacing, ways } = self;
        let tile = move |i| Tile {
            start: first * BLOCK + i * (BLOCK / ways),
            spacing: spacing * BLOCK,
            ways,
        };
        (0..ways).map(tile)
    }
}

impl Tile {
    /// The consecutive rows of the block of this index.
    pub fn block(index: usize) -> Self {
        Self { start: index * BLOCK, spacing: 0, ways: 1 }
    }

    #[inline(always)]
    pub fn position(self, lane: usize) -> usize {
        self.start + (lane & (self.ways - 1)) * self.spacing + (lane >> self.ways.trailing_zeros())
    }

    /// A value for each row, with `padding` past the end of the series.
    #[inline(always)]
    pub fn gather<T>(
        self,
        order: &Order,
        by_row: &[T],
        padding: f64,
        value: impl Fn(&T) -> f64,
    ) -> Lanes {
        let mut lanes = [padding; BLOCK];
        self.for_each_row(order, by_row.len(), |lane, row| lanes[lane] = value(&by_row[row]));
        lanes
    }

    /// Visits the lane and the row of each of its positions in a series of this length.
    #[inline(always)]
    pub fn for_each_row(self, order: &Order, len: usize, mut visit: impl FnMut(usize, usize)) {
        match (order, self.ways) {
            // Constant sizes let the compiler move whole vectors.
            (Order::Given, 1) if self.start + BLOCK <= len => self.for_each_position::<1>(visit),
            (Order::Given, 4) => self.for_each_position::<4>(visit),
            (Order::Given, 8) => self.for_each_position::<8>(visit),
            _ => {
                for lane in (0..BLOCK).take_while(|&lane| self.position(lane) < len) {
                    visit(lane, order.row(self.position(lane)));
                }
            }
        }
    }

    #[inline(always)]
    fn for_each_position<const WAYS: usize>(self, mut visit: impl FnMut(usize, usize)) {
        for way in 0..WAYS {
            for step in 0..BLOCK / WAYS {
                visit(step * WAYS + way, self.start + way * self.spacing + step);
            }
        }
    }
}

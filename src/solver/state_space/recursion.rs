//! The recursions behind one interface, compiled for the layouts that are worth it.

use std::sync::Arc;

use self::Square::{Full, Triangular};
use super::block::{Adjoints, Block};
use super::interpolate::{Queries, Sides, interpolate};
use super::layout::{Constants, Fixed, Layout, Link, Pattern};
use super::{backward, forward};
use crate::numerics::simd;

pub trait Recursion: Send + Sync {
    /// The length of a vector.
    fn vector_length(&self) -> usize;
    fn filter(&self, stationary: &[f64], state: &mut [f64], block: &mut Block);
    fn smooth(&self, state: &mut [f64], block: &mut Block, adjoints: Option<&mut Adjoints>);
    fn interpolate(
        &self,
        stationary: &[f64],
        queries: &mut Queries,
        first: usize,
        sides: &[Sides<'_>],
    );
}

impl<L: Layout + Send + Sync> Recursion for L {
    fn vector_length(&self) -> usize {
        self.width()
    }

    fn filter(&self, stationary: &[f64], state: &mut [f64], block: &mut Block) {
        simd::run(
            #[inline(always)]
            || forward::filter(self, stationary, state, block),
        );
    }

    fn smooth(&self, state: &mut [f64], block: &mut Block, adjoints: Option<&mut Adjoints>) {
        simd::run(
            #[inline(always)]
            || backward::smooth(self, state, block, adjoints),
        );
    }

    fn interpolate(
        &self,
        stationary: &[f64],
        queries: &mut Queries,
        first: usize,
        sides: &[Sides<'_>],
    ) {
        simd::run(
            #[inline(always)]
            || interpolate(self, stationary, queries, first, sides),
        );
    }
}

/// A process among the blocks on the diagonal of a layout.
#[derive(Clone, Copy)]
enum Square {
    Triangular(usize),
    Full(usize),
}

/// The links of a small matrix, as a constant can hold them.
struct Links {
    room: [Link; 16],
    len: usize,
}

impl Links {
    /// Those of these blocks, row by row.
    const fn of(squares: &[Square]) -> Self {
        let mut room = [Link { row: 0, column: 0, entry: 0 }; 16];
        let (mut square, mut start, mut len) = (0, 0, 0);
        while square < squares.len() {
            let (Triangular(size) | Full(size)) = squares[square];
            let mut cell = 0;
            while cell < size * size {
                let (row, column) = (start + cell / size, start + cell % size);
                if row <= column || matches!(squares[square], Full(_)) {
                    room[len] = Link { row, column, entry: len };
                    len += 1;
                }
                cell += 1;
            }
            (square, start) = (square + 1, start + size);
        }
        Self { room, len }
    }

    const fn as_slice(&self) -> &[Link] {
        self.room.split_at(self.len).0
    }
}

macro_rules! fixed_layouts {
    ($($name:ident: $states:literal states, [$($square:ident($size:literal)),+], observed $observed:expr;)+) => {
        $(struct $name;

        impl Constants<$states> for $name {
            const TRANSITIONS: &[Link] = Links::of(&[$($square($size)),+]).as_slice();
            const NOISE: &[Link] = Links::of(&[$(Full($size)),+]).as_slice();
            const OBSERVED: &[usize] = &$observed;
        })+

        /// The recursions with constant sizes, if the pattern has them.
        pub fn unrolled(pattern: &Pattern) -> Option<Arc<dyn Recursion>> {
            $(if let Some(layout) = Fixed::<$name, $states>::of(pattern) {
                return Some(Arc::new(layout));
            })+
            None
        }
    };
}

// Each costs compile time, so these are only the Matérns, the default fit's sum, and oscillators.
fixed_layouts! {
    Half: 1 states, [Triangular(1)], observed [0];
    ThreeHalves: 2 states, [Triangular(2)], observed [0];
    FiveHalves: 3 states, [Triangular(3)], observed [0];
    SevenHalves: 4 states, [Triangular(4)], observed [0];
    SmoothAndRough: 4 states, [Triangular(3), Triangular(1)], observed [0, 3];
    OneOscillator: 2 states, [Full(2)], observed [0];
    TwoOscillators: 4 states, [Full(2), Full(2)], observed [0, 2];
}

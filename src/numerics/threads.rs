//! Work shared out over the caller's rayon pool.
//!
//! Work is always cut into the same pieces and their results come back in order, so no result
//! depends on the number of threads.

use std::ops::Range;

use faer::MatMut;
use rayon::prelude::*;

/// Whether a job is worth waking other threads for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    One,
    Pool,
}

impl Threads {
    /// The choice for a job that takes as long as this many floating-point operations.
    pub fn for_flops(flops: f64) -> Self {
        if flops > 2e7 && rayon::current_num_threads() > 1 { Self::Pool } else { Self::One }
    }

    /// Runs `job` inside the pool, from where handing out pieces costs far less.
    pub fn enter<T: Send>(self, job: impl FnOnce() -> T + Send) -> T {
        match self {
            Self::One => job(),
            Self::Pool => rayon::scope(|_| job()),
        }
    }

    /// The results of two jobs.
    pub fn join<A: Send, B: Send>(
        self,
        a: impl FnOnce() -> A + Send,
        b: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        match self {
            Self::One => (a(), b()),
            Self::Pool => rayon::join(a, b),
        }
    }

    /// The result of `work` on each piece.
    pub fn map<Piece: Send, T: Send>(
        self,
        pieces: impl IntoIterator<Item = Piece>,
        work: impl Fn(Piece) -> T + Send + Sync,
    ) -> Vec<T> {
        match self {
            Self::One => pieces.into_iter().map(work).collect(),
            Self::Pool => {
                Vec::from_iter(pieces).into_par_iter().with_max_len(1).map(work).collect()
            }
        }
    }
}

/// `range` cut into consecutive pieces of `size`, the last one shorter.
pub fn pieces(range: Range<usize>, size: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// Some consecutive rows or columns of a matrix.
pub struct Band<'a> {
    pub range: Range<usize>,
    pub entries: MatMut<'a, f64>,
}

/// `matrix` cut into bands of `height` rows.
pub fn row_bands(matrix: MatMut<'_, f64>, height: usize) -> impl Iterator<Item = Band<'_>> {
    let ranges = pieces(0..matrix.nrows(), height);
    let mut rest = Some(matrix);
    ranges.filter_map(move |range| {
        let (entries, below) = rest.take()?.split_at_row_mut(range.len());
        rest = Some(below);
        Some(Band { range, entries })
    })
}

/// `matrix` cut into bands of `width` columns.
pub fn column_bands(matrix: MatMut<'_, f64>, width: usize) -> impl Iterator<Item = Band<'_>> {
    row_bands(matrix.transpose_mut(), width)
        .map(|Band { range, entries }| Band { range, entries: entries.transpose_mut() })
}

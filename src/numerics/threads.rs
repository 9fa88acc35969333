//! Work shared out over the caller's rayon pool.
//!
//! Work is always cut into the same pieces and their results come back in order, so no result
//! depends on the number of threads.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;

use faer::MatMut;
use rayon::prelude::*;

use crate::memory::MemoryLimit;

thread_local! {
    /// Whether this thread is inside [`once`].
    static IS_AWAITED: Cell<bool> = const { Cell::new(false) };
}

/// The value of a cell that several threads may ask for at once.
///
/// `compute` runs on one thread. If it waited for the pool, that thread could take up a job that
/// asks for the same cell, and would then wait for itself.
pub fn once<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get_or_init(|| {
        let _restore = RestoreAwaited(IS_AWAITED.replace(true));
        compute()
    })
}

/// Puts the flag back even if a custom kernel panics, as the caller may catch that and go on.
struct RestoreAwaited(bool);

impl Drop for RestoreAwaited {
    fn drop(&mut self) {
        IS_AWAITED.set(self.0);
    }
}

/// Whether a job is worth waking other threads for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    One,
    Pool,
}

impl Threads {
    /// The choice for a job that takes as long as this many floating-point operations.
    pub fn for_flops(flops: f64) -> Self {
        let pays = flops > 2e7 && rayon::current_num_threads() > 1;
        if pays && !IS_AWAITED.get() { Self::Pool } else { Self::One }
    }

    /// The same, or one if the threads could not each hold this many `f64`s within the limit.
    pub fn within(self, limit: MemoryLimit, values: f64) -> Self {
        let fits = || limit.holds(8.0 * values * rayon::current_num_threads() as f64);
        if self == Self::Pool && fits() { Self::Pool } else { Self::One }
    }

    /// Runs `job` inside the pool, from where handing out pieces costs far less.
    pub fn enter<T: Send>(self, job: impl FnOnce() -> T + Send) -> T {
        match self {
            Self::One => job(),
            Self::Pool => {
                let mut result = None;
                enter_pool(Box::new(|| result = Some(job())));
                result.expect("the job has run")
            }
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
            Self::Pool => {
                let (mut first, mut second) = (None, None);
                join_in_pool(Box::new(|| first = Some(a())), Box::new(|| second = Some(b())));
                first.zip(second).expect("both jobs have run")
            }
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
                let (pieces, work) = (Vec::from_iter(pieces), &work);
                let mut results = Vec::new();
                results.resize_with(pieces.len(), || None);
                let mut jobs: Vec<Job<'_>> = Vec::with_capacity(pieces.len());
                for (piece, result) in pieces.into_iter().zip(&mut results) {
                    jobs.push(Box::new(move || *result = Some(work(piece))));
                }
                run_in_pool(jobs);
                results.into_iter().map(|result| result.expect("every job has run")).collect()
            }
        }
    }
}

/// Jobs reach rayon in this one type. A copy of it for each closure would be a sixth of the code.
type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

fn enter_pool(job: Job<'_>) {
    rayon::scope(|_| job());
}

fn join_in_pool(a: Job<'_>, b: Job<'_>) {
    rayon::join(a, b);
}

fn run_in_pool(jobs: Vec<Job<'_>>) {
    jobs.into_par_iter().with_max_len(1).for_each(|job| job());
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

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn a_thread_uses_the_pool_again_after_a_panic() {
        let for_large_job = || Threads::for_flops(1e12);
        rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(|| {
            let cell = OnceLock::new();
            assert!(catch_unwind(|| once(&cell, || panic!("in a kernel"))).is_err());
            assert_eq!(for_large_job(), Threads::Pool);
            assert_eq!(*once(&cell, for_large_job), Threads::One);
        });
    }
}

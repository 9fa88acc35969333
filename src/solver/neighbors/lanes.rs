//! Several small linear systems solved at once, one in each lane of a vector.
//!
//! A matrix of thirty rows is too small for vectors along its columns: every step waits for the last.

use std::array::from_fn;

use crate::numerics::simd;

pub const LANES: usize = 8;

/// One entry of each system, in one cache line.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    #[inline(always)]
    fn map(self, work: impl Fn(f64) -> f64) -> Self {
        let mut result = self;
        for lane in 0..LANES {
            result.0[lane] = work(self.0[lane]);
        }
        result
    }

    #[inline(always)]
    fn times(mut self, other: &Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] *= other.0[lane];
        }
        self
    }

    #[inline(always)]
    fn subtract_product(&mut self, a: &Self, b: &Self) {
        for lane in 0..LANES {
            self.0[lane] -= a.0[lane] * b.0[lane];
        }
    }
}

/// The lower triangle of a symmetric matrix A, with the right-hand sides as further rows below it.
pub struct Systems {
    size: usize,
    height: usize,
    /// Column after column, each from its diagonal down.
    entries: Vec<Lanes>,
}

impl Systems {
    pub fn new(size: usize, sides: usize) -> Self {
        let mut systems = Self { size, height: size + sides, entries: Vec::new() };
        systems.entries = vec![Lanes::default(); systems.start(size)];
        systems
    }

    #[inline(always)]
    fn start(&self, column: usize) -> usize {
        column * (2 * self.height + 1 - column) / 2
    }

    /// Column `j`, from its diagonal down.
    #[inline(always)]
    pub fn column_mut(&mut self, j: usize) -> &mut [Lanes] {
        let start = self.start(j);
        &mut self.entries[start..][..self.height - j]
    }

    /// Entry `i` of a right-hand side, or of its solution.
    #[inline(always)]
    pub fn side(&self, side: usize, i: usize) -> &Lanes {
        &self.entries[self.start(i) + self.size + side - i]
    }

    /// Replaces each right-hand side r by A⁻¹r, and returns rᵀA⁻¹r of the first. That is not finite
    /// where A is not positive definite.
    pub fn solve(&mut self) -> Lanes {
        simd::run(
            #[inline(always)]
            || {
                let mut negated_form = Lanes::default();
                for j in 0..self.size {
                    self.eliminate(j);
                    negated_form.subtract_product(self.side(0, j), self.side(0, j));
                }
                for j in (0..self.size).rev() {
                    self.substitute(j);
                }
                negated_form.map(|form| -form)
            },
        )
    }

    /// Column `j` of the Cholesky factor, with the reciprocal on its diagonal.
    #[inline(always)]
    fn eliminate(&mut self, j: usize) {
        let done = self.subtract_earlier::<8>(j, 0);
        let done = self.subtract_earlier::<4>(j, done);
        let done = self.subtract_earlier::<2>(j, done);
        self.subtract_earlier::<1>(j, done);
        let column = self.column_mut(j);
        let reciprocal = column[0].map(|pivot| 1.0 / pivot.sqrt());
        for entry in column.iter_mut() {
            *entry = std::hint::black_box(entry.times(&reciprocal));
        }
        column[0] = reciprocal;
    }

    /// Updates whole strips of column `j` from `done` on, in registers. Returns the first row left.
    #[inline(always)]
    fn subtract_earlier<const STRIP: usize>(&mut self, j: usize, mut done: usize) -> usize {
        let (start, height) = (self.start(j), self.height);
        let (earlier, column) = self.entries.split_at_mut(start);
        while done + STRIP <= height - j {
            let mut sums: [Lanes; STRIP] = from_fn(|i| column[done + i]);
            let mut beside = j;
            for k in 0..j {
                let (factor, strip) = (&earlier[beside], &earlier[beside + done..][..STRIP]);
                for i in 0..STRIP {
                    sums[i].subtract_product(&strip[i], factor);
                }
                beside += height - k - 1;
            }
            column[done..][..STRIP].copy_from_slice(&sums);
            done += STRIP;
        }
        done
    }

    /// Entry `j` of each solution, from the later ones.
    #[inline(always)]
    fn substitute(&mut self, j: usize) {
        let (start, size, height) = (self.start(j), self.size, self.height);
        for row in size..height {
            let mut sum = self.entries[start + row - j];
            // The entry found last comes last, so that the sum need not wait for it.
            for i in (j + 1..size).rev() {
                sum.subtract_product(&self.entries[start + i - j], self.side(row - size, i));
            }
            self.entries[start + row - j] = sum.times(&self.entries[start]);
        }
    }
}

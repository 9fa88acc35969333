//! Loops over long vectors, and the factorisation of small symmetric matrices.

use crate::numerics::simd::add_scaled;

/// Independent accumulators, which let the compiler vectorise a reduction.
const LANES: usize = 8;

#[inline]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b.as_chunks::<LANES>();
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    if a_chunks.is_empty() { rest } else { rest + dot_chunks(a_chunks, b_chunks) }
}

fn dot_chunks(a: &[[f64; LANES]], b: &[[f64; LANES]]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum()
}

/// The largest magnitude. Ignores NaN.
pub(super) fn max_norm(values: &[f64]) -> f64 {
    let larger =
        |largest: f64, value: &f64| if value.abs() > largest { value.abs() } else { largest };
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut largest = [0.0; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            largest[lane] = larger(largest[lane], &chunk[lane]);
        }
    }
    largest.iter().chain(rest).fold(0.0, larger)
}

/// The Euclidean length, even where the squares overflow or underflow.
pub(super) fn norm(values: &[f64]) -> f64 {
    let squared = dot(values, values);
    if squared.is_normal() {
        return squared.sqrt();
    }
    let largest = max_norm(values).max(f64::MIN_POSITIVE);
    largest * values.iter().map(|value| (value / largest).powi(2)).sum::<f64>().sqrt()
}

pub(super) fn all_finite(values: &[f64]) -> bool {
    // No early exit, so that it vectorises.
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}

/// Rounding has cost the quadratic model its positive definiteness.
#[derive(Debug)]
pub(super) struct Indefinite;

/// A factorisation LDLᵀ without pivoting, whose storage is reused from one matrix to the next.
#[derive(Debug, Default)]
pub(super) struct Ldl {
    /// The columns of the unit lower triangle L, each padded to full length.
    columns: Vec<f64>,
    inverse_pivots: Vec<f64>,
}

impl Ldl {
    /// Factorises the matrix whose lower triangle is `entry(row, column)`. The first `negative`
    /// pivots must be negative and the others positive.
    pub fn factorize(
        &mut self,
        size: usize,
        negative: usize,
        entry: impl Fn(usize, usize) -> f64,
    ) -> Result<(), Indefinite> {
        self.inverse_pivots.clear();
        self.columns.resize(size * size, 0.0);
        for column in 0..size {
            for row in column..size {
                self.columns[column * size + row] = entry(row, column);
            }
        }
        for index in 0..size {
            let (done, remaining) = self.columns.split_at_mut((index + 1) * size);
            let column = &mut done[index * size..];
            let inverse = column[index].recip();
            if !inverse.is_normal() || (inverse < 0.0) != (index < negative) {
                return Err(Indefinite);
            }
            for (later, target) in (index + 1..).zip(remaining.chunks_exact_mut(size)) {
                let multiplier = column[later] * inverse;
                add_scaled(&mut target[later..], -multiplier, &column[later..]);
                column[later] = multiplier;
            }
            self.inverse_pivots.push(inverse);
        }
        Ok(())
    }

    /// Replaces the right-hand side by the solution.
    pub fn solve(&self, vector: &mut [f64]) {
        let size = vector.len();
        let below_diagonal = |index: usize| &self.columns[index * size..][index + 1..size];
        for index in 0..size {
            let (solved, rest) = vector.split_at_mut(index + 1);
            add_scaled(rest, -solved[index], below_diagonal(index));
        }
        for index in (0..size).rev() {
            vector[index] = vector[index] * self.inverse_pivots[index]
                - dot(below_diagonal(index), &vector[index + 1..]);
        }
    }
}

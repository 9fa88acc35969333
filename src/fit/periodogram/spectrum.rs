//! Fourier sums over uneven times, at many even frequencies in n + m log m steps.
//!
//! Each value is spread over an even grid by a Gaussian. A fast Fourier transform of the grid then
//! gives the sums times that Gaussian's transform, which is divided out (Dutt and Rokhlin 1993).

use std::f64::consts::{PI, TAU};

use nalgebra::Complex;

use crate::numerics::simd;

/// The grid points that a value reaches. The error is then about a millionth of Σ|value|.
const REACH: usize = 12;

/// The Gaussian's variance in squared grid steps, at which cutting it off and aliasing err alike.
const VARIANCE: f64 = REACH as f64 / (3.0 * PI);

/// Σ value · e^(2πi (first + k) time) for each k below `count`. Times must be from 0 to 1.
pub fn fourier_sums(
    rows: impl Iterator<Item = (f64, f64)>,
    first: usize,
    count: usize,
) -> Vec<Complex<f64>> {
    let (size, middle) = ((2 * count).max(REACH).next_power_of_two(), count / 2);
    // The extra points wrap around, and the grid starts half a reach before time 0.
    let mut grid = vec![Complex::ZERO; size + REACH];
    simd::run_with_math(
        #[inline(always)]
        |math| {
            for (time, value) in rows {
                // Turning each value makes the middle frequency 0, where the grid is most accurate.
                let angle = math.half_angle((first as f64 + middle as f64) * time);
                let value = Complex::new(angle.whole_cos(), angle.whole_sin()) * value;
                let place = time * size as f64;
                let start = (place as usize).min(size);
                let centre = place - start as f64 + (REACH / 2 - 1) as f64;
                let mut weights = [0.0; REACH];
                for (i, weight) in weights.iter_mut().enumerate() {
                    *weight =
                        math.exp((i as f64 - centre) * (i as f64 - centre) * (-0.5 / VARIANCE));
                }
                for (point, weight) in grid[start..][..REACH].iter_mut().zip(weights) {
                    *point += value * weight;
                }
            }
        },
    );
    for (i, wrapped) in grid.split_off(size).into_iter().enumerate() {
        grid[i] += wrapped;
    }
    grid.rotate_left(REACH / 2 - 1);
    transform(&mut grid);
    let sum = |k: usize| {
        let angle = TAU * (k as f64 - middle as f64) / size as f64;
        let gaussian = (TAU * VARIANCE).sqrt() * (-0.5 * VARIANCE * angle * angle).exp();
        let index = (k + size - middle) % size;
        grid[index.reverse_bits() >> (usize::BITS - size.ilog2())] / gaussian
    };
    (0..count).map(sum).collect()
}

/// Replaces x by Σⱼ xⱼ e^(2πijk/n) for each k, in the order of k's reversed bits. n is a power of 2.
fn transform(values: &mut [Complex<f64>]) {
    let turn = |j: usize| {
        let (sin, cos) = (TAU * j as f64 / values.len() as f64).sin_cos();
        Complex::new(cos, sin)
    };
    let mut turns = Vec::from_iter((0..values.len() / 2).map(turn));
    while !turns.is_empty() {
        for run in values.chunks_exact_mut(2 * turns.len()) {
            let (low, high) = run.split_at_mut(turns.len());
            for ((low, high), turn) in low.iter_mut().zip(high).zip(&turns) {
                (*low, *high) = (*low + *high, (*low - *high) * turn);
            }
        }
        turns = turns.chunks_exact(2).map(|pair| pair[0]).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_match_their_definition() {
        let rows = (0..=50).map(|i| ((f64::from(i) / 50.0).powi(2), f64::from(i).sin()));
        for (first, count) in [(0, 1), (3, 7), (1000, 256)] {
            for (k, sum) in fourier_sums(rows.clone(), first, count).into_iter().enumerate() {
                let angle = |time| TAU * (first + k) as f64 * time;
                let term = |(time, value)| {
                    Complex::new(f64::cos(angle(time)), f64::sin(angle(time))) * value
                };
                let error: Complex<f64> = sum - rows.clone().map(term).sum::<Complex<f64>>();
                assert!(error.norm_sqr().sqrt() < 1e-4, "{first} + {k}: {error}");
            }
        }
    }
}

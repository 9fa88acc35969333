//! The vector loops over the pairs of a tile that the built-in kernels share.

use super::Points;
use crate::numerics::simd::{self, Math};

/// tile(i, j) ← Σₖ term(aᵢₖ, bⱼₖ, scale(k)).
#[inline(always)]
pub fn sum_over_coordinates(
    a: Points<'_>,
    b: Points<'_>,
    tile: &mut [f64],
    scale: impl Fn(usize) -> f64 + Copy,
    term: impl Fn(f64, f64, f64, Math) -> f64 + Copy,
) {
    simd::run_with_math(
        #[inline(always)]
        move |math| {
            let done = fill_strips::<32>(a, b, tile, 0, scale, term, math);
            let done = fill_strips::<8>(a, b, tile, done, scale, term, math);
            fill_strips::<1>(a, b, tile, done, scale, term, math);
        },
    );
}

/// Fills whole strips of rows from `start` on, summing in registers. Returns the first row left.
#[inline(always)]
fn fill_strips<const HEIGHT: usize>(
    a: Points<'_>,
    b: Points<'_>,
    tile: &mut [f64],
    mut start: usize,
    scale: impl Fn(usize) -> f64 + Copy,
    term: impl Fn(f64, f64, f64, Math) -> f64 + Copy,
    math: Math,
) -> usize {
    while start + HEIGHT <= a.len() {
        for j in 0..b.len() {
            let mut sums = [0.0; HEIGHT];
            for k in 0..a.dimensions().min(b.dimensions()) {
                let (a, b, scale) =
                    (&a.coordinate(k)[start..][..HEIGHT], b.coordinate(k)[j], scale(k));
                for i in 0..HEIGHT {
                    sums[i] += term(a[i], b, scale, math);
                }
            }
            tile[j * a.len() + start..][..HEIGHT].copy_from_slice(&sums);
        }
        start += HEIGHT;
    }
    start
}

/// Σᵢⱼ term(tile(i, j), aᵢ − bⱼ), along one coordinate.
#[inline(always)]
pub fn sum_over_pairs(
    a: &[f64],
    b: &[f64],
    tile: &[f64],
    term: impl Fn(f64, f64) -> f64 + Copy,
) -> f64 {
    let mut start = 0;
    sum_strips::<32>(a, b, tile, &mut start, term)
        + sum_strips::<8>(a, b, tile, &mut start, term)
        + sum_strips::<1>(a, b, tile, &mut start, term)
}

#[inline(always)]
fn sum_strips<const HEIGHT: usize>(
    a: &[f64],
    b: &[f64],
    tile: &[f64],
    start: &mut usize,
    term: impl Fn(f64, f64) -> f64 + Copy,
) -> f64 {
    if *start + HEIGHT > a.len() {
        return 0.0;
    }
    let mut sums = [0.0; HEIGHT];
    while *start + HEIGHT <= a.len() {
        let strip = &a[*start..][..HEIGHT];
        for (j, b) in b.iter().enumerate() {
            let entries = &tile[j * a.len() + *start..][..HEIGHT];
            for i in 0..HEIGHT {
                sums[i] += term(entries[i], strip[i] - b);
            }
        }
        *start += HEIGHT;
    }
    if HEIGHT == 1 { sums[0] } else { simd::total(sums) }
}

/// tile(i, j) ← entry(aᵢ, bⱼ) along one column. Points that lack it get NaN, as from any kernel.
pub fn fill_along(
    a: Points<'_>,
    b: Points<'_>,
    column: usize,
    tile: &mut [f64],
    entry: impl Fn(f64, f64) -> f64,
) {
    if column >= a.dimensions().min(b.dimensions()) {
        return tile.fill(f64::NAN);
    }
    let (a, b) = (a.coordinate(column), b.coordinate(column));
    simd::run(
        #[inline(always)]
        move || {
            for (entries, &b) in tile.chunks_mut(a.len().max(1)).zip(b) {
                for (out, &a) in entries.iter_mut().zip(a) {
                    *out = entry(a, b);
                }
            }
        },
    );
}

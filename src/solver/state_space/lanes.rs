//! One quantity for each row of a block, which is the unit of all vector code here.

use crate::numerics::simd;

/// The rows of a block. Its tables fit the first-level cache, and one state is stored for each.
pub const BLOCK: usize = 64;

pub type Lanes = [f64; BLOCK];

pub fn table(entries: usize) -> Vec<Lanes> {
    vec![[0.0; BLOCK]; entries]
}

/// Adds the product of each of `left` with each of `right` to `out`, in the Kronecker order.
pub fn add_outer_product(out: &mut [Lanes], left: &[Lanes], right: &[Lanes]) {
    simd::run(
        #[inline(always)]
        || {
            for (out, left) in out.chunks_exact_mut(right.len()).zip(left) {
                for (out, right) in out.iter_mut().zip(right) {
                    add_product(out, left, right);
                }
            }
        },
    );
}

/// Adds the derivative of such a product, given its two factors and their derivatives.
pub fn add_product_rule(out: &mut [Lanes], values: &[Vec<Lanes>; 2], slopes: &[Vec<Lanes>; 2]) {
    add_outer_product(out, &slopes[0], &values[1]);
    add_outer_product(out, &values[0], &slopes[1]);
}

/// From weights for the entries of such a product, those for `left` and those for `right`.
pub fn factor_weights(weights: &[Lanes], left: &[Lanes], right: &[Lanes]) -> [Vec<Lanes>; 2] {
    let (mut of_left, mut of_right) = (table(left.len()), table(right.len()));
    simd::run(
        #[inline(always)]
        || {
            for (i, weights) in weights.chunks_exact(right.len()).enumerate() {
                for (j, weights) in weights.iter().enumerate() {
                    add_product(&mut of_left[i], weights, &right[j]);
                    add_product(&mut of_right[j], weights, &left[i]);
                }
            }
        },
    );
    [of_left, of_right]
}

#[inline(always)]
pub fn add_product(out: &mut Lanes, a: &Lanes, b: &Lanes) {
    for i in 0..BLOCK {
        out[i] += a[i] * b[i];
    }
}

/// Lanes from their index. Unlike `array::from_fn`, this is sure to be inlined.
#[inline(always)]
pub fn lanes(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; BLOCK];
    for (i, lane) in lanes.iter_mut().enumerate() {
        *lane = value(i);
    }
    lanes
}

//! The mean and the variance in the units of y of a normal distribution on the transformed scale.
//!
//! The identity and the logarithm have closed forms. The fitted transform is integrated by the
//! trapezoidal rule, which for a smooth function under a normal weight is exact to rounding.

use std::array;
use std::f64::consts::TAU;
use std::sync::LazyLock;

use crate::data::Limits;
use crate::model::{Asinh, FittedTransform, Map};
use crate::numerics::simd::{self, Math};
use crate::numerics::special::normal_below;

/// Every half deviation, to eight on either side.
const NODES: usize = 33;

fn node(i: usize) -> f64 {
    0.5 * i as f64 - 8.0
}

static WEIGHTS: LazyLock<[f64; NODES]> =
    LazyLock::new(|| array::from_fn(|i| 0.5 * (-0.5 * node(i).powi(2)).exp() / TAU.sqrt()));

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moments {
    pub mean: f64,
    pub variance: f64,
}

/// y at each node, less the origin.
fn at_nodes(Asinh { width, limit, .. }: Asinh, location: f64, deviation: f64) -> [f64; NODES] {
    let mut values = array::from_fn(|i| location + deviation * node(i));
    simd::update(
        &mut values,
        #[inline(always)]
        |z, math: Math| {
            let within = z.max(-limit).min(limit);
            let rising = math.exp(within);
            let falling = 1.0 / rising;
            0.5 * width * (rising - falling + (z - within) * (rising + falling))
        },
    );
    values
}

pub fn of_normal(transform: FittedTransform, location: f64, variance: f64) -> Moments {
    match transform.0 {
        Map::Identity => Moments { mean: location, variance },
        Map::Log => {
            let mean = (location + 0.5 * variance).exp();
            Moments { mean, variance: mean * mean * variance.exp_m1() }
        }
        Map::Asinh(asinh) => {
            let values = at_nodes(asinh, location, variance.sqrt());
            let mean = simd::dot(&values, &*WEIGHTS);
            let variance =
                simd::sum_pairs(&values, &*WEIGHTS, |y, weight| weight * (y - mean).powi(2));
            Moments { mean: asinh.origin + mean, variance }
        }
    }
}

/// The same if what would lie beyond the range is at its limit. The kinks there call for Simpson's rule.
pub fn within(range: Limits, transform: FittedTransform, location: f64, variance: f64) -> Moments {
    const STEPS: usize = 32;
    const REACH: f64 = 6.0;
    if range.are_open() {
        return of_normal(transform, location, variance);
    }
    let deviation = variance.sqrt();
    let [least, most] =
        [range.lower, range.upper].map(|limit| (transform.forward(limit) - location) / deviation);
    if deviation == 0.0 || (least < -REACH && most > REACH) {
        let Moments { mean, variance } = of_normal(transform, location, variance);
        return Moments { mean: range.nearest(mean), variance };
    }
    // Sums about the median lose no digits to an offset.
    let (median, mut sums) = (range.nearest(transform.inverse(location)), [0.0; 2]);
    let mut add = |probability: f64, y: f64| {
        let gap = y - median;
        sums = [sums[0] + probability * gap, sums[1] + probability * gap * gap];
    };
    for (limit, score) in [(range.lower, least), (range.upper, -most)] {
        if limit.is_finite() {
            add(normal_below(score), limit);
        }
    }
    let (first, last) = (least.max(most.min(0.0) - REACH), most.min(least.max(0.0) + REACH));
    let step = (last - first) / STEPS as f64;
    for node in 0..=STEPS {
        let score = first + step * node as f64;
        let weight = if node % STEPS == 0 { 1.0 } else { [2.0, 4.0][node % 2] };
        let density = Math::default().exp(-0.5 * score * score) / TAU.sqrt();
        add(
            weight * step / 3.0 * density,
            range.nearest(transform.inverse(location + deviation * score)),
        );
    }
    Moments { mean: median + sums[0], variance: (sums[1] - sums[0] * sums[0]).max(0.0) }
}

impl Moments {
    /// Of parts with these probabilities, by West's running update, which subtracts no large squares.
    pub fn mixture(parts: impl Iterator<Item = (f64, Self)>) -> Self {
        let (mut total, mut all) = (0.0, Self { mean: 0.0, variance: 0.0 });
        for (probability, part) in parts.filter(|(probability, _)| *probability != 0.0) {
            let (gap, share) = (part.mean - all.mean, probability / (total + probability));
            all.variance += probability * part.variance + total * share * gap * gap;
            (all.mean, total) = (all.mean + share * gap, total + probability);
        }
        all
    }
}

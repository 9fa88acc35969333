//! Means, variances and covariances in the units of y, from normal ones on the transformed scale.
//!
//! The identity and the logarithm have closed forms. The fitted transform is integrated by the
//! trapezoidal rule, which for a smooth function under a normal weight is exact to rounding.

use std::array;
use std::f64::consts::TAU;
use std::sync::LazyLock;

use nalgebra::DMatrix;

use crate::model::{Asinh, FittedTransform, Map, Response, Scale};
use crate::numerics::simd::{self, Math};

/// Every half deviation, to eight on either side.
const NODES: usize = 33;

/// The terms of Mehler's series for a covariance. The fitted transform leaves little to later ones.
const HERMITE_TERMS: usize = 14;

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

fn of_normal(transform: FittedTransform, location: f64, deviation: f64) -> Moments {
    let variance = deviation * deviation;
    match transform.0 {
        Map::Identity => Moments { mean: location, variance },
        Map::Log => {
            let mean = (location + 0.5 * variance).exp();
            Moments { mean, variance: mean * mean * variance.exp_m1() }
        }
        Map::Asinh(asinh) => {
            let values = at_nodes(asinh, location, deviation);
            let mean = simd::dot(&values, &*WEIGHTS);
            let variance =
                simd::sum_pairs(&values, &*WEIGHTS, |y, weight| weight * (y - mean).powi(2));
            Moments { mean: asinh.origin + mean, variance }
        }
    }
}

pub fn moments(Response { transform, tails }: Response, location: f64, variance: f64) -> Moments {
    if transform.is_identity() {
        return Moments { mean: location, variance: variance * tails.variance() };
    }
    // West's running update, which subtracts no large squares.
    let (mut total, mut all) = (0.0, Moments { mean: 0.0, variance: 0.0 });
    for Scale { probability, factor } in tails.scales() {
        let part = of_normal(transform, location, factor * variance.sqrt());
        let (gap, share) = (part.mean - all.mean, probability / (total + probability));
        all.variance += probability * part.variance + total * share * gap * gap;
        (all.mean, total) = (all.mean + share * gap, total + probability);
    }
    all
}

/// The covariance of y, where the transformed values have this one.
pub fn covariance(response: Response, locations: &[f64], normal: &DMatrix<f64>) -> DMatrix<f64> {
    let (Response { transform, tails }, count) = (response, locations.len());
    if transform.is_identity() {
        return normal * tails.variance();
    }
    let overall =
        Vec::from_iter((0..count).map(|i| moments(response, locations[i], normal[(i, i)])));
    let deviations = normal.map_diagonal(f64::sqrt);
    let mut covariance = DMatrix::zeros(count, count);
    for Scale { probability, factor } in tails.scales() {
        let means = Vec::from_iter(
            (0..count).map(|i| of_normal(transform, locations[i], factor * deviations[i]).mean),
        );
        let series = match transform.0 {
            Map::Asinh(asinh) => {
                (0..count).map(|i| hermite(asinh, locations[i], factor * deviations[i])).collect()
            }
            _ => Vec::new(),
        };
        for (i, j) in (0..count).flat_map(|j| (j + 1..count).map(move |i| (i, j))) {
            let within = if series.is_empty() {
                means[i] * means[j] * (factor * factor * normal[(i, j)]).exp_m1()
            } else {
                let correlation =
                    normal[(i, j)] / (deviations[i] * deviations[j]).max(f64::MIN_POSITIVE);
                let terms = series[i].iter().zip(&series[j]);
                terms.rfold(0.0, |sum, (a, b)| (sum + a * b) * correlation.clamp(-1.0, 1.0))
            };
            let between = (means[i] - overall[i].mean) * (means[j] - overall[j].mean);
            covariance[(i, j)] += probability * (within + between);
        }
    }
    (0..count).for_each(|i| covariance[(i, i)] = overall[i].variance);
    covariance.fill_upper_triangle_with_lower_triangle();
    covariance
}

/// The coefficients of y in the orthonormal Hermite polynomials, from the first on.
fn hermite(asinh: Asinh, location: f64, deviation: f64) -> [f64; HERMITE_TERMS] {
    let (values, mut coefficients) = (at_nodes(asinh, location, deviation), [0.0; HERMITE_TERMS]);
    for (i, value) in values.iter().enumerate() {
        let (mut lower, mut polynomial) = (1.0, node(i));
        for (coefficient, order) in coefficients.iter_mut().zip((1..).map(f64::from)) {
            *coefficient += WEIGHTS[i] * (value - values[NODES / 2]) * polynomial;
            (lower, polynomial) =
                (polynomial, (node(i) * polynomial - order.sqrt() * lower) / (order + 1.0).sqrt());
        }
    }
    coefficients
}

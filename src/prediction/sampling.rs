//! Seeded draws from a multivariate normal distribution.
//!
//! A draw must move only a little when the covariance does. So a draw takes the same normal numbers
//! whatever the numerical rank, and no choice of pivot hangs on a last digit.

use faer::Mat;
use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

use crate::data::column;
use crate::error::{Result, require_computed};
use crate::kernel::Variance;
use crate::model::Response;
use crate::numerics::cholesky;
use crate::numerics::matrix::{self, column_mut, set_product, view};
use crate::numerics::pivoted::{Candidate, Pivoted, ROUNDING};
use crate::numerics::threads::{Threads, row_bands};

/// A pivot with this share of its scale is far above rounding error, so it needs no reordering.
const SAFE_PIVOT: f64 = 1e-10;

/// An independent sequence of standard normal numbers for each index.
pub fn normal_sequences(seed: u64) -> impl FnMut(usize) -> f64 {
    let (mut seeds, mut sequences) = (Xoshiro256PlusPlus::seed_from_u64(seed), Vec::new());
    move |index| {
        while sequences.len() <= index {
            sequences.push(Xoshiro256PlusPlus::seed_from_u64(seeds.random()));
        }
        StandardNormal.sample(&mut sequences[index])
    }
}

/// For each point, what the rounding error of a posterior covariance is in proportion to.
pub fn rounding_scales(covariance: &DMatrix<f64>, prior: &[Variance]) -> Vec<f64> {
    prior.iter().enumerate().map(|(i, prior)| prior.signal.max(covariance[(i, i)])).collect()
}

/// `count` draws with mean zero, one in each column. The covariance is `off_diagonal` with these
/// `variances` on its diagonal.
pub fn draw(
    off_diagonal: &DMatrix<f64>,
    variances: &DVector<f64>,
    prior: &[Variance],
    count: usize,
    seed: u64,
) -> DMatrix<f64> {
    let (points, scales) = (variances.len(), rounding_scales(off_diagonal, prior));
    // Bit-reversed order spreads the first pivots over a grid.
    let mut order = Vec::from_iter(0..points);
    order.sort_unstable_by_key(|point| point.reverse_bits());
    let fill_column = |j: usize, first: usize, out: &mut [f64]| {
        let from = column(off_diagonal, order[j]);
        out[first..]
            .iter_mut()
            .zip(&order[first..])
            .for_each(|(entry, &other)| *entry = from[other]);
        out[j] = variances[order[j]];
    };
    let threads = Threads::for_flops((points as f64).powi(2) * (points + count) as f64);
    let mut root = Mat::zeros(points, points);
    (0..points).for_each(|j| fill_column(j, j, column_mut(root.as_mut(), j)));
    let floors = Vec::from_iter(order.iter().map(|&point| SAFE_PIVOT * scales[point]));
    let is_triangular =
        threads.enter(|| cholesky::factorize(root.as_mut(), &floors, threads)).is_ok();
    if is_triangular {
        (1..points).for_each(|j| column_mut(root.as_mut(), j)[..j].fill(0.0));
    } else {
        // Uneven weights break the ties of a symmetric grid.
        let mut pivoted = Pivoted::new(&Vec::from_iter(order.iter().map(|&point| Candidate {
            variance: variances[point],
            floor: ROUNDING * scales[point],
            weight: 1.0 + 0.1 * (point as f64).sin(),
        })));
        pivoted.grow(usize::MAX, |j, out| fill_column(j, 0, out));
        root = pivoted.factor().to_owned();
    }

    let normals =
        StandardNormal.sample_iter(Xoshiro256PlusPlus::seed_from_u64(seed)).take(points * count);
    let mut draws = DMatrix::from_vec(points, count, normals.collect());
    let mut scattered = Mat::zeros(points, count);
    threads.map(row_bands(scattered.as_mut(), 96), |band| {
        let used = ..if is_triangular { band.range.end } else { root.ncols() };
        set_product(band.entries, 1.0, root.get(band.range, used), view(&draws).get(used, ..));
    });
    for (j, draw) in draws.as_mut_slice().chunks_mut(points.max(1)).enumerate() {
        let values = order.iter().zip(matrix::column(scattered.as_ref(), j));
        values.for_each(|(&point, value)| draw[point] = *value);
    }
    draws
}

/// Turns normal draws with mean zero into draws of y. Each has one scale of the tails throughout.
pub fn in_units_of_y(
    mut draws: DMatrix<f64>,
    locations: &[f64],
    response: Response,
    seed: u64,
) -> Result<DMatrix<f64>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
    for draw in draws.as_mut_slice().chunks_mut(locations.len().max(1)) {
        let factor = response.tails.factor_at(random.random());
        draw.iter_mut()
            .zip(locations)
            .for_each(|(value, location)| *value = location + factor * *value);
        if !response.transform.is_identity() {
            draw.iter_mut().for_each(|value| *value = response.transform.inverse(*value));
        }
    }
    require_computed("a draw", draws.as_slice())?;
    Ok(draws)
}

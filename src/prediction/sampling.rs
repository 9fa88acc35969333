//! Seeded draws from a multivariate normal distribution.
//!
//! A draw must move only a little when the covariance does. So a draw takes the same normal numbers
//! whatever the numerical rank, and no choice of pivot hangs on a last digit.

use faer::Mat;
use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution as _, StandardNormal};

use crate::data::column;
use crate::error::{Result, require_computed};
use crate::kernel::Variance;
use crate::model::{Distribution, Point, Response};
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

/// What one draw of the function has throughout.
#[derive(Clone, Copy)]
pub struct Drawn {
    /// The factor of the tails.
    pub factor: f64,
    /// The standard normal error of what rare values add.
    error_of_rare: f64,
}

impl Drawn {
    pub fn new(response: &Response, random: &mut Xoshiro256PlusPlus) -> Self {
        let factor = response.tails.factor_at(random.random());
        Self { factor, error_of_rare: response.rare.map_or(0.0, |_| random.sample(StandardNormal)) }
    }

    /// The function where f is the distribution's location plus this error, times the factor.
    pub fn function(self, at: Distribution<'_>, error: f64) -> f64 {
        let at = at.with_error_of_share(self.error_of_rare);
        let value = at.function_at(at.point.location + self.factor * error, self.factor);
        at.response.range.nearest(value)
    }

    /// An observation there.
    fn observation(self, at: Distribution<'_>, error: f64, random: &mut Xoshiro256PlusPlus) -> f64 {
        if let Some(outcome) = at.response.outcome {
            let noise = at.point.variance.noise.sqrt() * random.sample::<f64, _>(StandardNormal);
            return outcome.draw(at.point.location + error + noise, at.point.exposure, random);
        }
        let mut uniform: f64 = random.random();
        let parts =
            at.at(at.point.given(at.point.location + self.factor * error)).parts_given(self.factor);
        let reached = parts.take_while(|part| {
            uniform -= part.probability;
            uniform + part.probability >= 0.0
        });
        let (part, normal) =
            (reached.last().unwrap_or_default(), random.sample::<f64, _>(StandardNormal));
        let is_mass =
            |y: &f64| part.variance == 0.0 && part.mean == at.response.transform.forward(*y);
        at.response
            .point_mass()
            .filter(is_mass)
            .unwrap_or_else(|| at.response.in_units_of_y(part.mean + normal * part.variance.sqrt()))
    }
}

/// What to draw.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Function,
    Observations,
}

/// Turns draws of f less its mean, one in each column, into the units of y.
pub fn in_units_of_y(
    mut draws: DMatrix<f64>,
    response: &Response,
    points: &[Point],
    values: Values,
    seed: u64,
) -> Result<DMatrix<f64>> {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(!seed);
    for draw in draws.as_mut_slice().chunks_mut(points.len().max(1)) {
        let (drawn, entries) = (Drawn::new(response, random), draw.iter_mut().zip(points));
        match values {
            Values::Function if response.is_linear() => {
                entries.for_each(|(value, point)| *value = point.location + drawn.factor * *value)
            }
            Values::Function => entries.for_each(|(value, &point)| {
                *value = drawn.function(Distribution { response, point }, *value)
            }),
            Values::Observations => entries.for_each(|(value, &point)| {
                *value = drawn.observation(Distribution { response, point }, *value, random)
            }),
        }
    }
    require_computed("a draw", draws.as_slice())?;
    Ok(draws)
}

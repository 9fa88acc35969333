//! Sobol indices, by Saltelli's and Jansen's estimators.

use std::fmt::{self, Display, Formatter};

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use super::domain::Domain;
use super::search::has_quick_variances;
use super::space::Space;
use crate::Likelihood;
use crate::error::{Result, require_computed};
use crate::numerics::statistics::{deviation, mean, varies};
use crate::regressor::GaussianProcessRegressor;
use crate::solver::Route;
use crate::text::write_table;

/// The indices are means over this many shifted sequences, whose spread shows the sampling error.
const REPLICATES: usize = 8;
const PAIRS: usize = 1024;

/// For a model whose means are slow. The larger sampling error shows in the standard deviations.
const FEW_PAIRS: usize = 64;

/// The model's own uncertainty comes from this many joint draws, on fewer pairs of points.
const DRAWS: usize = 64;
const PAIRS_FOR_DRAWS: usize = 128;

/// How much of the function's variance each column accounts for, from [`sensitivity`]. It prints as a table.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Sensitivity {
    names: Vec<String>,
    first_order: Vec<f64>,
    total: Vec<f64>,
    first_order_std: Vec<f64>,
    total_std: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Indices {
    first_order: f64,
    total: f64,
}

/// From the values at the points A, at the points B, and at A with one column taken from B.
fn estimate(a: &[f64], b: &[f64], mixed: &[f64]) -> Indices {
    let both = [a, b].concat();
    if !varies(&both) {
        return Indices { first_order: 0.0, total: 0.0 };
    }
    let (centre, unit) = (mean(&both), deviation(&both));
    let changes = mixed.iter().zip(a).map(|(mixed, a)| (mixed - a) / unit);
    let first_order =
        changes.clone().zip(b).map(|(change, b)| change * (b - centre) / unit).sum::<f64>();
    Indices {
        first_order: first_order / a.len() as f64,
        total: 0.5 * changes.map(|change| change * change).sum::<f64>() / a.len() as f64,
    }
}

/// Two independent sets of points in the unit cube.
struct Pairs {
    a: Vec<Vec<f64>>,
    b: Vec<Vec<f64>>,
}

impl Pairs {
    fn new(count: usize, columns: usize, random: &mut Random) -> Self {
        let halves = low_discrepancy(count, 2 * columns, random)
            .into_iter()
            .map(|it| (it[..columns].to_vec(), it[columns..].to_vec()));
        let (a, b) = halves.unzip();
        Self { a, b }
    }

    fn mixed(&self, column: usize) -> Vec<Vec<f64>> {
        let mut mixed = self.a.clone();
        mixed.iter_mut().zip(&self.b).for_each(|(point, other)| point[column] = other[column]);
        mixed
    }
}

/// The Sobol indices of the predicted mean, for inputs that are independent and uniform within the bounds.
///
/// # Errors
/// If the bounds do not suit the model, or it cannot predict within them.
pub fn sensitivity(
    gp: &GaussianProcessRegressor,
    bounds: &[(f64, f64)],
    seed: u64,
) -> Result<Sensitivity> {
    let (space, mut random, columns) =
        (Space::of(gp, &Domain::new(bounds))?, Random::seed_from_u64(seed), bounds.len());
    let means = |shares: &[Vec<f64>]| gp.predict_mean(&space.points(shares));
    let count = if has_quick_means(gp) { PAIRS } else { FEW_PAIRS };
    let mut replicates = vec![Vec::new(); columns];
    for _ in 0..REPLICATES {
        let pairs = Pairs::new(count, columns, &mut random);
        let (a, b) = (means(&pairs.a)?, means(&pairs.b)?);
        for j in (0..columns).filter(|&j| !space.ranges[j].is_held()) {
            replicates[j].push(estimate(
                a.as_slice(),
                b.as_slice(),
                means(&pairs.mixed(j))?.as_slice(),
            ));
        }
    }
    let (mut result, pairs) =
        (Sensitivity::default(), Pairs::new(PAIRS_FOR_DRAWS, columns, &mut random));
    for (j, replicates) in replicates.iter().enumerate() {
        let mut drawn = Vec::new();
        if !space.ranges[j].is_held() {
            let points = space.points(&[pairs.a.clone(), pairs.b.clone(), pairs.mixed(j)].concat());
            let draws = gp.draws(&points, DRAWS, random.random())?;
            let sets = draws.as_slice().as_chunks::<PAIRS_FOR_DRAWS>().0.as_chunks::<3>().0;
            drawn.extend(sets.iter().map(|[a, b, mixed]| estimate(a, b, mixed)));
        }
        let summary = |index: fn(&Indices) -> f64| {
            let [sampled, drawn] =
                [replicates, &drawn].map(|all| Vec::from_iter(all.iter().map(index)));
            [
                mean(&sampled).clamp(0.0, 1.0),
                (deviation(&sampled) / (REPLICATES as f64 - 1.0).sqrt()).hypot(deviation(&drawn)),
            ]
        };
        let ([first_order, first_order_std], [total, total_std]) =
            (summary(|it| it.first_order), summary(|it| it.total));
        require_computed("a Sobol index", &[first_order, first_order_std, total, total_std])?;
        result.names.push(gp.column_names().get(j).cloned().unwrap_or(format!("column {j}")));
        result.first_order.push(first_order.min(total));
        result.total.push(total);
        result.first_order_std.push(first_order_std);
        result.total_std.push(total_std);
    }
    Ok(result)
}

impl Sensitivity {
    /// For each column, the share of the variance that it accounts for alone.
    #[must_use]
    pub fn first_order(&self) -> &[f64] {
        &self.first_order
    }

    /// For each column, the share that it has any part in, alone or together with others.
    #[must_use]
    pub fn total(&self) -> &[f64] {
        &self.total
    }

    /// The standard deviations of the first-order indices, from the model's uncertainty and the sampling.
    #[must_use]
    pub fn first_order_std(&self) -> &[f64] {
        &self.first_order_std
    }

    /// The same for the total indices.
    #[must_use]
    pub fn total_std(&self) -> &[f64] {
        &self.total_std
    }
}

impl Display for Sensitivity {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let header = ["input", "first order", "total"].map(str::to_owned).to_vec();
        let cell = |index: f64, std: f64| format!("{index:.3} ± {std:.3}");
        let row = |j: usize| {
            vec![
                self.names[j].clone(),
                cell(self.first_order[j], self.first_order_std[j]),
                cell(self.total[j], self.total_std[j]),
            ]
        };
        write_table(f, &Vec::from_iter([header].into_iter().chain((0..self.names.len()).map(row))))
    }
}

/// The Kronecker sequence of the square roots of the primes, with a random shift. Averages over it
/// converge far faster than over random points.
fn low_discrepancy(count: usize, columns: usize, random: &mut Random) -> Vec<Vec<f64>> {
    let primes = (2u32..).filter(|&n| (2..=n.isqrt()).all(|divisor| n % divisor != 0));
    let axes = Vec::from_iter(
        primes.take(columns).map(|prime| (f64::from(prime).sqrt().fract(), random.random::<f64>())),
    );
    // Folding each coordinate makes any integrand periodic, which is what the sequence needs.
    let coordinate = |i: usize, (step, shift): &(f64, f64)| {
        1.0 - (2.0 * (shift + i as f64 * step).fract() - 1.0).abs()
    };
    (0..count).map(|i| axes.iter().map(|axis| coordinate(i, axis)).collect()).collect()
}

/// A mean needs the variance under a transform or a likelihood, and a local solve among neighbours.
fn has_quick_means(gp: &GaussianProcessRegressor) -> bool {
    let is_linear = gp.transform().is_identity() && gp.likelihood() == Likelihood::Normal;
    (is_linear && !matches!(gp.route(), Route::Neighbors { .. })) || has_quick_variances(gp)
}

//! The posterior of the default fit: exact within a budget of work, and beyond it the best approximation
//! within that budget.
//!
//! Neighbours resolve any detail, but average the noise of a few hundred rows at most. Inducing points
//! average the noise of all rows, but miss the detail between them. The model itself tells which loses
//! less: the variance that each leaves of the function, at some rows that it does not see.

use std::any::Any;
use std::sync::Arc;

use super::factor::{Factor, InverseBlock};
use super::low_rank::Sparse;
use super::neighbors::{Graph, Neighbors, Vecchia, scattered};
use super::request::{Request, Stage};
use super::route::Route;
use super::system::System;
use super::workspace::Workspace;
use super::{dense, exact};
use crate::error::Result;
use crate::kernel::{Variance, tiles};
use crate::memory::MemoryLimit;
use crate::numerics::statistics::spread_indices;
use crate::numerics::triangular;

/// The budget is one dense factor of this many rows, which takes a few seconds and under 1 GiB.
const MOST_DENSE_ROWS: usize = 10_000;
const FLOPS: f64 = (MOST_DENSE_ROWS as u64).pow(3) as f64 / 3.0;

/// The rows at which the approximations are compared.
const PROBES: usize = 64;

/// The neighbours are doubled while that takes this share off the variance.
const WORTHWHILE_GAIN: f64 = 0.08;

/// More inducing points are of no use once they miss this share of the variance that neighbours leave.
const NEGLIGIBLE_SHARE: f64 = 0.03;

/// Whether a factor on this route may grow to this many rows.
pub fn keeps(route: Route, rows: usize) -> bool {
    route != Route::Dense || rows <= MOST_DENSE_ROWS
}

/// `held` are neighbours that it may reuse.
pub fn factorize(
    system: &System<'_>,
    held: Option<&Arc<Graph>>,
    request: Request,
    workspace: &mut Workspace,
) -> Result<Box<dyn Factor>> {
    let (rows, Request { stage, limit }) = (system.len(), request);
    if stage == Stage::Restore || (rows <= MOST_DENSE_ROWS && dense::fits(rows, limit)) {
        return exact::factorize(system, request, workspace);
    }
    // An approximation is at hand, so the search for a low rank may give up early.
    let quick = Request { stage: Stage::Build, limit };
    exact::in_linear_time(system, quick, workspace)
        .unwrap_or_else(|| approximate(system, held, request, workspace))
}

fn approximate(
    system: &System<'_>,
    held: Option<&Arc<Graph>>,
    request: Request,
    workspace: &mut Workspace,
) -> Result<Box<dyn Factor>> {
    let (shape, limit) = (system.shape(), request.limit);
    let fewest = Neighbors::DEFAULT.fitting(shape, limit);
    let factor = fewest.factorize(system, held, request, workspace)?;
    let Some(vecchia) = (&*factor as &dyn Any).downcast_ref::<Vecchia>() else { return Ok(factor) };
    let spare = limit.less(factor.bytes());
    let comparison = Comparison::new(system, Sparse::most_points(system, FLOPS, spare));
    let (mut best, mut left) = (fewest, comparison.left_by_neighbors(vecchia, fewest));
    while let Some(more) = best.doubled(shape, FLOPS, limit) {
        let left_by_more = comparison.left_by_neighbors(vecchia, more);
        if left_by_more >= (1.0 - WORTHWHILE_GAIN) * left {
            break;
        }
        (best, left) = (more, left_by_more);
    }
    if let Some(sparse) = comparison.sparse_leaving_less(left, spare) {
        return Ok(sparse);
    }
    if best == fewest {
        return Ok(factor);
    }
    drop(factor);
    best.factorize(system, None, request, workspace)
}

/// It measures the function's variance in total over the probes.
struct Comparison<'a> {
    system: &'a System<'a>,
    probes: Vec<usize>,
    /// As many other rows as there may be inducing points. Any first few lie all over the data.
    sample: Vec<usize>,
    prior: f64,
}

impl<'a> Comparison<'a> {
    fn new(system: &'a System<'a>, most_points: usize) -> Self {
        let spread = spread_indices(system.len(), PROBES + most_points);
        let mut probes =
            Vec::from_iter(scattered(spread.len()).iter().map(|&i| spread[i as usize]));
        let sample = probes.split_off(PROBES.min(probes.len()));
        let prior = probes.iter().map(|&row| system.diagonal[row].signal).sum();
        Self { system, probes, sample, prior }
    }

    fn left_by_neighbors(&self, vecchia: &Vecchia, neighbors: Neighbors) -> f64 {
        self.prior - vecchia.left_out(self.system, &self.probes, neighbors.count()).reduction.sum()
    }

    /// A sparse factor that leaves less than `rival`, if there is one.
    fn sparse_leaving_less(&self, rival: f64, limit: MemoryLimit) -> Option<Box<dyn Factor>> {
        let Self { system, probes, .. } = self;
        // The sample tells cheaply what as many well-chosen points would miss.
        let missed = self.missed_by_sample()?;
        missed.last().filter(|&&least| least < rival)?;
        let too_few =
            missed.iter().take_while(|&&missed| missed > NEGLIGIBLE_SHARE * rival).count();
        let sparse = Sparse::avoiding(probes, missed.len().min(too_few + 1), system, limit).ok()?;
        let factor = sparse.factorize(system, limit).ok()?;
        let InverseBlock { entries, residuals } = factor.inverse_block(system, probes);
        let left =
            |i: usize| 1.0 / entries[(i, i)] + residuals[i] - system.diagonal[probes[i]].noise;
        ((0..probes.len()).map(left).sum::<f64>() < rival).then_some(factor)
    }

    /// What the function's exact value at the sample's first row leaves, then those at the first two,
    /// and so on.
    fn missed_by_sample(&self) -> Option<Vec<f64>> {
        let Self { system, probes, sample, prior } = self;
        let [points, queries] = [sample, probes].map(|rows| system.x.select_rows(rows));
        let noise_free = |&row: &usize| Variance { noise: 0.0, ..system.diagonal[row] };
        let diagonal = Vec::from_iter(sample.iter().map(noise_free));
        let lower = dense::small_factor(system.kernel, (&points).into(), &diagonal).ok()?;
        let mut whitened = tiles::matrix(system.kernel, (&points).into(), (&queries).into());
        triangular::forward(lower.as_ref(), whitened.as_mut());
        let missed = whitened.row_iter().scan(*prior, |missed, row| {
            *missed -= row.squared_norm_l2();
            Some(*missed)
        });
        Some(missed.collect())
    }
}

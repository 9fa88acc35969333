//! The search for the peaks of the acquisition function. Points are shares of the ranges here.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand_distr::StandardNormal;

use super::acquisition::Acquisition;
use super::space::Range;
use crate::optimize::Lbfgsb;
use crate::{GaussianProcessRegressor, Result, Route};

/// The acquisition has many peaks. It is evaluated at some points all over and at as many near the
/// best rows, and the optimiser runs from the best few of each kind.
#[derive(Clone, Copy)]
pub struct SearchSize {
    pub candidates: usize,
    runs: usize,
}

impl SearchSize {
    /// Where predictions are slow there are many rows, and the best of them are near the peak already.
    pub fn for_model(gp: &GaussianProcessRegressor) -> Self {
        match has_quick_variances(gp) {
            true => Self { candidates: 512, runs: 5 },
            false => Self { candidates: 64, runs: 1 },
        }
    }
}

const BEST_ROWS: usize = 4;

/// Along a known constraint the search takes this many random steps, each the best of a few.
const STEPS_ALONG_CONSTRAINT: usize = 64;
const CANDIDATES_PER_TRY: usize = 16;

/// Allowed points, with the peaks first. `rows` are the best rows of the data, in order.
pub fn candidates(
    acquisition: &Acquisition<'_>,
    rows: &[Vec<f64>],
    SearchSize { candidates, runs }: SearchSize,
    random: &mut Random,
) -> Result<Vec<Vec<f64>>> {
    let space = acquisition.space;
    let near = rows.iter().take(BEST_ROWS).cycle().take(candidates);
    let nearby = acquisition.ranked(near.map(|row| moved(row, random)).collect())?;
    let all_over = match space.sample(candidates, random, |_| true) {
        // The rows may show a region that is too small for chance to hit.
        Err(_) if !nearby.is_empty() => Vec::new(),
        sample => acquisition.ranked(sample?)?,
    };
    let best = |count: usize| {
        Vec::from_iter(all_over.iter().take(count).chain(nearby.iter().take(count)).cloned())
    };
    let peaks: Result<_> = best(runs).iter().map(|start| peak(acquisition, start)).collect();
    let mut peaks = acquisition.ranked(peaks?)?;
    // A known constraint has no gradient, so the optimiser stops where it first meets one.
    for _ in 0..if space.has_constraints() { STEPS_ALONG_CONSTRAINT } else { 0 } {
        let Some(top) = peaks.first_mut() else { break };
        let tries = (0..candidates / CANDIDATES_PER_TRY).map(|_| moved(top, random));
        *top = best_of(acquisition, top, tries)?;
    }
    // If every peak has been tried, the best other point serves.
    let others = acquisition.ranked(best(2 * runs))?;
    Ok([peaks, others, all_over, nearby].concat())
}

/// By a random step, from a thousandth of each range to a third of it.
fn moved(shares: &[f64], random: &mut Random) -> Vec<f64> {
    let reach = 10f64.powf(random.random_range(-3.0..-0.5));
    let moved =
        |share: &f64| (share + reach * random.sample::<f64, _>(StandardNormal)).clamp(0.0, 1.0);
    shares.iter().map(moved).collect()
}

/// The present point, unless one of the others is allowed and better.
fn best_of(
    acquisition: &Acquisition<'_>,
    present: &[f64],
    others: impl IntoIterator<Item = Vec<f64>>,
) -> Result<Vec<f64>> {
    let ranked = acquisition.ranked([present.to_vec()].into_iter().chain(others).collect())?;
    Ok(ranked.into_iter().next().unwrap_or_else(|| present.to_vec()))
}

/// The peak that is reached from this start, in whole numbers and levels too.
fn peak(acquisition: &Acquisition<'_>, start: &[f64]) -> Result<Vec<f64>> {
    let space = acquisition.space;
    let climb = |from: &[f64]| local_maximum(acquisition, from, Range::is_interval);
    let peak = if space.ranges.iter().any(|range| range.is_ordered() && !range.is_interval()) {
        // Whole numbers move as if they were continuous, and the others then adjust to their rounding.
        let relaxed = local_maximum(acquisition, start, Range::is_ordered);
        best_of(acquisition, start, [climb(&relaxed)])?
    } else {
        climb(start)
    };
    let point = space.point(&peak);
    let steps = space.ranges.iter().enumerate().flat_map(|(j, range)| {
        let peak = &peak;
        let with = move |value| [&peak[..j], &[range.share_of(value)], &peak[j + 1..]].concat();
        range.steps_from(point[j]).into_iter().map(with)
    });
    let best = best_of(acquisition, &peak, steps)?;
    Ok(if space.point(&best) == point { peak } else { climb(&best) })
}

/// Where the optimiser gets from this start, with only some of the columns free.
fn local_maximum(
    acquisition: &Acquisition<'_>,
    start: &[f64],
    is_free: fn(&Range) -> bool,
) -> Vec<f64> {
    let (space, ranges) = (acquisition.space, &acquisition.space.ranges);
    let free_to =
        |(range, &share): (&Range, _)| if is_free(range) { (0.0, 1.0) } else { (share, share) };
    let bounds = Vec::from_iter(ranges.iter().zip(start).map(free_to));
    let mut optimizer = Lbfgsb::new()
        .bounds(&bounds)
        .max_first_step(0.05)
        .value_tolerance(1e-4)
        .max_evaluations(60);
    let peak = optimizer.minimize(start, |shares, gradient| {
        if !space.allows(&space.point(shares)) {
            return f64::INFINITY;
        }
        let at = |(range, &share): (&Range, _)| {
            if is_free(range) { range.relaxed_at(share) } else { range.at(share) }
        };
        let point = Vec::from_iter(ranges.iter().zip(shares).map(at));
        let value = acquisition.value_and_gradient(&point, gradient);
        gradient.iter_mut().zip(ranges).for_each(|(entry, range)| *entry *= -range.width());
        value.map_or(f64::INFINITY, |value| -value)
    });
    peak.map_or_else(|_| start.to_vec(), |peak| peak.x().to_vec())
}

/// Whether a model makes thousands of predictions in well under a second.
pub fn has_quick_variances(gp: &GaussianProcessRegressor) -> bool {
    // The points that each query is compared with.
    let support = match gp.route() {
        // Each query has a factor of its own, of five times as many rows or else of all.
        Route::Neighbors { neighbors } => return (5 * neighbors).min(gp.x().nrows()) <= 115,
        Route::Dense => gp.x().nrows(),
        Route::LowRank { rank } => rank,
        Route::StateSpace { states } => states,
        Route::Sparse { inducing_points } => inducing_points,
    };
    support <= 2000
}

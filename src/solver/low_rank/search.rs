//! The search for a low-rank factor that is exact to within rounding.
//!
//! Pivots are chosen among a sample of the rows, which is quick and fits in cache. One pass then
//! measures every row's residual, and rows that are not explained join the sample.

use super::expansion::Expansion;
use super::inducing::{FeatureMap, Selection};
use super::tolerance::{ErrorBound, GOAL, Tolerance, absolute_trace_residual};
use super::woodbury::Woodbury;
use crate::data::column;
use crate::numerics::statistics::spread_indices;
use crate::solver::system::System;

const FIRST_SAMPLE: usize = 128;
/// A pass that leaves more than this share of the last residual has stalled.
const STALLED: f64 = 0.7;

#[derive(Clone, Copy)]
pub struct RankLimits<'a> {
    /// A sample must need no more than this.
    pub promising_rank: usize,
    /// Once that much work is done, the other rows may take it this far.
    pub highest_rank: usize,
    pub bound: ErrorBound,
    pub persistence: Persistence,
    /// With this, the pivots explain the points around the data too.
    pub expansion: Option<&'a Expansion>,
}

pub struct Exact {
    pub woodbury: Woodbury,
    pub tolerance: Tolerance,
}

/// How hard to look for a low rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Persistence {
    /// Give up as soon as the trend is against it.
    WhilePromising,
    /// For an existing model that no other exact route has room for.
    UpToTheLimits,
}

impl Persistence {
    fn most_passes(self) -> usize {
        if self == Self::WhilePromising { 6 } else { 12 }
    }
}

/// A factor within the limits of the search, if one is exact.
pub fn find(system: &System<'_>, limits: RankLimits<'_>) -> Option<Exact> {
    let RankLimits { promising_rank, highest_rank, bound, persistence, expansion } = limits;
    let mut most = Some(promising_rank).filter(|&rank| rank > 0)?;
    let n = system.len();
    let tolerance = Tolerance::new(system, bound)?;
    let (mut goal, mut last_residual) = (GOAL, f64::INFINITY);
    let mut sample = Sample { size: FIRST_SAMPLE.min(2 * most), extra: extreme_rows(system) };
    let mut passes = 0;
    while passes < persistence.most_passes() {
        let rows = sample.rows(n);
        let per_row = goal / n as f64;
        let mut selection = Selection::new(system, &rows, expansion, per_row);
        // A sample that is mostly pivots says little about the other rows.
        let trusted = if rows.len() == n { most } else { most.min(rows.len() / 2) };
        match select(&mut selection, trusted, most, persistence) {
            Outcome::Hopeless => return None,
            Outcome::SampleTooSmall => {
                sample.size = (3 * sample.size).min(2 * most).max(sample.size + 1)
            }
            Outcome::Complete => {
                // A few more pivots are cheap when the residual decays fast, and they guard against
                // a y that lies along what is left.
                selection.tighten(1e-4 * per_row);
                selection.grow((selection.len() * 9 / 8 + 3).min(most));
                let woodbury = Woodbury::new(selection.inducing(), system).ok()?;
                let allowed = tolerance.limit_for(system, &woodbury.solution.summary);
                let trace_residual = absolute_trace_residual(&woodbury.residuals, system.diagonal);
                if trace_residual <= allowed {
                    return Some(Exact { woodbury, tolerance });
                }
                let stalled = (rows.len() == n && allowed >= goal)
                    || trace_residual > STALLED * last_residual;
                if stalled && let Some(tolerance) = tolerance.relaxed_to(trace_residual, system) {
                    return Some(Exact { woodbury, tolerance });
                }
                if allowed <= 0.0 || (stalled && persistence == Persistence::WhilePromising) {
                    return None;
                }
                (goal, last_residual) = (goal.min(0.5 * allowed), trace_residual);
                // A larger sample has other rows, so it must be told to keep the pivots.
                sample.extra.extend(selection.pivots().iter().filter_map(|&pivot| rows.get(pivot)));
                sample.size = sample.size.max(4 * woodbury.inducing.len());
                sample.extra.extend(worst_rows(
                    &woodbury.residuals,
                    system,
                    (2 * woodbury.inducing.len()).max(FIRST_SAMPLE),
                ));
                most = highest_rank;
                passes += 1;
            }
        }
    }
    None
}

struct Sample {
    /// How many rows to take from all over the data.
    size: usize,
    /// Rows that are likely to be needed.
    extra: Vec<usize>,
}

impl Sample {
    fn rows(&self, total: usize) -> Vec<usize> {
        let mut rows = [spread_indices(total, self.size), self.extra.clone()].concat();
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

enum Outcome {
    Complete,
    SampleTooSmall,
    Hopeless,
}

/// The cost grows as the square of the rank, so this gives up as soon as the trend is against it.
fn select(
    selection: &mut Selection<'_>,
    trusted: usize,
    most: usize,
    persistence: Persistence,
) -> Outcome {
    let mut excesses = Vec::new();
    for doublings_left in (0..5).rev() {
        let rank = most >> doublings_left;
        if selection.grow(rank.min(trusted)) {
            return Outcome::Complete;
        } else if trusted < rank {
            return Outcome::SampleTooSmall;
        }
        excesses.push(selection.log_excess_residual());
        if let [.., first, second, third] = excesses[..] {
            // Each doubling of the rank gains a steady amount for a rough kernel, and up to four
            // times what the last one did for a smooth kernel.
            let (earlier, latest) = (first - second, second - third);
            let growth = (latest / earlier).clamp(1.0, 4.0);
            let extrapolated_gain: f64 =
                (1..=doublings_left).map(|k| latest * (1.25 * growth).powi(k)).sum();
            // Below a rank of about 8 the trend means little.
            if rank >= 8
                && third > extrapolated_gain
                && persistence == Persistence::WhilePromising
                && !selection.repeats_within(most)
            {
                break;
            }
        }
    }
    Outcome::Hopeless
}

/// The rows at either end of the first few columns: pivots crowd towards the edges of the data.
fn extreme_rows(system: &System<'_>) -> Vec<usize> {
    let ends = |values: &[f64]| {
        let (mut least, mut greatest) = ((0, values[0]), (0, values[0]));
        for (row, &value) in values.iter().enumerate() {
            least = if value < least.1 { (row, value) } else { least };
            greatest = if value > greatest.1 { (row, value) } else { greatest };
        }
        [least.0, greatest.0]
    };
    (0..system.x.ncols().min(4)).flat_map(|j| ends(column(system.x, j))).collect()
}

/// The worst row in each of `count` groups. They interleave, as unexplained rows are often adjacent.
fn worst_rows(residuals: &[f64], system: &System<'_>, count: usize) -> Vec<usize> {
    let cost = |row: usize| residuals[row].abs() / system.diagonal[row].noise;
    let mut worst = Vec::from_iter((0..count.min(system.len())).map(|row| (row, cost(row))));
    for row in 0..system.len() {
        let (group, cost) = (&mut worst[row % count], cost(row));
        if cost > group.1 {
            *group = (row, cost);
        }
    }
    worst.into_iter().map(|(row, _)| row).collect()
}

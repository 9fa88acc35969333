//! The search for a low-rank factor that is exact to within rounding.
//!
//! Pivots are chosen among a sample of the rows, which is quick and fits in cache. One pass then
//! measures every row's residual, and rows that are not explained join the sample.

use nalgebra::DMatrix;

use super::factor::{LowRank, Purpose, profitable_rank};
use super::inducing::{InducingSet, Selection};
use super::pass::fits;
use super::tolerance::{GOAL, Precision, Tolerance, absolute_trace_residual};
use crate::data::column;
use crate::memory::MemoryLimit;
use crate::numerics::pivoted::ROUNDING;
use crate::numerics::square::Square;
use crate::numerics::statistics::spread_indices;
use crate::solver::factor::Factor;
use crate::solver::method::{Request, Shortcut, Stage};
use crate::solver::system::System;

const FIRST_SAMPLE: usize = 128;

/// Limits on the rank.
struct Ranks {
    /// A sample must need no more than this.
    promising: usize,
    /// Once that much work is done, the other rows may take it this far.
    affordable: usize,
}

/// The highest rank that is tried, so that data without one are refused quickly.
const HIGHEST_RANK: usize = 2048;

pub struct ExactLowRank;

impl Shortcut for ExactLowRank {
    fn factorize(&self, system: &System<'_>, request: Request) -> Option<Box<dyn Factor>> {
        let (rows, Request { stage, limit }) = (system.len(), request);
        // Where the dense solver does not fit there is nothing to beat, and nothing to fall back on.
        let dense_fits = Square::bytes_for(rows) <= limit.0;
        let mut affordable =
            if dense_fits { profitable_rank(rows) } else { rows.div_ceil(2) }.min(HIGHEST_RANK);
        while affordable > 0 && !fits(rows, affordable, limit) {
            affordable = affordable * 7 / 8;
        }
        let promising = if dense_fits { affordable.min(rows / 6) } else { affordable };
        let is_final = dense_fits && stage != Stage::Search;
        let precision = if is_final { Precision::Absolute } else { Precision::Relative };
        let must_succeed = !dense_fits && matches!(stage, Stage::Update | Stage::Restore);
        let effort = if must_succeed { Effort::Utmost } else { Effort::Usual };
        Some(Box::new(find(system, Ranks { promising, affordable }, precision, effort)?))
    }
}

/// The factor on pivots that are known to be exact.
pub fn on_pivots(
    system: &System<'_>,
    pivots: &DMatrix<f64>,
    limit: MemoryLimit,
) -> Option<Box<dyn Factor>> {
    if !fits(system.len(), pivots.nrows(), limit) {
        return None;
    }
    let inducing = InducingSet::among(system.kernel, pivots, ROUNDING);
    let mut factor = LowRank::new(inducing, system, Purpose::GivenPoints).ok()?;
    let trace_residual = absolute_trace_residual(&factor.residuals, system.diagonal);
    factor.purpose = Purpose::Exact(Tolerance::restored(trace_residual));
    Some(Box::new(factor))
}

/// How hard to look for a low rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Effort {
    /// Give up as soon as the trend is against it.
    Usual,
    /// Go on up to the limits, because such a model has worked before and must not be lost.
    Utmost,
}

/// A factor within those limits, if one is exact.
fn find(
    system: &System<'_>,
    ranks: Ranks,
    precision: Precision,
    effort: Effort,
) -> Option<LowRank> {
    let mut most = Some(ranks.promising).filter(|&rank| rank > 0)?;
    let n = system.len();
    let tolerance = Tolerance::new(system, precision)?;
    let (mut goal, mut last_residual) = (GOAL, f64::INFINITY);
    let mut sample = Sample { size: FIRST_SAMPLE.min(2 * most), extra: extreme_rows(system) };
    let mut passes = 0;
    let most_passes = if effort == Effort::Usual { 6 } else { 12 };
    while passes < most_passes {
        let rows = sample.rows(n);
        let per_row = goal / n as f64;
        let mut selection = Selection::new(system, &rows, per_row);
        // A sample that is mostly pivots says little about the other rows.
        let trusted = if rows.len() == n { most } else { most.min(rows.len() / 2) };
        match select(&mut selection, trusted, most, effort) {
            Outcome::Hopeless => return None,
            Outcome::SampleTooSmall => {
                sample.size = (3 * sample.size).min(2 * most).max(sample.size + 1)
            }
            Outcome::Complete => {
                // Where the residual falls fast it has few directions, which ill-fitting data can
                // line up with. There a few more pivots take it down to rounding.
                selection.tighten(1e-4 * per_row);
                selection.grow((selection.len() * 9 / 8 + 3).min(most));
                let mut factor =
                    LowRank::new(selection.inducing(), system, Purpose::Exact(tolerance)).ok()?;
                let allowed = tolerance.limit_for(system, factor.summary());
                let trace_residual = absolute_trace_residual(&factor.residuals, system.diagonal);
                if trace_residual <= allowed {
                    if precision == Precision::Absolute {
                        factor.refine_gram(system);
                    }
                    return Some(factor);
                }
                let stalled =
                    (rows.len() == n && allowed >= goal) || trace_residual > 0.7 * last_residual;
                if stalled && let Some(tolerance) = tolerance.stretched_to(trace_residual, system) {
                    factor.purpose = Purpose::Exact(tolerance);
                    return Some(factor);
                }
                if allowed <= 0.0 || (stalled && effort == Effort::Usual) {
                    return None;
                }
                (goal, last_residual) = (goal.min(0.5 * allowed), trace_residual);
                // A larger sample has other rows, so it must be told to keep the pivots.
                sample.extra.extend(selection.pivots().iter().map(|&pivot| rows[pivot]));
                sample.size = sample.size.max(4 * factor.inducing.len());
                sample.extra.extend(worst_rows(
                    &factor,
                    system,
                    (2 * factor.inducing.len()).max(FIRST_SAMPLE),
                ));
                most = ranks.affordable;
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
fn select(selection: &mut Selection<'_>, trusted: usize, most: usize, effort: Effort) -> Outcome {
    let mut distances = Vec::new();
    for doublings_left in (0..5).rev() {
        let rank = most >> doublings_left;
        if selection.grow(rank.min(trusted)) {
            return Outcome::Complete;
        } else if trusted < rank {
            return Outcome::SampleTooSmall;
        }
        distances.push(selection.distance_to_go());
        if let [.., first, second, third] = distances[..] {
            // Each doubling of the rank gains a steady amount for a rough kernel, and up to four
            // times what the last one did for a smooth kernel.
            let (earlier, latest) = (first - second, second - third);
            let growth = (latest / earlier).clamp(1.0, 4.0);
            let hope: f64 = (1..=doublings_left).map(|k| latest * (1.25 * growth).powi(k)).sum();
            // Below a rank of about 8 the trend means little.
            if rank >= 8
                && third > hope
                && effort == Effort::Usual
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
fn worst_rows(factor: &LowRank, system: &System<'_>, count: usize) -> Vec<usize> {
    let cost = |row: usize| factor.residuals[row].abs() / system.diagonal[row].noise;
    let mut worst = Vec::from_iter((0..count.min(system.len())).map(|row| (row, cost(row))));
    for row in 0..system.len() {
        let (group, cost) = (&mut worst[row % count], cost(row));
        if cost > group.1 {
            *group = (row, cost);
        }
    }
    worst.into_iter().map(|(row, _)| row).collect()
}

//! The solvers that work through inducing points: the exact low-rank one, and the sparse one.

mod correction;
mod expansion;
mod extended;
mod factor;
mod gradient;
mod greedy;
mod inducing;
mod pass;
mod search;
mod slopes;
mod sparse;
mod tolerance;
mod woodbury;

use nalgebra::DMatrix;

use self::factor::{LowRank, profitable_rank};
use self::inducing::InducingSet;
use self::pass::{fits, fitting_rank};
use self::search::{Exact, Persistence, RankLimits, find};
pub use self::sparse::Sparse;
use self::tolerance::{ErrorBound, Tolerance, absolute_trace_residual};
use self::woodbury::Woodbury;
use super::dense;
use super::factor::Factor;
use super::request::{Request, Stage};
use super::system::System;
use crate::memory::MemoryLimit;
use crate::numerics::pivoted::ROUNDING;

/// `None` unless a low rank is exact, and faster than the dense route.
pub fn factorize(
    system: &System<'_>,
    Request { stage, limit }: Request,
) -> Option<Box<dyn Factor>> {
    let (rows, affordable) = (system.len(), affordable_rank(system.len(), limit));
    let dense_fits = dense::fits(rows, limit);
    let is_final = dense_fits && !stage.is_in_search();
    let is_existing = matches!(stage, Stage::Evaluation | Stage::Update | Stage::Restore);
    let limits = RankLimits {
        promising_rank: if dense_fits { affordable.min(rows / 6) } else { affordable },
        highest_rank: affordable,
        bound: if is_final { ErrorBound::Absolute } else { ErrorBound::Relative },
        persistence: if is_existing && !dense_fits {
            Persistence::UpToTheLimits
        } else {
            Persistence::WhilePromising
        },
        expansion: None,
    };
    let mut exact = find(system, limits)?;
    if is_final {
        exact.woodbury.refine_gram(system);
    }
    Some(Box::new(LowRank::exact(exact, affordable)))
}

/// The factor that had these pivots. Only the search that found them gives the same bits, but after
/// an update it finds others.
pub fn restore(
    system: &System<'_>,
    pivots: &DMatrix<f64>,
    request: Request,
) -> Option<Box<dyn Factor>> {
    let found = factorize(system, request).filter(|factor| factor.points() == Some(pivots));
    found.or_else(|| on_pivots(system, pivots, request.limit))
}

fn affordable_rank(rows: usize, limit: MemoryLimit) -> usize {
    // If a dense factor does not fit, any rank that fits is worth trying.
    let worthwhile =
        if dense::fits(rows, limit) { profitable_rank(rows) } else { rows.div_ceil(2) };
    fitting_rank(rows, worthwhile, limit)
}

/// The factor on pivots that are known to be exact.
fn on_pivots(
    system: &System<'_>,
    pivots: &DMatrix<f64>,
    limit: MemoryLimit,
) -> Option<Box<dyn Factor>> {
    if !fits(system.len(), pivots.nrows(), limit) {
        return None;
    }
    let inducing = InducingSet::among(system.kernel, pivots, ROUNDING);
    let mut woodbury = Woodbury::new(inducing, system).ok()?;
    woodbury.refine_gram(system);
    let tolerance =
        Tolerance::restored(absolute_trace_residual(&woodbury.residuals, system.diagonal));
    let highest_rank = affordable_rank(system.len(), limit);
    Some(Box::new(LowRank::exact(Exact { woodbury, tolerance }, highest_rank)))
}

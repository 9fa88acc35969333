//! The low-rank route, for the systems where it is exact and faster than the dense one.

use nalgebra::DMatrix;

use super::factor::{LowRank, profitable_rank};
use super::inducing::InducingSet;
use super::pass::fits;
use super::search::{Effort, Exact, Search, find};
use super::tolerance::{ErrorBound, Tolerance, absolute_trace_residual};
use super::woodbury::Woodbury;
use crate::error::Result;
use crate::memory::MemoryLimit;
use crate::numerics::pivoted::ROUNDING;
use crate::solver::dense;
use crate::solver::factor::{Factor, Workspace};
use crate::solver::method::{Request, Shortcut, Stage};
use crate::solver::system::System;

/// The highest rank that is tried, so that data without one are refused quickly.
const HIGHEST_RANK: usize = 2048;

pub struct ExactLowRank;

impl Shortcut for ExactLowRank {
    fn factorize(
        &self,
        system: &System<'_>,
        Request { stage, limit, .. }: Request,
        _: &mut Workspace,
    ) -> Option<Result<Box<dyn Factor>>> {
        let (rows, affordable) = (system.len(), affordable_rank(system.len(), limit));
        let dense_fits = dense::fits(rows, limit);
        let is_final = dense_fits && stage != Stage::Search;
        let must_succeed = !dense_fits && matches!(stage, Stage::Update | Stage::Restore);
        let search = Search {
            promising_rank: if dense_fits { affordable.min(rows / 6) } else { affordable },
            highest_rank: affordable,
            bound: if is_final { ErrorBound::Absolute } else { ErrorBound::Relative },
            effort: if must_succeed { Effort::Utmost } else { Effort::Usual },
            expansion: None,
        };
        let mut exact = find(system, search)?;
        if is_final {
            exact.woodbury.refine_gram(system);
        }
        Some(Ok(Box::new(LowRank::exact(exact, affordable))))
    }
}

fn affordable_rank(rows: usize, limit: MemoryLimit) -> usize {
    // If a dense factor does not fit, any rank that fits is worth trying.
    let worthwhile =
        if dense::fits(rows, limit) { profitable_rank(rows) } else { rows.div_ceil(2) };
    let mut rank = worthwhile.min(HIGHEST_RANK);
    while rank > 0 && !fits(rows, rank, limit) {
        rank = rank * 7 / 8;
    }
    rank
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
    let woodbury = Woodbury::new(inducing, system).ok()?;
    let tolerance =
        Tolerance::restored(absolute_trace_residual(&woodbury.residuals, system.diagonal));
    let highest_rank = affordable_rank(system.len(), limit);
    Some(Box::new(LowRank::exact(Exact { woodbury, tolerance }, highest_rank)))
}

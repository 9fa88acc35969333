//! The posterior of the default fit: exact within a budget of work, and approximate beyond.

use std::sync::Arc;

use super::factor::Factor;
use super::neighbors::{Graph, Neighbors};
use super::request::{Request, Stage};
use super::route::Route;
use super::system::System;
use super::workspace::Workspace;
use super::{dense, exact};
use crate::error::Result;

/// The budget is one dense factor of this many rows, which takes a few seconds and under 1 GiB.
const MOST_DENSE_ROWS: usize = 10_000;

/// Whether a factor on this route may grow to this many rows.
pub fn keeps(route: Route, rows: usize) -> bool {
    match route {
        Route::Dense => rows <= MOST_DENSE_ROWS,
        Route::Neighbors { .. } => false,
        _ => true,
    }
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
    exact::in_linear_time(system, quick, workspace).unwrap_or_else(|| {
        Neighbors::DEFAULT
            .fitting(system.shape(), limit)
            .factorize(system, held, request, workspace)
    })
}

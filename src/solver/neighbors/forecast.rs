//! Forecasts of rows from the rows before them.
//!
//! In the order of the rows themselves, the first conditionals are a likelihood of the first rows.
//! So one pass gives the estimate of the mean at every origin.

use std::sync::Arc;

use faer::Mat;

use super::graph::Graph;
use super::index::Index;
use super::precision::Precision;
use super::predictor::{Given, Predictor};
use crate::error::Result;
use crate::numerics::threads::pieces;
use crate::solver::factor::Forecast;
use crate::solver::jitter::{Diagonal, MARGIN, with_least_jitter};
use crate::solver::projection::Projection;
use crate::solver::summary::Gram;
use crate::solver::system::{Signal, System};

/// As [`Factor::forecast`](crate::solver::factor::Factor::forecast), with the metric and the number
/// of neighbours of `predictor`.
pub fn forecast(
    predictor: Predictor<'_>,
    first: usize,
    block: usize,
    visit: &mut dyn FnMut(Forecast<'_>),
) -> Result<()> {
    let (system, n) = (&predictor.system, predictor.system.len());
    let index =
        Arc::new(Index::new(system.x, predictor.index.metric.clone(), (0..n as u32).collect()));
    let graph = Arc::new(Graph::new(index.clone(), system.kernel, predictor.neighbors, n));
    let whitened = whiten(system, &graph)?;
    let origin = |i: usize| first + i / block * block;
    let predictor = predictor.with_index(&index);
    let all =
        predictor.project(Signal::Whole, system.points().rows(first..n), Given::Before(&origin));
    let mut past = Gram::of(whitened.get(..first, ..), system.targets);
    for rows in pieces(first..n, block) {
        let part = |matrix: &Mat<f64>| matrix.subrows(rows.start - first, rows.len()).to_owned();
        let projection =
            Projection { weighted: part(&all.weighted), reduction: part(&all.reduction) };
        visit(Forecast { rows: rows.clone(), past: &past, projection });
        past.add_scaled(1.0, &Gram::of(whitened.get(rows, ..), system.targets));
    }
    Ok(())
}

/// uᵀB for each row. These blocks are not the model's, so they may need more jitter than it has.
fn whiten(system: &System<'_>, graph: &Arc<Graph>) -> Result<Mat<f64>> {
    let precision = with_least_jitter(0.0, |share| {
        let diagonal = &Diagonal::new(system.diagonal.to_vec(), share).entries;
        Precision::new(&System { diagonal, ..*system }, graph.clone(), 0, MARGIN)
    })?;
    let mut whitened = Mat::zeros(system.len(), system.columns.ncols());
    for piece in precision.pieces() {
        let part = piece.whiten(graph, system);
        for (i, rows) in graph.blocks(piece.range.clone()).enumerate() {
            whitened.row_mut(rows[graph.neighbors] as usize).copy_from(part.row(i));
        }
    }
    Ok(whitened)
}

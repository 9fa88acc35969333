//! Standard errors from the curvature of the objective at its maximum.

use nalgebra::DMatrix;

use super::relevance::is_too_wide;
use crate::error::{Result, require_computed};
use crate::kernel::Kind;
use crate::numerics::threads::Threads;
use crate::posterior::Posterior;
use crate::solver::Workspace;

/// The step in θ: wide enough to rise above the rounding error of the gradient.
const STEP: f64 = 1e-3;

/// A direction is flat when its standard error, in logarithms, exceeds this.
const WIDEST: f64 = 3.0;

/// An entry with more than this share of its square in flat directions is not determined.
const MOST_FLAT_SHARE: f64 = 0.1;

/// Below this curvature, a small loading is only the error of the differences.
const LEAST_CURVATURE: f64 = 1e-3;

/// Matrices up to this size cannot share threads, but whole columns of the Hessian can.
const MOST_ROWS_SIDE_BY_SIDE: usize = 1500;

/// What the likelihood is like around a model's θ.
pub enum Curvature {
    /// The standard error of each entry, or `None` where it has a part in a flat direction.
    Measured(Vec<Option<f64>>),
    /// Its changes disagree with its gradient, so the differences mean nothing.
    Rough,
}

/// The curvature along these entries of θ, with the others held.
pub fn curvature(posterior: &Posterior, entries: &[usize]) -> Result<Curvature> {
    if entries.is_empty() || is_too_wide(posterior, entries.len()) {
        return Ok(Curvature::Measured(Vec::new()));
    }
    let information = information(posterior, entries)?;
    Ok(information.map(standard_errors).map_or(Curvature::Rough, Curvature::Measured))
}

fn standard_errors(information: DMatrix<f64>) -> Vec<Option<f64>> {
    let count = information.nrows();
    let Some(eigen) = information.try_symmetric_eigen(f64::EPSILON, 100 * count) else {
        return vec![None; count];
    };
    let error = |entry: usize| {
        let (mut variance, mut flat_share) = (0.0, 0.0);
        for (loading, &curvature) in eigen.eigenvectors.row(entry).iter().zip(&eigen.eigenvalues) {
            if curvature < WIDEST.powi(-2) {
                flat_share += loading * loading;
            }
            if curvature > LEAST_CURVATURE {
                variance += loading * loading / curvature;
            }
        }
        (flat_share < MOST_FLAT_SHARE && variance <= WIDEST * WIDEST).then(|| variance.sqrt())
    };
    (0..count).map(error).collect()
}

/// Minus the Hessian, by central differences of the analytic gradient. `None` if it is rough.
fn information(posterior: &Posterior, entries: &[usize]) -> Result<Option<DMatrix<f64>>> {
    let free = Vec::from_iter(posterior.model.free());
    let theta = Vec::from_iter(free.iter().map(|p| p.value().ln()));
    // The tolerance for each value is ten times the error of the low-rank route.
    let roughness = 1e-4 + 1e-7 * posterior.data().y.len() as f64;
    let searched = posterior.backend_in_use().searched(&posterior.system())?;
    let column = |&entry: &usize| -> Result<Option<Vec<f64>>> {
        // Moving a period shifts the phase of every cycle, so its step must be far finer.
        let step =
            if matches!(free[entry].kind(), Kind::Period { .. }) { 1e-3 * STEP } else { STEP };
        let mut workspace = Workspace::default();
        let [low, high] = [-step, step].map(|shift| theta[entry] + shift);
        let mut at = |value: f64| {
            let mut moved = posterior.model.clone();
            moved.free_mut().skip(entry).take(1).for_each(|p| p.set_theta(value));
            posterior.problem.evaluate(&moved, &searched.solver, &mut workspace)
        };
        let (below, mut above) = (at(low)?, at(high)?);
        let (first, last) = (step * below.gradient[entry], step * above.gradient[entry]);
        let unexplained = above.value - below.value - (first + last);
        if unexplained.abs() > roughness + 0.1 * (last - first).abs() {
            return Ok(None);
        }
        if let Some(prior) = free[entry].prior() {
            above.gradient[entry] += prior.log_density(high).slope - prior.log_density(low).slope;
        }
        let difference = |&i: &usize| (below.gradient[i] - above.gradient[i]) / (2.0 * step);
        Ok(Some(entries.iter().map(difference).collect()))
    };
    let rows = posterior.data().len();
    let threads = if rows <= MOST_ROWS_SIDE_BY_SIDE {
        Threads::for_flops(20.0 * entries.len() as f64 * (rows as f64).powi(3))
    } else {
        Threads::One
    };
    let columns: Result<Option<Vec<_>>> = threads.map(entries, column).into_iter().collect();
    let Some(columns) = columns? else { return Ok(None) };
    // Each mixed derivative is known twice. The one taken along the gentler entry is the more accurate.
    let entry = |i: usize, j: usize| {
        if (columns[i][i].abs(), i) < (columns[j][j].abs(), j) {
            columns[i][j]
        } else {
            columns[j][i]
        }
    };
    let information = DMatrix::from_fn(entries.len(), entries.len(), entry) * searched.share;
    require_computed("the curvature", information.as_slice())?;
    Ok(Some(information))
}

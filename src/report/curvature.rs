//! Standard errors from the curvature of the objective at its maximum.

use nalgebra::DMatrix;

use crate::error::{Result, require_computed};
use crate::kernel::Kind;
use crate::numerics::threads::Threads;
use crate::regressor::GaussianProcessRegressor;
use crate::solver::Workspace;

/// The step in θ: wide enough to rise above the rounding error of the gradient.
const STEP: f64 = 1e-3;

/// A direction is flat when its standard error, in logarithms, exceeds this.
const WIDEST: f64 = 3.0;

/// For each of these entries of θ, with the others held, the standard error of the logarithm.
/// `None` where the entry has a part in a flat direction.
pub fn log_standard_errors(
    model: &GaussianProcessRegressor,
    entries: &[usize],
) -> Result<Vec<Option<f64>>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let Some(eigen) =
        information(model, entries)?.try_symmetric_eigen(f64::EPSILON, 100 * entries.len())
    else {
        return Ok(vec![None; entries.len()]);
    };
    let error = |entry: usize| {
        let (mut variance, mut flat_share) = (0.0, 0.0);
        for (loading, &curvature) in eigen.eigenvectors.row(entry).iter().zip(&eigen.eigenvalues) {
            if curvature < WIDEST.powi(-2) {
                flat_share += loading * loading;
            }
            // Without real curvature, a small loading is the error of the differences.
            if curvature > 1e-3 {
                variance += loading * loading / curvature;
            }
        }
        (flat_share < 0.1 && variance <= WIDEST * WIDEST).then(|| variance.sqrt())
    };
    Ok((0..entries.len()).map(error).collect())
}

/// Minus the Hessian, by central differences of the analytic gradient.
fn information(model: &GaussianProcessRegressor, entries: &[usize]) -> Result<DMatrix<f64>> {
    let theta = model.kernel().theta();
    let mut free = model.kernel().hyperparameters();
    free.retain(|p| p.is_free());
    let column = |&entry: &usize| -> Result<Vec<f64>> {
        // Moving a period shifts the phase of every cycle, so its step must be far finer.
        let step =
            if matches!(free[entry].kind(), Kind::Period { .. }) { 1e-3 * STEP } else { STEP };
        let mut workspace = Workspace::default();
        let mut gradient_at = |shift: f64| -> Result<Vec<f64>> {
            let mut moved = theta.clone();
            moved[entry] += shift;
            let mut gradient = model.evaluate(&moved, &mut workspace)?.gradient;
            gradient[entry] +=
                free[entry].prior().map_or(0.0, |prior| prior.log_density(moved[entry]).slope);
            Ok(gradient)
        };
        let (above, below) = (gradient_at(step)?, gradient_at(-step)?);
        Ok(entries.iter().map(|&other| (below[other] - above[other]) / (2.0 * step)).collect())
    };
    // Small matrices cannot share threads, but whole columns can.
    let rows = model.x().nrows();
    let threads = if rows <= 1500 {
        Threads::for_flops(20.0 * entries.len() as f64 * (rows as f64).powi(3))
    } else {
        Threads::One
    };
    let columns = threads.map(entries, column).into_iter().collect::<Result<Vec<_>>>()?;
    // Each mixed derivative is known twice. The one taken along the gentler entry is the more accurate.
    let entry = |i: usize, j: usize| {
        if (columns[i][i].abs(), i) < (columns[j][j].abs(), j) {
            columns[i][j]
        } else {
            columns[j][i]
        }
    };
    let information = DMatrix::from_fn(entries.len(), entries.len(), entry);
    require_computed("the curvature", information.as_slice())?;
    Ok(information)
}

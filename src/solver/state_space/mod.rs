//! The state-space solver: exact, in linear time, for kernels of one column with a finite state.
//!
//! `dynamics` turns the kernel into a linear stochastic differential equation. In order of time, a
//! Kalman filter then gives the likelihood, and one backward pass gives the gradient and all that
//! predictions need. Rows go in blocks: vector code tabulates a block's transitions, the recursions
//! run over it, and only the state between blocks is stored.

mod banded;
mod block;
mod coupling;
mod draws;
mod dynamics;
mod factor;
mod features;
mod filtered;
mod fixed;
mod gradient;
mod interpolate;
mod lanes;
mod layout;
mod matern;
mod oscillator;
mod passes;
mod predict;
mod process;
mod recursion;
mod series;
mod slopes;
mod smoother;
mod sweep;

use self::dynamics::Dynamics;
use self::factor::{FilterCost, Kalman};
use self::series::Series;
use super::dense;
use super::factor::Factor;
use super::jitter::SINGULAR;
use super::request::{Cost, Request, Stage};
use super::system::{Shape, System};
use super::workspace::Workspace;
use crate::error::Result;
use crate::kernel::Kernel;

/// A harmonic with less than this share of a periodic kernel's variance is lost in rounding.
const ROUNDING: f64 = 0.5 * f64::EPSILON;

/// In a search it may have this share of the least noise, which moves the likelihood by less than
/// the gain that the search ignores.
const SEARCH_ERROR: f64 = 1e-9;

/// The kernel's dynamics, if it has some. Those of finite rank are for the low-rank solver, whose
/// matrix products are faster than a filter.
fn dynamics(kernel: &dyn Kernel, shape: Shape, negligible: &dyn Fn() -> f64) -> Option<Dynamics> {
    Dynamics::new(kernel, shape.columns, negligible).filter(|it| !it.is_static())
}

/// The share of a periodic kernel's variance that a harmonic needs to be kept.
fn negligible_share(system: &System<'_>, stage: Stage) -> f64 {
    if !stage.is_in_search() {
        return ROUNDING;
    }
    let least_noise = system.diagonal.iter().map(|v| v.noise / v.signal).fold(1.0, f64::min);
    (SEARCH_ERROR * least_noise).max(ROUNDING)
}

/// `None` if the kernel has no finite state, or the dense solver is better.
pub fn factorize(
    system: &System<'_>,
    Request { stage, limit }: Request,
    workspace: &mut Workspace,
) -> Option<Result<Box<dyn Factor>>> {
    let shape = system.shape();
    let dynamics = dynamics(system.kernel, shape, &|| negligible_share(system, stage))?;
    let cost = FilterCost::new(&dynamics, shape.rows, system.columns.ncols()).cost();
    let dense_fits = dense::fits(shape.rows, limit);
    if !limit.holds(cost.bytes) || (dense_fits && dense::cost(shape).flops <= cost.flops) {
        return None;
    }
    let order = workspace.order_of(dynamics.times(system.points()));
    let series = Series::new(dynamics, order);
    let factor = Kalman::new(series, system, limit);
    let is_finite = factor.summary().log_determinant.is_finite();
    let is_usable = match (factor.has_margin(system), stage) {
        (true, _) => is_finite,
        // A saved model must load. The dense solver takes it if that fits; otherwise it goes
        // without the margin.
        (false, Stage::Restore) => is_finite && !dense_fits,
        // No other solver would do better, and on a long series none could even try.
        (false, _) => return Some(Err(SINGULAR)),
    };
    is_usable.then(|| Ok(Box::new(factor) as _))
}

/// `None` unless the filter applies and is cheaper than the dense solver.
pub fn cost(kernel: &dyn Kernel, shape: Shape) -> Option<Cost> {
    // One target and a constant mean.
    let cost = FilterCost::new(&dynamics(kernel, shape, &|| ROUNDING)?, shape.rows, 2).cost();
    (cost.flops < dense::cost(shape).flops).then_some(cost)
}

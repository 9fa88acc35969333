//! The state-space solver: exact, in linear time, for one column and kernels with a finite state.
//!
//! `dynamics` turns the kernel into a linear stochastic differential equation. In order of time, a
//! Kalman filter then gives the likelihood, and one backward pass gives the gradient and all that
//! predictions need. Rows go in blocks: vector code tabulates a block's transitions, the recursions
//! run over it, and only the state between blocks is stored.

mod backward;
mod band;
mod banded;
mod block;
mod cost;
mod coupling;
mod dynamics;
mod factor;
mod features;
mod filtered;
mod fixed;
mod forward;
mod gradient;
mod interpolate;
mod lanes;
mod layout;
mod matern;
mod order;
mod oscillator;
mod pattern;
mod predict;
mod process;
mod recursion;
mod series;
mod smoother;
mod sweep;

use self::cost::Size;
use self::dynamics::Dynamics;
use self::factor::Kalman;
use self::series::Series;
use super::dense::DenseMethod;
use super::factor::Factor;
use super::method::{Cost, Method, Request, Shape, Shortcut, Stage};
use super::system::System;
use crate::kernel::Kernel;

/// A harmonic with less than this share of a periodic kernel's variance is lost in rounding.
const ROUNDING: f64 = 0.5 * f64::EPSILON;

/// In a search it may have this share of the least noise, which moves the likelihood by less than
/// the gain that the search ignores.
const SEARCH_ERROR: f64 = 1e-9;

pub struct StateSpace;

/// The kernel's dynamics, if it has some. Those of finite rank are for the low-rank solver, whose
/// matrix products are faster than a filter.
fn dynamics(kernel: &dyn Kernel, shape: Shape, negligible: &dyn Fn() -> f64) -> Option<Dynamics> {
    (shape.columns == 1).then(|| Dynamics::new(kernel, negligible))?.filter(|it| !it.is_static())
}

/// The share of a periodic kernel's variance that a harmonic needs to be kept.
fn negligible_share(system: &System<'_>, stage: Stage) -> f64 {
    if stage != Stage::Search {
        return ROUNDING;
    }
    let least_noise = system.diagonal.iter().map(|v| v.noise / v.signal).fold(1.0, f64::min);
    (SEARCH_ERROR * least_noise).max(ROUNDING)
}

impl Shortcut for StateSpace {
    fn factorize(&self, system: &System<'_>, request: Request) -> Option<Box<dyn Factor>> {
        let shape = Shape { rows: system.len(), columns: system.x.ncols() };
        let dynamics = dynamics(system.kernel, shape, &|| negligible_share(system, request.stage))?;
        let cost = Size::new(&dynamics, shape.rows, system.columns.ncols()).cost();
        let (dense, limit) = (DenseMethod.cost(system.kernel, shape), request.limit.0 as f64);
        let dense_fits = dense.bytes <= limit;
        if cost.bytes > limit || (dense_fits && dense.flops <= cost.flops) {
            return None;
        }
        let factor = Kalman::new(Series::new(dynamics, system), system, request.limit);
        let is_finite = factor.summary().log_determinant.is_finite();
        let factor = match (factor.has_margin(system), request.stage) {
            (true, _) => is_finite.then_some(factor),
            // The model existed, so one of the solvers must take it without the margin.
            (false, Stage::Restore) => (is_finite && !dense_fits).then_some(factor),
            // No other solver would do better, and on a long series none could even try.
            (false, _) => Some(factor.into_singular()),
        };
        Some(Box::new(factor?))
    }

    fn cost(&self, kernel: &dyn Kernel, shape: Shape) -> Option<Cost> {
        // One target and a constant mean.
        let cost = Size::new(&dynamics(kernel, shape, &|| ROUNDING)?, shape.rows, 2).cost();
        (cost.flops < DenseMethod.cost(kernel, shape).flops).then_some(cost)
    }
}

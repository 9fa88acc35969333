//! The rules that end a run at a minimum, and the diagnosis of a failed line search.

use super::bounds::Interval;
use super::line_search::Failure;
use super::outcome::{Point, StopReason};
use super::settings::Settings;

/// The default gradient rule: each entry has shrunk to this share of its peak, …
const GRADIENT_SHRINKAGE: f64 = 1e-7;
/// … and no variable has moved by more than this share of its size.
const RELATIVE_MOVE: f64 = 1e-8;
/// One step that leaves f unchanged may only show that the model has the wrong scale.
const MAX_FLAT_STEPS: usize = 3;
/// Noise may hide this share of the decrease made so far, and the run has still converged.
const NEGLIGIBLE_SHARE: f64 = 1e-6;

/// The rounding error of a well-behaved computation of `value`.
pub(super) fn rounding_error(value: f64) -> f64 {
    4.0 * f64::EPSILON * value.abs()
}

/// The most noise in `value` that passes for rounding: half its digits.
pub(super) fn noise_ceiling(value: f64) -> f64 {
    f64::EPSILON.sqrt() * value.abs()
}

/// What, if anything, kept a step from going as far as the model wished.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Restraint {
    None,
    /// It had a limit on its length.
    Length,
    /// Its line search met a point that is not finite.
    Infinity,
}

#[derive(Debug)]
pub(super) struct Convergence {
    gradient_tolerance: Option<f64>,
    value_tolerance: Option<f64>,
    start_value: f64,
    /// The largest magnitude of each entry at any iterate, for the default gradient rule.
    peak_x: Vec<f64>,
    peak_gradient: Vec<f64>,
    flat_steps: usize,
}

impl Convergence {
    pub fn new(settings: &Settings, start: &Point) -> Self {
        Self {
            gradient_tolerance: settings.gradient_tolerance,
            value_tolerance: settings.value_tolerance,
            start_value: start.value,
            peak_x: vec![0.0; start.x.len()],
            peak_gradient: vec![0.0; start.x.len()],
            flat_steps: 0,
        }
    }

    pub fn is_stationary(&self, point: &Point, bounds: &[Interval]) -> bool {
        let tolerance = self.gradient_tolerance.unwrap_or(0.0);
        point.projected_gradient(bounds).all(|entry| entry.abs() <= tolerance)
    }

    pub fn after_step(
        &mut self,
        from: &Point,
        to: &Point,
        bounds: &[Interval],
        predicted_decrease: f64,
        restraint: Restraint,
    ) -> Option<StopReason> {
        let decrease = from.value - to.value;
        let flat = decrease <= rounding_error(to.value);
        let unrestrained = restraint == Restraint::None;
        self.flat_steps = if flat { self.flat_steps + usize::from(unrestrained) } else { 0 };
        let settled = self.gradient_tolerance.is_none() && self.has_settled(from, to, bounds);

        if self.is_stationary(to, bounds) || (settled && unrestrained) {
            Some(StopReason::GradientTolerance)
        } else if self.is_within_tolerance(decrease.max(predicted_decrease)) {
            Some(StopReason::ValueTolerance)
        } else if restraint == Restraint::Infinity && flat {
            Some(StopReason::NotFinite)
        } else {
            (self.flat_steps >= MAX_FLAT_STEPS).then_some(StopReason::RoundingLimit)
        }
    }

    pub fn after_failure(
        &self,
        failure: Failure,
        value: f64,
        promised_decrease: f64,
    ) -> StopReason {
        let negligible = noise_ceiling(value) + NEGLIGIBLE_SHARE * (self.start_value - value);
        match failure {
            Failure::Blocked => StopReason::NotFinite,
            _ if self.is_within_tolerance(promised_decrease) => StopReason::ValueTolerance,
            _ if promised_decrease <= rounding_error(value) => StopReason::RoundingLimit,
            Failure::Noise if promised_decrease <= negligible => StopReason::RoundingLimit,
            Failure::Noise | Failure::WrongSlope => StopReason::GradientMismatch,
            Failure::Collapsed => StopReason::RoundingLimit,
            Failure::OutOfTrials => StopReason::LineSearchFailed,
        }
    }

    fn is_within_tolerance(&self, decrease: f64) -> bool {
        self.value_tolerance.is_some_and(|tolerance| decrease <= tolerance)
    }

    /// The default gradient rule. The gradient alone would pass too early after a steep start, and
    /// the step alone when one stiff variable makes the model timid about the others.
    fn has_settled(&mut self, from: &Point, to: &Point, bounds: &[Interval]) -> bool {
        raise_peaks(&mut self.peak_x, &from.x);
        raise_peaks(&mut self.peak_gradient, &from.gradient);
        // A variable on its way to 0 has no size of its own. It gets its peak, at most 1.
        let still = |((to, from), peak): ((&f64, &f64), &f64)| {
            (to - from).abs() <= RELATIVE_MOVE * to.abs().max(peak.min(1.0))
        };
        let shrunk = |(entry, peak): (f64, &f64)| entry.abs() <= GRADIENT_SHRINKAGE * peak;
        to.x.iter().zip(&from.x).zip(&self.peak_x).all(still)
            && to.projected_gradient(bounds).zip(&self.peak_gradient).all(shrunk)
    }
}

fn raise_peaks(peaks: &mut [f64], values: &[f64]) {
    for (peak, value) in peaks.iter_mut().zip(values) {
        *peak = peak.max(value.abs());
    }
}

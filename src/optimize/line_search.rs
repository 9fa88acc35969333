//! Judges the trials along one line: accept, try another step, or give up.
//!
//! The aim is Moré and Thuente's, a step that meets the strong Wolfe conditions. Beyond their
//! paper, the search backs off from points that are not finite, and notices within a few trials
//! when values and slopes contradict each other. Only the latest trial can be accepted, and only
//! if none was lower, so each verdict is final and the iterate is the best point seen.

use super::bracket::{Bracket, Sample};
use super::convergence::{noise_ceiling, rounding_error};

/// The Wolfe conditions: f falls by this share of what its first slope promises, …
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// … and the slope flattens to this share of the first.
const FLATTENING: f64 = 0.9;
/// After this many trials a sufficient decrease will do, whatever the slope.
const PATIENCE: usize = 10;
/// Enough to shrink a step by hundreds of orders of magnitude. Noise is caught long before.
const MAX_TRIALS: usize = 60;
/// Two slopes within this share of each other mean that f should be straight in between.
const STRAIGHT: f64 = 0.1;
/// A contradiction is checked at this fraction of its distance.
const CLOSER_LOOK: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Accept,
    Try(f64),
    GiveUp(Failure),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Failure {
    /// Every worthwhile step ends where f is not finite.
    Blocked,
    /// Noise in f hides the decrease that the slopes promise.
    Noise,
    /// f is smooth, but its slope is not the one that the gradient gives.
    WrongSlope,
    /// No representable point is left to try.
    Collapsed,
    OutOfTrials,
}

#[derive(Debug)]
pub(super) struct LineSearch {
    /// Values in samples are changes from here, so that estimates below the rounding of f survive.
    origin_value: f64,
    origin: Sample,
    max_step: f64,
    /// A decrease that is not worth another evaluation.
    tolerance: f64,
    predicted_decrease: f64,
    /// A bound on the decrease along this line, if f is convex.
    attainable_decrease: f64,
    bracket: Bracket,
    /// The lowest value that f really returned; the bracket may hold estimates.
    lowest: Sample,
    trials: usize,
    infinite_trials: i32,
    /// By how much the slope of f differed from the gradient's at the last contradiction.
    slope_error: Option<f64>,
    slope_error_repeated: bool,
    returning_to_lowest: bool,
}

impl LineSearch {
    /// `origin` is at step 0 and has a negative slope.
    pub fn new(origin: Sample, max_step: f64, predicted_decrease: f64, tolerance: f64) -> Self {
        let origin_value = origin.value;
        let origin = Sample { value: 0.0, ..origin };
        Self {
            origin_value,
            origin,
            max_step,
            tolerance: tolerance.max(rounding_error(origin_value)),
            predicted_decrease,
            attainable_decrease: -origin.slope * max_step,
            bracket: Bracket::new(origin),
            lowest: origin,
            trials: 0,
            infinite_trials: 0,
            slope_error: None,
            slope_error_repeated: false,
            returning_to_lowest: false,
        }
    }

    pub fn met_infinity(&self) -> bool {
        self.infinite_trials > 0
    }

    /// The decrease that the model promised, or failing a model, that the slopes seen leave open.
    pub fn promised_decrease(&self) -> f64 {
        if self.predicted_decrease.is_finite() {
            self.predicted_decrease
        } else {
            self.attainable_decrease
        }
    }

    pub fn judge(&mut self, trial: Sample) -> Verdict {
        self.trials += 1;
        // Finite values can differ by more than any finite number.
        let change = (trial.value - self.origin_value).clamp(f64::MIN, f64::MAX);
        let trial = if trial.is_finite() { Sample { value: change, ..trial } } else { trial };
        if self.returning_to_lowest {
            let lower = trial.is_finite() && trial.value < 0.0;
            return if lower { Verdict::Accept } else { Verdict::GiveUp(Failure::Noise) };
        }
        let verdict = if trial.is_finite() { self.weigh(trial) } else { self.back_off(trial) };
        match verdict {
            Verdict::Try(_) if self.trials >= MAX_TRIALS => self.give_up(Failure::OutOfTrials),
            verdict => verdict,
        }
    }

    /// Judges, without an evaluation, a step too short to change x.
    pub fn judge_standstill(&mut self, step: f64) -> Verdict {
        if self.bracket.far.is_none() && step < self.max_step {
            Verdict::Try((4.0 * step).min(self.max_step))
        } else {
            self.give_up(Failure::Collapsed)
        }
    }

    fn weigh(&mut self, measured: Sample) -> Verdict {
        let is_lowest = measured.value <= self.lowest.value;
        if is_lowest {
            self.lowest = measured;
        }
        if measured.slope >= 0.5 * self.origin.slope {
            self.attainable_decrease =
                self.attainable_decrease.min(-self.origin.slope * measured.step);
        }

        let trial = self.see_through_noise(measured);
        let sufficient = falls_enough(self.origin, trial);
        let flat = trial.slope.abs() <= -FLATTENING * self.origin.slope;
        let at_limit = trial.step >= self.max_step && trial.slope < 0.0;
        let impatient =
            self.met_infinity() || self.slope_error.is_some() || self.trials >= PATIENCE;
        if sufficient && (flat || at_limit || impatient) {
            return if is_lowest { Verdict::Accept } else { self.give_up(Failure::Noise) };
        }
        if flat && self.promised_decrease() <= self.tolerance {
            return self.give_up(Failure::Noise);
        }
        if self.contradicts_slopes(trial) {
            return self.look_closer(trial);
        }

        // A trial that is lower, but not by enough, must not become the best end.
        let tilted = !sufficient && trial.value <= self.bracket.best.value;
        let tilt = if tilted { SUFFICIENT_DECREASE * self.origin.slope } else { 0.0 };
        let step = self.bracket.narrow(trial, tilt);
        self.try_if_new(step.min(self.max_step))
    }

    /// Replaces a value that cannot show a change this small by the integral of the slopes.
    fn see_through_noise(&self, trial: Sample) -> Sample {
        let change = trial.value.abs().max(-self.origin.slope * trial.step);
        let too_short = self.bracket.far.is_none() && self.contradicts_slopes(trial);
        let noise = if too_short { noise_ceiling } else { rounding_error };
        if change > noise(self.origin_value) {
            return trial;
        }
        Sample { value: trial.step * self.origin.slope.midpoint(trial.slope), ..trial }
    }

    /// Whether the slopes say that f runs straight downhill to `trial`, and the values deny it.
    fn contradicts_slopes(&self, trial: Sample) -> bool {
        let best = self.bracket.best;
        (trial.slope - best.slope).abs() <= STRAIGHT * best.slope.abs()
            && !falls_enough(best, trial)
    }

    /// One contradiction may be a hump in f. A second one, much closer, is not. The error in the
    /// slope then tells the cause: a wrong gradient's stays the same, and that of noise grows.
    fn look_closer(&mut self, trial: Sample) -> Verdict {
        let best = self.bracket.best;
        let rise = trial.value - best.value;
        let error = (rise / (trial.step - best.step) - best.slope).abs();
        self.bracket.far = Some(trial);
        if let Some(earlier) = self.slope_error.replace(error) {
            if rise == 0.0 || error > 2.0 * earlier {
                return self.give_up(Failure::Noise);
            }
            // Noise can look steady once by chance.
            if std::mem::replace(&mut self.slope_error_repeated, true) {
                return Verdict::GiveUp(Failure::WrongSlope);
            }
        }
        self.try_if_new(self.bracket.towards(trial.step, CLOSER_LOOK))
    }

    /// There is nothing to interpolate, so shorten the step, by more each time.
    fn back_off(&mut self, trial: Sample) -> Verdict {
        self.infinite_trials += 1;
        self.bracket.far = Some(trial);
        let step = self.bracket.towards(trial.step, 0.5_f64.powi(self.infinite_trials));
        if -self.origin.slope * step <= self.tolerance {
            return self.give_up(Failure::Blocked);
        }
        self.try_if_new(step)
    }

    fn try_if_new(&mut self, step: f64) -> Verdict {
        let is_far_end = self.bracket.far.is_some_and(|far| far.step == step);
        if step > 0.0 && step != self.bracket.best.step && !is_far_end {
            Verdict::Try(step)
        } else {
            self.give_up(Failure::Collapsed)
        }
    }

    /// Gives up, unless an earlier trial did lower f. That one has been reported as rejected, so it
    /// is evaluated again to be accepted.
    fn give_up(&mut self, failure: Failure) -> Verdict {
        if self.lowest.value < 0.0 {
            self.returning_to_lowest = true;
            Verdict::Try(self.lowest.step)
        } else if self.bracket.far.is_some_and(|far| !far.is_finite()) {
            Verdict::GiveUp(Failure::Blocked)
        } else {
            Verdict::GiveUp(failure)
        }
    }
}

fn falls_enough(from: Sample, to: Sample) -> bool {
    to.value - from.value <= SUFFICIENT_DECREASE * from.slope * (to.step - from.step)
}

//! The main loop and the state of one run.

use std::convert::Infallible;
use std::mem::swap;
use std::ops::ControlFlow::{self, Break, Continue};

use super::bounds::Interval;
use super::bracket::Sample;
use super::convergence::{Convergence, Restraint};
use super::line_search::{Failure, LineSearch, Verdict};
use super::linear::{all_finite, dot, max_norm, norm};
use super::memory::Memory;
use super::outcome::{Minimum, Point, Progress, StopReason};
use super::settings::{Objective, Settings};
use super::subspace::Direction;
use crate::error::{Error, Result};
use crate::numerics::clock::Deadline;

/// A limit on the length of steps grows by this factor with each step that goes well.
const REACH_GROWTH: f64 = 4.0;

type Observer<'a> = dyn FnMut(&Progress<'_>) -> ControlFlow<()> + 'a;

struct Run<'a> {
    settings: Settings,
    bounds: &'a [Interval],
    objective: &'a mut Objective<'a>,
    observer: &'a mut Observer<'a>,
    deadline: Deadline,
    iterations: usize,
    evaluations: usize,
    current: Point,
    /// The latest trial; once that is accepted, the previous iterate.
    trial: Point,
    /// A rejected trial that was lower than every point before it.
    lowest_rejected: Option<Point>,
    memory: Memory,
    direction: Direction,
    convergence: Convergence,
    /// The longest step allowed. Finite without a model, and after meeting an infinity.
    reach: f64,
}

/// Runs the optimiser on inputs that have been validated.
pub(super) fn minimize<'a>(
    settings: Settings,
    bounds: &'a [Interval],
    start: &[f64],
    objective: &'a mut Objective<'a>,
    observer: &'a mut Observer<'a>,
) -> Result<Minimum> {
    let deadline = Deadline::after(settings.time_limit)?;
    let start = evaluate_start(start, bounds, objective)?;
    let mut run = Run {
        settings,
        bounds,
        objective,
        observer,
        deadline,
        iterations: 0,
        evaluations: 1,
        memory: Memory::new(bounds.len(), settings.memory),
        direction: Direction::default(),
        convergence: Convergence::new(&settings, &start),
        reach: settings.max_first_step,
        lowest_rejected: None,
        trial: start.clone(),
        current: start,
    };
    let Break(stop_reason) = run.iterate();
    let lower = run.lowest_rejected.filter(|rejected| rejected.value < run.current.value);
    let point = lower.unwrap_or(run.current);
    Ok(Minimum { point, iterations: run.iterations, evaluations: run.evaluations, stop_reason })
}

fn evaluate_start(start: &[f64], bounds: &[Interval], objective: &mut Objective) -> Result<Point> {
    let x: Vec<f64> = start.iter().zip(bounds).map(|(&x, bound)| bound.clamp(x)).collect();
    let mut gradient = vec![f64::NAN; x.len()];
    let value = objective(&x, &mut gradient);
    if !value.is_finite() {
        return Err(Error::ObjectiveNotFinite { value });
    }
    if let Some(index) = gradient.iter().position(|entry| !entry.is_finite()) {
        return Err(Error::GradientNotFinite { index, value: gradient[index] });
    }
    Ok(Point { x, value, gradient })
}

impl Run<'_> {
    fn iterate(&mut self) -> ControlFlow<StopReason, Infallible> {
        self.report(Verdict::Accept)?;
        if self.convergence.is_stationary(&self.current, self.bounds) {
            return Break(StopReason::GradientTolerance);
        }
        loop {
            if self.iterations >= self.settings.max_iterations {
                return Break(StopReason::IterationLimit);
            }
            self.choose_direction()?;
            let allowed = self.allowed_multiple();
            let mut search = self.line_search(allowed);
            let failure = self.search(&mut search, allowed.min(1.0))?;
            let restraint = if search.met_infinity() {
                Restraint::Infinity
            } else if allowed <= 1.0 {
                Restraint::Length
            } else {
                Restraint::None
            };
            match failure {
                None => self.conclude_step(restraint)?,
                Some(failure) => self.recover(failure, search.promised_decrease(), restraint)?,
            }
        }
    }

    fn choose_direction(&mut self) -> ControlFlow<StopReason> {
        while !self.memory.is_empty() {
            if self.direction.follow_model(&self.current, self.bounds, &mut self.memory).is_ok() {
                return Continue(());
            }
            self.memory.forget_oldest();
            if self.memory.is_empty() {
                self.reset();
            }
        }
        self.direction.follow_gradient(&self.current, self.bounds, self.reach);
        match self.direction.slope {
            0.0 => Break(StopReason::RoundingLimit),
            slope if slope.is_finite() => Continue(()),
            _ => Break(StopReason::NotFinite),
        }
    }

    /// The multiple of the direction that is within reach.
    fn allowed_multiple(&self) -> f64 {
        let step = &self.direction.step;
        let mut multiple = if self.memory.is_empty() { 1.0 } else { self.reach / norm(step) };
        if self.settings.max_change.is_finite() {
            multiple = multiple.min(self.settings.max_change / max_norm(step));
        }
        multiple.max(f64::MIN_POSITIVE)
    }

    fn line_search(&self, allowed_multiple: f64) -> LineSearch {
        LineSearch::new(
            Sample { step: 0.0, value: self.current.value, slope: self.direction.slope },
            self.direction.max_multiple(&self.current, self.bounds).min(allowed_multiple),
            self.direction.predicted_decrease,
            self.settings.value_tolerance.unwrap_or(0.0),
        )
    }

    /// Tries steps until one has been accepted, or the search fails.
    fn search(
        &mut self,
        search: &mut LineSearch,
        mut step: f64,
    ) -> ControlFlow<StopReason, Option<Failure>> {
        loop {
            self.place_trial(step);
            let verdict = if self.trial.x == self.current.x {
                search.judge_standstill(step)
            } else if !all_finite(&self.trial.x) {
                search.judge(Sample { step, value: f64::NAN, slope: f64::NAN })
            } else {
                let verdict = search.judge(self.evaluate_trial(step)?);
                self.record(verdict);
                self.report(verdict)?;
                verdict
            };
            match verdict {
                Verdict::Accept => return Continue(None),
                Verdict::GiveUp(failure) => return Continue(Some(failure)),
                Verdict::Try(next) => step = next,
            }
        }
    }

    fn place_trial(&mut self, step: f64) {
        let entries = self.bounds.iter().zip(&self.current.x).zip(&self.direction.step);
        for (trial, ((bound, &x), direction)) in self.trial.x.iter_mut().zip(entries) {
            *trial = bound.advance(x, step * direction);
        }
    }

    fn evaluate_trial(&mut self, step: f64) -> ControlFlow<StopReason, Sample> {
        if self.evaluations >= self.settings.max_evaluations {
            return Break(StopReason::EvaluationLimit);
        }
        if self.deadline.has_passed() {
            return Break(StopReason::TimeLimit);
        }
        let Point { x, value, gradient } = &mut self.trial;
        gradient.fill(f64::NAN);
        *value = (self.objective)(x, gradient);
        self.evaluations += 1;
        // An entry that is not finite spoils the slope, even where the direction is 0.
        Continue(Sample { step, value: *value, slope: dot(gradient, &self.direction.step) })
    }

    fn record(&mut self, verdict: Verdict) {
        if verdict == Verdict::Accept {
            swap(&mut self.current, &mut self.trial);
            self.iterations += 1;
            return;
        }
        let Point { x, value, gradient } = &self.trial;
        let rejected = self.lowest_rejected.as_ref().map_or(f64::INFINITY, |point| point.value);
        if *value < self.current.value.min(rejected) && value.is_finite() && all_finite(gradient) {
            let lowest = self.lowest_rejected.get_or_insert_with(|| self.trial.clone());
            lowest.x.copy_from_slice(x);
            lowest.gradient.copy_from_slice(gradient);
            lowest.value = *value;
        }
    }

    fn report(&mut self, verdict: Verdict) -> ControlFlow<StopReason> {
        let accepted = verdict == Verdict::Accept;
        let progress = Progress {
            point: if accepted { &self.current } else { &self.trial },
            bounds: self.bounds,
            iteration: self.iterations,
            evaluations: self.evaluations,
            accepted,
        };
        (self.observer)(&progress).map_break(|()| StopReason::Callback)
    }

    /// Stops if the accepted step has converged, and otherwise learns from it.
    fn conclude_step(&mut self, restraint: Restraint) -> ControlFlow<StopReason> {
        let (from, to) = (&self.trial, &self.current);
        let predicted = self.direction.predicted_decrease;
        if let Some(reason) =
            self.convergence.after_step(from, to, self.bounds, predicted, restraint)
        {
            return Break(reason);
        }
        let had_model = !self.memory.is_empty();
        self.memory.learn(from, to);
        self.reach = if restraint == Restraint::Infinity {
            let distance =
                to.x.iter().zip(&from.x).fold(0.0, |sum, (to, from)| (to - from).hypot(sum));
            (2.0 * distance).min(f64::MAX)
        } else if self.memory.is_empty() {
            (REACH_GROWTH * self.reach).min(f64::MAX)
        } else if had_model {
            REACH_GROWTH * self.reach
        } else {
            f64::INFINITY
        };
        Continue(())
    }

    /// After a failed line search, starts afresh if the model may be at fault, and otherwise stops.
    fn recover(
        &mut self,
        failure: Failure,
        promised_decrease: f64,
        restraint: Restraint,
    ) -> ControlFlow<StopReason> {
        let reason = self.convergence.after_failure(failure, self.current.value, promised_decrease);
        // Noise or a wrong gradient would defeat a search in any other direction too.
        let objective_at_fault = matches!(failure, Failure::Noise | Failure::WrongSlope)
            && (reason.converged() || restraint == Restraint::None);
        if self.memory.is_empty() || objective_at_fault || reason == StopReason::ValueTolerance {
            return Break(reason);
        }
        self.reset();
        Continue(())
    }

    fn reset(&mut self) {
        self.memory.clear();
        self.reach = self.settings.max_first_step;
    }
}

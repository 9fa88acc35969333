//! One run: from a start to an optimum, with the backend adapting between calls of the optimiser.

use std::ops::ControlFlow;

use super::coordinates::Coordinates;
use super::objective::{Objective, Position};
use super::refinement::Refinement;
use super::trajectory::{Outcome, Run, Step, Trajectory};
use crate::error::{Error, Result};
use crate::optimize::{Lbfgsb, Progress, StopReason};
use crate::solver::Workspace;

/// The most times that a run lets its backend adapt. The gains fall off quickly.
const MOST_ADAPTATIONS: usize = 8;

/// An adapted backend must gain this many tolerances to be worth another call of the optimiser.
const ADAPTATION_GAIN: f64 = 10.0;

/// A run is given up if it would not reach its rival even with this many times the gain of its last
/// few steps.
const PATIENCE: f64 = 4.0;
const RECENT_STEPS: usize = 3;

/// Sees each accepted step, and may end the search.
pub type Callback<'a> = dyn FnMut(&Step) -> ControlFlow<()> + 'a;

/// Where a run ended.
#[derive(Clone)]
pub struct Optimum {
    pub position: Position,
    /// The objective there.
    pub value: f64,
    pub run: Run,
    /// The failure that kept it from going on, if one did.
    pub last_error: Option<Error>,
}

/// A run in progress.
pub struct Runner<'a, 'w> {
    pub objective: Objective<'a>,
    /// Its number among the starts.
    pub start: usize,
    pub refinement: Option<Refinement>,
    /// The run is of use only if its objective ends above this.
    pub rival: f64,
    pub workspace: &'a mut Workspace,
    pub callback: Option<&'a mut Callback<'w>>,
}

impl Runner<'_, '_> {
    /// `None` if the budget allowed no evaluation, or if it was given up.
    pub fn run(mut self, theta: Vec<f64>) -> Result<Option<Optimum>> {
        let (budget, mut trajectory) = (self.objective.budget, Trajectory::default());
        let start = || self.objective.start(theta, self.workspace);
        let mut next = budget.allows_more().then(start).transpose()?;
        let (mut reached, mut adaptations) = (None, 0);
        while let Some(from) = next.take().filter(|_| budget.allows_more()) {
            match self.optimize(&from, &mut trajectory) {
                Ok(None) => return Ok(None),
                Ok(Some(optimum)) => {
                    let optimum: &Optimum = reached.insert(optimum);
                    next = optimum
                        .last_error
                        .as_ref()
                        .and_then(|error| with_more_jitter(error, &optimum.position));
                    if next.is_none() && adaptations < MOST_ADAPTATIONS {
                        next = self.better_adapted(optimum);
                        adaptations += 1;
                    }
                }
                Err(error) => {
                    next = with_more_jitter(&error, &from);
                    if next.is_none() && reached.is_none() {
                        return Err(error);
                    }
                }
            }
        }
        Ok(reached.map(|optimum| Optimum { run: Run { trajectory, ..optimum.run }, ..optimum }))
    }

    /// The optimum with the backend adapted to it, if that gains enough to matter.
    fn better_adapted(&mut self, optimum: &Optimum) -> Option<Position> {
        let objective = self.objective;
        let adapts = objective
            .backend
            .adapts(&*objective.space.model.kernel_without_groups(), &objective.problem.data.x);
        if !adapts || !objective.budget.allows_more() {
            return None;
        }
        // From its present choices, a backend can tell whether new ones are worth making.
        let backend = &optimum.position.backend.with_jitter(objective.backend.jitter);
        let position =
            Objective { backend, ..objective }.position(optimum.position.theta.clone()).ok()?;
        let gain = objective.value(&position, self.workspace).ok()? - optimum.value;
        (gain > ADAPTATION_GAIN * objective.tolerance()).then_some(position)
    }

    /// One call of the optimiser, whose evaluations are added to `trajectory`.
    fn optimize(
        &mut self,
        from: &Position,
        trajectory: &mut Trajectory,
    ) -> Result<Option<Optimum>> {
        let Self { objective, start, refinement, rival, ref mut workspace, ref mut callback } =
            *self;
        let coordinates = Coordinates::new(objective.space, &from.theta);
        let (earlier, budget) = (trajectory.steps().count(), objective.budget);
        let (mut values, mut is_hopeless) = (Vec::new(), false);
        let record = |progress: &Progress<'_>| {
            let step =
                Step { refinement, ..step(objective, &coordinates, progress, start, earlier) };
            if step.accepted && callback.as_mut().is_some_and(|callback| callback(&step).is_break())
            {
                budget.end(StopReason::Callback);
            }
            trajectory.evaluations.push(step);
            values.extend(progress.accepted().then(|| -progress.value()));
            if let Some([before, .., now]) = values.last_chunk::<{ RECENT_STEPS + 1 }>() {
                is_hopeless = now + PATIENCE * (now - before) < rival;
            }
            let goes_on = budget.allows_more() && !is_hopeless;
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let mut last_failure = None;
        // Evaluations are costly, so the memory is long. A change of 3 is a factor of 20 in a value.
        let result = Lbfgsb::new()
            .bounds(&coordinates.bounds)
            .memory(40)
            .max_change(3.0)
            .max_iterations(1000)
            .gradient_tolerance(1e-5)
            .value_tolerance(objective.tolerance())
            .on_evaluation(record)
            .minimize(&coordinates.point_of(&from.theta), |point, gradient| {
                let loss = objective.loss(
                    &coordinates.theta_of(point),
                    &from.backend,
                    gradient,
                    workspace,
                );
                coordinates.convert_gradient(gradient);
                loss.unwrap_or_else(|error| {
                    last_failure = Some(error);
                    f64::INFINITY
                })
            });
        let minimum = result.map_err(|error| last_failure.clone().unwrap_or(error))?;
        if is_hopeless {
            return Ok(None);
        }
        let stop_reason = match minimum.stop_reason() {
            StopReason::Callback => budget.ended_by().unwrap_or(StopReason::Callback),
            reason => reason,
        };
        use StopReason::{GradientMismatch, LineSearchFailed, NotFinite};
        let is_stuck = matches!(stop_reason, NotFinite | GradientMismatch | LineSearchFailed);
        let (theta, value) = (coordinates.theta_of(minimum.x()), -minimum.value());
        let log_marginal_likelihood = value - objective.space.log_prior(&theta);
        Ok(Some(Optimum {
            position: Position { theta, backend: from.backend.clone() },
            value,
            run: Run { trajectory: Trajectory::default(), log_marginal_likelihood, stop_reason },
            last_error: last_failure.filter(|_| is_stuck),
        }))
    }
}

/// The same θ with a backend that may get past this error.
fn with_more_jitter(error: &Error, position: &Position) -> Option<Position> {
    Some(Position {
        theta: position.theta.clone(),
        backend: position.backend.after_failure(error)?,
    })
}

fn step(
    Objective { space, .. }: Objective<'_>,
    coordinates: &Coordinates,
    progress: &Progress<'_>,
    start: usize,
    earlier_steps: usize,
) -> Step {
    let theta = coordinates.theta_of(progress.x());
    let log_marginal_likelihood = -progress.value() - space.log_prior(&theta);
    let gradient_norm = coordinates.gradient_norm(progress);
    let succeeded = (log_marginal_likelihood + gradient_norm).is_finite();
    Step {
        names: space.names.clone(),
        refinement: None,
        start,
        iteration: earlier_steps + progress.iteration(),
        accepted: progress.accepted(),
        values: space.values(&theta),
        outcome: succeeded.then_some(Outcome { log_marginal_likelihood, gradient_norm }),
    }
}

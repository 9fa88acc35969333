//! One run: from a start to the top of its hill, through changes of jitter and inducing points.

use std::ops::ControlFlow;

use super::budget::Budget;
use super::coordinates::Coordinates;
use super::space::Space;
use super::trajectory::{Outcome, Run, Step, Trajectory};
use crate::error::{Error, Result};
use crate::optimize::{Lbfgsb, Minimum, Progress, StopReason};
use crate::posterior::{Posterior, Problem, more_jitter};
use crate::solver::{Plan, Solver, Workspace};

/// The most times that inducing points are chosen anew.
const MOST_CHOICES: usize = 8;

/// Sees each accepted step, and may end the search.
pub type Watcher<'a> = dyn FnMut(&Step) -> ControlFlow<()> + 'a;

/// What is maximised: the log marginal likelihood plus the log prior.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub problem: &'a Problem,
    pub plan: &'a Plan,
    pub space: &'a Space,
    pub budget: &'a Budget,
}

/// A θ, with what was held fixed to keep the objective smooth around it.
#[derive(Clone)]
pub struct Position {
    pub theta: Vec<f64>,
    pub jitter: f64,
    pub plan: Plan,
}

/// Where a run ended.
#[derive(Clone)]
pub struct Optimum {
    pub position: Position,
    /// The objective there.
    pub score: f64,
    pub run: Run,
    /// Whether the memory limit kept it from going on.
    pub short_of_memory: bool,
}

impl Optimum {
    /// The number of the start that it came from.
    pub fn start(&self) -> usize {
        self.run.trajectory.evaluations.first().map_or(0, |step| step.start)
    }
}

/// One call of the optimiser.
struct Leg {
    theta: Vec<f64>,
    minimum: Minimum,
    /// The failure that kept it from going on, if one did.
    obstacle: Option<Error>,
}

impl Objective<'_> {
    /// The posterior at `position`, which counts as an evaluation.
    pub fn condition(&self, position: &Position, workspace: &mut Workspace) -> Result<Posterior> {
        self.budget.count_evaluation();
        let kernel = self.space.kernel_at(&position.theta);
        self.problem.condition(&*kernel, &position.plan, position.jitter, workspace)
    }

    /// The objective without its gradient, at a third of the cost.
    fn score(&self, position: &Position, workspace: &mut Workspace) -> Result<f64> {
        let posterior = self.condition(position, workspace)?;
        posterior.factor.recycle(workspace);
        Ok(posterior.estimate.log_marginal_likelihood + self.space.log_prior(&position.theta))
    }

    /// As many of these starts as the budget lets it score, best first.
    pub fn rank(
        &self,
        starts: impl IntoIterator<Item = Vec<f64>>,
        workspace: &mut Workspace,
    ) -> Vec<Vec<f64>> {
        let starts = starts.into_iter().take_while(|_| self.budget.allows_more());
        let mut scored = Vec::from_iter(starts.map(|theta| {
            let score = self.position(theta.clone()).and_then(|at| self.score(&at, workspace));
            (score.ok().filter(|score| !score.is_nan()).unwrap_or(f64::NEG_INFINITY), theta)
        }));
        scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        scored.into_iter().map(|(_, theta)| theta).collect()
    }

    /// `theta` with inducing points, if the plan has any, chosen for it.
    pub fn position(&self, theta: Vec<f64>) -> Result<Position> {
        Ok(Position {
            plan: self.problem.choose_points(&*self.space.kernel_at(&theta), self.plan)?,
            theta,
            jitter: 0.0,
        })
    }

    /// A new run from `theta`. `None` if the budget allowed no evaluation.
    pub fn run(
        &self,
        start: usize,
        theta: Vec<f64>,
        workspace: &mut Workspace,
        watcher: Option<&mut Watcher<'_>>,
    ) -> Result<Option<Optimum>> {
        if !self.budget.allows_more() {
            return Ok(None);
        }
        self.climb(start, self.position(theta)?, Trajectory::default(), workspace, watcher)
    }

    /// Climbs from `position`, adding to `trajectory`. `None` if the budget allowed no evaluation.
    pub fn climb(
        &self,
        start: usize,
        mut position: Position,
        mut trajectory: Trajectory,
        workspace: &mut Workspace,
        mut watcher: Option<&mut Watcher<'_>>,
    ) -> Result<Option<Optimum>> {
        let mut reached: Option<Optimum> = None;
        let mut choices = 0;
        while self.budget.allows_more() {
            let leg = match (
                self.leg(start, &position, &mut trajectory, workspace, watcher.as_deref_mut()),
                more_jitter(position.jitter),
            ) {
                (Ok(leg), _) => leg,
                (Err(Error::NotPositiveDefinite { .. }), Some(more)) => {
                    position.jitter = more;
                    continue;
                }
                (Err(error), _) if reached.is_none() => return Err(error),
                (Err(_), _) => break,
            };
            position.theta.clone_from(&leg.theta);
            let optimum = reached.insert(self.optimum(&position, &leg));
            let blocked = matches!(leg.obstacle, Some(Error::NotPositiveDefinite { .. }));
            if let Some(more) = more_jitter(position.jitter).filter(|_| blocked) {
                position.jitter = more;
            } else if let Some(better) =
                (choices < MOST_CHOICES).then(|| self.better_points(optimum, workspace)).flatten()
            {
                position = better;
                choices += 1;
            } else {
                break;
            }
        }
        Ok(reached.map(|optimum| Optimum { run: Run { trajectory, ..optimum.run }, ..optimum }))
    }

    fn optimum(&self, position: &Position, leg: &Leg) -> Optimum {
        let score = -leg.minimum.value();
        let stop_reason = match leg.minimum.stop_reason() {
            StopReason::Callback => self.budget.ended_by().unwrap_or(StopReason::Callback),
            reason => reason,
        };
        let log_marginal_likelihood = score - self.space.log_prior(&position.theta);
        Optimum {
            position: position.clone(),
            score,
            run: Run { trajectory: Trajectory::default(), log_marginal_likelihood, stop_reason },
            short_of_memory: matches!(leg.obstacle, Some(Error::ModelTooLarge { .. })),
        }
    }

    /// The summit with inducing points chosen there, if they raise the bound enough to matter.
    fn better_points(&self, optimum: &Optimum, workspace: &mut Workspace) -> Option<Position> {
        if !self.plan.chooses_points() || !self.budget.allows_more() {
            return None;
        }
        let position = self.position(optimum.position.theta.clone()).ok()?;
        (self.score(&position, workspace).ok()? > optimum.score + 10.0 * self.tolerance())
            .then_some(position)
    }

    /// The gain in the objective that is not worth another step. It grows with the data, as the
    /// objective's rounding error does, and is looser for a bound that is itself approximate.
    fn tolerance(&self) -> f64 {
        let per_value = if matches!(self.plan.solver, Solver::Sparse(_)) { 1e-6 } else { 2e-9 };
        (per_value * self.problem.data.y.len() as f64).min(5e4 * per_value)
    }

    fn leg(
        &self,
        start: usize,
        from: &Position,
        trajectory: &mut Trajectory,
        workspace: &mut Workspace,
        mut watcher: Option<&mut Watcher<'_>>,
    ) -> Result<Leg> {
        let coordinates = Coordinates::new(self.space, &from.theta);
        let earlier = trajectory.steps().count();
        let mut last_failure = None;
        let result = Lbfgsb::new()
            .bounds(&coordinates.bounds)
            .memory(40)
            .max_change(3.0)
            .max_iterations(1000)
            .gradient_tolerance(1e-5)
            .value_tolerance(self.tolerance())
            .on_evaluation(|progress| {
                let step = self.step(start, earlier, &coordinates, progress);
                if step.accepted
                    && watcher.as_mut().is_some_and(|watcher| watcher(&step).is_break())
                {
                    self.budget.end(StopReason::Callback);
                }
                trajectory.evaluations.push(step);
                if self.budget.allows_more() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            })
            .minimize(&coordinates.stretched(&from.theta), |point, gradient| {
                let loss = self.loss(&coordinates.shrunk(point), from, gradient, workspace);
                coordinates.convert_gradient(gradient);
                loss.unwrap_or_else(|error| {
                    last_failure = Some(error);
                    f64::INFINITY
                })
            });
        match result {
            Ok(minimum) => {
                use StopReason::{GradientMismatch, LineSearchFailed, NotFinite};
                let stuck = matches!(
                    minimum.stop_reason(),
                    NotFinite | GradientMismatch | LineSearchFailed
                );
                let theta = coordinates.shrunk(minimum.x());
                Ok(Leg { theta, minimum, obstacle: last_failure.filter(|_| stuck) })
            }
            Err(error) => Err(last_failure.unwrap_or(error)),
        }
    }

    /// Minus the objective, and its gradient.
    fn loss(
        &self,
        theta: &[f64],
        held: &Position,
        gradient: &mut [f64],
        workspace: &mut Workspace,
    ) -> Result<f64> {
        self.budget.count_evaluation();
        let kernel = self.space.kernel_at(theta);
        let posterior = self.problem.factorize(&*kernel, &held.plan, held.jitter, workspace)?;
        let evaluation = self.problem.differentiate(&*kernel, posterior, workspace)?;
        let mut score = evaluation.value;
        for ((out, slope), prior) in
            gradient.iter_mut().zip(evaluation.gradient).zip(self.space.log_priors(theta))
        {
            *out = -(slope + prior.slope);
            score += prior.value;
        }
        Ok(-score)
    }

    fn step(
        &self,
        start: usize,
        earlier: usize,
        coordinates: &Coordinates,
        progress: &Progress<'_>,
    ) -> Step {
        let theta = coordinates.shrunk(progress.x());
        let outcome = Outcome {
            log_marginal_likelihood: -progress.value() - self.space.log_prior(&theta),
            gradient_norm: coordinates.gradient_norm(progress),
        };
        Step {
            names: self.space.names.clone(),
            start,
            iteration: earlier + progress.iteration(),
            accepted: progress.accepted(),
            values: self.space.values(&theta),
            outcome: (outcome.log_marginal_likelihood + outcome.gradient_norm)
                .is_finite()
                .then_some(outcome),
        }
    }
}

//! A search: runs from the given values and from further starts.

use std::time::Duration;

use super::budget::Budget;
use super::objective::{Objective, Optimum, Watcher};
use super::optima::{AGREEMENT, Optima};
use super::scales::{Scales, Span};
use super::space::Space;
use super::starts::{Proposals, SAMPLE_ROWS, sample_rows};
use super::trajectory::Run;
use crate::error::{Result, require};
use crate::kernel::Kernel;
use crate::numerics::threads::Threads;
use crate::optimize::StopReason;
use crate::posterior::Problem;
use crate::solver::{Plan, Precision, Solver, Workspace};

const DEFAULT_RESTARTS: usize = 4;
const MOST_RESTARTS: usize = 10_000;

/// Beyond this many rows, further starts are tried on a sample first.
pub const LARGE: usize = 2 * SAMPLE_ROWS;

/// Beyond this many, so are the kernel's own values: a full run from a poor start could take hours.
const HUGE: usize = 20_000;

/// The user's choices for a search.
#[derive(Debug, Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Settings {
    pub restarts: Option<usize>,
    pub seed: u64,
    pub max_evaluations: Option<usize>,
    pub time_limit: Option<Duration>,
}

/// What a model keeps of its search.
#[derive(Debug, Clone)]
pub struct Record {
    pub runs: Vec<Run>,
    /// The run that gave the model. There is none if a limit allowed no evaluation.
    pub best: Option<usize>,
    pub agreeing: usize,
    pub evaluations: usize,
    pub stop_reason: StopReason,
    /// Of each free hyperparameter.
    pub bounds: Vec<Span>,
    pub short_of_memory: bool,
}

/// The result of a search: what to condition on, and how it was found.
pub struct Found {
    pub kernel: Box<dyn Kernel>,
    pub plan: Plan,
    pub jitter: f64,
    pub record: Record,
}

/// What all runs of a search share.
pub struct Context<'a> {
    pub problem: &'a Problem,
    pub scales: Scales,
    plan: Plan,
    budget: Budget,
}

impl Context<'_> {
    fn objective<'a>(&'a self, space: &'a Space) -> Objective<'a> {
        Objective { problem: self.problem, plan: &self.plan, space, budget: &self.budget }
    }
}

pub struct Search<'a, 'w> {
    pub(super) context: Context<'a>,
    settings: Settings,
    watcher: Option<&'a mut Watcher<'w>>,
    workspace: &'a mut Workspace,
}

impl<'a, 'w> Search<'a, 'w> {
    pub fn new(
        problem: &'a Problem,
        plan: &'a Plan,
        settings: Settings,
        watcher: Option<&'a mut Watcher<'w>>,
        workspace: &'a mut Workspace,
    ) -> Result<Self> {
        let restarts = settings.restarts.unwrap_or(0);
        require(
            restarts <= MOST_RESTARTS,
            "the number of restarts",
            restarts as f64,
            "at most 10,000",
        )?;
        let plan = Plan { precision: Precision::Relative, ..plan.clone() };
        let context = Context {
            problem,
            plan,
            budget: Budget::new(&settings),
            scales: Scales::new(problem)?,
        };
        Ok(Self { context, settings, watcher, workspace })
    }

    /// Fits a kernel from its own values and from further starts.
    pub fn fit(mut self, kernel: &dyn Kernel) -> Result<Found> {
        let mut space = Space::new(kernel, &self.context.scales);
        let mut optima = if self.context.problem.data.len() > HUGE {
            self.explore_from_sample(&mut space)?
        } else {
            self.explore(&space)?
        };
        self.second_look(&space, &mut optima, AGREEMENT);
        self.finish(&space, optima)
    }

    /// Takes second looks, unless one run was asked for or the race on a sample has taken them.
    pub(super) fn second_look(&mut self, space: &Space, optima: &mut Optima, margin: f64) {
        if self.settings.restarts != Some(0) && self.context.problem.data.len() <= LARGE {
            let (objective, watcher) = (self.context.objective(space), self.watcher.as_deref_mut());
            optima.climb_higher(objective, &self.context.scales, margin, self.workspace, watcher);
        }
    }

    pub(super) fn explore(&mut self, space: &Space) -> Result<Optima> {
        let objective = self.context.objective(space);
        let further = |workspace: &mut Workspace| {
            further_starts(objective, &self.context.scales, self.settings, None, workspace)
        };
        let results = if self.watcher.is_some()
            || self.context.budget.is_limited()
            || self.context.problem.data.len() > LARGE
        {
            // The user's own values come first, so that a limit cannot cut them off.
            let mut watcher = self.watcher.as_deref_mut();
            let mut results =
                vec![objective.run(0, space.given(), self.workspace, watcher.as_deref_mut())];
            for theta in further(self.workspace) {
                results.push(objective.run(
                    results.len(),
                    theta,
                    self.workspace,
                    watcher.as_deref_mut(),
                ));
            }
            results
        } else {
            let starts = [vec![space.given()], further(self.workspace)].concat();
            run_all(objective, starts, self.workspace)
        };
        let first_error = results.iter().find_map(|result| result.as_ref().err().cloned());
        let optima = Vec::from_iter(results.into_iter().filter_map(|result| result.ok().flatten()));
        first_error.filter(|_| optima.is_empty()).map_or(Ok(Optima::new(optima)), Err)
    }

    /// By default, runs only from the start that won on a sample, where the given values compete too.
    pub(super) fn explore_from_sample(&mut self, space: &mut Space) -> Result<Optima> {
        let objective = self.context.objective(space);
        if self.settings.restarts.is_none() {
            let winners = further_starts(
                objective,
                &self.context.scales,
                self.settings,
                Some(space.given()),
                self.workspace,
            );
            if let Some(theta) = winners.first() {
                space.start_at(theta);
                self.settings.restarts = Some(0);
            }
        }
        self.explore(space)
    }

    /// Goes on from a summit in another space with the same axes. `None` if that cannot be done.
    pub(super) fn go_on(&mut self, space: &Space, from: &Optimum) -> Option<Optimum> {
        let objective = self.context.objective(space);
        let watcher = self.watcher.as_deref_mut();
        objective
            .climb(
                from.start(),
                from.position.clone(),
                from.run.trajectory.clone(),
                self.workspace,
                watcher,
            )
            .ok()?
    }

    pub(super) fn finish(self, space: &Space, optima: Optima) -> Result<Found> {
        let objective = self.context.objective(space);
        let best = optima.best();
        let position = best
            .map_or_else(|| objective.position(space.given()), |best| Ok(best.position.clone()))?;
        let stop_reason = self.context.budget.ended_by().or(best.map(|best| best.run.stop_reason));
        let record = Record {
            best: optima.best,
            agreeing: optima.agreeing,
            evaluations: self.context.budget.used(),
            stop_reason: stop_reason.unwrap_or(StopReason::EvaluationLimit),
            bounds: space.bounds(),
            short_of_memory: best.is_some_and(|best| best.short_of_memory),
            runs: optima.all.into_iter().map(|optimum| optimum.run).collect(),
        };
        Ok(Found {
            kernel: space.kernel_at(&position.theta),
            plan: Plan { precision: Precision::Absolute, ..position.plan },
            jitter: position.jitter,
            record,
        })
    }
}

/// Runs side by side where that pays and fits: whole runs share threads better than one matrix does.
fn run_all(
    objective: Objective<'_>,
    starts: Vec<Vec<f64>>,
    workspace: &mut Workspace,
) -> Vec<Result<Option<Optimum>>> {
    let rows = objective.problem.data.len();
    let threads = Threads::for_flops(30.0 * starts.len() as f64 * (rows as f64 + 60.0).powi(3));
    let apart = starts.len() > 1
        && objective.plan.fits_dense(rows, starts.len())
        && !objective.budget.is_limited();
    let starts = starts.into_iter().enumerate();
    if apart && threads == Threads::Pool {
        *workspace = Workspace::default();
        threads.map(starts, |(start, theta)| {
            objective.run(start, theta, &mut Workspace::default(), None)
        })
    } else {
        starts.map(|(start, theta)| objective.run(start, theta, workspace, None)).collect()
    }
}

/// Starts from the data, best first. A `rival` joins their race on a sample, if there is one.
fn further_starts(
    objective: Objective<'_>,
    scales: &Scales,
    settings: Settings,
    rival: Option<Vec<f64>>,
    workspace: &mut Workspace,
) -> Vec<Vec<f64>> {
    let Settings { restarts, seed, .. } = settings;
    let count = restarts.unwrap_or(DEFAULT_RESTARTS);
    if count == 0 || objective.space.axes.is_empty() || !objective.budget.allows_more() {
        return Vec::new();
    }
    let Objective { problem, plan, .. } = objective;
    let mut proposals = Proposals::new(objective, scales, seed);
    let sample = (problem.data.len() > LARGE)
        .then(|| problem.with_data(problem.data.select(&sample_rows(problem, scales)), plan));
    let Some(Ok(sample)) = sample else { return proposals.best(count, objective, workspace) };
    // A full run is expensive, so the starts race on a sample and by default only the winner goes on.
    let exact = Plan { solver: Solver::Auto, ..*plan };
    let small = Objective { problem: &sample, plan: &exact, ..objective };
    let mut starts = proposals.best(count, small, workspace);
    starts.extend(rival);
    let results = run_all(small, starts.clone(), workspace).into_iter();
    let mut optima = Optima::new(results.filter_map(|result| result.ok().flatten()).collect());
    optima.climb_higher(small, scales, AGREEMENT, workspace, None);
    let mut ranked = optima.all;
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    // If a limit stopped the race, the best screened candidates stand in.
    let winners = ranked.into_iter().map(|optimum| optimum.position.theta);
    winners.chain(starts).take(restarts.unwrap_or(1)).collect()
}

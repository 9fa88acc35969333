//! The one schedule of every search: propose starts, screen them on the cheapest problem that will
//! do, run from the best, edit the best optimum, and repeat while that gains.

use std::mem;

use super::budget::{Budget, Settings};
use super::choices::KernelSource;
use super::edits::Edits;
use super::objective::{Candidate, Objective, Position};
use super::record::Record;
use super::refinement::Refinement;
use super::run::{Callback, Optimum, Runner};
use super::starts::best_proposals;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::numerics::threads::Threads;
use crate::optimize::StopReason;
use crate::posterior::Problem;
use crate::solver::{Backend, Screening, Workspace};

/// Each round of edits can find one more hidden term, and kernels seldom have more.
const MOST_EDIT_ROUNDS: usize = 4;

/// Optima that differ by less than this are the same, for any practical purpose.
const AGREEMENT: f64 = 0.1;

/// The evaluations in a typical run.
const RUN_LENGTH: f64 = 30.0;

/// A share f of new rows gains about f/2 for each hyperparameter. A quick refit allows this much in
/// all, and this much more for each.
const USUAL_REFIT_GAIN: f64 = 2.0;
const USUAL_REFIT_GAIN_PER_AXIS: f64 = 0.1;

impl KernelSource {
    /// What an edit must gain. The user gets the maximum of the likelihood, but the library's own
    /// model should not take what the best of many edits gains on pure noise.
    fn least_gain(self) -> f64 {
        if self == Self::User { AGREEMENT } else { 3.0 }
    }

    /// The library's priors already start it in the right region, and it has many models to try.
    fn restarts(self) -> usize {
        if self == Self::User { 4 } else { 2 }
    }

    /// The default fit stops a run at a gain of 1e-3, about 0.05 standard errors from the optimum.
    fn least_tolerance(self) -> f64 {
        if self == Self::User { 0.0 } else { 1e-3 }
    }
}

/// The ends of some runs on one objective.
#[derive(Clone, Default)]
pub struct Optima(pub Vec<Optimum>);

impl Optima {
    fn best_index(&self) -> Option<usize> {
        (0..self.0.len()).rev().max_by(|&a, &b| self.0[a].value.total_cmp(&self.0[b].value))
    }

    pub fn best(&self) -> Option<&Optimum> {
        self.0.get(self.best_index()?)
    }

    /// Adds a run if it beats the best by `margin`, and says whether it did.
    fn improve(&mut self, run: Result<Option<Optimum>>, margin: f64) -> bool {
        let to_beat = self.best().map_or(f64::NEG_INFINITY, |best| best.value + margin);
        let better = run.ok().flatten().filter(|optimum| optimum.value > to_beat);
        better.map(|optimum| self.0.push(optimum)).is_some()
    }
}

pub struct Search<'a, 'w> {
    pub settings: Settings,
    pub source: KernelSource,
    pub backend: &'a Backend,
    pub budget: &'a Budget,
    pub callback: Option<&'a mut Callback<'w>>,
    pub workspace: Workspace,
    /// The runs begun so far.
    pub starts: usize,
    /// What its present runs are a trial of.
    pub refinement: Option<Refinement>,
}

impl<'a, 'w> Search<'a, 'w> {
    pub fn new(
        settings: Settings,
        source: KernelSource,
        backend: &'a Backend,
        budget: &'a Budget,
        callback: Option<&'a mut Callback<'w>>,
    ) -> Self {
        let workspace = Workspace::default();
        Self { settings, source, backend, budget, callback, workspace, starts: 0, refinement: None }
    }

    pub fn objective<'c>(&self, candidate: &'c Candidate) -> Objective<'c>
    where
        'a: 'c,
    {
        let Candidate { problem, scales, space } = candidate;
        Objective {
            problem,
            scales,
            space,
            backend: self.backend,
            budget: self.budget,
            least_tolerance: self.source.least_tolerance(),
        }
    }

    fn restarts(&self, objective: Objective<'_>) -> usize {
        let wanted = self.settings.restarts.unwrap_or(self.source.restarts());
        if objective.space.axes.is_empty() { 0 } else { wanted }
    }

    fn screening(&self, objective: Objective<'_>) -> Option<Screening> {
        Screening::of_starts(
            self.backend,
            &*objective.space.model.kernel,
            &objective.problem.data.x,
        )
    }

    /// The same search on another backend, for the length of `work`.
    pub fn on<T>(&mut self, backend: &Backend, work: impl FnOnce(&mut Search<'_, 'w>) -> T) -> T {
        let (callback, workspace) = (self.callback.as_deref_mut(), mem::take(&mut self.workspace));
        let mut search = Search { backend, callback, workspace, ..*self };
        let result = work(&mut search);
        self.starts = search.starts;
        result
    }

    pub fn run(&mut self, objective: Objective<'_>, theta: Vec<f64>) -> Result<Option<Optimum>> {
        let (start, refinement) = (self.starts, self.refinement);
        self.starts += 1;
        let (workspace, callback) = (&mut self.workspace, self.callback.as_deref_mut());
        Runner { objective, start, refinement, workspace, callback }.run(theta)
    }

    /// A run from the values of an earlier model, if there is one. The usual starts can follow, so a
    /// failure here is not yet one of the fit.
    pub fn resume(&mut self, candidate: &Candidate, earlier: Option<&Model>) -> Optima {
        let run = |earlier| {
            self.run(self.objective(candidate), candidate.space.theta_like(earlier)).ok()?
        };
        Optima(Vec::from_iter(earlier.and_then(run)))
    }

    /// The whole schedule, added to `optima`. If it was screened, the candidate's own start may move.
    pub fn explore(&mut self, candidate: &mut Candidate, optima: &mut Optima) -> Result<()> {
        let objective = self.objective(candidate);
        let Some(screening) = self.screening(objective).filter(|_| self.restarts(objective) > 0)
        else {
            return self.run_and_edit(objective, optima);
        };
        let mut starts = self.screen(objective, &screening);
        starts.truncate(self.settings.restarts.unwrap_or(1));
        let given = candidate.space.start();
        if let Some(best) = starts.first() {
            // If the budget ends now, the model uses the best θ from the sample.
            candidate.space.start_at(best);
        }
        // A run from a poor start can take hours, so by default it must be affordable and the user's.
        let is_worth_a_run =
            self.source == KernelSource::User && screening.has_time_for_a_poor_start;
        if starts.is_empty() || self.settings.restarts.is_some() || is_worth_a_run {
            starts.insert(0, given);
        }
        let results = self.run_all(self.objective(candidate), starts);
        gather(results, optima)
    }

    /// The optima of the whole schedule on the cheaper problem, best first. They are not recorded.
    fn screen(&mut self, full: Objective<'_>, screening: &Screening) -> Vec<Vec<f64>> {
        let rows = full.problem.data.sample(&screening.rows, full.space.model.mean.output_column());
        let Ok(problem) = Problem::new(rows, &full.space.model, self.backend.limit) else {
            return Vec::new();
        };
        let cheap = Objective { problem: &problem, backend: &screening.backend, ..full };
        let mut optima = Optima::default();
        // If every start fails here, the run on all rows names the cause.
        _ = self.run_and_edit(cheap, &mut optima);
        optima.0.sort_by(|a, b| b.value.total_cmp(&a.value));
        optima.0.into_iter().map(|optimum| optimum.position.theta).collect()
    }

    fn run_and_edit(&mut self, objective: Objective<'_>, optima: &mut Optima) -> Result<()> {
        let (restarts, mut starts) = (self.restarts(objective), vec![objective.space.start()]);
        let mut results = Vec::new();
        if self.budget.is_limited() {
            // The given values come first, so that a limit cannot cut them off.
            results = self.run_all(objective, mem::take(&mut starts));
        }
        starts.extend(best_proposals(objective, restarts, self.settings.seed, &mut self.workspace));
        results.extend(self.run_all(objective, starts));
        gather(results, optima)?;
        if restarts == 0 {
            return Ok(());
        }
        for _ in 0..MOST_EDIT_ROUNDS {
            let Some(Optimum { position, .. }) = optima.best() else { break };
            let mut has_gained = false;
            for theta in (Edits { objective, optimum: position }).starts(&mut self.workspace) {
                has_gained |= optima.improve(self.run(objective, theta), self.source.least_gain());
            }
            if !has_gained {
                break;
            }
        }
        Ok(())
    }

    /// Runs side by side if that is faster and fits in memory. Whole runs share threads better than
    /// one matrix does.
    fn run_all(
        &mut self,
        objective: Objective<'_>,
        starts: Vec<Vec<f64>>,
    ) -> Vec<Result<Option<Optimum>>> {
        let (count, first, refinement) = (starts.len() as f64, self.starts, self.refinement);
        let cost =
            objective.backend.cost(&*objective.space.model.kernel, &objective.problem.data.x);
        let side_by_side = count > 1.0
            && self.callback.is_none()
            && !self.budget.is_limited()
            && cost.is_affordable()
            && count * cost.bytes <= objective.backend.limit.0 as f64
            && Threads::for_flops(RUN_LENGTH * count * cost.flops) == Threads::Pool;
        if !side_by_side {
            return starts.into_iter().map(|theta| self.run(objective, theta)).collect();
        }
        (self.workspace, self.starts) = (Workspace::default(), first + starts.len());
        Threads::Pool.map(starts.into_iter().zip(first..), |(theta, start)| {
            let workspace = &mut Workspace::default();
            Runner { objective, start, refinement, workspace, callback: None }.run(theta)
        })
    }

    /// Whether an optimum of slightly different data is still the best, so that the full schedule
    /// can be skipped. `optima` must hold the one run from there. It is if that run gained no more than
    /// a few new rows explain, and a run from the best of a few proposals does no better.
    pub fn confirms(&mut self, candidate: &Candidate, optima: &mut Optima) -> bool {
        let objective = self.objective(candidate);
        let Some(warm) = optima.best().map(|optimum| &optimum.run) else { return false };
        let before = warm.trajectory.evaluations[0].log_marginal_likelihood();
        let usual_gain =
            USUAL_REFIT_GAIN + USUAL_REFIT_GAIN_PER_AXIS * objective.space.axes.len() as f64;
        if warm.log_marginal_likelihood - before > usual_gain {
            return false;
        }
        let count =
            if self.screening(objective).is_some() { 0 } else { self.restarts(objective).min(1) };
        let proposals = best_proposals(objective, count, self.settings.seed, &mut self.workspace);
        !proposals.into_iter().any(|theta| optima.improve(self.run(objective, theta), AGREEMENT))
    }

    /// Where the search ended, and its record.
    pub fn conclude(&self, candidate: &Candidate, optima: Optima) -> Result<(Position, Record)> {
        let best = optima.best();
        let unmoved = || self.objective(candidate).position(candidate.space.start());
        let position = best.map_or_else(unmoved, |best| Ok(best.position.clone()))?;
        let agrees =
            |optimum: &&Optimum| best.is_some_and(|best| optimum.value >= best.value - AGREEMENT);
        let stop_reason = self.budget.ended_by().or(best.map(|best| best.run.stop_reason));
        let last_error = best.and_then(|best| best.last_error.as_ref());
        let record = Record {
            best: optima.best_index(),
            starts: optima.0.len(),
            agreeing: optima.0.iter().filter(agrees).count(),
            evaluations: self.budget.used(),
            stop_reason: stop_reason.unwrap_or(StopReason::EvaluationLimit),
            bounds: candidate.space.bounds(),
            gains: Vec::new(),
            short_of_memory: matches!(last_error, Some(Error::ModelTooLarge { .. })),
            runs: optima.0.into_iter().map(|optimum| optimum.run).collect(),
        };
        Ok((position, record))
    }
}

/// Adds the runs that ended somewhere. If there is then no optimum at all, the first error counts.
fn gather(results: Vec<Result<Option<Optimum>>>, optima: &mut Optima) -> Result<()> {
    let first_error = results.iter().find_map(|result| result.as_ref().err().cloned());
    optima.0.extend(results.into_iter().flatten().flatten());
    first_error.filter(|_| optima.0.is_empty()).map_or(Ok(()), Err)
}

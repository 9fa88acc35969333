//! The one schedule of every search: propose starts, run from the best, edit the best optimum, and
//! repeat while that gains.

use std::mem;
use std::sync::Arc;

use super::budget::{Budget, Settings};
use super::choices::KernelSource;
use super::edits::Edits;
use super::objective::{Objective, Position};
use super::record::Record;
use super::refinement::{Gain, Refinement};
use super::run::{Callback, Optimum, Runner};
use super::starts::best_proposals;
use super::trajectory::Run;
use crate::error::{Error, Result};
use crate::numerics::threads::Threads;
use crate::optimize::StopReason;
use crate::solver::{Held, Workspace};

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

    /// What a further start must be on course to reach. The user sees every start to its end.
    fn rival(self, optima: &Optima) -> f64 {
        let best = optima.best().filter(|_| self == Self::Library);
        best.map_or(f64::NEG_INFINITY, |best| best.value - AGREEMENT)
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

/// What all the runs of one fit share, and what they leave behind.
pub struct Search<'a, 'w> {
    pub settings: Settings,
    pub budget: &'a Budget,
    callback: Option<&'a mut Callback<'w>>,
    pub workspace: Workspace,
    /// The runs begun so far.
    starts: usize,
    /// What its present runs are a trial of.
    pub refinement: Option<Refinement>,
    pub runs: Vec<Run>,
    pub gains: Vec<Gain>,
}

impl<'a, 'w> Search<'a, 'w> {
    pub fn new(
        settings: Settings,
        budget: &'a Budget,
        callback: Option<&'a mut Callback<'w>>,
    ) -> Self {
        let (workspace, runs, gains) = Default::default();
        Self { settings, budget, callback, workspace, starts: 0, refinement: None, runs, gains }
    }

    fn restarts(&self, objective: Objective<'_>) -> usize {
        let wanted = self.settings.restarts.unwrap_or(objective.source.restarts());
        if objective.space.axes.is_empty() { 0 } else { wanted }
    }

    /// It is given up if it falls hopelessly short of the value `rival`.
    pub fn run(
        &mut self,
        objective: Objective<'_>,
        theta: Vec<f64>,
        rival: f64,
    ) -> Result<Option<Optimum>> {
        let (start, refinement) = (self.starts, self.refinement);
        self.starts += 1;
        let (workspace, callback) = (&mut self.workspace, self.callback.as_deref_mut());
        Runner { objective, start, refinement, rival, workspace, callback }.run(theta)
    }

    /// The whole schedule, added to `optima`.
    pub fn explore(&mut self, objective: Objective<'_>, optima: &mut Optima) -> Result<()> {
        let (restarts, mut starts) = (self.restarts(objective), vec![objective.space.start()]);
        let mut first = Ok(());
        // A limit must not cut off the given values, and the library's set the mark for other starts.
        if self.budget.is_limited() || objective.source == KernelSource::Library {
            first = self.run_all(objective, mem::take(&mut starts), optima);
        }
        starts.extend(best_proposals(objective, restarts, self.settings.seed, &mut self.workspace));
        let others = self.run_all(objective, starts, optima);
        if optima.0.is_empty() || restarts == 0 {
            return first.and(others);
        }
        for _ in 0..MOST_EDIT_ROUNDS {
            let Some(Optimum { position, .. }) = optima.best() else { break };
            let mut has_gained = false;
            for theta in (Edits { objective, optimum: position }).starts(&mut self.workspace) {
                let run = self.run(objective, theta, objective.source.rival(optima));
                has_gained |= optima.improve(run, objective.source.least_gain());
            }
            if !has_gained {
                break;
            }
        }
        Ok(())
    }

    /// Runs side by side if that is faster and fits in memory. Whole runs share threads better than
    /// one matrix does.
    ///
    /// It adds those that end somewhere. If there is then no optimum at all, the first error counts.
    pub fn run_all(
        &mut self,
        objective: Objective<'_>,
        starts: Vec<Vec<f64>>,
        optima: &mut Optima,
    ) -> Result<()> {
        let rival = objective.source.rival(optima);
        let (count, first, refinement) = (starts.len() as f64, self.starts, self.refinement);
        let cost = objective.problem.cost(&objective.space.model, objective.backend);
        let side_by_side = count > 1.0
            && self.callback.is_none()
            && !self.budget.is_limited()
            && cost.is_affordable()
            && count * cost.bytes <= objective.backend.limit.0 as f64
            && Threads::for_flops(RUN_LENGTH * count * cost.flops) == Threads::Pool;
        let results: Vec<_> = if side_by_side {
            (self.workspace, self.starts) = (Workspace::default(), first + starts.len());
            Threads::Pool.map(starts.into_iter().zip(first..), |(theta, start)| {
                let workspace = &mut Workspace::default();
                Runner { objective, start, refinement, rival, workspace, callback: None }.run(theta)
            })
        } else {
            starts.into_iter().map(|theta| self.run(objective, theta, rival)).collect()
        };
        let first_error = results.iter().find_map(|result| result.as_ref().err().cloned());
        optima.0.extend(results.into_iter().flatten().flatten());
        first_error.filter(|_| optima.0.is_empty()).map_or(Ok(()), Err)
    }

    /// Whether an optimum of slightly different data is still the best, so that the full schedule
    /// can be skipped. `optima` must hold the one run from there. It is if that run gained no more than
    /// a few new rows explain, and runs from this many proposals do no better.
    pub fn confirms(
        &mut self,
        objective: Objective<'_>,
        optima: &mut Optima,
        proposals: usize,
    ) -> bool {
        let Some(warm) = optima.best().map(|optimum| &optimum.run) else { return false };
        let before = warm.trajectory.evaluations[0].log_marginal_likelihood();
        let usual_gain =
            USUAL_REFIT_GAIN + USUAL_REFIT_GAIN_PER_AXIS * objective.space.axes.len() as f64;
        // A likelihood that is estimated from a share of its terms moves that much more by chance.
        let share = match objective.problem.cost(&objective.space.model, objective.backend).held {
            Held::Neighbors { share } => share,
            _ => 1.0,
        };
        if share * (warm.log_marginal_likelihood - before) > usual_gain + objective.tolerance() {
            return false;
        }
        let count = self.restarts(objective).min(proposals);
        let proposals = best_proposals(objective, count, self.settings.seed, &mut self.workspace);
        let rival = objective.source.rival(optima);
        !proposals
            .into_iter()
            .any(|theta| optima.improve(self.run(objective, theta, rival), AGREEMENT))
    }

    /// The record of the run that gave the model, with all that the search has done.
    pub fn complete(&self, record: Record) -> Arc<Record> {
        Arc::new(Record {
            runs: self.runs.clone(),
            gains: self.gains.clone(),
            evaluations: self.budget.used(),
            stop_reason: self.budget.ended_by().unwrap_or(record.stop_reason),
            ..record
        })
    }

    /// Where these runs ended, and their record. The runs themselves join those of the search.
    pub fn conclude(
        &mut self,
        objective: Objective<'_>,
        optima: Optima,
    ) -> Result<(Position, Record)> {
        let best = optima.best();
        let unmoved = || objective.position(objective.space.start());
        let position = best.map_or_else(unmoved, |best| Ok(best.position.clone()))?;
        let agrees =
            |optimum: &&Optimum| best.is_some_and(|best| optimum.value >= best.value - AGREEMENT);
        let stop_reason = self.budget.ended_by().or(best.map(|best| best.run.stop_reason));
        let last_error = best.and_then(|best| best.last_error.as_ref());
        let record = Record {
            best: optima.best_index().map(|best| best + self.runs.len()),
            starts: optima.0.len(),
            agreeing: optima.0.iter().filter(agrees).count(),
            evaluations: self.budget.used(),
            stop_reason: stop_reason.unwrap_or(StopReason::EvaluationLimit),
            bounds: objective.space.bounds(),
            gains: Vec::new(),
            short_of_memory: matches!(last_error, Some(Error::ModelTooLarge { .. })),
            runs: Vec::new(),
        };
        self.runs.extend(optima.0.into_iter().map(|optimum| optimum.run));
        Ok((position, record))
    }
}

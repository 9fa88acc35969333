//! The one loop over the refinements: try the first in priority, keep it if the evidence rises, and
//! test again.

use std::mem;
use std::sync::Arc;

use super::catalogue::{evidence, most_tries, propose};
use super::residuals::Residuals;
use super::trial::{Context, Effort, Priority, Proposal, Trial};
use super::{outliers, priors, transform};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::fit::choices::KernelSource;
use crate::fit::objective::{Candidate, Position, log_likelihood};
use crate::fit::plan::{Plan, Policy};
use crate::fit::record::Record;
use crate::fit::refinement::{Gain, Refinement};
use crate::fit::scales::{InputScales, Scales};
use crate::fit::schedule::{Optima, Search};
use crate::fit::trajectory::Run;
use crate::model::Model;
use crate::posterior::Posterior;
use crate::solver::Stage;

/// What all the trials of one fit leave behind.
#[derive(Default)]
pub struct Log {
    pub runs: Vec<Run>,
    pub gains: Vec<Gain>,
}

pub struct Refiner<'r, 'a, 'w> {
    pub search: &'r mut Search<'a, 'w>,
    pub plan: &'r Plan,
    pub data: &'r Dataset,
    pub inputs: &'r Arc<InputScales>,
    pub log: &'r mut Log,
    /// What the posteriors of its trials are built for.
    pub stage: Stage,
}

impl<'r> Refiner<'r, '_, '_> {
    /// `None` if the trial has no residuals.
    pub fn context<'c>(&self, trial: &'c Trial) -> Option<Context<'c>>
    where
        'r: 'c,
    {
        let (Trial { posterior, excluded, scales, .. }, Self { data, plan, .. }) = (trial, self);
        let residuals = trial.residuals.as_ref().ok()?;
        Some(Context { posterior, excluded, residuals, scales, data, plan })
    }

    /// The candidate of the trusted rows. If the model was made for other scales, its priors follow.
    pub fn candidate(
        &self,
        model: Model,
        excluded: &[usize],
        made_for: Option<&Scales>,
    ) -> Result<Candidate> {
        let (data, limit) = (self.data.without(excluded), self.search.backend.limit);
        Candidate::new(data, model, self.inputs, limit, |model, scales| {
            if let Some(old) = made_for.filter(|_| self.plan.source == KernelSource::Library) {
                priors::rescale(model, scales, scales.target.mean_square / old.target.mean_square);
            }
        })
    }

    /// Fits a candidate of the trusted rows, adding to any `optima` that it already has.
    pub fn fit(
        &mut self,
        mut candidate: Candidate,
        excluded: Vec<usize>,
        effort: Effort,
        mut optima: Optima,
    ) -> Result<Trial> {
        match effort {
            Effort::Hold => {}
            Effort::Run => optima.0.extend(
                self.search.run(self.search.objective(&candidate), candidate.space.start())?,
            ),
            Effort::Explore => self.search.explore(&mut candidate, &mut optima)?,
        }
        let (Position { theta, backend }, mut record) = self.search.conclude(&candidate, optima)?;
        record.best = record.best.map(|best| best + self.log.runs.len());
        self.log.runs.append(&mut record.runs);
        let (model, Candidate { problem, scales, .. }) =
            (candidate.space.model_at(&theta), candidate);
        let workspace = &mut mem::take(&mut self.search.workspace);
        let posterior = Posterior::new(model, problem, &backend.at(self.stage), workspace)?;
        let residuals = Residuals::new(&posterior, self.data, &excluded);
        Ok(Trial { posterior, excluded, residuals, scales, record, penalty: 0.0 })
    }

    /// The outliers by one test of a model as it is, for data that are too many to refit for each.
    pub fn outliers_under(
        &mut self,
        model: &Model,
        made_for: Option<&Scales>,
        excluded: Vec<usize>,
        are_expected: bool,
    ) -> Result<Vec<usize>> {
        if !(self.plan.is_robust() && self.search.budget.allows_more()) {
            return Ok(excluded);
        }
        let candidate = self.candidate(model.clone(), &excluded, made_for)?;
        let held = self.fit(candidate, excluded, Effort::Hold, Optima::default())?;
        // These rows are not checked by the evidence, so double the threshold unless a smaller or an
        // earlier fit had outliers too.
        let threshold_factor = if are_expected { 1.0 } else { 2.0 };
        let found = self.context(&held).map(|context| outliers::find(context, threshold_factor));
        Ok(found.unwrap_or(held.excluded))
    }

    /// The best model that these refinements lead to.
    pub fn refine(&mut self, trial: Trial, refinements: &[Refinement]) -> Result<Trial> {
        let trial = self.improve(trial, refinements);
        let trial = self.force(trial)?;
        Ok(self.readmit_unconfirmed(trial))
    }

    fn improve(&mut self, mut present: Trial, refinements: &[Refinement]) -> Trial {
        let mut tries = vec![0; refinements.len()];
        'test: while self.search.budget.allows_more()
            && let Some(context) = self.context(&present)
        {
            let open =
                (0..refinements.len()).filter(|&i| tries[i] < most_tries(refinements[i], context));
            let mut proposals =
                Vec::from_iter(open.filter_map(|i| Some((i, propose(refinements[i], context)?))));
            proposals.sort_by(|(_, a), (_, b)| b.priority.compare(a.priority));
            for (i, proposal) in proposals {
                tries[i] += 1;
                if let Some(trial) = self.improvement(refinements[i], proposal, &present) {
                    present = trial;
                    continue 'test;
                }
            }
            break;
        }
        present
    }

    /// The trial of a proposal, if it is better than the present one.
    fn improvement(
        &mut self,
        refinement: Refinement,
        proposal: Proposal,
        present: &Trial,
    ) -> Option<Trial> {
        let mut trial = self.attempt(refinement, proposal, present)?;
        if refinement == Refinement::Outliers {
            if outliers::confirmed(self.context(&trial)?) == present.excluded {
                return None;
            }
            trial = self.readmit_unconfirmed(trial);
        }
        let (new, old) = (self.context(&trial)?, self.context(present)?);
        let gain = (evidence(new) - trial.penalty) - (evidence(old) - present.penalty);
        let does_harm = || refinement == Refinement::Transform && transform::does_harm(new, old);
        let is_kept = self.plan.is_unmet(refinement, old.model()) || (gain > 0.0 && !does_harm());
        is_kept.then(|| self.log.add(refinement, gain)).map(|()| trial)
    }

    /// Makes the refinements that the user named, if a limit or a failure has kept them out so far.
    /// Data that leave nothing to fit are no error: the report says so.
    fn force(&mut self, mut present: Trial) -> Result<Trial> {
        let plan = self.plan;
        for refinement in
            Refinement::ALL.into_iter().filter(|&it| plan.policy(it) == Policy::Forced)
        {
            if let Err(error) = &present.residuals
                && !matches!(error, Error::TooFewRows { .. } | Error::Empty { .. })
            {
                return Err(error.clone());
            }
            let unmet = self.context(&present).filter(|it| plan.is_unmet(refinement, it.model()));
            if let Some(proposal) = unmet.and_then(|context| propose(refinement, context)) {
                present = self.fit_proposal(refinement, proposal, &present)?;
            }
        }
        Ok(present)
    }

    /// The trial with only those rows excluded that its own fit confirms as outliers.
    fn readmit_unconfirmed(&mut self, mut trial: Trial) -> Trial {
        while let Some(context) = self.context(&trial) {
            let excluded = outliers::confirmed(context);
            if excluded == trial.excluded {
                break;
            }
            let unchanged = Proposal::new(context, Priority::First, vec![context.model().clone()]);
            match self.attempt(Refinement::Outliers, Proposal { excluded, ..unchanged }, &trial) {
                Some(next) => trial = next,
                None => break,
            }
        }
        trial
    }

    /// The trial of a proposal, if the budget allows one and it succeeds.
    fn attempt(
        &mut self,
        refinement: Refinement,
        mut proposal: Proposal,
        present: &Trial,
    ) -> Option<Trial> {
        if proposal.starts.len() > 1 {
            let (likelihood, start) = self.most_likely(proposal.starts, &present.posterior)?;
            if likelihood - present.posterior.log_likelihood() < proposal.least_first_gain {
                return None;
            }
            proposal.starts = vec![start];
        }
        if !self.search.budget.allows_more() {
            return None;
        }
        self.fit_proposal(refinement, proposal, present).ok().filter(|it| it.residuals.is_ok())
    }

    /// From its first start.
    fn fit_proposal(
        &mut self,
        refinement: Refinement,
        Proposal { mut starts, excluded, effort, penalty, .. }: Proposal,
        present: &Trial,
    ) -> Result<Trial> {
        let candidate = self.candidate(starts.swap_remove(0), &excluded, Some(&present.scales))?;
        self.search.refinement = Some(refinement);
        let trial = self.fit(candidate, excluded, effort, Optima::default());
        self.search.refinement = None;
        let mut trial = Trial { penalty: present.penalty + penalty, ..trial? };
        if trial.record.best.is_none() {
            // A limit allowed no run, so the values are still those of the last one.
            trial.record = Record { bounds: trial.record.bounds, ..present.record.clone() };
        }
        Ok(trial)
    }

    /// The best of these models, with its likelihood.
    fn most_likely(&mut self, starts: Vec<Model>, present: &Posterior) -> Option<(f64, Model)> {
        let backend = present.backend_in_use().at(self.search.backend.stage);
        let Search { budget, workspace, .. } = &mut *self.search;
        let valued = starts.into_iter().take_while(|_| budget.allows_more()).filter_map(|model| {
            let likelihood = log_likelihood(&present.problem, &model, &backend, budget, workspace);
            Some((likelihood.ok()?, model))
        });
        valued.max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

impl Log {
    fn add(&mut self, refinement: Refinement, evidence: f64) {
        let evidence = if evidence.is_finite() { evidence } else { 0.0 };
        match self.gains.iter_mut().find(|gain| gain.refinement == refinement) {
            Some(gain) => gain.evidence += evidence,
            None => self.gains.push(Gain { refinement, evidence }),
        }
    }
}

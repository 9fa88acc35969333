//! The one loop over the refinements: try the most promising, keep it if it pays, and look again.

use std::mem;

use super::catalogue::{most_tries, propose};
use super::residuals::Residuals;
use super::trial::{Context, Effort, Proposal, Trial};
use super::{base, noise, outliers, transform, trend};
use crate::data::Dataset;
use crate::error::Result;
use crate::fit::choices::{Choices, Wish};
use crate::fit::objective::{Candidate, Position};
use crate::fit::refinement::{Gain, Refinement};
use crate::fit::schedule::{Author, Optima, Search};
use crate::fit::trajectory::Run;
use crate::model::Model;
use crate::posterior::Posterior;

/// What all the trials of one fit leave behind.
#[derive(Default)]
pub struct Log {
    pub runs: Vec<Run>,
    pub gains: Vec<Gain>,
}

pub struct Refiner<'r, 'a, 'w> {
    pub search: &'r mut Search<'a, 'w>,
    pub choices: &'r Choices,
    pub data: &'r Dataset,
    pub log: &'r mut Log,
}

impl<'r> Refiner<'r, '_, '_> {
    pub fn context<'c>(&self, trial: &'c Trial, refinement: Refinement) -> Context<'c>
    where
        'r: 'c,
    {
        let (data, choices) = (self.data, self.choices);
        Context {
            residuals: &trial.residuals,
            scales: &trial.scales,
            data,
            choices,
            wish: choices.wish(refinement, data),
        }
    }

    pub fn trusted(&self, excluded: &[usize]) -> Dataset {
        if excluded.is_empty() {
            self.data.clone()
        } else {
            self.data.select(&self.data.rows_except(excluded.iter().copied()))
        }
    }

    /// Fits a candidate of the trusted rows, adding to any `optima` that it already has.
    pub fn fit(
        &mut self,
        candidate: Candidate,
        excluded: Vec<usize>,
        effort: Effort,
        optima: Optima,
    ) -> Result<Trial> {
        let trial = self.fit_without_evidence(candidate, excluded, effort, optima)?;
        Ok(Trial { evidence: evidence(&trial.residuals), ..trial })
    }

    /// For a model that is compared with no other. The evidence takes much memory on many rows.
    pub fn fit_without_evidence(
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
        let posterior =
            Posterior::new(model, problem, &backend, &mut mem::take(&mut self.search.workspace))?;
        let residuals = Residuals::new(posterior, self.data, excluded);
        Ok(Trial { evidence: f64::NEG_INFINITY, residuals, scales, record, price: 0.0 })
    }

    /// The candidate for an edit of a model whose targets had this variance.
    pub fn edited(&self, model: Model, excluded: &[usize], variance: f64) -> Result<Candidate> {
        Candidate::new(self.trusted(excluded), model, self.search.backend.limit, |model, scales| {
            if self.search.author == Author::Library {
                base::rescale(model, scales, scales.share.magnitude / variance);
            }
        })
    }

    fn attempt(
        &mut self,
        refinement: Refinement,
        proposal: Proposal,
        present: &Trial,
    ) -> Option<Trial> {
        let Proposal { starts, excluded, effort, price, .. } = proposal;
        let start = self.most_likely(starts, &present.residuals.posterior)?;
        let mut candidate = self.edited(start, &excluded, present.scales.share.magnitude).ok()?;
        candidate.space.candidate = Some(refinement);
        let trial = self.fit(candidate, excluded, effort, Optima::default()).ok()?;
        let price = present.price + price;
        let is_fitted = trial.record.best.is_some() && !trial.residuals.all.is_empty();
        is_fitted.then_some(Trial { price, evidence: trial.evidence - price, ..trial })
    }

    /// The best of several starts.
    fn most_likely(&mut self, mut starts: Vec<Model>, present: &Posterior) -> Option<Model> {
        if starts.len() == 1 {
            return starts.pop();
        }
        let backend = present.backend_in_use().at(self.search.backend.stage);
        let (Search { budget, workspace, .. }, problem) = (&mut *self.search, &present.problem);
        let valued = starts.into_iter().take_while(|_| budget.allows_more()).filter_map(|model| {
            budget.count_evaluation();
            let factorization = problem.condition(&model, &backend, workspace).ok()?;
            let likelihood = problem.log_likelihood(&factorization);
            factorization.factor.recycle(workspace);
            Some((likelihood, model))
        });
        valued.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, model)| model)
    }

    /// The trial with only those rows excluded that its own fit confirms as outliers.
    pub fn vetted(&mut self, mut trial: Trial) -> Trial {
        loop {
            let context = self.context(&trial, Refinement::Outliers);
            let excluded = outliers::confirmed(context);
            if excluded == trial.residuals.excluded {
                return trial;
            }
            let proposal =
                Proposal { excluded, ..Proposal::new(context, 0.0, vec![context.model().clone()]) };
            match self.attempt(Refinement::Outliers, proposal, &trial) {
                Some(next) => trial = next,
                None => return trial,
            }
        }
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
            if outliers::confirmed(self.context(&trial, refinement)) == present.residuals.excluded {
                return None;
            }
            trial = self.vetted(trial);
        }
        let is_forced =
            self.choices.wish(refinement, self.data) == Wish::Always && !self.log.has(refinement);
        let does_harm = || {
            refinement == Refinement::Transform
                && transform::does_harm(&trial.residuals, &present.residuals)
        };
        (is_forced || (trial.evidence > present.evidence && !does_harm())).then_some(trial)
    }

    pub fn refine(&mut self, mut present: Trial, refinements: &[Refinement]) -> Trial {
        let mut tries = vec![0; refinements.len()];
        'look: while self.search.budget.allows_more() {
            let open = (0..refinements.len()).filter(|&i| tries[i] < most_tries(refinements[i]));
            let mut proposals = Vec::from_iter(open.filter_map(|i| {
                Some((i, propose(refinements[i], self.context(&present, refinements[i]))?))
            }));
            proposals.sort_by(|(_, a), (_, b)| b.promise.total_cmp(&a.promise));
            for (i, proposal) in proposals {
                tries[i] += 1;
                if let Some(trial) = self.improvement(refinements[i], proposal, &present) {
                    self.log.add(refinements[i], trial.evidence - present.evidence);
                    present = trial;
                    continue 'look;
                }
            }
            break;
        }
        present
    }
}

impl Log {
    fn has(&self, refinement: Refinement) -> bool {
        self.gains.iter().any(|gain| gain.refinement == refinement)
    }

    fn add(&mut self, refinement: Refinement, evidence: f64) {
        let evidence = if evidence.is_finite() { evidence } else { 0.0 };
        match self.gains.iter_mut().find(|gain| gain.refinement == refinement) {
            Some(gain) => gain.evidence += evidence,
            None => self.gains.push(Gain { refinement, evidence }),
        }
    }
}

/// The log of the probability of all the rows under the model, roughly, less the prices.
fn evidence(residuals: &Residuals) -> f64 {
    let Posterior { model, .. } = &residuals.posterior;
    let priors: f64 = model.free().filter_map(|p| Some(p.prior()?.log_ratio(p.value().ln()))).sum();
    let parts = [outliers::evidence, transform::evidence, noise::evidence, trend::evidence];
    residuals.posterior.log_likelihood()
        + priors
        + parts.iter().map(|part| part(residuals)).sum::<f64>()
}

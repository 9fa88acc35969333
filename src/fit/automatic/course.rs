//! The course of an automatic fit, from the data to the model that is conditioned on.

use std::mem;
use std::ops::Range;

use super::base::Parts;
use super::catalogue::FEWEST_ROWS;
use super::refiner::{Log, Refiner};
use super::residuals::Residuals;
use super::trial::{Effort, Trial};
use super::{base, outliers, tails};
use crate::data::{Dataset, Discount};
use crate::error::{Error, Result};
use crate::fit::choices::Choices;
use crate::fit::objective::Candidate;
use crate::fit::record::{Earlier, Fitted, Found, Record};
use crate::fit::refinement::Refinement;
use crate::fit::schedule::{Optima, Search};
use crate::kernel::tiles;
use crate::model::Response;
use crate::numerics::statistics::varies;
use crate::parameter::Hyperparameter;
use crate::solver::Screening;

/// A refit of barely changed data tries only the refinements whose tests can show a need for them.
const TESTED: [Refinement; 3] =
    [Refinement::Outliers, Refinement::Transform, Refinement::VaryingNoise];

pub fn fit(
    search: &mut Search<'_, '_>,
    choices: &Choices,
    data: &Dataset,
    earlier: Option<Earlier<'_>>,
) -> Result<Found> {
    if let Some(kernel) =
        choices.kernel.as_ref().filter(|_| choices.refinements.varying_noise == Some(true))
        && tiles::diagonal(&**kernel, (&*data.x).into()).iter().all(|v| v.noise == 0.0)
    {
        return Err(Error::NoNoiseToVary);
    }
    let mut refiner = Refiner { search, choices, data, log: &mut Log::default() };
    let confirmed = earlier.and_then(|earlier| refiner.confirm(earlier.recent?));
    let is_confirmed = confirmed.is_some();
    let trial = match confirmed {
        Some(trial) => trial,
        None => refiner.choose_at_any_size(earlier)?,
    };
    Ok(Found { is_confirmed, ..refiner.conclude(trial) })
}

impl Refiner<'_, '_, '_> {
    /// Chooses on a cheaper problem if the full one is too slow, and then fits the choice to all rows.
    fn choose_at_any_size(&mut self, earlier: Option<Earlier<'_>>) -> Result<Trial> {
        let excluded = outliers::screen(self.data, self.choices);
        let base =
            base::candidate(self.choices, self.trusted(&excluded), self.search.backend.limit)?;
        let Some(Screening { rows, backend, .. }) =
            Screening::new(self.search.backend, &*base.space.model.kernel, &self.data.x)
        else {
            return self.choose(base, excluded, earlier);
        };
        drop(base);
        let (choices, data, log) = (self.choices, &self.data.select(&rows), &mut *self.log);
        let chosen = self.search.on(&backend, |search| {
            let mut refiner = Refiner { search, choices, data, log };
            let excluded = outliers::screen(data, choices);
            refiner.choose(
                base::candidate(choices, refiner.trusted(&excluded), backend.limit)?,
                excluded,
                earlier,
            )
        })?;
        self.extend(chosen, excluded)
    }

    fn choose(
        &mut self,
        base: Candidate,
        excluded: Vec<usize>,
        earlier: Option<Earlier<'_>>,
    ) -> Result<Trial> {
        let mut optima = Optima::default();
        if let Some(Earlier { model, .. }) =
            earlier.filter(|earlier| earlier.model.transform() == base.space.model.transform())
        {
            // The usual starts follow, so a failure here is not yet one of the fit.
            let run = self.search.run(self.search.objective(&base), base.space.theta_like(model));
            optima.0.extend(run.ok().flatten());
        }
        let trial = self.fit(base, excluded, Effort::Explore, optima)?;
        Ok(self.refine_and_vet(trial, &Refinement::ALL))
    }

    fn refine_and_vet(&mut self, trial: Trial, refinements: &[Refinement]) -> Trial {
        let trial = self.refine(trial, refinements);
        self.vetted(trial)
    }

    /// Fits a model that was chosen on a sample to all the rows, less those that it finds to be outliers.
    fn extend(&mut self, chosen: Trial, mut excluded: Vec<usize>) -> Result<Trial> {
        let (model, variance) =
            (chosen.residuals.posterior.model.clone(), chosen.scales.share.magnitude);
        if self.choices.is_robust() && self.search.budget.allows_more() {
            let held = self.fit_without_evidence(
                self.edited(model.clone(), &excluded, variance)?,
                excluded,
                Effort::Hold,
                Optima::default(),
            )?;
            // No evidence weighs these, so unless the sample had outliers too they must be blatant.
            let caution = if chosen.residuals.excluded.is_empty() { 2.0 } else { 1.0 };
            let context = self.context(&held, Refinement::Outliers);
            excluded = outliers::unexplained(context, outliers::suspects(context, caution));
        }
        let mut trial = self.fit_without_evidence(
            self.edited(model, &excluded, variance)?,
            excluded,
            Effort::Run,
            Optima::default(),
        )?;
        trial.record.best = trial.record.best.or(chosen.record.best);
        Ok(trial)
    }

    /// The earlier model fitted to the present rows, if its optimum holds up there.
    fn confirm(&mut self, Fitted { posterior, record, .. }: &Fitted) -> Option<Trial> {
        let mut model = posterior.model.clone();
        model.observation.response =
            Response { transform: model.transform(), ..Response::default() };
        let mut excluded = outliers::screen(self.data, self.choices);
        // The search has no copies, so it may number the rows otherwise.
        excluded.extend(
            posterior
                .data()
                .outliers()
                .into_iter()
                .filter(|_| posterior.data().len() == self.data.len()),
        );
        excluded.sort_unstable();
        excluded.dedup();
        let candidate =
            Candidate::of(model, self.trusted(&excluded), self.search.backend.limit).ok()?;
        let ignores_a_column =
            |(length, layout): (&Hyperparameter, &Option<_>)| !length.is_free() && layout.is_some();
        if self.choices.kernel.is_none()
            && Parts::of(&candidate.space.model)
                .lengths
                .iter()
                .zip(&candidate.scales.columns)
                .any(ignores_a_column)
        {
            return None;
        }
        let mut optima = Optima(Vec::from_iter(
            self.search.run(self.search.objective(&candidate), candidate.space.start()).ok()?,
        ));
        if !self.search.confirms(&candidate, &mut optima) {
            return None;
        }
        self.log.gains.clone_from(&record.as_ref()?.gains);
        let trial = self.fit(candidate, excluded, Effort::Hold, optima).ok()?;
        Some(self.refine_and_vet(trial, &TESTED))
    }

    fn conclude(self, trial: Trial) -> Found {
        let outliers = outliers::confirmed(self.context(&trial, Refinement::Outliers));
        let Trial { residuals, record, .. } = trial;
        let mut discounts = vec![None; if outliers.is_empty() { 0 } else { self.data.len() }];
        for row in outliers {
            let residual = residuals.all[row];
            discounts[row] =
                Some(Discount::new(residual.value, residual.mean, residual.total_variance()));
        }
        let (mut model, is_robust) = (residuals.posterior.model.clone(), self.choices.is_robust());
        if is_robust || self.choices.kernel.is_none() {
            model.observation.response.tails = tails::fit(&residuals, is_robust);
        }
        model.observation.trusted_range = trusted_range(&residuals).filter(|_| is_robust);
        let Log { runs, gains } = mem::take(self.log);
        let (evaluations, ended_by) = (self.search.budget.used(), self.search.budget.ended_by());
        let record = Record {
            runs,
            gains,
            evaluations,
            stop_reason: ended_by.unwrap_or(record.stop_reason),
            ..record
        };
        Found {
            model,
            backend: residuals.posterior.backend_in_use(),
            discounts,
            record,
            is_confirmed: false,
        }
    }
}

/// The range of the trusted values, if they have one to speak of.
fn trusted_range(residuals: &Residuals) -> Option<Range<f64>> {
    let z = &residuals.posterior.seen().y;
    (z.len() >= FEWEST_ROWS && varies(z.as_slice())).then(|| z.min()..z.max())
}

//! Adding and removing observations, with the hyperparameters held.
//!
//! A saved model is loaded by factorising it anew. So the factor is updated only where that would
//! clearly succeed too. In any doubt it is factorised anew here, and a failure refuses the update.

use std::mem;

use super::conditioned::Posterior;
use super::estimate::Estimate;
use super::problem::{Factorization, Problem};
use crate::data::Dataset;
use crate::error::Result;
use crate::kernel::Variance;
use crate::model::Trend;
use crate::solver::{Diagonal, Extension, Summary, Workspace};

/// The share of the tolerable rounding error that an updated factor may have.
const SAFE_ROUNDING: f64 = 1e-6;

fn safe_estimate(trend: &Trend, summary: &Summary) -> Option<Estimate> {
    Estimate::checked(trend, summary).ok().filter(|estimate| estimate.rounding <= SAFE_ROUNDING)
}

impl Posterior {
    /// If it fails, the posterior is as it was.
    pub fn append(&mut self, more: &Dataset) -> Result<()> {
        let (rows, had_noise) = (self.data().len(), self.data().noise.is_some());
        let variances = self.model.variances(more)?;
        self.problem.data.append(more);
        let result = self.take_in(more, &variances);
        if result.is_err() {
            self.problem.data.truncate(rows);
            self.problem.data.noise.take_if(|_| !had_noise);
        }
        result
    }

    /// Brings everything else in line with the data, which end with `more`.
    fn take_in(&mut self, more: &Dataset, variances: &[Variance]) -> Result<()> {
        if variances.iter().any(|v| v.noise == 0.0) {
            self.model.check_consistent(self.data())?;
        }
        // Starting anew each time the rows double costs little, and lets the route suit the size.
        let known = self.data().len() - more.len();
        let has_doubled = self.data().len().ilog2() > known.ilog2();
        if has_doubled || !self.extend_factor(more, variances)? {
            *self = self.anew(self.data().clone())?;
        }
        Ok(())
    }

    /// Says whether it could. If not, only the data have the further rows.
    fn extend_factor(&mut self, more: &Dataset, variances: &[Variance]) -> Result<bool> {
        let Self { model, problem, backend, factorization } = self;
        let known = problem.data.len() - more.len();
        let mut old_trend = None;
        if !problem.trend.append(more, backend.limit) {
            let trend = Trend::new(model.mean, &problem.data, backend.limit)?;
            old_trend = Some(mem::replace(&mut problem.trend, trend));
        }
        factorization.diagonal.append(variances);
        let mut estimate = None;
        factorization.factor.append(Extension {
            system: problem.system(model, &factorization.diagonal),
            unchanged_rows: if old_trend.is_some() { 0 } else { known },
            limit: backend.limit,
            accept: &mut |summary| {
                estimate = safe_estimate(&problem.trend, summary);
                estimate.is_some()
            },
        });
        if let Some(estimate) = estimate {
            factorization.estimate = estimate;
            return Ok(true);
        }
        factorization.diagonal.entries.truncate(known);
        match old_trend {
            Some(trend) => problem.trend = trend,
            None => problem.trend.columns.truncate(known, problem.trend.columns.ncols()),
        }
        Ok(false)
    }

    /// The posterior of some of the rows, which must be in order.
    pub fn keeping(&self, kept: &[usize]) -> Result<Self> {
        let problem = Problem::new(self.data().select(kept), self.model.mean, self.backend.limit)?;
        let entries = kept.iter().map(|&row| self.factorization.diagonal.entries[row]).collect();
        let diagonal = Diagonal { entries, jitter: 0.0 };
        // The rows that needed jitter may be among those that go.
        let factor = (self.jitter() == 0.0)
            .then(|| self.factor().restricted(&problem.system(&self.model, &diagonal), kept))
            .flatten();
        let estimate =
            factor.as_ref().and_then(|factor| safe_estimate(&problem.trend, factor.summary()));
        let Some((factor, estimate)) = factor.zip(estimate) else { return self.anew(problem.data) };
        let factorization = Factorization { diagonal, factor, estimate };
        Ok(Self {
            model: self.model.clone(),
            problem,
            backend: self.backend.clone(),
            factorization,
        })
    }

    /// The same model on other data, with the least jitter and with the backend's choices made anew.
    fn anew(&self, data: Dataset) -> Result<Self> {
        let problem = Problem::new(data, self.model.mean, self.backend.limit)?;
        let backend = problem.adapt(&self.model, &self.backend)?;
        Self::new(self.model.clone(), problem, &backend, &mut Workspace::default())
    }
}

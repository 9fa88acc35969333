//! Adding and removing observations, with the hyperparameters held.
//!
//! A saved model is loaded by factorising it anew. So the factor is updated only where that would
//! clearly succeed too. In any doubt it is factorised anew here, and a failure refuses the update.

use std::any::Any;
use std::borrow::Cow;
use std::mem;

use super::basis::Component;
use super::conditioned::Posterior;
use super::estimate::Estimate;
use super::problem::{Factorization, Problem};
use super::split::Split;
use crate::data::{Dataset, Discount};
use crate::error::Result;
use crate::kernel::{Points, Variance};
use crate::model::{GROSS, Model, Transformed, Trend, is_far_outside};
use crate::solver::{Covariance, Diagonal, Extension, Released, Stage, Summary, Workspace};

/// The share of the tolerable rounding error that an updated factor may have.
const SAFE_ROUNDING: f64 = 1e-6;

fn safe_estimate(trend: &Trend, split: &Split, summary: &Summary) -> Option<Estimate> {
    Estimate::checked(trend, split, summary)
        .ok()
        .filter(|estimate| estimate.rounding <= SAFE_ROUNDING)
}

impl Posterior {
    /// If it fails, the posterior is as it was.
    pub fn append(&mut self, more: &Dataset) -> Result<()> {
        let more = &*self.with_gross_values_discounted(more);
        let (rows, had_noise) = (self.data().len(), self.data().noise.is_some());
        if self.problem.transformed.is_none() && !more.discounts.is_empty() {
            let mut data = self.data().clone();
            data.append(more);
            self.make_room();
            return self
                .refactorized(data)
                .map(|posterior| *self = posterior)
                .inspect_err(|_| self.restore_factor());
        }
        let mut transformed = self.model.observation.apply(more, rows)?;
        if self.problem.transformed.is_some() {
            transformed
                .get_or_insert_with(|| Transformed { data: more.clone(), log_jacobian: 0.0 });
        }
        let seen = transformed.as_ref().map_or(more, |it| &it.data);
        let (variances, log_jacobian) =
            (self.model.variances(self.system().kernel, seen)?, self.problem.log_jacobian());
        self.problem.data.append(more);
        if let Some((all, more)) = self.problem.transformed.as_mut().zip(transformed.as_ref()) {
            all.data.append(&more.data);
            all.log_jacobian += more.log_jacobian;
        }
        let result = self.extend_or_refactorize(seen, &variances);
        if result.is_err() {
            self.problem.data.truncate(rows);
            self.problem.data.noise.take_if(|_| !had_noise);
            if let Some(all) = &mut self.problem.transformed {
                all.data.truncate(rows);
                all.log_jacobian = log_jacobian;
            }
            self.restore_factor();
        }
        result
    }

    /// Added rows are trusted until the next fit, unless they lie far outside the range of the
    /// others and far from their prediction too.
    fn with_gross_values_discounted<'a>(&self, more: &'a Dataset) -> Cow<'a, Dataset> {
        let mut screened = Cow::Borrowed(more);
        let Some(range) = &self.model.observation.trusted_range else {
            return screened;
        };
        for row in (0..more.len()).filter(|&row| more.known_noise(row) == 0.0) {
            let z = self.model.transform().forward(more.y[row]);
            if z.is_finite() && is_far_outside(z, range) {
                let at = self.predict(
                    Component::Whole,
                    Points::from(&*more.x).rows(row..row + 1),
                    Covariance::Diagonal,
                );
                let (mean, variance) =
                    (at.means[(0, 0)], at.variances[0].signal + at.variances[0].noise);
                if (z - mean).abs() > GROSS * variance.sqrt() && variance.is_normal() {
                    screened.to_mut().set_discount(row, Discount::new(z, mean, variance));
                }
            }
        }
        screened
    }

    /// Brings everything else in line with the data, which end with `more`.
    fn extend_or_refactorize(&mut self, more: &Dataset, variances: &[Variance]) -> Result<()> {
        // Rows that contradict each other make K singular, so without jitter no factor takes them.
        let (may_contradict, has_jitter) =
            (variances.iter().any(|v| v.noise == 0.0), self.jitter() > 0.0);
        if may_contradict && has_jitter {
            self.model.check_consistent(self.transformed_data())?;
        }
        // Starting anew each time the rows double costs little, and lets the route suit the size.
        let known = self.data().len() - more.len();
        let has_doubled = self.data().len().ilog2() > known.ilog2();
        let keeps_route = self.backend.keeps(self.factor().route(), self.data().len());
        if has_doubled || !keeps_route || !self.extend_factor(more, variances)? {
            if may_contradict && !has_jitter {
                self.model.check_consistent(self.transformed_data())?;
            }
            self.make_room();
            *self = self.refactorized(self.data().clone())?;
        }
        Ok(())
    }

    /// Returns false if it could not. The data then have the new rows and nothing else does.
    fn extend_factor(&mut self, more: &Dataset, variances: &[Variance]) -> Result<bool> {
        let Self { model, problem, backend, factorization } = self;
        let known = problem.data.len() - more.len();
        let mut old_trend = None;
        if !problem.trend.append(more, backend.limit) {
            let trend = Trend::new(model, problem.transformed_data(), backend.limit)?;
            old_trend = Some(mem::replace(&mut problem.trend, trend));
        }
        factorization.diagonal.append(variances);
        let mut estimate = None;
        factorization.factor.append(Extension {
            system: problem.system(model, &factorization.split, &factorization.diagonal),
            unchanged_rows: if old_trend.is_some() { 0 } else { known },
            limit: backend.limit,
            accept: &mut |summary| {
                estimate = safe_estimate(&problem.trend, &factorization.split, summary);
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

    /// Frees the factor if the memory limit has no room for a second one beside it. The posterior
    /// must then be replaced, or get its factor back from [`restore_factor`](Self::restore_factor).
    pub fn make_room(&mut self) {
        if !self.backend.limit.holds(2.0 * self.factor().bytes()) {
            self.factorization.factor = Box::new(Released::from(self.factor()));
        }
    }

    /// Makes the factor again if it was freed, as loading the model would.
    pub fn restore_factor(&mut self) {
        if (self.factor() as &dyn Any).is::<Released>() {
            let backend = self.backend_of_factor().at(Stage::Restore).for_posterior();
            // That has worked before. If it did not now, every prediction would be an error.
            if let Ok(again) =
                self.problem.condition(&self.model, &backend, &mut Workspace::default())
            {
                self.factorization = again;
            }
        }
    }

    /// The posterior of some of the rows, which must be in order.
    pub fn keeping(&self, kept: &[usize]) -> Result<Self> {
        let problem = Problem::new(self.data().select(kept), &self.model, self.backend.limit)?;
        let entries = kept.iter().map(|&row| self.factorization.diagonal.entries[row]).collect();
        let diagonal = Diagonal::new(entries, 0.0);
        // The rows that needed jitter may be among those that go.
        let reused =
            (self.jitter() == 0.0).then(|| self.reused(&problem, diagonal, kept)).flatten();
        let Some(factorization) = reused else { return self.refactorized(problem.data) };
        Ok(Self {
            model: self.model.clone(),
            problem,
            backend: self.backend.clone(),
            factorization,
        })
    }

    /// A posterior for other targets at the same points. The kernel and the noise must be the same.
    pub fn with_targets(&self, model: Model, data: Dataset) -> Result<Self> {
        let problem = Problem::new(data, &model, self.backend.limit)?;
        let rows = Vec::from_iter(0..problem.data.len());
        let Some(factorization) = self.reused(&problem, self.factorization.diagonal.clone(), &rows)
        else {
            let backend = self.backend_of_factor().at(Stage::Restore);
            return Self::new(model, problem, &backend, &mut Workspace::default());
        };
        Ok(Self { model, problem, backend: self.backend.clone(), factorization })
    }

    /// The factorisation of a problem on these rows, if this factor gives it cheaply and safely.
    fn reused(
        &self,
        problem: &Problem,
        diagonal: Diagonal,
        rows: &[usize],
    ) -> Option<Factorization> {
        let split = self.factorization.split.clone();
        let factor =
            self.factor().restricted(&problem.system(&self.model, &split, &diagonal), rows)?;
        let estimate = safe_estimate(&problem.trend, &split, factor.summary())?;
        Some(Factorization { split, diagonal, factor, estimate })
    }

    /// The same model on other data, with the least jitter and with the backend's choices made anew.
    fn refactorized(&self, data: Dataset) -> Result<Self> {
        let problem = Problem::new(data, &self.model, self.backend.limit)?;
        let backend = problem.adapt(&self.model, &self.backend)?;
        Self::new(self.model.clone(), problem, &backend, &mut Workspace::default())
    }
}

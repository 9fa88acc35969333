//! Adding and removing observations, with the hyperparameters held.
//!
//! A saved model is loaded by factorising it anew. So the factor is updated only where that would
//! clearly succeed too. In any doubt it is factorised anew here, and a failure refuses the update.

use std::borrow::Cow;
use std::mem;

use super::basis::Component;
use super::conditioned::{Posterior, Stored};
use super::estimate::Estimate;
use super::problem::{Factorization, Problem};
use super::split::Split;
use crate::data::{Cause, Dataset, Discount};
use crate::error::{Error, Result};
use crate::kernel::{Points, Variance};
use crate::memory::MemoryLimit;
use crate::model::{Distribution, GROSS, Model, Transformed, Trend, is_far_outside, is_sentinel};
use crate::solver::{Covariance, Diagonal, Extension, Stage, Summary, Workspace};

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
        let more = &*self.screened(more);
        if !self.extend(more, self.backend.limit)? {
            self.make_room(self.data().len() + more.len());
            *self = self.refactorized_with(more).inspect_err(|_| self.restore_factor())?;
        }
        Ok(())
    }

    /// Refuses further rows whose values are of another kind than the model's.
    pub fn check_more(&self, more: &Dataset) -> Result<()> {
        let first_row = self.data().len();
        let censored = more.limits.iter().position(|it| !it.is_exact());
        if let Some(row) = censored.filter(|_| self.data().sites.is_empty()) {
            let requirement = "exact, as the model's other values are";
            return Err(Error::OutsideLikelihood {
                row: first_row + row,
                value: more.y[row],
                requirement,
            });
        }
        self.model.observation.check(more, first_row)
    }

    /// A posterior with further rows, whose gross values are already discounted.
    pub fn with_more(&self, more: &Dataset) -> Result<Self> {
        if let Some(Factorization { factor, .. }) = self.stored.factorization.get() {
            let spare = self.backend.limit.less(factor.bytes());
            let mut copy = self.clone();
            if copy.extend(more, spare)? {
                return Ok(copy);
            }
        }
        self.refactorized_with(more)
    }

    /// Takes further rows into the factor, within `limit`. Unless that succeeds, nothing changes.
    fn extend(&mut self, more: &Dataset, limit: MemoryLimit) -> Result<bool> {
        let (rows, had_noise) = (self.data().len(), self.data().noise.is_some());
        // Starting anew each time the rows double costs little, and lets the route suit the size.
        let has_doubled = (rows + more.len()).ilog2() > rows.ilog2();
        let is_first_discount = self.problem.transformed.is_none() && !more.discounts.is_empty();
        let keeps_route = self.backend.keeps(self.factor().route(), rows + more.len());
        if has_doubled || is_first_discount || !keeps_route {
            return Ok(false);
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
        let result = self.extend_factor(seen, &variances, limit);
        if !matches!(result, Ok(true)) {
            self.problem.data.truncate(rows);
            self.problem.data.noise.take_if(|_| !had_noise);
            if let Some(all) = &mut self.problem.transformed {
                all.data.truncate(rows);
                all.log_jacobian = log_jacobian;
            }
        }
        result
    }

    /// Added rows are trusted until the next fit, unless they are rare values or grossly wrong.
    pub fn screened<'a>(&self, more: &'a Dataset) -> Cow<'a, Dataset> {
        let (mut screened, observation) = (Cow::Borrowed(more), &self.model.observation);
        let Some(range) = &observation.trusted_range else { return screened };
        for row in (0..more.len()).filter(|&row| more.known_noise(row) == 0.0) {
            let (y, response) = (more.y[row], &observation.response);
            let z = response.transform.forward(y);
            let is_far = is_far_outside(z, range);
            if !z.is_finite() || !(is_far || response.rare.is_some()) {
                continue;
            }
            let query = Points::from(&*more.x).rows(row..row + 1);
            let point = self.predict(Component::Whole, query, Covariance::Diagonal).point(0, 0);
            let deviation = (point.variance.signal + point.variance.noise).sqrt();
            let is_gross = is_far && (z - point.location).abs() > GROSS * deviation;
            let cause = match (is_gross, Distribution { response, point }.is_probably_rare(y)) {
                (true, _) if is_sentinel(y) && response.point_mass() != Some(y) => Cause::Code,
                (_, true) => Cause::Rare,
                (true, false) => Cause::Accident,
                (false, false) => continue,
            };
            screened.to_mut().set_discount(row, Discount::new(point.location, range, cause));
        }
        screened
    }

    /// The data must end with `more`. Unless it succeeds, nothing else has those rows.
    fn extend_factor(
        &mut self,
        more: &Dataset,
        variances: &[Variance],
        limit: MemoryLimit,
    ) -> Result<bool> {
        // Rows that contradict each other make K singular, so only a factor with jitter would take them.
        if self.jitter() > 0.0 && variances.iter().any(|v| v.noise == 0.0) {
            self.model.check_consistent(self.transformed_data())?;
        }
        let Self { model, problem, backend, stored } = self;
        let Some(factorization) = stored.factorization.get_mut() else { return Ok(false) };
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
            limit,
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

    /// The posterior of some of the rows, which must be in order.
    pub fn keeping(&self, kept: &[usize]) -> Result<Self> {
        let problem = Problem::new(self.data().select(kept), &self.model, self.backend.limit)?;
        // The rows that needed jitter may be among those that go.
        let present =
            self.stored.factorization.get().map(|it| &it.diagonal).filter(|it| it.jitter == 0.0);
        let reused = present.and_then(|diagonal| {
            let entries = kept.iter().map(|&row| diagonal.entries[row]).collect();
            self.reused(&problem, Diagonal::new(entries, 0.0), kept)
        });
        let Some(stored) = reused else { return self.refactorized(self.model.clone(), problem) };
        Ok(Self { model: self.model.clone(), problem, backend: self.backend.clone(), stored })
    }

    /// A posterior for other targets at the same points. The kernel and the noise must be the same.
    pub fn with_targets(&self, model: Model, data: Dataset) -> Result<Self> {
        let problem = Problem::new(data, &model, self.backend.limit)?;
        let rows = Vec::from_iter(0..problem.data.len());
        let Some(stored) = self.reused(&problem, self.factorization().diagonal.clone(), &rows)
        else {
            let backend = self.backend_of_factor().at(Stage::Restore);
            return Self::new(model, problem, &backend, &mut Workspace::default());
        };
        Ok(Self { model, problem, backend: self.backend.clone(), stored })
    }

    /// The factorisation of a problem on these rows, if this factor gives it cheaply and safely.
    fn reused(&self, problem: &Problem, diagonal: Diagonal, rows: &[usize]) -> Option<Stored> {
        let split = self.factorization().split.clone();
        let factor =
            self.factor().restricted(&problem.system(&self.model, &split, &diagonal), rows)?;
        let estimate = safe_estimate(&problem.trend, &split, factor.summary())?;
        Some(Factorization { split, diagonal, factor, estimate }.into())
    }

    pub fn refactorized_with(&self, more: &Dataset) -> Result<Self> {
        let mut data = self.data().clone();
        data.append(more);
        let problem = Problem::new(data, &self.model, self.backend.limit)?;
        self.model.check_consistent(problem.transformed_data())?;
        self.refactorized(self.model.clone(), problem)
    }

    /// Another posterior, with the least jitter and with the backend's choices made anew.
    pub(super) fn refactorized(&self, model: Model, problem: Problem) -> Result<Self> {
        let backend = problem.adapt(&model, &self.backend)?;
        Self::new(model, problem, &backend, &mut Workspace::default())
    }
}

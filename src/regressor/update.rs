//! Adding and removing observations, and fitting again.

use nalgebra::DMatrix;

use super::{Builder, GaussianProcessRegressor};
use crate::data::{AsRows, Dataset, known_noise, matrix, with_columns};
use crate::error::{Error, Result, require_index};
use crate::posterior::{Diagonal, Estimate, Posterior, Problem};
use crate::solver::{Plan, Route, Workspace};

impl GaussianProcessRegressor {
    /// Conditions on further observations, at a cost of about n² each. The hyperparameters stay.
    ///
    /// If the new rows call for jitter or for another route, the model is factorised anew.
    ///
    /// # Errors
    /// If the new rows are invalid or contradict the model, or if the model has known noise. The
    /// model is then as it was.
    pub fn add_observations(
        &mut self,
        x: &(impl AsRows + ?Sized),
        y: &(impl AsRows + ?Sized),
    ) -> Result<()> {
        self.add(matrix("x", x)?, matrix("y", y)?, None)
    }

    /// The same, for observations that each have a known noise variance. From then on the model has
    /// known noise, so later rows need it too, even if it is 0.
    ///
    /// # Errors
    /// If the new rows are invalid or contradict the model. The model is then as it was.
    pub fn add_observations_with_noise(
        &mut self,
        x: &(impl AsRows + ?Sized),
        y: &(impl AsRows + ?Sized),
        variances: &(impl AsRows + ?Sized),
    ) -> Result<()> {
        self.add(matrix("x", x)?, matrix("y", y)?, Some(matrix("the known noise", variances)?))
    }

    fn add(&mut self, x: DMatrix<f64>, y: DMatrix<f64>, noise: Option<DMatrix<f64>>) -> Result<()> {
        let x = with_columns("columns of the new x", self.x().ncols(), x)?;
        let y = with_columns("columns of the new y", self.y().ncols(), y)?;
        if x.is_empty() && y.is_empty() {
            return noise.map_or(Ok(()), |noise| known_noise(0, &noise).map(drop));
        }
        if noise.is_none() && self.problem.data.noise.is_some() {
            return Err(Error::MissingNoise);
        }
        self.append(&Dataset::new(x, y, noise.as_ref())?)
    }

    pub(super) fn append(&mut self, more: &Dataset) -> Result<()> {
        let data = self.problem.data.followed_by(more);
        let mut diagonal = Diagonal::with_jitter(self.kernel(), more, self.jitter())?;
        let noise_free = diagonal.has_exact_rows();
        diagonal.entries = [&self.posterior.diagonal.entries[..], &diagonal.entries].concat();
        if noise_free {
            diagonal.check_consistent(&data)?;
        }
        let trend = self.problem.trend.extended(more);
        let same_columns = trend.is_some();
        let problem = match trend {
            Some(trend) => Problem { data, trend },
            None => self.problem.with_data(data, &self.plan)?,
        };
        let (rows, system) = (problem.data.len(), problem.system(&*self.kernel, &diagonal));
        // A model that began small is dense. Each time it doubles, it looks for a low rank.
        let doubled = rows.ilog2() > self.x().nrows().ilog2();
        let must_change_route = self.route() == Route::Dense
            && (!self.plan.fits_dense(rows, 1)
                || (doubled && self.plan.exact_low_rank(&system).is_some()));
        let mut estimate = None;
        if !must_change_route {
            self.posterior.factor.append(&system, same_columns, &mut |summary| {
                estimate = Estimate::new(&problem.trend, summary).ok();
                estimate.is_some()
            });
        }
        match estimate {
            Some(estimate) => {
                (self.posterior.diagonal, self.posterior.estimate) = (diagonal, estimate)
            }
            None => self.posterior = self.condition_anew(&problem)?,
        }
        (self.problem, self.data_changed) = (problem, true);
        Ok(())
    }

    /// Forgets these rows, at a cost of about n² each. Later rows move up, in order.
    /// A model with [`jitter`](Self::jitter) is factorised anew, as it may need less.
    ///
    /// # Errors
    /// If a row does not exist, or too few would be left. The model is then as it was.
    pub fn remove_observations(&mut self, rows: &[usize]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let kept = self.rows_except(rows)?;
        let problem = self.problem_on(&kept)?;
        let entries = kept.iter().map(|&row| self.posterior.diagonal.entries[row]).collect();
        let diagonal = Diagonal { entries, jitter: 0.0 };
        let system = problem.system(self.kernel(), &diagonal);
        // The rows that needed jitter may be among those that go.
        let reusable = (self.jitter() == 0.0 && Plan::may_keep(self.route(), kept.len()))
            .then_some(&self.posterior.factor);
        self.posterior = match reusable.and_then(|factor| factor.restricted(&system, &kept)) {
            Some(factor) => Posterior {
                estimate: Estimate::new(&problem.trend, factor.summary())?,
                diagonal,
                factor,
            },
            None => self.condition_anew(&problem)?,
        };
        (self.problem, self.data_changed) = (problem, true);
        Ok(())
    }

    /// Fits the hyperparameters to the present data, in one run from their present values.
    ///
    /// A model from [`fit`](Self::fit) that had so few rows that it kept its priors tries its other
    /// starts again too, as its values may say nothing about the new data.
    ///
    /// # Errors
    /// As for [`Builder::fit`]. The model is then as it was.
    pub fn refit(&mut self) -> Result<()> {
        let tentative = self.choices.automatic
            && self.kernel.hyperparameters().iter().any(|p| p.prior().is_some());
        let builder = if tentative { self.to_builder() } else { self.to_builder().restarts(0) };
        let refitted = builder.fit_data(self.problem.data.clone())?;
        *self = Self { choices: self.choices.clone(), ..refitted };
        Ok(())
    }

    /// A builder with this model's settings, whose search starts from the present hyperparameters.
    /// Known noise belongs to the data, and is not carried over.
    pub fn to_builder<'a>(&self) -> Builder<'a> {
        let mut builder = Builder::new(Some(self.kernel.clone())).mean(self.mean());
        builder.choices = self.choices.clone();
        builder
    }

    pub(super) fn rows_except(&self, rows: &[usize]) -> Result<Vec<usize>> {
        let mut keep = vec![true; self.x().nrows()];
        for &row in rows {
            require_index("row", row, keep.len())?;
            keep[row] = false;
        }
        Ok((0..keep.len()).filter(|&row| keep[row]).collect())
    }

    fn problem_on(&self, rows: &[usize]) -> Result<Problem> {
        if rows.is_empty() {
            return Err(Error::Empty {
                array: "what would be left of x",
                rows: 0,
                columns: self.x().ncols(),
            });
        }
        self.problem.with_data(self.problem.data.select(rows), &self.plan)
    }

    fn condition_anew(&self, problem: &Problem) -> Result<Posterior> {
        problem.condition(self.kernel(), &self.plan, 0.0, &mut Workspace::default())
    }

    /// The model of these rows alone, with the same hyperparameters and jitter.
    pub(super) fn restricted_to(&self, rows: &[usize]) -> Result<Self> {
        let jitter = self.posterior.diagonal.jitter_share();
        Self::conditioned(
            self.kernel.clone(),
            self.problem_on(rows)?,
            self.plan.clone(),
            jitter,
            self.choices.clone(),
            Workspace::default(),
        )
    }
}

//! The regressor and its plain facts.

use std::fmt;
use std::sync::{Mutex, OnceLock};

use nalgebra::DMatrix;

use super::queries::Missingness;
use crate::data::{Cause, ColumnKind, Encoding, Imputer, dates};
use crate::error::{Error, Result, require_index};
use crate::fit::{Choices, Fitted, Run, Trajectory};
use crate::kernel::{Kernel, expression};
use crate::model::{
    FittedTransform, Likelihood, Mean, Model, Observation, Outcome, Response, Tails,
};
use crate::posterior::Posterior;
use crate::solver::{Route, Workspace};
use crate::text::Number;

/// A Gaussian process, conditioned on data. It owns its kernel and the factor of its covariance
/// matrix, so it is always ready to predict, from any number of threads.
///
/// ```
/// use gaussian_process::GaussianProcessRegressor;
///
/// let x = [[1.0, 10.0], [2.0, 30.0], [3.0, 20.0], [4.0, 50.0], [5.0, 40.0]];
/// let y = [1.1, 2.3, 2.9, 4.2, 4.9];
/// let gp = GaussianProcessRegressor::fit(&x, &y)?;
/// let p = gp.predict_one(&[2.5, 25.0])?;
/// assert!((p.mean() - 2.6).abs() < 2.0 * p.observation_variance().sqrt());
/// # Ok::<(), gaussian_process::Error>(())
/// ```
///
/// # Several targets
/// With a kernel of your own, the targets share it and one factor. The default fit gives each target
/// a model of its own, which [`target`](Self::target) returns. Methods such as
/// [`kernel`](Self::kernel) and [`route`](Self::route) then describe the first.
#[derive(Clone)]
pub struct GaussianProcessRegressor {
    pub(crate) choices: Choices,
    pub(crate) encoding: Encoding,
    pub(super) gaps: CachedGaps,
    /// One for all targets, or one for each.
    pub(crate) parts: Vec<Fitted>,
    /// The targets side by side, if they are in several parts.
    joined: Option<DMatrix<f64>>,
    workspace: CachedWorkspace,
}

/// What the first query with a gap works out. It follows from the rows and θ, so it is never saved.
#[derive(Clone, Default)]
pub(super) struct CachedGaps {
    pub imputer: OnceLock<Imputer>,
    pub missingness: OnceLock<Vec<Missingness>>,
}

/// Working memory kept between evaluations at other θ: fresh pages would cost a seventh of each.
#[derive(Default)]
struct CachedWorkspace(Mutex<Workspace>);

impl Clone for CachedWorkspace {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl GaussianProcessRegressor {
    pub(crate) fn new(choices: Choices, encoding: Encoding, parts: Vec<Fitted>) -> Self {
        let (gaps, workspace) = Default::default();
        let mut model = Self { choices, encoding, gaps, parts, joined: None, workspace };
        model.join_targets();
        model
    }

    /// To be called whenever the rows change.
    pub(super) fn join_targets(&mut self) {
        self.gaps = CachedGaps::default();
        let entry = |row, target: usize| self.parts[target].posterior.data().y[row];
        self.joined = (self.parts.len() > 1)
            .then(|| DMatrix::from_fn(self.x().nrows(), self.parts.len(), entry));
    }

    pub(super) fn free_workspace(&mut self) {
        self.workspace = CachedWorkspace::default();
    }

    pub(crate) fn first(&self) -> &Posterior {
        &self.parts[0].posterior
    }

    pub(crate) fn posteriors(&self) -> impl Iterator<Item = &Posterior> {
        self.parts.iter().map(|part| &part.posterior)
    }

    /// The model of one target alone.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        require_index("target", target, self.y().ncols())?;
        let mut part = match self.first() {
            shared if shared.targets() > 1 => {
                let data = shared.data().targets(target, 1);
                Fitted::without_search(shared.with_targets(shared.model.clone(), data)?)
            }
            _ => self.parts[target].clone(),
        };
        part.posterior.backend.limit = self.choices.memory_limit;
        Ok(Self::new(self.choices.clone(), self.encoding.clone(), vec![part]))
    }

    /// The kernel, with its fitted values.
    #[must_use]
    pub fn kernel(&self) -> &dyn Kernel {
        &*self.first().model.kernel
    }

    /// The value of a hyperparameter, by its label in the report, such as `"White.variance"`.
    ///
    /// A length scale for one column is `"Matern.length_scale[0]"`, or has the column's name in place
    /// of its number. Where there is only one, it needs neither.
    ///
    /// # Errors
    /// If the model has none of that name. The error lists those that it has.
    pub fn hyperparameter(&self, name: &str) -> Result<f64> {
        let model = &self.first().model;
        if let Some(Outcome::NegativeBinomial { size }) = model.observation.response.outcome
            && name == "NegativeBinomial.size"
        {
            return Ok(size);
        }
        let (numbered, known) = (model.labels(), model.labels_with(&self.choices.column_names));
        let is_indexed =
            |&i: &usize| numbered[i].strip_prefix(name).is_some_and(|rest| rest.starts_with('['));
        let indexed = Vec::from_iter((0..numbered.len()).filter(is_indexed));
        let exact = [&known, &numbered]
            .into_iter()
            .find_map(|all| all.iter().position(|label| label == name));
        match exact.or((indexed.len() == 1).then(|| indexed[0])) {
            Some(index) => Ok(model.hyperparameters()[index].value()),
            None => Err(Error::UnknownHyperparameter { name: name.to_owned(), known }),
        }
    }

    /// The kind of mean function.
    #[must_use]
    pub fn mean(&self) -> Mean {
        self.first().model.mean
    }

    /// The transform of y. The kernel, the mean's coefficients, the jitter and the terms are on its
    /// scale, and everything else is in the units of y.
    #[must_use]
    pub fn transform(&self) -> FittedTransform {
        self.first().model.transform()
    }

    /// The distribution of an observation. Censored values and amounts with many zeros are normal.
    #[must_use]
    pub fn likelihood(&self) -> Likelihood {
        self.first().response().outcome.map_or(Likelihood::Normal, Outcome::likelihood)
    }

    /// The rows that are discounted as outliers, in order. They stay in the data, with so much noise
    /// that they hardly count.
    #[must_use]
    pub fn outliers(&self) -> Vec<usize> {
        self.first().data().discounted_for(&[Cause::Accident, Cause::Code])
    }

    /// The first target's mean function in the data's units, as the coefficients of 1, x₀, x₁, …,
    /// x₀², x₁x₀, x₁², … that it has. A term that the rows cannot tell from earlier ones gets 0,
    /// and one that is too large for an `f64` is infinite.
    #[must_use]
    pub fn mean_coefficients(&self) -> Vec<f64> {
        self.first().mean_coefficients()
    }

    /// The training inputs, n × d. Any [missing cells](crate::Builder::missing_values) are filled, and
    /// for each column of numbers that had some, a further column at the end is 1 in those rows.
    #[must_use]
    pub fn x(&self) -> &DMatrix<f64> {
        &self.first().data().x
    }

    /// The training targets, with a column for each.
    #[must_use]
    pub fn y(&self) -> &DMatrix<f64> {
        self.joined.as_ref().unwrap_or(&self.first().data().y)
    }

    /// The columns of x whose numbers are labels, in order.
    #[must_use]
    pub fn categorical_columns(&self) -> Vec<usize> {
        let labels = expression::label_columns(self.kernel(), self.x().ncols());
        (0..self.x().ncols()).filter(|j| labels.contains(j)).collect()
    }

    /// The names of the columns of x. It is empty if none were given.
    #[must_use]
    pub fn column_names(&self) -> &[String] {
        &self.choices.column_names.0
    }

    /// The names of the levels in a column of labels from a [`Table`](crate::Table). Level i is the
    /// number i in [`x`](Self::x) and in a point. It is empty for any other column.
    #[must_use]
    pub fn level_names(&self, column: usize) -> &[String] {
        self.encoding.kinds.get(column).map_or(&[], ColumnKind::levels)
    }

    pub(crate) fn has_dates(&self, column: usize) -> bool {
        self.encoding.kinds.get(column) == Some(&ColumnKind::Dates)
    }

    /// A value of a column as the user wrote it: a label, a date or a number.
    pub(crate) fn value_name(&self, column: usize, value: f64) -> String {
        if self.encoding.gap_levels.get(&column) == Some(&value) {
            return "(missing)".to_owned();
        }
        let name = match self.has_dates(column) {
            true => dates::text(value),
            false => self.level_names(column).get(value as usize).filter(|_| value >= 0.0).cloned(),
        };
        name.unwrap_or_else(|| match self.has_levels(column) {
            true => value.to_string(),
            false => Number(value).to_string(),
        })
    }

    /// The log marginal likelihood in the data's own units, summed over the targets. On
    /// [`Route::Sparse`] it is a lower bound on that.
    #[must_use]
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.posteriors().map(Posterior::log_likelihood).sum()
    }

    /// The log marginal likelihood at another θ, and its gradient. Bounds and priors play no part.
    /// The transform, the varying noise and the outliers are held as they are.
    ///
    /// On the dense route this needs a second n × n matrix, which the model keeps for the next call.
    ///
    /// # Errors
    /// If `theta` does not suit the kernel, or the covariance matrix cannot be factorised there.
    pub fn log_marginal_likelihood_at(&self, theta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let model = self.first().model.with_kernel_theta(theta)?;
        let first = self.first();
        // Sites suit only the θ at which they were found.
        let first = if first.data().sites.is_empty() {
            first
        } else {
            let data = first.data().clone();
            &self.propagated(Posterior::of(model.clone(), data, &first.backend_of_factor())?)?
        };
        let evaluation = match self.workspace.0.try_lock() {
            Ok(mut workspace) => first.evaluate(&model, &mut workspace),
            Err(_) => first.evaluate(&model, &mut Workspace::default()),
        }?;
        let of_others: f64 = self.posteriors().skip(1).map(Posterior::log_likelihood).sum();
        Ok((evaluation.value + of_others, evaluation.gradient))
    }

    /// The variance that had to be added to every observation to factorise the covariance matrix.
    /// It is 0 unless the model has next to no noise.
    #[must_use]
    pub fn jitter(&self) -> f64 {
        self.first().jitter()
    }

    /// How the covariance matrix was factorised.
    #[must_use]
    pub fn route(&self) -> Route {
        self.first().factor().route()
    }

    /// The inducing points of a sparse model.
    #[must_use]
    pub fn inducing_points(&self) -> Option<&DMatrix<f64>> {
        self.first().factor().points().filter(|_| matches!(self.route(), Route::Sparse { .. }))
    }

    /// The path of the run that gave this model. It is empty if there was no search.
    #[must_use]
    pub fn trajectory(&self) -> &Trajectory {
        static EMPTY: Trajectory = Trajectory { evaluations: Vec::new() };
        let best = self.parts[0].record.as_ref().and_then(|record| record.runs.get(record.best?));
        best.map_or(&EMPTY, Run::trajectory)
    }

    /// The run from each start, in order, and then any from an edit that found a better optimum.
    #[must_use]
    pub fn runs(&self) -> &[Run] {
        self.parts[0].record.as_ref().map_or(&[], |record| &record.runs)
    }

    /// The evaluations of the likelihood in the whole search, those that screened starts included.
    #[must_use]
    pub fn evaluations(&self) -> usize {
        self.parts.iter().flat_map(|part| &part.record).map(|record| record.evaluations).sum()
    }

    /// The process of the first target as a model of its own, for writing an acquisition function.
    ///
    /// It predicts on the scale of the [transform](Self::transform), or of the likelihood's link,
    /// where the posterior is normal. It leaves out the [rare values](Self::rare_rows), so it
    /// describes the ordinary rows alone. It costs at most one factorisation.
    ///
    /// # Errors
    /// If a second factor of the covariance matrix does not fit within the memory limit.
    pub fn process(&self) -> Result<Self> {
        let posterior = self.first();
        let tails = Tails { weight: 0.0, ..posterior.response().tails };
        let observation = Observation {
            response: Response { tails, ..Response::default() },
            noise: posterior.model.observation.noise.clone(),
            ..Observation::default()
        };
        let mean = posterior.model.transformed_mean();
        let model = Model { mean, observation, ..posterior.model.clone() };
        let choices = Choices {
            kernel: Some(self.kernel().boxed()),
            mean: Some(mean),
            solver: self.choices.solver.clone(),
            memory_limit: self.choices.memory_limit,
            column_names: self.choices.column_names.clone(),
            outputs: self.choices.outputs,
            ..Choices::default()
        };
        let process = posterior.with_targets(model, posterior.transformed_data().targets(0, 1))?;
        Ok(Self::new(choices, self.encoding.clone(), vec![Fitted::without_search(process)]))
    }

    /// The column that holds the [exposure](crate::Builder::exposure), if there is one.
    #[must_use]
    pub fn exposure_column(&self) -> Option<usize> {
        self.choices.exposure
    }

    /// The rows that belong to a point mass or a tail, such as failed runs, in order. They do not
    /// bend the function of the other rows, and predictions include them with their probability.
    #[must_use]
    pub fn rare_rows(&self) -> Vec<usize> {
        self.first().data().discounted_for(&[Cause::Rare])
    }
}

/// Leaves out the data and the factor, which can run to gigabytes.
impl fmt::Debug for GaussianProcessRegressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GaussianProcessRegressor")
            .field("kernel", &format_args!("{}", self.kernel()))
            .field("mean", &self.mean())
            .field("x", &self.x().shape())
            .field("y", &self.y().shape())
            .field("route", &self.route())
            .field("log_marginal_likelihood", &self.log_marginal_likelihood())
            .finish_non_exhaustive()
    }
}

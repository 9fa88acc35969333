//! The regressor and its plain facts.

use std::fmt;
use std::sync::{Arc, Mutex};

use nalgebra::DMatrix;

use super::Builder;
use crate::data::AsRows;
use crate::error::Result;
use crate::fit::{Record, Run, Settings, Trajectory};
use crate::kernel::Kernel;
use crate::posterior::{Evaluation, Mean, Posterior, Problem};
use crate::solver::{Effort, Plan, Route, System, Workspace};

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
#[derive(Clone)]
pub struct GaussianProcessRegressor {
    pub(crate) kernel: Box<dyn Kernel>,
    pub(crate) problem: Problem,
    /// The plan in use, whose inducing points are settled.
    pub(crate) plan: Plan,
    pub(crate) posterior: Posterior,
    pub(crate) choices: Choices,
    pub(crate) record: Option<Arc<Record>>,
    /// Whether rows were added or removed since the search.
    pub(crate) data_changed: bool,
    pub(crate) spare: Spare,
}

/// Working memory kept between evaluations at other θ: fresh pages would cost a seventh of each.
#[derive(Default)]
pub struct Spare(Mutex<Workspace>);

impl Clone for Spare {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// What the user asked for, kept for a refit.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    pub plan: Plan,
    pub search: Settings,
    /// Whether the kernel was left to the library.
    pub automatic: bool,
}

impl GaussianProcessRegressor {
    /// Fits a good general model to raw data: `x` has a row for each observation, and `y` a value.
    ///
    /// The kernel is Constant × ARD Matérn 5/2 + White, and the mean an estimated constant. Units do
    /// not matter: rescaling or shifting `y` or a column of `x` only rescales the result. Weak priors
    /// keep the error bars honest on few rows, and are dropped when the data outweigh them.
    ///
    /// # Errors
    /// As for [`Builder::fit`].
    pub fn fit(x: &(impl AsRows + ?Sized), y: &(impl AsRows + ?Sized)) -> Result<Self> {
        Self::automatic().fit(x, y)
    }

    /// A builder for the model of [`fit`](Self::fit), to set limits, a solver or a callback.
    pub fn automatic<'a>() -> Builder<'a> {
        Builder::new(None)
    }

    /// A builder for a model with this kernel.
    pub fn builder<'a>(kernel: impl Into<Box<dyn Kernel>>) -> Builder<'a> {
        Builder::new(Some(kernel.into()))
    }

    /// A model without a search, with at least this share of jitter.
    pub(crate) fn conditioned(
        kernel: Box<dyn Kernel>,
        problem: Problem,
        plan: Plan,
        jitter: f64,
        choices: Choices,
        mut workspace: Workspace,
    ) -> Result<Self> {
        let problem = problem.with_settled_scales(&*kernel, &plan, jitter, &mut workspace)?;
        let posterior = problem.condition(&*kernel, &plan, jitter, &mut workspace)?;
        Ok(Self {
            kernel,
            problem,
            // Updates and validation factorise again.
            plan: Plan { effort: Effort::Utmost, ..plan },
            posterior,
            choices,
            record: None,
            data_changed: false,
            spare: Spare::default(),
        })
    }

    /// The kernel, with its fitted values.
    #[must_use]
    pub fn kernel(&self) -> &dyn Kernel {
        &*self.kernel
    }

    /// The kind of mean function.
    #[must_use]
    pub fn mean(&self) -> Mean {
        self.problem.trend.mean
    }

    /// The training inputs, n × d.
    #[must_use]
    pub fn x(&self) -> &DMatrix<f64> {
        &self.problem.data.x
    }

    /// The training targets, with a column for each.
    #[must_use]
    pub fn y(&self) -> &DMatrix<f64> {
        &self.problem.data.y
    }

    /// The factor by which each target's deviations exceed the kernel's. All are 1, unless the kernel
    /// was left to the library, which fits them too, so that targets may have different units.
    #[must_use]
    pub fn target_scales(&self) -> &[f64] {
        &self.problem.trend.scales
    }

    /// The log marginal likelihood in the data's own units, summed over the targets. Under
    /// [`Solver::Sparse`](crate::Solver::Sparse) it is a lower bound on that.
    #[must_use]
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.posterior.estimate.log_marginal_likelihood
    }

    /// The log marginal likelihood at another θ, and its gradient. Bounds and priors play no part.
    ///
    /// On the dense route this needs a second n × n matrix, which the model keeps for the next call.
    ///
    /// # Errors
    /// If `theta` does not suit the kernel, or the covariance matrix cannot be factorised there.
    pub fn log_marginal_likelihood_at(&self, theta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let evaluation = match self.spare.0.try_lock() {
            Ok(mut workspace) => self.evaluate(theta, &mut workspace),
            Err(_) => self.evaluate(theta, &mut Workspace::default()),
        }?;
        Ok((evaluation.value, evaluation.gradient))
    }

    pub(crate) fn evaluate(&self, theta: &[f64], workspace: &mut Workspace) -> Result<Evaluation> {
        let kernel = self.kernel.clone_with_theta(theta)?;
        let posterior = self.problem.condition(
            &*kernel,
            &self.plan,
            self.posterior.diagonal.jitter_share(),
            workspace,
        )?;
        self.problem.differentiate(&*kernel, posterior, workspace)
    }

    /// The variance that had to be added to every observation to factorise the covariance matrix.
    /// It is 0 unless the model has next to no noise.
    #[must_use]
    pub fn jitter(&self) -> f64 {
        self.posterior.diagonal.jitter
    }

    /// How the covariance matrix was factorised.
    #[must_use]
    pub fn route(&self) -> Route {
        self.posterior.factor.route()
    }

    /// The inducing points of a sparse model.
    #[must_use]
    pub fn inducing_points(&self) -> Option<&DMatrix<f64>> {
        self.plan.inducing_points()
    }

    /// The path of the run that gave this model. It is empty if there was no search.
    #[must_use]
    pub fn trajectory(&self) -> &Trajectory {
        static EMPTY: Trajectory = Trajectory { evaluations: Vec::new() };
        let best = self.record.as_ref().and_then(|record| record.runs.get(record.best?));
        best.map_or(&EMPTY, Run::trajectory)
    }

    /// The run from each start, in order, and then any from a second look that found a better optimum.
    #[must_use]
    pub fn runs(&self) -> &[Run] {
        self.record.as_ref().map_or(&[], |record| &record.runs)
    }

    /// The evaluations of the likelihood in the whole search, those that screened starts included.
    #[must_use]
    pub fn evaluations(&self) -> usize {
        self.record.as_ref().map_or(0, |record| record.evaluations)
    }

    pub(crate) fn system(&self) -> System<'_> {
        self.problem.system(&*self.kernel, &self.posterior.diagonal)
    }
}

/// Leaves out the data and the factor, which can run to gigabytes.
impl fmt::Debug for GaussianProcessRegressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GaussianProcessRegressor")
            .field("kernel", &format_args!("{}", self.kernel))
            .field("mean", &self.mean())
            .field("x", &self.x().shape())
            .field("y", &self.y().shape())
            .field("route", &self.route())
            .field("log_marginal_likelihood", &self.log_marginal_likelihood())
            .finish_non_exhaustive()
    }
}

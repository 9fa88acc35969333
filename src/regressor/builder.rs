//! The choices that make a model.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use nalgebra::DMatrix;

use super::model::{Choices, GaussianProcessRegressor};
use crate::data::{AsRows, Dataset, matrix};
use crate::error::Result;
use crate::fit::automatic::{self, Priors};
use crate::fit::{Found, Scales, Search, Step, Watcher};
use crate::kernel::{Kernel, expression};
use crate::posterior::{Mean, Problem};
use crate::solver::{MemoryLimit, Solver, Workspace};

/// Builds a [`GaussianProcessRegressor`]. Setters never fail; [`fit`](Self::fit) and
/// [`condition`](Self::condition) check everything.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use gaussian_process::kernel::{Rbf, White};
/// use gaussian_process::{GaussianProcessRegressor, Mean};
///
/// let x = [0.0, 0.7, 1.5, 2.1, 3.0, 3.8];
/// let gp = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0))
///     .mean(Mean::Zero)
///     .restarts(0)
///     .on_step(|step| {
///         println!("{step}");
///         ControlFlow::Continue(())
///     })
///     .fit(&x, &x.map(f64::sin))?;
/// # Ok::<(), gaussian_process::Error>(())
/// ```
#[must_use]
pub struct Builder<'a> {
    /// With automatic choices, the kernel of an earlier fit to start from.
    pub(super) kernel: Option<Box<dyn Kernel>>,
    pub(super) mean: Mean,
    pub(super) choices: Choices,
    known_noise: Option<Result<DMatrix<f64>>>,
    watcher: Option<Box<Watcher<'a>>>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(kernel: Option<Box<dyn Kernel>>) -> Self {
        let choices = Choices { automatic: kernel.is_none(), ..Choices::default() };
        Self { kernel, mean: Mean::default(), choices, known_noise: None, watcher: None }
    }

    /// The mean function. The default is an estimated constant.
    pub fn mean(mut self, mean: Mean) -> Self {
        self.mean = mean;
        self
    }

    /// A known noise variance for each observation, in addition to any noise in the kernel.
    /// Like the kernel, it applies to each target times the square of its
    /// [scale](GaussianProcessRegressor::target_scales).
    pub fn known_noise(mut self, variances: &(impl AsRows + ?Sized)) -> Self {
        self.known_noise = Some(matrix("the known noise", variances));
        self
    }

    /// The solver. The default gives the exact answer by the cheaper route.
    pub fn solver(mut self, solver: Solver) -> Self {
        self.choices.plan.solver = solver;
        self
    }

    /// The most memory, in bytes, that a factorisation or any one request may take: 4 GiB by default.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.choices.plan.memory_limit = MemoryLimit(bytes);
        self
    }

    /// How many starts from the data to try besides the kernel's own values, at most 10,000.
    ///
    /// The default is 4. Above 2,000 rows those four run on a sample, and only the best goes on.
    /// Above 20,000 the kernel's own values compete there too, so there is one full run.
    ///
    /// With 0 there is exactly one run. Otherwise the search ends with a second look for signal in
    /// what the best run calls noise, which counts as a start only if it finds a better optimum.
    pub fn restarts(mut self, count: usize) -> Self {
        self.choices.search.restarts = Some(count);
        self
    }

    /// The seed for those starts: 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.choices.search.seed = seed;
        self
    }

    /// Ends the search after this many evaluations in all, with the best model so far.
    pub fn max_evaluations(mut self, count: usize) -> Self {
        self.choices.search.max_evaluations = Some(count);
        self
    }

    /// Ends the search after this long, with the best model so far. The evaluation under way
    /// finishes, and one more factorisation builds the model.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.choices.search.time_limit = Some(limit);
        self
    }

    /// Calls `callback` on this thread for each start and each accepted step; starts then run one
    /// after another. `Break` ends the search with the best model so far. Above 2,000 rows, the
    /// short runs on a sample that choose the further starts are not shown.
    pub fn on_step(mut self, callback: impl FnMut(&Step) -> ControlFlow<()> + 'a) -> Self {
        self.watcher = Some(Box::new(callback));
        self
    }

    /// Fits the hyperparameters by maximum marginal likelihood, or by maximum a posteriori if any
    /// has a prior. `x` has a row for each observation, and `y` a column for each target.
    ///
    /// # Errors
    /// If the data are empty, not finite or of unequal lengths; if a setting or a hyperparameter is
    /// invalid; if rows without noise contradict each other; or if no start can be factorised, or
    /// fits the memory limit. A search that does not converge is no error: the
    /// [`report`](GaussianProcessRegressor::report) says so.
    pub fn fit(
        self,
        x: &(impl AsRows + ?Sized),
        y: &(impl AsRows + ?Sized),
    ) -> Result<GaussianProcessRegressor> {
        let data = self.dataset(matrix("x", x)?, matrix("y", y)?)?;
        self.fit_data(data)
    }

    /// Builds the model with the hyperparameters as they are, whatever their bounds.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn condition(
        self,
        x: &(impl AsRows + ?Sized),
        y: &(impl AsRows + ?Sized),
    ) -> Result<GaussianProcessRegressor> {
        let data = self.dataset(matrix("x", x)?, matrix("y", y)?)?;
        self.condition_data(data)
    }

    fn dataset(&self, x: DMatrix<f64>, y: DMatrix<f64>) -> Result<Dataset> {
        Dataset::new(x, y, self.known_noise.clone().transpose()?.as_ref())
    }

    fn problem(&self, data: Dataset) -> Result<Problem> {
        self.choices.plan.validate(data.x.ncols())?;
        let (targets, plan) = (data.y.ncols(), &self.choices.plan);
        let problem = if self.choices.automatic {
            Problem::with_free_scales(data, self.mean, plan)
        } else {
            Problem::new(data, self.mean, vec![1.0; targets], plan)
        }?;
        if let Some(kernel) = &self.kernel {
            expression::validate(&**kernel, problem.data.x.ncols())?;
            problem.check_consistent(&**kernel)?;
        }
        Ok(problem)
    }

    pub(super) fn fit_data(mut self, data: Dataset) -> Result<GaussianProcessRegressor> {
        let problem = self.problem(data)?;
        let mut workspace = Workspace::default();
        let Choices { plan, search, automatic } = &self.choices;
        let search =
            Search::new(&problem, plan, *search, self.watcher.as_deref_mut(), &mut workspace)?;
        let found = match self.kernel.as_deref() {
            Some(kernel) if !automatic => search.fit(kernel)?,
            earlier => search.fit_automatic(earlier)?,
        };
        let Found { kernel, plan, jitter, record } = found;
        let model = GaussianProcessRegressor::conditioned(
            kernel,
            problem,
            plan,
            jitter,
            self.choices,
            workspace,
        )?;
        Ok(GaussianProcessRegressor { record: Some(Arc::new(record)), ..model })
    }

    fn condition_data(self, data: Dataset) -> Result<GaussianProcessRegressor> {
        let problem = self.problem(data)?;
        let kernel = match self.kernel {
            Some(kernel) => kernel,
            None => automatic::kernel(&Scales::new(&problem)?, Priors::None),
        };
        let plan = problem.choose_points(&*kernel, &self.choices.plan)?;
        GaussianProcessRegressor::conditioned(
            kernel,
            problem,
            plan,
            0.0,
            self.choices,
            Workspace::default(),
        )
    }
}

impl fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Builder");
        fields
            .field("kernel", &self.kernel)
            .field("mean", &self.mean)
            .field("choices", &self.choices)
            .finish_non_exhaustive()
    }
}

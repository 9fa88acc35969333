//! The choices that make a model.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;
use std::time::Duration;

use nalgebra::DMatrix;

use super::fitted::GaussianProcessRegressor;
use super::{complete_rows, inputs};
use crate::data::{AsRows, ColumnNames, Dataset, Encoding, Targets, matrix};
use crate::error::Result;
use crate::fit::{Callback, Choices, Fitted, Location, Step, Task, condition_all};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;
use crate::model::{Likelihood, Mean, Model, Transform};
use crate::solver::Solver;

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
    choices: Choices,
    /// The levels and the gaps that an earlier model knew.
    encoding: Encoding,
    /// `None` allows them in a table.
    missing_values: Option<bool>,
    /// For each target that is fitted alone, a model to start from.
    earlier: Vec<Model>,
    known_noise: Option<Result<DMatrix<f64>>>,
    callback: Option<Box<Callback<'a>>>,
}

/// What turns tasks into models: a search, or none.
type Complete =
    fn(&Choices, &Encoding, Vec<Task<'_>>, Option<&mut Callback<'_>>) -> Result<Vec<Fitted>>;

impl GaussianProcessRegressor {
    /// Fits a good general model to raw data: `x` has a row for each observation, and `y` a value.
    ///
    /// The model has smooth, rough, linear and additive terms, and shrinks those that the data do not
    /// need. Where the data call for them, it warps inputs, transforms y, adds seasons, lets the noise
    /// vary and discounts outliers; the [`report`](Self::report) says what it chose. The units of `x`
    /// and `y` do not matter, and each column of `y` gets a model of its own.
    /// [The manual](crate::guide::default_fit) has more.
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

    /// A builder with this model's settings, whose search starts from the present hyperparameters.
    /// Known noise belongs to the data, and is not carried over.
    pub fn to_builder<'a>(&self) -> Builder<'a> {
        let mut builder = Builder {
            choices: inputs::without_indicators(&self.choices, &self.encoding),
            encoding: self.encoding.clone(),
            missing_values: (self.encoding.takes_gaps || !self.encoding.kinds.is_empty())
                .then_some(self.encoding.takes_gaps),
            ..Builder::new(None)
        };
        if let Some(kernel) = &mut builder.choices.kernel {
            *kernel = self.kernel().boxed();
        }
        if builder.choices.fits_targets_apart() {
            builder.earlier = self.posteriors().map(|part| part.model.clone()).collect();
        }
        builder
    }
}

impl<'a> Builder<'a> {
    fn new(kernel: Option<Box<dyn Kernel>>) -> Self {
        let choices = Choices { kernel, ..Choices::default() };
        Self {
            choices,
            encoding: Encoding::default(),
            missing_values: None,
            earlier: Vec::new(),
            known_noise: None,
            callback: None,
        }
    }

    /// A name for each column of x, to be used in reports, errors and plots. An error about a named
    /// column then comes wrapped in [`Error::InColumn`](crate::Error::InColumn). Of a
    /// [`Table`](crate::Table), the model uses the columns with these names.
    pub fn column_names(mut self, names: &[impl AsRef<str>]) -> Self {
        self.choices.column_names = ColumnNames::new(names);
        self
    }

    /// Whether NaN in x is a missing cell, in the default fit and in its queries. Unset, it is one
    /// if the model is fitted to a [`Table`](crate::Table), and otherwise an error.
    ///
    /// The model learns how rows with a gap differ, and a query with a gap gets a wider interval. A code
    /// such as −9999 is then a gap too. [The manual](crate::guide::tables) has more.
    pub fn missing_values(mut self, allowed: bool) -> Self {
        self.missing_values = Some(allowed);
        self
    }

    /// The mean function. The default is an estimated constant, to which the default fit adds
    /// linear and additive terms. Naming one turns those off, and its transform unless you ask for that.
    pub fn mean(mut self, mean: Mean) -> Self {
        self.choices.mean = Some(mean);
        self
    }

    /// The columns of x whose numbers are labels. Each distinct number is a level, however they are
    /// numbered, and a level that the data lack gets a wide prediction. A kernel of your own needs
    /// a [`Categorical`](crate::kernel::Categorical) factor for each,
    /// or the fit is an error.
    pub fn categorical(mut self, columns: &[usize]) -> Self {
        self.choices.categorical =
            BTreeSet::from_iter(columns.iter().copied()).into_iter().collect();
        self
    }

    /// The column of x that says which output or fidelity a row measures. Number the cheapest lowest.
    ///
    /// Each output gets its own mean, scale and noise, and learns from the others as far as they are
    /// correlated. The mean is then [`Mean::PerOutput`], and naming any other but a constant is an
    /// error. A kernel of your own needs
    /// [`Coregion`](crate::kernel::Coregion) factors too.
    pub fn outputs(mut self, column: usize) -> Self {
        self.choices.outputs = Some(column);
        self
    }

    /// The column of x that holds time, for the default fit. Unset, a column is taken for time if it is
    /// evenly stepped, gaps allowed, and each series has one row at each time.
    /// [The manual](crate::guide::time_series) has more.
    pub fn time(mut self, column: usize) -> Self {
        self.choices.time = Some(column);
        self
    }

    /// The two columns of x that say where a row lies on a flat map, in the same units, for the default
    /// fit. Its features may then run in any direction, and neither column is warped. A third may follow
    /// for a height. [The manual](crate::guide::maps) has more.
    pub fn coordinates(mut self, columns: &[usize]) -> Self {
        self.choices.location = Some(Location::Coordinates(columns.to_vec()));
        self
    }

    /// The columns of x that say where a row lies on the Earth, in degrees, for the default fit. Distances
    /// are then on the sphere, and their length scales in kilometres. This replaces any `coordinates`.
    pub fn latitude_longitude(mut self, latitude: usize, longitude: usize) -> Self {
        self.choices.location = Some(Location::LatitudeLongitude([latitude, longitude]));
        self
    }

    /// The periods of up to four seasons, in the units of the time column. The default fit then has
    /// exactly these, so an empty list means none. Unset, they are found from the data.
    pub fn seasons(mut self, periods: &[f64]) -> Self {
        self.choices.seasons = Some(periods.to_vec());
        self
    }

    /// The distribution of an observation. Unset, the default fit recognises outcomes of 0 or 1, counts
    /// and amounts with many zeros, and your own kernel has normal noise.
    /// [The manual](crate::guide::outcomes) has more.
    pub fn likelihood(mut self, likelihood: Likelihood) -> Self {
        self.choices.likelihood = Some(likelihood);
        self
    }

    /// The column of x that holds the exposure of each count, such as a duration, or the number of trials
    /// under [`Likelihood::Bernoulli`]. The mean is in proportion to it, and no kernel sees it.
    pub fn exposure(mut self, column: usize) -> Self {
        self.choices.exposure = Some(column);
        self
    }

    /// Which function of y to model. Unset, the default fit chooses, and your own kernel gets y itself.
    pub fn transform(mut self, transform: Transform) -> Self {
        self.choices.transform = Some(transform);
        self
    }

    /// Whether to discount [outliers](GaussianProcessRegressor::outliers) and give predictions heavy
    /// tails. Unset, the default fit does so where the data call for it, and your own kernel does not.
    pub fn robust(mut self, robust: bool) -> Self {
        self.choices.robust = Some(robust);
        self
    }

    /// Whether the kernel's noise varies with x and by level. Unset, the default fit chooses, and your
    /// own kernel has its noise as written.
    pub fn varying_noise(mut self, varying: bool) -> Self {
        self.choices.varying_noise = Some(varying);
        self
    }

    /// Whether the default fit has all its terms, and may choose warps, seasons and a smoother kernel.
    /// With `false` its kernel is Constant × ARD Matérn 5/2 + White. Your own kernel is never changed.
    pub fn structure(mut self, structure: bool) -> Self {
        self.choices.structure = Some(structure);
        self
    }

    /// A known noise variance for each observation, in addition to any noise in the kernel.
    /// It is in the units of y, and applies to every target alike. The default fit then neither
    /// transforms y nor discounts those rows, unless you ask it to.
    pub fn known_noise(mut self, variances: &(impl AsRows + ?Sized)) -> Self {
        self.known_noise = Some(matrix("the known noise", variances));
        self
    }

    /// The solver. By default your own kernel is solved exactly, and the default fit approximates
    /// on large data.
    pub fn solver(mut self, solver: Solver) -> Self {
        self.choices.solver = solver;
        self
    }

    /// The most memory, in bytes, that a factorisation or any one request may take: 4 GiB by default.
    /// Targets that are fitted apart share it equally.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.choices.memory_limit = MemoryLimit(bytes);
        self
    }

    /// How many starts from the data to try besides the kernel's own values, at most 10,000.
    ///
    /// The default is 4, or 2 in the default fit, whose priors guide it. Where an evaluation is
    /// slow, as from 2,000 dense rows on, they are compared on a sample and only the best goes on.
    /// From 20,000, so are the kernel's own values.
    ///
    /// With 0 each model gets exactly one run. Otherwise the search ends by editing the best optimum, to
    /// look for signal in what it calls noise. An edit counts as a start only if it does better.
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
    /// finishes, and one more factorisation builds the model. The default fit needs a few more, to
    /// size its intervals, and so does each refinement that you asked for by name.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.choices.search.time_limit = Some(limit);
        self
    }

    /// Calls `callback` on this thread for each start and each accepted step; starts then run one
    /// after another. `Break` ends the search with the best model so far. On large
    /// data, the first steps are those of a search on a sample.
    pub fn on_step(mut self, callback: impl FnMut(&Step) -> ControlFlow<()> + 'a) -> Self {
        self.callback = Some(Box::new(callback));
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
        self.build(x, Targets::new(y), complete_rows::fit)
    }

    /// Builds the model with the hyperparameters as they are, whatever their bounds.
    /// A fitted transform, outliers or varying noise that you asked for are still found from the data.
    /// After [`to_builder`](GaussianProcessRegressor::to_builder), the model keeps whatever no later
    /// setter contradicts, and a robust one finds the outliers of these data.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn condition(
        self,
        x: &(impl AsRows + ?Sized),
        y: &(impl AsRows + ?Sized),
    ) -> Result<GaussianProcessRegressor> {
        self.build(x, Targets::new(y), |_, _, tasks, _| condition_all(tasks))
    }

    fn build(
        mut self,
        x: &(impl AsRows + ?Sized),
        y: Result<Targets>,
        complete: Complete,
    ) -> Result<GaussianProcessRegressor> {
        let is_default_table = x.as_table().is_some() && self.choices.kernel.is_none();
        self.encoding.takes_gaps = self.missing_values.unwrap_or(is_default_table);
        let cells = inputs::read(&mut self.choices, &mut self.encoding, x)?;
        self.build_from_cells(cells, y?, complete)
    }

    fn build_from_cells(
        mut self,
        cells: DMatrix<f64>,
        Targets { y, limits }: Targets,
        complete: Complete,
    ) -> Result<GaussianProcessRegressor> {
        let parts = || {
            let indicators = self.encoding.indicated.len();
            let x = inputs::encode(&mut self.choices, &mut self.encoding, cells)?;
            if self.encoding.indicated.len() != indicators {
                self.earlier.clear();
            }
            let data = Dataset {
                limits,
                ..Dataset::new(x, y, self.known_noise.take().transpose()?.as_ref())?
            };
            self.choices.hide_exposure(&data.x);
            self.choices.validate(data.x.ncols())?;
            for earlier in &self.earlier {
                earlier.kernel.validate(data.x.ncols())?;
            }
            let tasks = Task::all(&self.choices, data)?.into_iter().enumerate();
            let tasks = tasks.map(|(target, task)| task.starting_from(self.earlier.get(target)));
            complete(&self.choices, &self.encoding, tasks.collect(), self.callback.as_deref_mut())
        };
        let parts = parts().map_err(|error| self.choices.column_names.in_error(error))?;
        Ok(GaussianProcessRegressor::new(self.choices, self.encoding, parts))
    }
}

impl fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Builder");
        fields
            .field("earlier", &self.earlier)
            .field("choices", &self.choices)
            .finish_non_exhaustive()
    }
}

//! The optimiser's settings and their validation.

use std::fmt;
use std::ops::ControlFlow;
use std::time::Duration;

use super::bounds::Interval;
use super::outcome::{Minimum, Progress};
use super::run;
use crate::error::{Error, Result, require, require_size};

pub(super) type Objective<'a> = dyn FnMut(&[f64], &mut [f64]) -> f64 + 'a;
type Callback<'a> = Box<dyn FnMut(&Progress<'_>) -> ControlFlow<()> + 'a>;

/// The L-BFGS-B optimiser. The [module's page](super) has an example.
///
/// The default stopping rules do not depend on the scale or the offset of f, and ask for nearly all
/// the accuracy that f allows. If evaluations are expensive, set a tolerance in f's own units.
///
/// Setters never fail; [`minimize`](Self::minimize) checks their values.
#[derive(Debug, Default)]
pub struct Lbfgsb<'a> {
    bounds: Option<Vec<(f64, f64)>>,
    settings: Settings,
    callbacks: Callbacks<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Settings {
    pub memory: usize,
    pub max_iterations: usize,
    pub max_evaluations: usize,
    pub time_limit: Option<Duration>,
    pub max_first_step: f64,
    pub max_change: f64,
    pub gradient_tolerance: Option<f64>,
    pub value_tolerance: Option<f64>,
}

#[derive(Default)]
pub(super) struct Callbacks<'a> {
    on_step: Option<Callback<'a>>,
    on_evaluation: Option<Callback<'a>>,
}

impl<'a> Lbfgsb<'a> {
    /// An optimiser with no bounds and the default settings.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// One `(lower, upper)` for each variable. An infinite bound is no bound, and equal bounds fix
    /// the variable. f is never evaluated outside them; a start outside is clamped.
    #[must_use]
    pub fn bounds(mut self, bounds: &[(f64, f64)]) -> Self {
        self.bounds = Some(bounds.to_vec());
        self
    }

    /// How many past steps shape the model of f: at least 1, and 10 by default. With n variables,
    /// no more than 4n are kept, as older ones add cost and little else.
    #[must_use]
    pub fn memory(mut self, steps: usize) -> Self {
        self.settings.memory = steps;
        self
    }

    /// The most steps to accept, 15,000 by default. With 0, only the start is evaluated.
    #[must_use]
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.max_iterations = iterations;
        self
    }

    /// The most calls to the objective: at least 1, and 15,000 by default. It is never exceeded.
    #[must_use]
    pub fn max_evaluations(mut self, evaluations: usize) -> Self {
        self.settings.max_evaluations = evaluations;
        self
    }

    /// Stops once this much time has passed. The clock is read between evaluations.
    #[must_use]
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.settings.time_limit = Some(limit);
        self
    }

    /// The greatest Euclidean length of the first step, and of the first after the memory is reset:
    /// positive and finite, and 1 by default. A length that would be lost in the rounding of x is
    /// raised to about 2e-13 of x.
    #[must_use]
    pub fn max_first_step(mut self, length: f64) -> Self {
        self.settings.max_first_step = length;
        self
    }

    /// The most that any variable may change in one step: positive, and unlimited by default. It
    /// suits variables with a natural scale, such as logarithms, and saves wild trials.
    #[must_use]
    pub fn max_change(mut self, change: f64) -> Self {
        self.settings.max_change = change;
        self
    }

    /// Converges when [`Progress::projected_gradient_norm`] is at most `tolerance`.
    ///
    /// This replaces the default rule: that every entry of the projected gradient is below 1e-7 of
    /// the largest it has been, and the last step changed no variable by more than 1e-8 of its
    /// size.
    #[must_use]
    pub fn gradient_tolerance(mut self, tolerance: f64) -> Self {
        self.settings.gradient_tolerance = Some(tolerance);
        self
    }

    /// Converges when the model of f predicts a decrease of at most `tolerance`, and the line
    /// search finds no more than that either. By default the run goes on until rounding hides the
    /// decrease.
    #[must_use]
    pub fn value_tolerance(mut self, tolerance: f64) -> Self {
        self.settings.value_tolerance = Some(tolerance);
        self
    }

    /// Calls `callback` for the start, as iteration 0, and for each accepted step. `Break` ends the
    /// run.
    #[must_use]
    pub fn on_step(mut self, callback: impl FnMut(&Progress<'_>) -> ControlFlow<()> + 'a) -> Self {
        self.callbacks.on_step = Some(Box::new(callback));
        self
    }

    /// Calls `callback` once for every evaluation, before the next one is made and before
    /// [`on_step`](Self::on_step). `Break` ends the run, even within a line search.
    #[must_use]
    pub fn on_evaluation(
        mut self,
        callback: impl FnMut(&Progress<'_>) -> ControlFlow<()> + 'a,
    ) -> Self {
        self.callbacks.on_evaluation = Some(Box::new(callback));
        self
    }

    /// Minimises `objective`, which returns f(x) and writes every entry of the gradient.
    ///
    /// Away from the start it may return an infinity or NaN, and the step is then shortened. A run
    /// that does not converge is not an error: ask [`Minimum::converged`].
    ///
    /// # Errors
    ///
    /// - [`Error::InvalidValue`] if a setting is outside its domain.
    /// - [`Error::NoClock`] if a time limit is set on `wasm32-unknown-unknown`.
    /// - [`Error::SizeMismatch`] if the bounds and `start` differ in length.
    /// - [`Error::InvalidBounds`] if a pair of bounds is reversed, NaN or holds no finite value.
    /// - [`Error::NotFinite`] if `start` holds NaN or an infinity.
    /// - [`Error::ObjectiveNotFinite`] or [`Error::GradientNotFinite`] if f or its gradient is not
    ///   finite at the start. No callback is called then.
    pub fn minimize(
        &mut self,
        start: &[f64],
        mut objective: impl FnMut(&[f64], &mut [f64]) -> f64,
    ) -> Result<Minimum> {
        self.validate_and_run(start, &mut objective)
    }

    fn validate_and_run(&mut self, start: &[f64], objective: &mut Objective) -> Result<Minimum> {
        self.settings.validate()?;
        let bounds = self.intervals(start.len())?;
        if let Some(row) = start.iter().position(|x| !x.is_finite()) {
            return Err(Error::NotFinite { array: "start", row, column: 0, value: start[row] });
        }
        let mut observer = |progress: &Progress<'_>| self.callbacks.notify(progress);
        run::minimize(self.settings, &bounds, start, objective, &mut observer)
    }

    fn intervals(&self, variables: usize) -> Result<Vec<Interval>> {
        let Some(bounds) = &self.bounds else {
            return Ok(vec![Interval::UNBOUNDED; variables]);
        };
        require_size("pairs of bounds, one for each variable", variables, bounds.len())?;
        let interval = |(index, &(lower, upper))| {
            let invalid =
                || Error::InvalidBounds { name: format!("variable {index}"), lower, upper };
            Interval::new(lower, upper).ok_or_else(invalid)
        };
        bounds.iter().enumerate().map(interval).collect()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            memory: 10,
            max_iterations: 15_000,
            max_evaluations: 15_000,
            time_limit: None,
            max_first_step: 1.0,
            max_change: f64::INFINITY,
            gradient_tolerance: None,
            value_tolerance: None,
        }
    }
}

impl Settings {
    fn validate(&self) -> Result<()> {
        let Self { max_first_step: first, max_change, .. } = *self;
        require(self.memory > 0, "memory", 0.0, "at least 1")?;
        require(self.max_evaluations > 0, "max_evaluations", 0.0, "at least 1")?;
        require(first > 0.0 && first.is_finite(), "max_first_step", first, "positive and finite")?;
        require(max_change > 0.0, "max_change", max_change, "positive")?;
        let require_tolerance = |name, tolerance: Option<f64>| {
            let value = tolerance.unwrap_or(0.0);
            require((0.0..=f64::MAX).contains(&value), name, value, "finite and not negative")
        };
        require_tolerance("gradient_tolerance", self.gradient_tolerance)?;
        require_tolerance("value_tolerance", self.value_tolerance)
    }
}

impl Callbacks<'_> {
    /// An accepted step reaches `on_step` even if `on_evaluation` has just asked to stop.
    fn notify(&mut self, progress: &Progress<'_>) -> ControlFlow<()> {
        let call = |callback: &mut Option<Callback>| match callback {
            Some(callback) => callback(progress),
            None => ControlFlow::Continue(()),
        };
        let flow = call(&mut self.on_evaluation);
        if progress.accepted() {
            call(&mut self.on_step)?;
        }
        flow
    }
}

impl fmt::Debug for Callbacks<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Callbacks")
            .field("on_step", &self.on_step.is_some())
            .field("on_evaluation", &self.on_evaluation.is_some())
            .finish()
    }
}

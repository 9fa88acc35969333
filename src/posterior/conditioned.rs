//! The posterior, its plain facts and its stored factorisation.

use std::sync::OnceLock;

use super::estimate::Estimate;
use super::problem::{Evaluation, Factorization, Problem};
use crate::data::{Dataset, require_finite};
use crate::error::{Result, require_size};
use crate::kernel::{Points, places};
use crate::model::{Mean, Model, Response};
use crate::numerics::threads::once;
use crate::solver::{Backend, Factor, Summary, System, Workspace};

/// The targets that share one model, and so one factor.
#[derive(Debug, Clone)]
pub struct Posterior {
    pub model: Model,
    pub problem: Problem,
    /// The backend for any further factorisation, without jitter.
    pub backend: Backend,
    pub stored: Stored,
}

impl Posterior {
    /// With at least the backend's jitter.
    pub fn new(
        model: Model,
        mut problem: Problem,
        backend: &Backend,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let factorization = problem.condition(&model, &backend.for_posterior(), workspace)?;
        problem.trend.forget_copies();
        Ok(Self {
            model,
            problem,
            backend: backend.for_updates(),
            stored: Stored::from(factorization),
        })
    }

    pub fn of(model: Model, data: Dataset, backend: &Backend) -> Result<Self> {
        let problem = Problem::new(data, &model, backend.limit)?;
        Self::new(model, problem, backend, &mut Workspace::default())
    }

    pub fn data(&self) -> &Dataset {
        &self.problem.data
    }

    /// The data as the process sees them.
    pub fn transformed_data(&self) -> &Dataset {
        self.problem.transformed_data()
    }

    pub fn response(&self) -> Response {
        self.model.observation.response
    }

    pub fn targets(&self) -> usize {
        self.data().y.ncols()
    }

    /// One point, if it can be predicted at.
    pub fn query<'a>(&self, point: &'a [f64]) -> Result<Points<'a>> {
        require_size("columns of the query", self.data().x.ncols(), point.len())?;
        require_finite("the query", 1, point)?;
        self.require_valid(Points::single(point))?;
        Ok(Points::single(point))
    }

    /// Refuses a point that names an output without any rows, or whose exposure is invalid.
    pub fn require_valid(&self, points: Points<'_>) -> Result<()> {
        self.model.observation.check_exposures(points)?;
        places::require_on_map(&*self.model.kernel, points)?;
        self.problem.trend.basis.require_known(points)
    }

    pub fn factor(&self) -> &dyn Factor {
        &*self.factorization().factor
    }

    pub fn system(&self) -> System<'_> {
        let Factorization { split, diagonal, .. } = self.factorization();
        self.problem.system(&self.model, split, diagonal)
    }

    pub fn jitter(&self) -> f64 {
        self.factorization().diagonal.jitter
    }

    /// The backend with the jitter that this posterior has.
    pub fn backend_in_use(&self) -> Backend {
        self.backend.with_jitter(self.factorization().diagonal.jitter_share())
    }

    /// The same, held to the approximation that this posterior has, if any.
    pub fn backend_of_factor(&self) -> Backend {
        self.backend_in_use().repeating(self.factor())
    }

    /// A backend with this posterior's inducing points, for which a freed factor is not built again.
    pub fn backend_to_resume(&self) -> Backend {
        self.stored.restoring.as_deref().cloned().unwrap_or_else(|| self.backend_of_factor())
    }

    pub fn log_likelihood(&self) -> f64 {
        self.problem.log_likelihood(self.factorization())
    }

    /// The likelihood that another summary of the same system gives, if it is sound.
    pub fn log_likelihood_of(&self, summary: &Summary) -> Option<f64> {
        let trend = &self.problem.trend;
        let estimate = Estimate::checked(trend, &self.factorization().split, summary).ok()?;
        Some(estimate.log_likelihood(trend, summary) + self.problem.log_jacobian())
    }

    /// The likelihood of the same data under another model with the same mean.
    pub fn evaluate(&self, model: &Model, workspace: &mut Workspace) -> Result<Evaluation> {
        self.problem.evaluate(model, &self.backend_of_factor(), workspace)
    }

    /// The same model and jitter on other data.
    pub fn with_data(&self, data: Dataset) -> Result<Self> {
        Self::of(self.model.clone(), data, &self.backend_of_factor())
    }

    /// The first target's mean function, as coefficients of 1, x₀, x₁, …, x₀², x₁x₀, x₁², ….
    pub fn mean_coefficients(&self) -> Vec<f64> {
        let (trend, estimate) = (&self.problem.trend, &self.factorization().estimate);
        let terms = self.model.mean.terms(self.data().x.ncols());
        if self.model.mean == Mean::Zero {
            return Vec::new();
        }
        let first = estimate.coefficients.get(..trend.basis.len(), ..1);
        trend.basis.in_data_units(first, terms.max(1), trend.offsets[0])
    }

    /// If it was freed, it is built again.
    pub fn factorization(&self) -> &Factorization {
        let again =
            || self.factorize_again().expect("the same rows and kernel had a factor before");
        let stored = &self.stored.factorization;
        stored.get().unwrap_or_else(|| once(stored, again))
    }

    /// Frees the factor if the memory limit has no room beside it for one of this many rows. Until the
    /// posterior is replaced, only its model, problem and backend can be read without building it again.
    pub fn make_room(&mut self, rows: usize) {
        let Some(Factorization { factor, .. }) = self.stored.factorization.get() else { return };
        let growth = (rows as f64 / self.data().len() as f64).max(1.0);
        if !self.backend.limit.holds(factor.bytes() * (1.0 + growth * growth)) {
            let backend = self.backend_in_use().restoring(factor.route(), factor.points().cloned());
            self.stored =
                Stored { factorization: OnceLock::new(), restoring: Some(backend.into()) };
        }
    }

    /// Builds a freed factor again now, with all threads, rather than in the next prediction.
    pub fn restore_factor(&mut self) {
        if self.stored.factorization.get().is_none()
            && let Ok(again) = self.factorize_again()
        {
            self.stored = again.into();
        }
    }

    /// As loading the model would.
    fn factorize_again(&self) -> Result<Factorization> {
        let backend = self.stored.restoring.as_deref().unwrap_or(&self.backend);
        self.problem.condition(&self.model, backend, &mut Workspace::default())
    }
}

/// A posterior's factorisation, which is freed where the memory limit has no room for the next one.
#[derive(Debug, Clone)]
pub struct Stored {
    /// Empty while it is freed.
    pub(super) factorization: OnceLock<Factorization>,
    /// The backend that builds it again, once it has been freed.
    restoring: Option<Box<Backend>>,
}

impl From<Factorization> for Stored {
    fn from(factorization: Factorization) -> Self {
        Self { factorization: factorization.into(), restoring: None }
    }
}

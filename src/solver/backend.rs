//! A solver with all its state.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::dense::{self, DenseMethod};
use super::factor::{Factor, Workspace};
use super::jitter;
use super::method::{Cost, Held, Method, Purpose, Request, Stage};
use super::route::Route;
use super::system::{Shape, System};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// It factorises, adapts between the runs of a search, and tells its cost.
#[derive(Debug, Clone)]
pub struct Backend {
    method: Arc<dyn Method>,
    /// In its place, the method that repeats the choices of one factor.
    pub(super) repeating: Option<Arc<dyn Method>>,
    purpose: Purpose,
    pub limit: MemoryLimit,
    pub stage: Stage,
    /// As a share of the mean signal variance.
    pub jitter: f64,
}

/// The solver that a search maximised the likelihood of.
pub struct Searched {
    pub solver: Backend,
    /// The share of the rows' information that it uses, which sets how precise its optimum is.
    pub share: f64,
}

impl Backend {
    pub(super) fn new(method: Arc<dyn Method>, limit: MemoryLimit) -> Self {
        let (purpose, stage) = (Purpose::Likelihood, Stage::Build);
        Self { method, repeating: None, purpose, limit, stage, jitter: 0.0 }
    }

    pub fn at(&self, stage: Stage) -> Self {
        Self { stage, ..self.clone() }
    }

    pub fn with_jitter(&self, jitter: f64) -> Self {
        Self { jitter, ..self.clone() }
    }

    pub fn for_posterior(&self) -> Self {
        Self { purpose: Purpose::Posterior, ..self.clone() }
    }

    /// The backend that a posterior keeps for when its rows change.
    pub fn for_updates(&self) -> Self {
        let method = self.method.after_search().unwrap_or_else(|| self.method.clone());
        Self { stage: Stage::Update, ..Self::new(method, self.limit) }
    }

    /// The backend that approximates as this factor does.
    pub fn repeating(&self, factor: &dyn Factor) -> Self {
        Self { repeating: factor.method(), ..self.clone() }
    }

    pub(super) fn with_method(&self, method: Arc<dyn Method>) -> Self {
        Self { method, repeating: None, ..*self }
    }

    /// The system's diagonal must hold this backend's jitter.
    pub fn factorize(
        &self,
        system: &System<'_>,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let method = self.repeating.as_ref().unwrap_or(&self.method);
        method.factorize(system, self.request(), workspace).map_err(|error| self.reported(error))
    }

    /// The error with this backend's jitter, if it names one.
    pub fn reported(&self, error: Error) -> Error {
        match error {
            Error::NotPositiveDefinite { .. } => Error::NotPositiveDefinite { jitter: self.jitter },
            other => other,
        }
    }

    /// The backend to try after this error, if another might succeed.
    pub fn after_failure(&self, error: &Error) -> Option<Self> {
        let is_singular = matches!(error, Error::NotPositiveDefinite { .. });
        jitter::next_share(self.jitter).filter(|_| is_singular).map(|share| self.with_jitter(share))
    }

    /// Whether it holds choices, such as inducing points, that depend on θ and on the rows.
    pub fn adapts(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> bool {
        self.cost(kernel, x).held != Held::Nothing
    }

    /// The backend with those choices made for this system.
    pub fn adapted(&self, system: &System<'_>) -> Result<Self> {
        let method = self.method.adapted(system, self.request())?;
        Ok(method.map_or_else(|| self.clone(), |method| self.with_method(method)))
    }

    /// The backend whose likelihood a search maximises, if this is a posterior's.
    pub fn searched(&self, system: &System<'_>) -> Result<Searched> {
        Ok(match self.cost(system.kernel, system.x).held {
            Held::Neighbors { share } => {
                Searched { solver: self.at(Stage::Search).adapted(system)?, share }
            }
            _ => Searched { solver: self.clone(), share: 1.0 },
        })
    }

    /// Whether a factor on this route may grow to this many rows.
    pub fn keeps(&self, route: Route, rows: usize) -> bool {
        self.method.keeps(route, rows)
    }

    fn request(&self) -> Request {
        Request { stage: self.stage, purpose: self.purpose, limit: self.limit }
    }

    pub fn cost(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Cost {
        self.method.cost(kernel, Shape::of(x), self.limit)
    }

    /// Whether a search is exact, with no route that is known to be cheaper than the dense one.
    pub fn is_dense(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> bool {
        let cost = self.cost(kernel, x);
        cost.held == Held::Nothing && cost.flops >= dense::cost(Shape::of(x)).flops
    }

    /// The backend that is sure to take the dense route, if this one is dense and gives no predictions.
    pub fn as_dense_likelihood(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Option<Self> {
        let is_likelihood = self.purpose == Purpose::Likelihood && self.repeating.is_none();
        (is_likelihood && self.is_dense(kernel, x)).then(|| self.with_method(Arc::new(DenseMethod)))
    }

    /// The gain in the likelihood of this many targets that is not worth another step.
    pub fn negligible_gain(&self, kernel: &dyn Kernel, x: &DMatrix<f64>, targets: usize) -> f64 {
        // A tolerance that grew with the data beyond this would stop the search too early.
        const MOST_VALUES: usize = 50_000;
        self.cost(kernel, x).negligible_gain * (x.nrows() * targets).min(MOST_VALUES) as f64
    }
}

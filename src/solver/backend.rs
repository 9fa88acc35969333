//! A solver with all its state. Nothing above this layer knows which solver it is.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::factor::{Factor, Workspace};
use super::jitter;
use super::method::{Cost, Method, Request, Searched, Shape, Stage};
use super::route::Route;
use super::system::System;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// It factorises, adapts between the runs of a search, and tells its cost.
#[derive(Debug, Clone)]
pub struct Backend {
    pub(super) method: Arc<dyn Method>,
    pub limit: MemoryLimit,
    pub stage: Stage,
    /// As a share of the mean signal variance.
    pub jitter: f64,
}

impl Backend {
    pub fn at(&self, stage: Stage) -> Self {
        Self { stage, ..self.clone() }
    }

    pub fn with_jitter(&self, jitter: f64) -> Self {
        Self { jitter, ..self.clone() }
    }

    /// The system's diagonal must hold this backend's jitter.
    pub fn factorize(
        &self,
        system: &System<'_>,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        self.method.factorize(system, self.request(), workspace).map_err(|error| match error {
            Error::NotPositiveDefinite { .. } => Error::NotPositiveDefinite { jitter: self.jitter },
            other => other,
        })
    }

    /// The backend to try after this error, if another might succeed.
    pub fn after_failure(&self, error: &Error) -> Option<Self> {
        let is_singular = matches!(error, Error::NotPositiveDefinite { .. });
        jitter::next_share(self.jitter).filter(|_| is_singular).map(|share| self.with_jitter(share))
    }

    /// Whether it holds choices, such as inducing points, that depend on θ and on the rows.
    pub fn adapts(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> bool {
        self.method.adapts(kernel, Shape::of(x), self.limit)
    }

    /// The backend with those choices made for this system.
    pub fn adapted(&self, system: &System<'_>) -> Result<Self> {
        Ok(self.with_method(self.method.adapted(system, self.request())?))
    }

    /// The backend for a posterior of this system.
    pub fn settled(&self, system: &System<'_>) -> Result<Self> {
        Ok(self.with_method(self.method.settled(system, self.request())?))
    }

    /// The backend whose likelihood a search maximises, if this is a posterior's.
    pub fn searched(&self, system: &System<'_>) -> Result<Searched<Self>> {
        Ok(match self.method.searched(system, self.limit)? {
            Some(Searched { solver, share }) => {
                Searched { solver: self.with_method(Some(solver)), share }
            }
            None => Searched { solver: self.clone(), share: 1.0 },
        })
    }

    /// Whether a factor on this route may grow to this many rows.
    pub fn keeps(&self, route: Route, rows: usize) -> bool {
        self.method.keeps(route, rows)
    }

    fn with_method(&self, method: Option<Arc<dyn Method>>) -> Self {
        Self { method: method.unwrap_or_else(|| self.method.clone()), ..*self }
    }

    fn request(&self) -> Request {
        Request { stage: self.stage, limit: self.limit }
    }

    pub fn cost(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Cost {
        self.method.cost(kernel, Shape::of(x))
    }

    /// The gain in the likelihood of this many targets that is not worth another step.
    pub fn negligible_gain(&self, kernel: &dyn Kernel, x: &DMatrix<f64>, targets: usize) -> f64 {
        // Beyond this the sum would grow large enough to matter to the model.
        const MOST_VALUES: usize = 50_000;
        self.method.negligible_gain(kernel, Shape::of(x))
            * (x.nrows() * targets).min(MOST_VALUES) as f64
    }
}

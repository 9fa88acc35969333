//! A solver with all its state. Nothing above this layer knows which solver it is.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::factor::{Factor, Workspace};
use super::jitter;
use super::method::{Cost, Method, Request, Shape, Stage};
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
        let request = Request { stage: self.stage, limit: self.limit };
        self.method.factorize(system, request, workspace).map_err(|error| match error {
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
    pub fn adapts(&self) -> bool {
        self.method.adapts()
    }

    /// The backend with those choices made for this system.
    pub fn adapted(&self, system: &System<'_>) -> Result<Self> {
        let method = self.method.adapted(system, self.limit)?;
        Ok(Self { method: method.unwrap_or_else(|| self.method.clone()), ..*self })
    }

    pub fn cost(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Cost {
        self.method.cost(kernel, Shape { rows: x.nrows(), columns: x.ncols() })
    }

    /// The gain in the likelihood of this many values that is not worth another step.
    pub fn negligible_gain(&self, values: usize) -> f64 {
        // Beyond this the sum would grow large enough to matter to the model.
        const MOST_VALUES: usize = 50_000;
        self.method.negligible_gain() * values.min(MOST_VALUES) as f64
    }
}

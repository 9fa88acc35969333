//! A posterior's factorisation, which is freed where the memory limit has no room for the next one.

use std::sync::OnceLock;

use super::conditioned::Posterior;
use super::problem::Factorization;
use crate::error::Result;
use crate::numerics::threads::once;
use crate::solver::{Backend, Workspace};

#[derive(Debug, Clone)]
pub struct Stored {
    factorization: OnceLock<Factorization>,
    /// The backend that builds it again, once it has been freed.
    restoring: Option<Box<Backend>>,
}

impl From<Factorization> for Stored {
    fn from(factorization: Factorization) -> Self {
        Self { factorization: factorization.into(), restoring: None }
    }
}

impl Stored {
    /// `None` while it is freed.
    pub(super) fn get(&self) -> Option<&Factorization> {
        self.factorization.get()
    }

    pub(super) fn get_mut(&mut self) -> Option<&mut Factorization> {
        self.factorization.get_mut()
    }
}

impl Posterior {
    /// If it was freed, it is built again.
    pub fn factorization(&self) -> &Factorization {
        let again =
            || self.factorize_again().expect("the same rows and kernel had a factor before");
        self.stored.get().unwrap_or_else(|| once(&self.stored.factorization, again))
    }

    /// Frees the factor if the memory limit has no room beside it for one of this many rows. Until the
    /// posterior is replaced, only its model and problem can be read without building it again.
    pub fn make_room(&mut self, rows: usize) {
        let Some(Factorization { factor, .. }) = self.stored.get() else { return };
        let growth = (rows as f64 / self.data().len() as f64).max(1.0);
        if !self.backend.limit.holds(factor.bytes() * (1.0 + growth * growth)) {
            let backend = self.backend_in_use().restoring(factor.route(), factor.points().cloned());
            self.stored =
                Stored { factorization: OnceLock::new(), restoring: Some(backend.into()) };
        }
    }

    /// Builds a freed factor again now, with all threads, rather than in the next prediction.
    pub fn restore_factor(&mut self) {
        if self.stored.get().is_none()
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

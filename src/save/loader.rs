//! Loading what only its author can rebuild.

use std::collections::BTreeMap;
use std::fmt;

use super::{SavedKernel, SavedModel};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Prior};
use crate::parameter::Family;
use crate::regressor::GaussianProcessRegressor;
use crate::solver::MemoryLimit;

type MakeKernel<'a> = Box<dyn Fn(&Description<'_>) -> Box<dyn Kernel> + 'a>;

/// Loads a model or a kernel that holds kernels or priors of your own.
///
/// Read it as a [`SavedModel`] or a [`SavedKernel`], and say how to make each of your kernels from
/// its [`name`](Kernel::name). Any values will do: the loader puts the saved hyperparameters back.
///
/// ```
/// use gaussian_process::GaussianProcessRegressor;
/// use gaussian_process::kernel::{Correlation, Math, Profile, Radial, White};
/// use gaussian_process::save::{Loader, SavedModel};
///
/// #[derive(Clone, Debug)]
/// struct Cauchy;
/// # impl Profile for Cauchy {
/// #     fn at(&self, r2: f64, _: Math) -> Correlation { Correlation::new(1.0 / (1.0 + r2), -(1.0 + r2).powi(-2)) }
/// # }
///
/// let kernel = Radial::isotropic(Cauchy, 2.0) + White::new(0.1);
/// let gp = GaussianProcessRegressor::builder(kernel).condition(&[0.0, 1.0], &[0.3, 0.5])?;
/// let saved: SavedModel = serde_json::from_str(&serde_json::to_string(&gp)?)?;
/// let loaded = Loader::new().kernel("Cauchy", |_| Radial::isotropic(Cauchy, 1.0)).load(&saved)?;
/// assert_eq!(loaded.kernel().theta(), gp.kernel().theta());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Loader<'a> {
    kernels: BTreeMap<String, MakeKernel<'a>>,
    priors: Vec<Prior>,
    pub(super) memory_limit: Option<MemoryLimit>,
}

/// What was saved of a kernel of your own, besides the state of its hyperparameters.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Description<'a> {
    /// Its [`settings`](Kernel::settings).
    pub settings: &'a [f64],
    /// The number of its hyperparameters.
    pub hyperparameters: usize,
}

impl<'a> Loader<'a> {
    /// A loader that knows the built-in kernels and priors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says how to make the kernel with this name.
    pub fn kernel<K: Into<Box<dyn Kernel>>>(
        mut self,
        name: &str,
        make: impl Fn(&Description<'_>) -> K + 'a,
    ) -> Self {
        self.kernels.insert(name.to_owned(), Box::new(move |description| make(description).into()));
        self
    }

    /// Adds a prior from [`Prior::custom`], to be found by its name.
    pub fn prior(mut self, prior: Prior) -> Self {
        self.priors.push(prior);
        self
    }

    /// Replaces the saved memory limit, in bytes. Set it for files from elsewhere.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(MemoryLimit(bytes));
        self
    }

    /// Rebuilds a model.
    ///
    /// # Errors
    /// If it is damaged, holds a kernel or prior that this loader lacks, or exceeds the memory limit.
    pub fn load(&self, saved: &SavedModel) -> Result<GaussianProcessRegressor> {
        saved.restore(self)
    }

    /// Rebuilds a kernel.
    ///
    /// # Errors
    /// If it is damaged, or holds a kernel or prior that this loader lacks.
    pub fn load_kernel(&self, saved: &SavedKernel) -> Result<Box<dyn Kernel>> {
        saved.restore(self)
    }

    pub(super) fn make_kernel(
        &self,
        name: &str,
        description: &Description<'_>,
    ) -> Result<Box<dyn Kernel>> {
        let make = self
            .kernels
            .get(name)
            .ok_or_else(|| Error::UnknownName { what: "kernel", name: name.to_owned() })?;
        Ok(make(description))
    }

    pub(super) fn find_prior(&self, name: &str) -> Result<Prior> {
        let found = self
            .priors
            .iter()
            .find(|prior| matches!(&prior.0, Family::Custom(custom) if custom.name == name));
        found.cloned().ok_or_else(|| Error::UnknownName { what: "prior", name: name.to_owned() })
    }
}

impl fmt::Debug for Loader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Loader");
        fields
            .field("kernels", &self.kernels.keys())
            .field("priors", &self.priors)
            .field("memory_limit", &self.memory_limit)
            .finish()
    }
}

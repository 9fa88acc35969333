//! The way in and out: the serde impls, and the loader behind them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::checksum::Checksum;
use super::format::{Versioned, unknown};
use super::kernel::Postfix;
use super::number::{Exact, Number};
use super::registry::{Description, Registry};
use super::{v1, v2, v3};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;
use crate::parameter::Prior;
use crate::regressor::GaussianProcessRegressor;

/// A model as it was read, for a [`Loader`] to rebuild.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SavedModel(Versioned<v1::Contents, v2::Contents, v3::Contents>);

/// A kernel as it was read, for a [`Loader`] to rebuild.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SavedKernel(Versioned<KernelContents<f64>, KernelContents<f64>, KernelContents<Exact>>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct KernelContents<N> {
    postfix: Postfix<N>,
    checksum: String,
}

impl<N: Number> KernelContents<N> {
    fn restore(&self, registry: &Registry<'_>) -> Result<Box<dyn Kernel>> {
        Checksum::of(|sum| self.postfix.add_to(sum)).verify(&self.checksum)?;
        self.postfix.restore(registry)
    }
}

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
    registry: Registry<'a>,
    memory_limit: Option<MemoryLimit>,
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
        self.registry
            .kernels
            .insert(name.to_owned(), Box::new(move |description| make(description).into()));
        self
    }

    /// Adds a prior from [`Prior::custom`], to be found by its name.
    pub fn prior(mut self, prior: Prior) -> Self {
        self.registry.priors.push(prior);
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
        let contents = match &saved.0 {
            Versioned::One(old) => &old.migrate(&self.registry, self.memory_limit)?,
            Versioned::Two(old) => &old.migrate(),
            Versioned::Three(contents) => contents,
            Versioned::Unknown(format) => return Err(unknown(*format)),
        };
        contents.restore(&self.registry, self.memory_limit)
    }

    /// Rebuilds a kernel.
    ///
    /// # Errors
    /// If it is damaged, or holds a kernel or prior that this loader lacks.
    pub fn load_kernel(&self, saved: &SavedKernel) -> Result<Box<dyn Kernel>> {
        match &saved.0 {
            Versioned::One(old) | Versioned::Two(old) => old.restore(&self.registry),
            Versioned::Three(contents) => contents.restore(&self.registry),
            Versioned::Unknown(format) => Err(unknown(*format)),
        }
    }
}

impl fmt::Debug for Loader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Loader");
        fields
            .field("kernels", &self.registry.kernels.keys())
            .field("priors", &self.registry.priors)
            .field("memory_limit", &self.memory_limit)
            .finish()
    }
}

impl Serialize for GaussianProcessRegressor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let contents = v3::Contents::new(self).map_err(ser::Error::custom)?;
        SavedModel(Versioned::Three(contents)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for GaussianProcessRegressor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Loader::new().load(&SavedModel::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Serialize for dyn Kernel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let postfix = Postfix::new(self).map_err(ser::Error::custom)?;
        let checksum = Checksum::of(|sum| postfix.add_to(sum)).finish();
        SavedKernel(Versioned::Three(KernelContents { postfix, checksum })).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Box<dyn Kernel> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Loader::new()
            .load_kernel(&SavedKernel::deserialize(deserializer)?)
            .map_err(de::Error::custom)
    }
}

//! The kernels and priors that only their author can rebuild.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::parameter::{Family, Prior};

type MakeKernel<'a> = Box<dyn Fn(&Description<'_>) -> Box<dyn Kernel> + 'a>;

/// What was saved of a kernel of your own, besides the state of its hyperparameters.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Description<'a> {
    /// Its [`settings`](Kernel::settings). A damaged file may have any number of them. If your kernel
    /// then has other settings, loading fails with an error.
    pub settings: &'a [f64],
    /// The number of its hyperparameters.
    pub hyperparameters: usize,
}

#[derive(Default)]
pub struct Registry<'a> {
    pub kernels: BTreeMap<String, MakeKernel<'a>>,
    pub priors: Vec<Prior>,
}

impl Registry<'_> {
    pub fn make_kernel(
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

    pub fn find_prior(&self, name: &str) -> Result<Prior> {
        let found = self
            .priors
            .iter()
            .find(|prior| matches!(&prior.0, Family::Custom(custom) if custom.name == name));
        found.cloned().ok_or_else(|| Error::UnknownName { what: "prior", name: name.to_owned() })
    }
}

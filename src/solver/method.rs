//! A way to build a factor, and what it may spend.

use std::fmt::Debug;
use std::sync::Arc;

use super::factor::{Factor, Workspace};
use super::route::Route;
use super::system::{Shape, System};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// When a factor is wanted, which sets how hard a solver tries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// For one trial of a search, which needs only a small relative error.
    Search,
    /// For a new model. Data that do not fit in memory must be refused quickly.
    Build,
    /// For a model whose rows or θ changed. It has worked before, so no effort is spared.
    Update,
    /// For a model that existed exactly so. It passed every check then, and must not be lost now.
    Restore,
}

/// What a factor is wanted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The likelihood and its gradient, which must be smooth in θ.
    Likelihood,
    /// Predictions. They need every row, and only such choices as loading would make again.
    Posterior,
}

#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub stage: Stage,
    pub purpose: Purpose,
    pub limit: MemoryLimit,
}

/// What a solver chooses for one θ and then holds during a run, so that the likelihood is smooth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Held {
    Nothing,
    InducingPoints,
    /// With the share of the rows whose conditionals a search uses.
    Neighbors {
        share: f64,
    },
}

/// What one likelihood with its gradient takes at most, and how accurate it is.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    /// Its time, in floating-point operations at the speed of a matrix product.
    pub flops: f64,
    pub bytes: f64,
    /// The gain in likelihood, for each observed value, that is not worth another step of a search.
    pub negligible_gain: f64,
    pub held: Held,
}

impl Cost {
    /// A search makes hundreds of evaluations, which take seconds at this cost: 2,000 dense rows.
    pub(super) const AFFORDABLE_FLOPS: f64 = 8.75e9;

    /// That of an exact solver, whose negligible gain is a little above its rounding error.
    pub(super) fn exact(flops: f64, bytes: f64) -> Self {
        Self { flops, bytes, negligible_gain: 2e-9, held: Held::Nothing }
    }

    pub fn is_affordable(self) -> bool {
        self.flops <= Self::AFFORDABLE_FLOPS
    }

    pub(super) fn uses_neighbors(self) -> bool {
        matches!(self.held, Held::Neighbors { .. })
    }
}

/// A solver, with whatever it has [`Held`].
pub trait Method: Debug + Send + Sync {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>>;

    fn cost(&self, kernel: &dyn Kernel, shape: Shape, limit: MemoryLimit) -> Cost;

    /// The method with its choices made for this system, if it makes any at this stage.
    fn adapted(&self, _: &System<'_>, _: Request) -> Result<Option<Arc<dyn Method>>> {
        Ok(None)
    }

    /// The method without what it held for a search, if a posterior has no use for that.
    fn after_search(&self) -> Option<Arc<dyn Method>> {
        None
    }

    /// Whether a factor on this route may grow to this many rows. If not, it is built anew.
    fn keeps(&self, _: Route, _rows: usize) -> bool {
        true
    }
}

/// An exact solver that suits only some systems, and is faster than the dense one there.
pub trait Shortcut: Sync {
    /// `None` if it does not apply, or would be slower or less accurate. An error is one that any
    /// exact solver would meet.
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Option<Result<Box<dyn Factor>>>;

    /// Its cost, if the form of the kernel shows that it applies.
    fn cost(&self, _kernel: &dyn Kernel, _shape: Shape) -> Option<Cost> {
        None
    }
}

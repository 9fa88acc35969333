//! A way to build a factor, and what it may spend.

use std::fmt::Debug;
use std::sync::Arc;

use super::factor::{Factor, Workspace};
use super::route::Route;
pub use super::shape::Shape;
use super::system::System;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// Why a factor is wanted.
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

#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub stage: Stage,
    pub limit: MemoryLimit,
}

/// What one likelihood with its gradient takes at most.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    /// Its time, as the operations that a matrix product would do meanwhile.
    pub flops: f64,
    pub bytes: f64,
}

impl Cost {
    /// A search makes hundreds of evaluations, which take seconds at this cost: 2,000 dense rows.
    pub(super) const AFFORDABLE_FLOPS: f64 = 8.75e9;

    pub fn is_affordable(self) -> bool {
        self.flops <= Self::AFFORDABLE_FLOPS
    }
}

/// The solver that a search maximised the likelihood of.
pub struct Searched<S> {
    pub solver: S,
    /// The share of the rows' information that it uses, which sets how precise its optimum is.
    pub share: f64,
}

/// A solver with the choices that it holds during a run, so that the likelihood stays smooth in θ.
pub trait Method: Debug + Send + Sync {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>>;

    fn cost(&self, kernel: &dyn Kernel, shape: Shape) -> Cost;

    /// Whether a search with it is approximate in the way that screening is.
    fn uses_neighbors(&self, _: &dyn Kernel, _: Shape) -> bool {
        false
    }

    /// Whether it holds choices that [`adapted`](Self::adapted) would make anew.
    fn adapts(&self, _: &dyn Kernel, _: Shape, _: MemoryLimit) -> bool {
        false
    }

    /// The method with its choices made for this system, if it has any.
    fn adapted(&self, _: &System<'_>, _: Request) -> Result<Option<Arc<dyn Method>>> {
        Ok(None)
    }

    /// The method for a posterior of this system, if that is another. Unlike a step of a search, a
    /// posterior needs every row, and only such choices as loading it would make again.
    fn settled(&self, _: &System<'_>, _: Request) -> Result<Option<Arc<dyn Method>>> {
        Ok(None)
    }

    /// What a search of this system uses in its place, if that is an approximation of it.
    fn searched(
        &self,
        _: &System<'_>,
        _: MemoryLimit,
    ) -> Result<Option<Searched<Arc<dyn Method>>>> {
        Ok(None)
    }

    /// Whether a factor on this route may grow to this many rows. If not, it is built anew.
    fn keeps(&self, _: Route, _rows: usize) -> bool {
        true
    }

    /// The gain in likelihood, for each observed value, that is not worth another step of a search.
    /// The default is a little above the rounding error of an exact solver.
    fn negligible_gain(&self, _: &dyn Kernel, _: Shape) -> f64 {
        2e-9
    }
}

/// An exact solver that suits only some systems, and is faster than the dense one there.
pub trait Shortcut: Sync {
    /// `None` if it does not apply, or would be slower or less accurate.
    fn factorize(&self, system: &System<'_>, request: Request) -> Option<Box<dyn Factor>>;

    /// Its cost, if it is known to apply to this kernel whatever θ is.
    fn cost(&self, _kernel: &dyn Kernel, _shape: Shape) -> Option<Cost> {
        None
    }
}

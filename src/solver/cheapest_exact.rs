//! The choice among the exact solvers.

use nalgebra::DMatrix;

use super::dense::{self, DenseMethod};
use super::factor::{Factor, Workspace};
use super::low_rank::{self, ExactLowRank};
use super::method::{Cost, Method, Request, Shortcut, Stage};
use super::state_space::StateSpace;
use super::system::{Shape, System};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// Tried in this order, before the dense solver.
const SHORTCUTS: &[&dyn Shortcut] = &[&StateSpace, &ExactLowRank];

#[derive(Debug, Clone, Default)]
pub struct CheapestExact {
    /// The pivots of the model to restore. After updates, a new search may not find as few.
    pub pivots: Option<DMatrix<f64>>,
}

impl Method for CheapestExact {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let shortcut = shortcut(system, request, workspace);
        match shortcut.unwrap_or_else(|| DenseMethod.factorize(system, request, workspace)) {
            Err(error @ Error::ModelTooLarge { .. }) if request.stage == Stage::Restore => {
                let on_pivots = |pivots| low_rank::on_pivots(system, pivots, request.limit);
                self.pivots.as_ref().and_then(on_pivots).ok_or(error)
            }
            result => result,
        }
    }

    fn cost(&self, kernel: &dyn Kernel, shape: Shape, _: MemoryLimit) -> Cost {
        shortcut_cost(kernel, shape).unwrap_or_else(|| dense::cost(shape))
    }
}

/// The result of the first shortcut that applies.
pub fn shortcut(
    system: &System<'_>,
    request: Request,
    workspace: &mut Workspace,
) -> Option<Result<Box<dyn Factor>>> {
    SHORTCUTS.iter().find_map(|shortcut| shortcut.factorize(system, request, workspace))
}

/// The cost of the first shortcut that is known to apply.
pub fn shortcut_cost(kernel: &dyn Kernel, shape: Shape) -> Option<Cost> {
    SHORTCUTS.iter().find_map(|shortcut| shortcut.cost(kernel, shape))
}

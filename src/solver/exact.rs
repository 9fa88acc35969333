//! The choice among the exact solvers.

use super::factor::Factor;
use super::request::{Cost, Request};
use super::system::{Shape, System};
use super::workspace::Workspace;
use super::{dense, low_rank, state_space};
use crate::error::Result;
use crate::kernel::Kernel;

/// By the cheapest exact route.
pub fn factorize(
    system: &System<'_>,
    request: Request,
    workspace: &mut Workspace,
) -> Result<Box<dyn Factor>> {
    in_linear_time(system, request, workspace)
        .unwrap_or_else(|| dense::factorize(system, request, workspace))
}

/// `None` unless a route that is linear in the rows is exact, and faster than the dense one. An
/// error is one that any exact solver would meet.
pub fn in_linear_time(
    system: &System<'_>,
    request: Request,
    workspace: &mut Workspace,
) -> Option<Result<Box<dyn Factor>>> {
    state_space::factorize(system, request, workspace)
        .or_else(|| low_rank::factorize(system, request).map(Ok))
}

/// A low rank depends on θ and shows only in factorising, so it does not lower this bound.
pub fn cost(kernel: &dyn Kernel, shape: Shape) -> Cost {
    state_space::cost(kernel, shape).unwrap_or_else(|| dense::cost(shape))
}

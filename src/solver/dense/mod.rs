//! The dense solver: n³ time and n² memory, for any kernel.

mod factor;
mod small;

pub use self::factor::Dense;
pub use self::small::small_factor;
use super::factor::Factor;
use super::jitter::SINGULAR;
use super::request::{Cost, Request, Stage};
use super::system::{Shape, System};
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::memory::MemoryLimit;
use crate::numerics::square::Square;

pub fn factorize(
    system: &System<'_>,
    Request { stage, limit }: Request,
    workspace: &mut Workspace,
) -> Result<Box<dyn Factor>> {
    let rows = system.len();
    if !fits(rows, limit) {
        return Err(Error::ModelTooLarge { rows, needed: Square::bytes_for(rows), limit: limit.0 });
    }
    let factor = Box::new(Dense::new(system, workspace)?);
    if stage != Stage::Restore && !factor.has_margin(system) {
        factor.recycle(workspace);
        return Err(SINGULAR);
    }
    Ok(factor)
}

pub fn cost(Shape { rows, columns }: Shape) -> Cost {
    // The extra rows stand for the overheads, which dominate small matrices.
    let size = rows as f64 + 50.0;
    Cost::exact(size * size * (size + columns as f64), Square::bytes_for(rows) as f64)
}

pub fn fits(rows: usize, limit: MemoryLimit) -> bool {
    limit.holds(Square::bytes_for(rows) as f64)
}

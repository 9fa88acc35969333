//! The dense solver: n³ time and n² memory, for any kernel.

mod factor;

pub use self::factor::Dense;
use super::factor::{Factor, Workspace};
use super::jitter::SINGULAR;
use super::method::{Cost, Method, Request, Stage};
use super::system::{Shape, System};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;
use crate::numerics::square::Square;

#[derive(Debug)]
pub struct DenseMethod;

impl Method for DenseMethod {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let rows = system.len();
        if !fits(rows, request.limit) {
            let (needed, limit) = (Square::bytes_for(rows), request.limit.0);
            return Err(Error::ModelTooLarge { rows, needed, limit });
        }
        let factor = Box::new(Dense::new(system, workspace)?);
        if request.stage != Stage::Restore && !factor.has_margin(system) {
            factor.recycle(workspace);
            return Err(SINGULAR);
        }
        Ok(factor)
    }

    fn cost(&self, _: &dyn Kernel, shape: Shape, _: MemoryLimit) -> Cost {
        cost(shape)
    }
}

pub fn cost(Shape { rows, columns }: Shape) -> Cost {
    // The extra rows stand for the overheads, which dominate small matrices.
    let size = rows as f64 + 50.0;
    Cost::exact(size * size * (size + columns as f64), Square::bytes_for(rows) as f64)
}

pub fn fits(rows: usize, limit: MemoryLimit) -> bool {
    limit.holds(Square::bytes_for(rows) as f64)
}

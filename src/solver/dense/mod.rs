//! The dense solver: n³ time and n² memory, for any kernel.

mod factor;

use self::factor::Dense;
use super::factor::{Factor, Workspace};
use super::method::{Cost, Method, Request, Shape, Stage};
use super::system::System;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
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
        let (rows, needed) = (system.len(), Square::bytes_for(system.len()));
        if needed > request.limit.0 {
            return Err(Error::ModelTooLarge { rows, needed, limit: request.limit.0 });
        }
        let factor = Box::new(Dense::new(system, workspace)?);
        if request.stage != Stage::Restore && !factor.has_margin(system) {
            factor.recycle(workspace);
            return Err(Error::NotPositiveDefinite { jitter: 0.0 });
        }
        Ok(factor)
    }

    fn cost(&self, _: &dyn Kernel, Shape { rows, columns }: Shape) -> Cost {
        // The extra rows stand for the overheads, which dominate small matrices.
        let size = rows as f64 + 50.0;
        Cost { flops: size * size * (size + columns as f64), bytes: Square::bytes_for(rows) as f64 }
    }
}

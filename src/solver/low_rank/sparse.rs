//! Titsias's variational approximation, through inducing points that are held during a run.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::factor::{LowRank, Purpose};
use super::greedy;
use super::inducing::{DISTINCT, InducingSet};
use super::pass::values_held;
use super::woodbury::Woodbury;
use crate::data::require_finite;
use crate::error::{Error, Result, require, require_size};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;
use crate::numerics::statistics::spread_indices;
use crate::solver::factor::{Factor, Workspace};
use crate::solver::method::{Cost, Held, Method, Request};
use crate::solver::system::{Shape, System};

#[derive(Debug)]
pub struct Sparse {
    count: usize,
    /// `None` until they are chosen.
    points: Option<DMatrix<f64>>,
    purpose: Purpose,
}

impl Sparse {
    pub fn choosing(count: usize, points: Option<DMatrix<f64>>) -> Result<Self> {
        require(count > 0, "the number of inducing points", 0.0, "at least 1")?;
        Ok(Self { count, points, purpose: Purpose::ChosenPoints })
    }

    pub fn given(points: &DMatrix<f64>, columns: usize) -> Result<Self> {
        require_size("columns of the inducing points", columns, points.ncols())?;
        require_finite("the inducing points", points.nrows(), points.as_slice())?;
        let chosen = Self::choosing(points.nrows(), Some(points.clone()))?;
        Ok(Self { purpose: Purpose::GivenPoints, ..chosen })
    }

    fn choose(&self, system: &System<'_>, limit: MemoryLimit) -> Result<DMatrix<f64>> {
        let count = self.count.min(system.len());
        allow(system, count, limit)?;
        // More candidates than this find no better points, and each holds a row of features.
        let affordable = (limit.0 / 16 / (count as u64 + 128)) as usize;
        let candidates = (16 * count).max(8192).min(affordable).max(count);
        Ok(greedy::choose(system, &spread_indices(system.len(), candidates), count))
    }
}

fn allow(system: &System<'_>, count: usize, limit: MemoryLimit) -> Result<()> {
    if let Some(row) = system.diagonal.iter().position(|v| !v.noise.is_normal()) {
        return Err(Error::SparseNeedsNoise { row });
    }
    limit.allow("this many inducing points", values_held(system.len(), count))
}

impl Method for Sparse {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        _: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let points = self.points.clone().map_or_else(|| self.choose(system, request.limit), Ok)?;
        allow(system, points.nrows(), request.limit)?;
        let inducing = InducingSet::among(system.kernel, &points, DISTINCT);
        Ok(Box::new(LowRank::sparse(Woodbury::new(inducing, system)?, points, self.purpose)))
    }

    fn cost(&self, _: &dyn Kernel, Shape { rows, .. }: Shape, _: MemoryLimit) -> Cost {
        let count = self.count.min(rows);
        Cost {
            flops: 8.0 * rows as f64 * (count as f64 + 20.0).powi(2),
            bytes: 8.0 * values_held(rows, count),
            // The bound is itself far less accurate than this.
            negligible_gain: 1e-6,
            held: if self.purpose == Purpose::ChosenPoints {
                Held::InducingPoints
            } else {
                Held::Nothing
            },
        }
    }

    fn adapted(&self, system: &System<'_>, request: Request) -> Result<Option<Arc<dyn Method>>> {
        let is_chosen = self.purpose == Purpose::ChosenPoints;
        let points = is_chosen.then(|| self.choose(system, request.limit)).transpose()?;
        Ok(points.map(|points| Arc::new(Self { points: Some(points), ..*self }) as _))
    }
}

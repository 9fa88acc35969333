//! The solver of the default fit: exact where that is affordable, and by neighbours beyond.

use std::sync::Arc;

use super::cheapest_exact::{self, CheapestExact};
use super::dense;
use super::factor::{Factor, Workspace};
use super::method::{Cost, Method, Request, Stage};
use super::neighbors::Neighbors;
use super::route::Route;
use super::system::{Shape, System};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// One dense factor of this many rows takes a few seconds and under 1 GiB.
const MOST_DENSE_ROWS: usize = 10_000;

/// The likelihood changes little beyond this many, and their cost grows with the cube.
pub const NEIGHBORS: usize = 30;

/// A search estimates the likelihood from this many conditionals. They leave the hyperparameters
/// uncertain by a few percent, which predictions do not feel.
const CONDITIONALS: usize = 10_000;

/// With neighbours, a smaller gain changes neither the choice of model nor the predictions.
const NEGLIGIBLE_GAIN: f64 = 4e-5;

#[derive(Debug, Clone)]
pub struct ExactOrNeighbors {
    exact: CheapestExact,
    neighbors: Neighbors,
}

impl ExactOrNeighbors {
    pub fn new(exact: CheapestExact, neighbors: usize) -> Self {
        Self { exact, neighbors: Neighbors::new(neighbors).sampling(CONDITIONALS) }
    }

    /// The cost of a search with an exact solver, unless that would be too slow or too large.
    fn exact_search(&self, kernel: &dyn Kernel, shape: Shape, limit: MemoryLimit) -> Option<Cost> {
        // A shortcut whose cost is known is linear in the rows, as neighbours are.
        let dense = || Some(dense::cost(shape)).filter(|cost| cost.is_affordable());
        let cost = cheapest_exact::shortcut_cost(kernel, shape).or_else(dense);
        cost.filter(|cost| limit.holds(cost.bytes))
    }

    fn holding(&self, neighbors: Neighbors) -> Arc<dyn Method> {
        Arc::new(Self { exact: self.exact.clone(), neighbors })
    }
}

impl Method for ExactOrNeighbors {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let (shape, Request { stage, limit, .. }) = (system.shape(), request);
        let dense_suits = shape.rows <= MOST_DENSE_ROWS && dense::fits(shape.rows, limit);
        let exact = match stage {
            Stage::Search if self.exact_search(system.kernel, shape, limit).is_none() => None,
            _ if dense_suits || stage == Stage::Restore => {
                Some(self.exact.factorize(system, request, workspace))
            }
            // Neighbours are the fallback, so skip the exhaustive pivot search of an update.
            Stage::Update => cheapest_exact::shortcut(
                system,
                Request { stage: Stage::Build, ..request },
                workspace,
            ),
            _ => cheapest_exact::shortcut(system, request, workspace),
        };
        exact.unwrap_or_else(|| {
            self.neighbors.within(shape, limit).factorize(system, request, workspace)
        })
    }

    fn cost(&self, kernel: &dyn Kernel, shape: Shape, limit: MemoryLimit) -> Cost {
        self.exact_search(kernel, shape, limit).unwrap_or_else(|| Cost {
            negligible_gain: NEGLIGIBLE_GAIN,
            ..self.neighbors.within(shape, limit).cost(kernel, shape, limit)
        })
    }

    fn adapted(&self, system: &System<'_>, request: Request) -> Result<Option<Arc<dyn Method>>> {
        let (shape, Request { stage, limit, .. }) = (system.shape(), request);
        if stage != Stage::Search || self.exact_search(system.kernel, shape, limit).is_some() {
            return Ok(None);
        }
        Ok(Some(self.holding(self.neighbors.within(shape, limit).chosen(system, request)?)))
    }

    fn after_search(&self) -> Option<Arc<dyn Method>> {
        Some(self.holding(self.neighbors.unchosen()))
    }

    fn keeps(&self, route: Route, rows: usize) -> bool {
        route != Route::Dense || rows <= MOST_DENSE_ROWS
    }
}

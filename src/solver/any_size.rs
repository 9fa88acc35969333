//! The solver of the default fit: exact where that is affordable, and by neighbours beyond.

use std::sync::Arc;

use super::automatic::{self, Automatic};
use super::dense::DenseMethod;
use super::factor::{Factor, Workspace};
use super::method::{Cost, Method, Request, Searched, Shape, Stage};
use super::neighbors::Neighbors;
use super::route::Route;
use super::system::System;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// One dense factor of this many rows takes a few seconds and under 1 GiB.
const MOST_DENSE_ROWS: usize = 10_000;

/// The likelihood changes little beyond this many, and their cost grows with the cube.
const NEIGHBORS: usize = 30;

/// A search estimates the likelihood from this many conditionals. They leave the hyperparameters
/// uncertain by a few percent, which predictions do not feel.
const CONDITIONALS: usize = 10_000;

#[derive(Debug, Clone)]
pub struct AnySize {
    exact: Automatic,
    approximate: Neighbors,
    /// The neighbours of the model to restore, if it had any.
    saved: Option<Neighbors>,
}

/// What to try for one system.
enum Plan {
    Exact,
    ShortcutOrNeighbors,
    Neighbors,
}

impl AnySize {
    pub fn new(exact: Automatic, saved_neighbors: Option<usize>) -> Result<Self> {
        let approximate = Neighbors::new(NEIGHBORS)?.sampling(CONDITIONALS);
        Ok(Self { exact, approximate, saved: saved_neighbors.map(Neighbors::new).transpose()? })
    }

    /// For a sample of the rows, whose model is only a step on the way.
    pub fn screening(neighbors: usize) -> Result<Self> {
        Ok(Self {
            exact: Automatic::default(),
            approximate: Neighbors::new(neighbors)?,
            saved: None,
        })
    }

    /// A shortcut whose cost is known is linear in the rows, as neighbours are.
    fn searches_exactly(&self, kernel: &dyn Kernel, shape: Shape) -> bool {
        automatic::shortcut_cost(kernel, shape).is_some()
            || DenseMethod.cost(kernel, shape).is_affordable()
    }

    fn plan(&self, system: &System<'_>, Request { stage, limit }: Request) -> Plan {
        let (kernel, shape) = (system.kernel, system.shape());
        let dense_fits = DenseMethod.cost(kernel, shape).bytes <= limit.0 as f64;
        match stage {
            Stage::Restore if self.saved.is_some() => Plan::Neighbors,
            Stage::Restore => Plan::Exact,
            Stage::Search if self.adapts(kernel, shape, limit) => Plan::Neighbors,
            _ if shape.rows <= MOST_DENSE_ROWS && dense_fits => Plan::Exact,
            _ => Plan::ShortcutOrNeighbors,
        }
    }

    fn neighbors(&self, system: &System<'_>, request: Request) -> Neighbors {
        let saved = self.saved.clone().filter(|_| request.stage == Stage::Restore);
        saved.unwrap_or_else(|| self.approximate.within(system.shape(), request.limit))
    }

    /// With the neighbours chosen, if they are likely to be used.
    fn holding(&self, system: &System<'_>, request: Request) -> Result<Option<Arc<dyn Method>>> {
        let is_used = match self.plan(system, request) {
            Plan::Exact => false,
            Plan::ShortcutOrNeighbors => self.adapts(system.kernel, system.shape(), request.limit),
            Plan::Neighbors => true,
        };
        let mut next = self.clone();
        if is_used {
            next.approximate = self.neighbors(system, request).chosen(system, request)?;
        }
        Ok(Some(Arc::new(next)))
    }
}

impl Method for AnySize {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let shortcut = match self.plan(system, request) {
            Plan::Exact => return self.exact.factorize(system, request, workspace),
            // There is another way out, so a shortcut should give up early even for an update.
            Plan::ShortcutOrNeighbors if request.stage == Stage::Update => {
                automatic::shortcut(system, Request { stage: Stage::Build, ..request })
            }
            Plan::ShortcutOrNeighbors => automatic::shortcut(system, request),
            Plan::Neighbors => None,
        };
        shortcut.map_or_else(
            || self.neighbors(system, request).factorize(system, request, workspace),
            Ok,
        )
    }

    fn cost(&self, kernel: &dyn Kernel, shape: Shape) -> Cost {
        let is_exact = self.searches_exactly(kernel, shape);
        if is_exact { self.exact.cost(kernel, shape) } else { self.approximate.cost(kernel, shape) }
    }

    fn uses_neighbors(&self, kernel: &dyn Kernel, shape: Shape) -> bool {
        !self.searches_exactly(kernel, shape)
    }

    fn adapts(&self, kernel: &dyn Kernel, shape: Shape, limit: MemoryLimit) -> bool {
        !self.searches_exactly(kernel, shape)
            || self.exact.cost(kernel, shape).bytes > limit.0 as f64
    }

    fn adapted(&self, system: &System<'_>, request: Request) -> Result<Option<Arc<dyn Method>>> {
        self.holding(system, request)
    }

    fn settled(&self, system: &System<'_>, request: Request) -> Result<Option<Arc<dyn Method>>> {
        let approximate = self.approximate.clone().sampling(usize::MAX);
        Self { approximate, ..self.clone() }.holding(system, request)
    }

    fn searched(
        &self,
        system: &System<'_>,
        limit: MemoryLimit,
    ) -> Result<Option<Searched<Arc<dyn Method>>>> {
        if !self.adapts(system.kernel, system.shape(), limit) {
            return Ok(None);
        }
        let sampled = self.approximate.within(system.shape(), limit).sampling(CONDITIONALS);
        let share = (CONDITIONALS as f64 / system.len() as f64).min(1.0);
        Ok(Some(Searched {
            solver: Arc::new(sampled.chosen(system, Request { stage: Stage::Search, limit })?),
            share,
        }))
    }

    fn keeps(&self, route: Route, rows: usize) -> bool {
        route != Route::Dense || rows <= MOST_DENSE_ROWS
    }

    /// The library's own search needs only what tells models apart and what predictions feel.
    fn negligible_gain(&self, kernel: &dyn Kernel, shape: Shape) -> f64 {
        const WITH_NEIGHBORS: f64 = 4e-5;
        if self.searches_exactly(kernel, shape) {
            self.exact.negligible_gain(kernel, shape)
        } else {
            WITH_NEIGHBORS
        }
    }
}

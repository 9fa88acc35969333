//! The nearest-neighbour solver, with the neighbours that it holds during a run.

use std::sync::Arc;

use super::conditionals::Wanted;
use super::factor::Vecchia;
use super::graph::{Graph, flops_per_conditional};
use super::index::{Index, scattered};
use super::lanes::LANES;
use super::local::NeighborCounts;
use super::metric::Metric;
use super::precision::Precision;
use crate::error::{Result, require};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;
use crate::solver::dense::{self, DenseMethod};
use crate::solver::factor::{Factor, Workspace};
use crate::solver::jitter::MARGIN;
use crate::solver::method::{Cost, Held, Method, Purpose, Request, Stage};
use crate::solver::route::Route;
use crate::solver::system::{Shape, System};

/// Up to this many values are kept from the likelihood for its gradient, which saves a third of
/// the time. Beyond it, memory matters more.
const MOST_VALUES_KEPT: f64 = 1.6e7;

#[derive(Debug, Clone)]
pub struct Neighbors {
    count: usize,
    /// A search estimates the likelihood from about this many of its conditionals, if it has more.
    conditionals: usize,
    held: Option<Arc<Graph>>,
}

impl Neighbors {
    pub fn new(count: usize) -> Self {
        Self { count, conditionals: usize::MAX, held: None }
    }

    /// For a count that a user or a file gave.
    pub fn checked(count: usize) -> Result<Self> {
        require(count > 0, "the number of neighbours", 0.0, "at least 1")?;
        Ok(Self::new(count))
    }

    pub(super) fn holding(graph: Arc<Graph>) -> Self {
        Self { count: graph.neighbors, conditionals: usize::MAX, held: Some(graph) }
    }

    pub fn unchosen(&self) -> Self {
        Self { held: None, ..*self }
    }

    /// The same, with the likelihood estimated from about this many conditionals.
    pub fn sampling(self, conditionals: usize) -> Self {
        Self { conditionals, ..self }
    }

    /// The same, with fewer neighbours if the limit calls for it.
    pub fn within(&self, shape: Shape, limit: MemoryLimit) -> Self {
        let fits = |&count: &usize| limit.holds(8.0 * Self::new(count).values(shape));
        let most = self.count.min(shape.rows.saturating_sub(1));
        Self { count: (1..=most).rev().find(fits).unwrap_or(1), ..self.clone() }
    }

    /// The same, holding the neighbours for this system.
    pub fn chosen(
        &self,
        system: &System<'_>,
        Request { stage, limit, .. }: Request,
    ) -> Result<Self> {
        if self.is_exact(system.len()) {
            return Ok(self.clone());
        }
        self.allow(system, limit)?;
        Ok(Self { held: Some(self.choose(system, stage)), ..*self })
    }

    /// With every earlier row as a neighbour, the conditionals are the rows of one Cholesky factor.
    fn is_exact(&self, rows: usize) -> bool {
        self.count >= rows
    }

    /// What a model holds at most, in `f64`s.
    fn values(&self, Shape { rows, columns }: Shape) -> f64 {
        let (width, largest) =
            (self.count as f64 + 1.0, NeighborCounts::new(self.count, rows).least as f64);
        let of_blocks = LANES as f64 * width * width + largest * largest;
        let of_rows = rows as f64 * (3.0 * columns as f64 + 4.0);
        2.0 * self.conditionals.min(rows) as f64 * width + of_rows + of_blocks
    }

    fn allow(&self, system: &System<'_>, limit: MemoryLimit) -> Result<f64> {
        let values = self.values(system.shape());
        // The places in the graph are counted in 32 bits.
        let limit = MemoryLimit(limit.0.min(16 * u64::from(u32::MAX)));
        limit.allow("this many rows and neighbours", values)?;
        Ok(limit.0 as f64 / 8.0 - values)
    }

    fn held_for(&self, system: &System<'_>) -> Option<&Arc<Graph>> {
        self.held.as_ref().filter(|graph| {
            (graph.neighbors, graph.wanted) == (self.count, self.conditionals.min(system.len()))
                && graph.index.x == *system.x
        })
    }

    /// The graph for this system. Outside a search it follows from the kernel and x alone.
    fn choose(&self, system: &System<'_>, stage: Stage) -> Arc<Graph> {
        let metric = Metric::new(system.kernel, system.x);
        let suits = |held: &Metric| {
            if stage == Stage::Search { held.is_near(&metric) } else { *held == metric }
        };
        if let Some(held) = self.held_for(system).filter(|graph| suits(&graph.index.metric)) {
            return held.clone();
        }
        let index = Arc::new(Index::new(system.x, metric, scattered(system.len())));
        Arc::new(Graph::new(index, system.kernel, self.count, self.conditionals))
    }
}

impl Method for Neighbors {
    fn factorize(
        &self,
        system: &System<'_>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        if self.is_exact(system.len()) {
            return DenseMethod.factorize(system, request, workspace);
        }
        let Request { stage, purpose, limit } = request;
        let is_sampled = stage == Stage::Search && purpose == Purpose::Likelihood;
        let this = if is_sampled { self.clone() } else { self.clone().sampling(usize::MAX) };
        let spare = this.allow(system, limit)?;
        let held = this.held_for(system).filter(|_| purpose == Purpose::Likelihood);
        let graph = held.cloned().unwrap_or_else(|| this.choose(system, stage));
        let kept = graph.rows.len() as f64 * system.columns.ncols() as f64;
        let has_room = system.transposed.is_none() && kept <= MOST_VALUES_KEPT.min(spare);
        let keeps = purpose == Purpose::Likelihood && has_room;
        let wanted = if keeps { Wanted::Gradient } else { Wanted::Likelihood };
        let margin = if stage == Stage::Restore { 0.0 } else { MARGIN };
        let precision = Precision::new(system, graph, wanted, margin)?;
        Ok(Box::new(Vecchia::new(precision, MemoryLimit((8.0 * spare) as u64))))
    }

    fn cost(&self, _: &dyn Kernel, shape: Shape, _: MemoryLimit) -> Cost {
        if self.is_exact(shape.rows) {
            return dense::cost(shape);
        }
        let conditionals = self.conditionals.min(shape.rows) as f64;
        Cost {
            flops: conditionals * flops_per_conditional(self.count, shape.columns),
            bytes: 8.0 * self.values(shape),
            // Another choice of neighbours changes the likelihood by far more than this.
            negligible_gain: 1e-5,
            held: Held::Neighbors { share: conditionals / shape.rows as f64 },
        }
    }

    fn adapted(&self, system: &System<'_>, request: Request) -> Result<Option<Arc<dyn Method>>> {
        // A posterior chooses its own.
        let chosen = (request.stage == Stage::Search).then(|| self.chosen(system, request));
        Ok(chosen.transpose()?.map(|chosen| Arc::new(chosen) as _))
    }

    fn after_search(&self) -> Option<Arc<dyn Method>> {
        Some(Arc::new(self.unchosen()))
    }

    fn keeps(&self, _: Route, rows: usize) -> bool {
        self.is_exact(rows)
    }
}

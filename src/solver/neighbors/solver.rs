//! The nearest-neighbour solver: how many neighbours it takes, and what they cost.

use std::sync::Arc;

use super::factor::Vecchia;
use super::graph::{Graph, flops_per_conditional};
use super::index::{Index, scattered};
use super::lanes::LANES;
use super::metric::{Metric, Rules};
use super::precision::Precision;
use super::predictor::{MOST_NEIGHBORS, NeighborCounts};
use crate::error::{Result, require};
use crate::memory::MemoryLimit;
use crate::solver::dense;
use crate::solver::factor::Factor;
use crate::solver::jitter::MARGIN;
use crate::solver::request::{Cost, Held, Request, Stage};
use crate::solver::system::{Shape, System};
use crate::solver::workspace::Workspace;

/// Up to this many values are kept from the likelihood for its gradient, which saves a third of
/// the time. Beyond it, memory matters more.
const MOST_VALUES_KEPT: f64 = 1.6e7;

/// With fewer conditionals, the sampling error hides which of two optima is better.
const FEWEST_CONDITIONALS: usize = 500;

/// The time to index one row, shared among the evaluations of a run.
const INDEXING_FLOPS: f64 = 1e4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbors {
    count: usize,
    /// If set, a search estimates the likelihood from about this many of its conditionals.
    sample: Option<usize>,
    pub rules: Rules,
}

impl Neighbors {
    /// The likelihood changes little beyond this many, and their cost grows with the cube.
    pub const DEFAULT: Self = Self::new(30);

    pub const fn new(count: usize) -> Self {
        Self { count, sample: None, rules: Rules::Current }
    }

    pub fn by_rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// For a count that a user gave.
    pub fn checked(count: usize) -> Result<Self> {
        require(count > 0, "the number of neighbours", 0.0, "at least 1")?;
        Ok(Self::new(count))
    }

    pub fn count(self) -> usize {
        self.count
    }

    /// Twice as many, if those fit within both budgets and their predictions stay quick.
    pub fn doubled(self, shape: Shape, flops: f64, limit: MemoryLimit) -> Option<Self> {
        let more = Self::new(2 * self.count);
        let is_quick = NeighborCounts::new(more.count, shape.rows).least <= MOST_NEIGHBORS;
        let fits = more.cost(shape).flops <= flops && more.fitting(shape, limit) == more;
        (is_quick && fits).then_some(more)
    }

    pub fn at_most(self, other: Self) -> Self {
        Self { count: self.count.min(other.count), ..self }
    }

    /// The same, with as many conditionals in a search as `flops` buy.
    pub fn sampled_within(self, flops: f64, shape: Shape) -> Self {
        let bought = flops / flops_per_conditional(self.count, shape.columns);
        Self { sample: Some((bought as usize).max(FEWEST_CONDITIONALS)), ..self }
    }

    /// The same, with fewer neighbours if the limit calls for it.
    pub fn fitting(self, shape: Shape, limit: MemoryLimit) -> Self {
        let fits = |&count: &usize| limit.holds(8.0 * Self::new(count).values(shape));
        let most = self.count.min(shape.rows.saturating_sub(1));
        Self { count: (1..=most).rev().find(fits).unwrap_or(1), ..self }
    }

    /// With every earlier row as a neighbour, the conditionals are the rows of one Cholesky factor.
    pub fn is_exact(self, rows: usize) -> bool {
        self.count >= rows
    }

    pub fn cost(self, shape: Shape) -> Cost {
        if self.is_exact(shape.rows) {
            return dense::cost(shape);
        }
        let conditionals = self.conditionals(shape.rows) as f64;
        Cost {
            flops: conditionals * flops_per_conditional(self.count, shape.columns),
            bytes: 8.0 * self.values(shape),
            // Another choice of neighbours changes the likelihood by far more than either of these.
            negligible_gain: if self.sample.is_some() { 4e-5 } else { 1e-5 },
            held: Held::Neighbors { share: conditionals / shape.rows as f64 },
        }
    }

    /// Every row is indexed, however few conditionals are sampled.
    pub fn flops_with_indexing(self, shape: Shape) -> f64 {
        self.cost(shape).flops + INDEXING_FLOPS * shape.rows as f64
    }

    /// The neighbours to hold for this system, which may be those `held` so far.
    pub fn adapted(
        self,
        system: &System<'_>,
        held: Option<&Arc<Graph>>,
        Request { stage, limit }: Request,
    ) -> Result<Option<Arc<Graph>>> {
        if self.is_exact(system.len()) {
            return Ok(None);
        }
        self.spare_values(system, limit)?;
        Ok(Some(self.choose(system, held, stage)))
    }

    pub fn factorize(
        self,
        system: &System<'_>,
        held: Option<&Arc<Graph>>,
        request: Request,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        if self.is_exact(system.len()) {
            return dense::factorize(system, request, workspace);
        }
        let Request { stage, limit } = request;
        let this = if stage == Stage::Search { self } else { Self { sample: None, ..self } };
        let spare = this.spare_values(system, limit)?;
        let graph = match held.filter(|graph| stage.needs_gradient() && this.made(graph, system)) {
            Some(held) => held.clone(),
            None => this.choose(system, held, stage),
        };
        let columns = system.columns.ncols();
        let kept = graph.rows.len() as f64 * columns as f64;
        let has_room = system.transposed.is_none() && kept <= MOST_VALUES_KEPT.min(spare);
        let solved_columns = if stage.needs_gradient() && has_room { columns } else { 0 };
        let margin = if stage == Stage::Restore { 0.0 } else { MARGIN };
        let precision = Precision::new(system, graph, solved_columns, margin)?;
        Ok(Box::new(Vecchia::new(precision, MemoryLimit((8.0 * spare) as u64), stage)))
    }

    fn conditionals(self, rows: usize) -> usize {
        self.sample.map_or(rows, |sample| sample.min(rows))
    }

    /// What a model holds at most, in `f64`s.
    fn values(self, Shape { rows, columns }: Shape) -> f64 {
        let (width, largest) =
            (self.count as f64 + 1.0, NeighborCounts::new(self.count, rows).least as f64);
        let of_blocks = LANES as f64 * width * width + largest * largest;
        let of_rows = rows as f64 * (3.0 * columns as f64 + 4.0);
        2.0 * self.conditionals(rows) as f64 * width + of_rows + of_blocks
    }

    /// What the model leaves of the limit, in `f64`s, if it fits.
    fn spare_values(self, system: &System<'_>, limit: MemoryLimit) -> Result<f64> {
        let values = self.values(system.shape());
        // The places in the graph are counted in 32 bits.
        let limit = MemoryLimit(limit.0.min(16 * u64::from(u32::MAX)));
        limit.allow("this many rows and neighbours", values)?;
        Ok(limit.0 as f64 / 8.0 - values)
    }

    /// Whether the graph was made with these settings, for the rows of this system.
    fn made(self, graph: &Graph, system: &System<'_>) -> bool {
        (graph.neighbors, graph.wanted) == (self.count, self.conditionals(system.len()))
            && graph.index.x == *system.x
    }

    /// The graph for this system. Outside a search it follows from the kernel and x alone.
    fn choose(self, system: &System<'_>, held: Option<&Arc<Graph>>, stage: Stage) -> Arc<Graph> {
        let metric = Metric::by_rules(self.rules, system.kernel, system.x);
        let suits = |held: &Metric| {
            if stage.is_in_search() { held.is_near(&metric) } else { *held == metric }
        };
        match held.filter(|graph| self.made(graph, system) && suits(&graph.index.metric)) {
            Some(held) => held.clone(),
            None => {
                let index = Arc::new(Index::new(system.x, metric, scattered(system.len())));
                let conditionals = self.conditionals(system.len());
                Arc::new(Graph::new(index, system.kernel, self.count, conditionals))
            }
        }
    }
}

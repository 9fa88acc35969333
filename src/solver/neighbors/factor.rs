//! The factor of the nearest-neighbour solver.

use std::sync::{Arc, OnceLock};

use faer::{Mat, MatRef};

use super::graph::{Graph, flops_per_conditional};
use super::index::{Index, select};
use super::joint::QueryConditionals;
use super::pooled::Pooled;
use super::precision::Precision;
use super::predictor::{Given, LEAST_MULTIPLE, NeighborCounts, Predictor};
use super::{forecast, gradient};
use crate::error::Result;
use crate::kernel::{Points, Variance};
use crate::memory::MemoryLimit;
use crate::numerics::threads::once;
use crate::solver::coefficients::Coefficients;
use crate::solver::dense::Dense;
use crate::solver::factor::{Accuracy, Factor, Forecast, InverseBlock, InverseDiagonal, Sampler};
use crate::solver::projection::{Covariance, Projection, Sensitivity};
use crate::solver::request::Stage;
use crate::solver::route::Route;
use crate::solver::summary::Summary;
use crate::solver::system::{Signal, System};
use crate::solver::workspace::Workspace;

/// The likelihood and validation use the sparse precision. Predictions use neighbours of their own.
#[derive(Debug, Clone)]
pub struct Vecchia {
    precision: Arc<Precision>,
    /// What the precision leaves of the memory limit.
    spare: MemoryLimit,
    stage: Stage,
    /// Made at the first prediction.
    source: Arc<OnceLock<Source>>,
}

/// What predictions are made from.
#[derive(Debug)]
enum Source {
    Rows,
    Pooled(Box<Pooled>),
    /// Every query has all the rows as neighbours, so they share one factor.
    AllRows(Box<Dense>),
}

impl Vecchia {
    pub fn new(precision: Precision, spare: MemoryLimit, stage: Stage) -> Self {
        Self { precision: Arc::new(precision), spare, stage, source: Arc::default() }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.precision.graph
    }

    /// Each of these rows projected on the others, as by a factor with this many neighbours.
    pub fn left_out(&self, system: &System<'_>, rows: &[usize], neighbors: usize) -> Projection {
        let rows = Vec::from_iter(rows.iter().map(|&row| row as u32));
        let predictor = Predictor::new(*system, &self.graph().index, neighbors, self.spare);
        predictor.project(Signal::Whole, (&select(system.x, &rows)).into(), Given::AllBut(&rows))
    }

    fn source(&self, system: &System<'_>) -> &Source {
        once(&self.source, || {
            let source = if self.support(system) == system.len() {
                let dense = Dense::new(system, &mut Workspace::default()).ok();
                dense.filter(|it| it.has_margin(system)).map(Box::new).map(Source::AllRows)
            } else {
                Pooled::new(system, &self.graph().index).map(Box::new).map(Source::Pooled)
            };
            source.unwrap_or(Source::Rows)
        })
    }

    fn predictor<'a>(&'a self, system: &System<'a>) -> Predictor<'a> {
        match self.source(system) {
            Source::Pooled(pooled) => self.predictor_on(pooled.system(system), &pooled.index),
            _ => self.predictor_on(*system, &self.graph().index),
        }
    }

    fn predictor_on<'a>(&self, system: System<'a>, index: &'a Index) -> Predictor<'a> {
        Predictor::new(system, index, self.graph().neighbors, self.spare)
    }
}

impl Factor for Vecchia {
    fn route(&self) -> Route {
        Route::Neighbors { neighbors: self.graph().neighbors }
    }

    fn summary(&self) -> &Summary {
        &self.precision.summary
    }

    fn solve(&self, _: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        self.precision.times(columns)
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        coefficients: Coefficients<'_>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        gradient::gradient(system, &self.precision, coefficients, sums)
    }

    fn support(&self, system: &System<'_>) -> usize {
        NeighborCounts::new(self.graph().neighbors, system.len()).least
    }

    fn query_flops(&self, system: &System<'_>, _: Covariance) -> f64 {
        NeighborCounts::new(self.graph().neighbors, system.len()).query_flops()
    }

    fn bytes(&self) -> f64 {
        self.precision.bytes()
    }

    fn accuracy(&self, system: &System<'_>) -> Option<Accuracy> {
        /// With 30 neighbours this buys 20,000 conditionals, which give the change to about a tenth.
        const FLOPS: f64 = 1.5e10;
        /// With fewer, the sampling error would exceed the change.
        const FEWEST_CONDITIONALS: usize = 200;
        let Graph { index, neighbors, .. } = &**self.graph();
        let more = (2 * neighbors).min(system.len());
        let in_time = FLOPS / flops_per_conditional(more, 0);
        let conditionals = in_time.min(self.spare.0 as f64 / (16 * (more + 1)) as f64) as usize;
        let summary = |count: usize| {
            let graph = Graph::new(index.clone(), system.kernel, count, conditionals);
            Some(Precision::new(system, Arc::new(graph), 0, 0.0).ok()?.summary)
        };
        (conditionals >= FEWEST_CONDITIONALS.min(system.len())).then_some(())?;
        Some(Accuracy::Doubling { before: summary(*neighbors)?, after: summary(more)? })
    }

    fn project(
        &self,
        system: &System<'_>,
        signal: Signal,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        if let Source::AllRows(dense) = self.source(system) {
            return dense.project(system, signal, queries, covariance);
        }
        let predictor = self.predictor(system);
        let separate = || predictor.project(signal, queries, Given::All);
        match covariance {
            Covariance::None => {
                Projection { reduction: Mat::zeros(queries.len(), 0), ..separate() }
            }
            Covariance::Diagonal => separate(),
            Covariance::Full => {
                QueryConditionals::new(predictor, queries).into_joint(predictor, queries)
            }
        }
    }

    fn sampler<'a>(
        &'a self,
        system: &'a System<'a>,
        queries: Points<'a>,
    ) -> Option<Box<dyn Sampler + 'a>> {
        Some(Box::new(QueryConditionals::new(self.predictor(system), queries)))
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        match self.source(system) {
            Source::AllRows(dense) => dense.sensitivity(system, query),
            _ => self.predictor(system).sensitivity(query),
        }
    }

    fn inverse_block(&self, _: &System<'_>, rows: &[usize]) -> InverseBlock {
        InverseBlock::without_residuals(self.precision.block(rows))
    }

    fn inverse_diagonal(&self, _: &System<'_>) -> InverseDiagonal {
        InverseDiagonal::without_residuals(self.precision.diagonal())
    }

    fn project_left_out(&self, system: &System<'_>, rows: &[usize]) -> Option<Projection> {
        // A search predicts every row many times, and gains nothing from more rows than its likelihood has.
        let divisor = if self.stage.is_in_search() { LEAST_MULTIPLE } else { 1 };
        Some(self.left_out(system, rows, self.graph().neighbors.div_ceil(divisor)))
    }

    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        forecast::forecast(self.predictor_on(*system, &self.graph().index), first, block, visit)
    }
}

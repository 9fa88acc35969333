//! The factor of the nearest-neighbour solver.

use std::sync::{Arc, OnceLock};

use faer::{Mat, MatRef};

use super::conditionals::Wanted;
use super::graph::Graph;
use super::index::select;
use super::joint::Errors;
use super::local::Sizes;
use super::precision::Precision;
use super::predictor::{Given, Predictor};
use super::sites::Sites;
use super::{forecast, gradient};
use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance};
use crate::solver::factor::{
    Doubling, Factor, Forecast, InverseBlock, Sampler, Sensitivity, Workspace,
};
use crate::solver::projection::{Covariance, Projection};
use crate::solver::route::Route;
use crate::solver::summary::Summary;
use crate::solver::system::System;

/// The likelihood and validation use the sparse precision. Predictions use neighbours of their own.
#[derive(Debug, Clone)]
pub struct Vecchia {
    precision: Arc<Precision>,
    /// Only predictions need them.
    sites: Arc<OnceLock<Option<Sites>>>,
}

impl Vecchia {
    pub fn new(precision: Precision) -> Self {
        Self { precision: Arc::new(precision), sites: Arc::default() }
    }

    fn graph(&self) -> &Arc<Graph> {
        &self.precision.graph
    }

    fn predictor<'a>(&'a self, system: &System<'a>) -> Predictor<'a> {
        let Graph { index, neighbors, .. } = &**self.graph();
        let uses_all_rows = self.support(system) == system.len();
        let pool = || if uses_all_rows { None } else { Sites::new(system, index) };
        match self.sites.get_or_init(pool) {
            Some(sites) => Predictor::new(sites.system(system), &sites.index, *neighbors),
            None => Predictor::new(*system, index, *neighbors),
        }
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
        beta: MatRef<'_, f64>,
        sums: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        gradient::gradient(system, &self.precision, beta, sums)
    }

    fn support(&self, system: &System<'_>) -> usize {
        Sizes::new(self.graph().neighbors, system.len()).least
    }

    fn with_more_neighbors(&self, system: &System<'_>) -> Option<Doubling> {
        /// Enough for the change to within about a tenth, in a fraction of a second.
        const CONDITIONALS: usize = 20_000;
        let Graph { index, neighbors, .. } = &**self.graph();
        let summary = |count: usize| {
            let graph =
                Graph::new(index.clone(), system.kernel, count.min(system.len()), CONDITIONALS);
            Some(Precision::new(system, Arc::new(graph), Wanted::Likelihood, 0.0).ok()?.summary)
        };
        Some(Doubling { before: summary(*neighbors)?, after: summary(2 * neighbors)? })
    }

    fn project(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        let predictor = self.predictor(system);
        let separate = || predictor.project(kernel, queries, Given::All);
        match covariance {
            Covariance::None => {
                Projection { reduction: Mat::zeros(queries.len(), 0), ..separate() }
            }
            Covariance::Diagonal => separate(),
            Covariance::Full => Errors::new(predictor, queries).into_joint(predictor, queries),
        }
    }

    fn sampler(&self, system: &System<'_>, queries: Points<'_>) -> Option<Box<dyn Sampler>> {
        Some(Box::new(Errors::new(self.predictor(system), queries)))
    }

    fn sensitivity<'a>(&'a self, system: &System<'a>, query: &[f64]) -> Sensitivity<'a> {
        self.predictor(system).sensitivity(query)
    }

    fn inverse_block(&self, _: &System<'_>, rows: &[usize]) -> InverseBlock {
        InverseBlock { entries: self.precision.block(rows), residuals: vec![0.0; rows.len()] }
    }

    fn project_left_out(&self, system: &System<'_>, rows: &[usize]) -> Option<Projection> {
        let Graph { index, neighbors, .. } = &**self.graph();
        let rows = Vec::from_iter(rows.iter().map(|&row| row as u32));
        let (predictor, x) = (Predictor::new(*system, index, *neighbors), select(system.x, &rows));
        Some(predictor.project(system.kernel, (&x).into(), Given::AllBut(&rows)))
    }

    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        forecast::forecast(system, self.graph(), first, block, visit)
    }
}

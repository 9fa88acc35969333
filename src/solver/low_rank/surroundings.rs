//! Factors of a higher rank, for the queries that the data's own pivots do not account for.
//!
//! Their pivots also lie around the data, and each term of the kernel can have its own. They take a
//! few passes over the rows when they are first needed. After that such queries take none.

use std::sync::OnceLock;

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};

use super::expansion::Expansion;
use super::inducing::{FeatureMap, InducingSet};
use super::moments::{Solution, measure};
use super::search::{Effort, Search, find};
use super::slopes;
use super::tolerance::{ErrorBound, Tolerance, absolute_trace_residual};
use super::woodbury::Woodbury;
use crate::kernel::{Kernel, Points, Variance, expression, tiles};
use crate::numerics::threads::once;
use crate::solver::projection::{Covariance, Projection};
use crate::solver::sensitivity::Sensitivity;
use crate::solver::system::{Signal, System};

/// With fewer rows for each pivot, choosing more pivots takes longer than many passes would.
const FEWEST_ROWS_PER_PIVOT: usize = 32;

/// The most that the rank may grow, for the same reason. A very low one may grow to `SMALL_RANK`.
const GROWTH: usize = 4;
const SMALL_RANK: usize = 128;

#[derive(Debug, Default)]
pub struct Surroundings {
    /// That of the data's own factor.
    rank: usize,
    highest_rank: usize,
    whole: OnceLock<Option<Woodbury>>,
    by_term: OnceLock<Option<ByTerm>>,
}

#[derive(Debug)]
struct ByTerm {
    pivots: TermPivots,
    solution: Solution,
}

/// The features of each term of the kernel, side by side.
#[derive(Debug)]
struct TermPivots(Vec<InducingSet>);

impl FeatureMap for TermPivots {
    fn len(&self) -> usize {
        self.0.iter().map(InducingSet::len).sum()
    }

    fn fill_features(&self, kernel: &dyn Kernel, points: Points<'_>, mut out: MatMut<'_, f64>) {
        for (index, term) in expression::terms(kernel).into_iter().enumerate() {
            self.0[index].fill_features(term, points, self.columns_of(index, out.rb_mut()));
        }
    }
}

impl TermPivots {
    fn columns_of<'m>(&self, term: usize, features: MatMut<'m, f64>) -> MatMut<'m, f64> {
        features.subcols_mut(self.0[..term].iter().map(InducingSet::len).sum(), self.0[term].len())
    }
}

impl Surroundings {
    pub fn new(rank: usize, highest_rank: usize) -> Self {
        Self { rank, highest_rank, ..Self::default() }
    }

    /// Whether they are worth building for this many rows.
    pub fn pay_for(&self, rows: usize) -> bool {
        rows >= FEWEST_ROWS_PER_PIVOT * self.rank
    }

    /// The same for other rows.
    pub fn emptied(&self) -> Self {
        Self::new(self.rank, self.highest_rank)
    }

    /// `None` unless it is exact for all the queries.
    pub fn project(
        &self,
        system: &System<'_>,
        tolerance: Tolerance,
        signal: Signal,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Option<Projection> {
        let kernel = system.kernel_of(signal);
        let (features, solution) = match signal {
            Signal::Whole => {
                let Woodbury { inducing, solution, .. } = self.whole(system, tolerance)?;
                (inducing.features(kernel, queries), solution)
            }
            Signal::Term(index) => {
                let ByTerm { pivots, solution } = self.by_term(system, tolerance)?;
                let mut features = Mat::zeros(queries.len(), pivots.len());
                let own = pivots.columns_of(index, features.as_mut());
                pivots.0[index].fill_features(kernel, queries, own);
                (features, solution)
            }
        };
        tolerance.missed(kernel, queries, features.as_ref()).is_empty().then(|| {
            let mut projection =
                Projection::zeros(queries.len(), system.columns.ncols(), covariance);
            covariance.add_squares(projection.reduction.as_mut(), 1.0, features.as_ref());
            solution.project(features, covariance, &mut projection);
            projection
        })
    }

    /// `None` unless it is exact.
    pub fn sensitivity(
        &self,
        system: &System<'_>,
        tolerance: Tolerance,
        query: &[f64],
    ) -> Option<Sensitivity<'_>> {
        let Woodbury { inducing, solution, .. } = self.whole(system, tolerance)?;
        slopes::are_exact(system, inducing, tolerance, query)
            .then(|| slopes::sensitivity(system, inducing, solution, query))
    }

    fn whole(&self, system: &System<'_>, tolerance: Tolerance) -> Option<&Woodbury> {
        let build = || {
            let wider = self.search(system, self.highest_rank)?;
            let allowed = tolerance.limit_for(system, &wider.solution.summary);
            (absolute_trace_residual(&wider.residuals, system.diagonal) <= allowed).then_some(wider)
        };
        once(&self.whole, build).as_ref()
    }

    fn by_term(&self, system: &System<'_>, tolerance: Tolerance) -> Option<&ByTerm> {
        let build = || {
            let mut pivots = TermPivots(Vec::new());
            for kernel in expression::terms(system.kernel) {
                let own = tiles::diagonal(kernel, system.points()).into_iter().zip(system.diagonal);
                let diagonal =
                    &Vec::from_iter(own.map(|(own, all)| Variance { signal: own.signal, ..*all }));
                let of_term = System { kernel, diagonal, ..*system };
                pivots.0.push(self.search(&of_term, self.highest_rank - pivots.len())?.inducing);
            }
            let (moments, residuals) = measure(&pivots, system, 0..system.len());
            let solution = moments.solve(1.0).ok()?;
            let allowed = pivots.0.len() as f64 * tolerance.limit_for(system, &solution.summary);
            (absolute_trace_residual(&residuals, system.diagonal) <= allowed)
                .then_some(ByTerm { pivots, solution })
        };
        once(&self.by_term, build).as_ref()
    }

    fn search(&self, system: &System<'_>, highest_rank: usize) -> Option<Woodbury> {
        self.pay_for(system.len()).then_some(())?;
        let highest_rank = highest_rank.min((GROWTH * self.rank).max(SMALL_RANK));
        let search = Search {
            promising_rank: highest_rank,
            highest_rank,
            bound: ErrorBound::Relative,
            effort: Effort::Usual,
            expansion: Some(&Expansion::of(system)),
        };
        Some(find(system, search)?.woodbury)
    }
}

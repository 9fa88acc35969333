//! Factors of a higher rank, for the queries that the data's own pivots do not account for.
//!
//! Their pivots also lie around the data, and each term of the kernel can have its own. They take a
//! few passes over the rows when they are first needed. After that such queries take none.

use std::sync::{Arc, OnceLock};

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};

use super::expansion::Expansion;
use super::inducing::{FeatureMap, InducingSet};
use super::search::{Persistence, RankLimits, find};
use super::slopes;
use super::tolerance::{ErrorBound, Tolerance, absolute_trace_residual};
use super::woodbury::{Moments, Solution, Woodbury, measure};
use crate::kernel::{Kernel, Points, Variance, expression, tiles};
use crate::numerics::threads::once;
use crate::solver::projection::{Covariance, Projection, Sensitivity};
use crate::solver::system::{Signal, System};

/// With fewer rows for each pivot, choosing more pivots takes longer than many passes would.
const FEWEST_ROWS_PER_PIVOT: usize = 32;

/// The most that the rank may grow, for the same reason. A very low one may grow to `SMALL_RANK`.
const GROWTH: usize = 4;
const SMALL_RANK: usize = 128;

#[derive(Debug, Default)]
pub struct ExtendedFactors {
    /// The rank and the rows of the data's own factor, when that was made.
    rank: usize,
    rows: usize,
    highest_rank: usize,
    whole: Extended<InducingSet>,
    by_term: Extended<TermPivots>,
}

/// Its pivots depend only on the first rows, so they outlive an update, and no result depends on
/// whether they were needed before it.
#[derive(Debug)]
struct Extended<Pivots> {
    of_first_rows: Arc<OnceLock<Option<Measured<Pivots>>>>,
    solution: OnceLock<Option<Solution>>,
}

#[derive(Debug)]
struct Measured<Pivots> {
    pivots: Pivots,
    moments: Moments,
    trace_residual: f64,
}

impl<Pivots> Default for Extended<Pivots> {
    fn default() -> Self {
        Self { of_first_rows: Arc::default(), solution: OnceLock::new() }
    }
}

impl<Pivots: FeatureMap> Extended<Pivots> {
    fn after_append(&self) -> Self {
        Self { of_first_rows: self.of_first_rows.clone(), solution: OnceLock::new() }
    }

    /// `choose` gets the system of the first `rows`. `None` unless the result is within `tolerance`.
    fn get(
        &self,
        system: &System<'_>,
        rows: usize,
        tolerance: Tolerance,
        choose: impl FnOnce(&System<'_>) -> Option<Measured<Pivots>>,
    ) -> Option<(&Pivots, &Solution)> {
        let Measured { pivots, moments, trace_residual } = once(&self.of_first_rows, || {
            let (x, diagonal) = (&system.x.rows(0, rows).into_owned(), &system.diagonal[..rows]);
            choose(&System { x, diagonal, columns: system.columns.get(..rows, ..), ..*system })
        })
        .as_ref()?;
        let solution = once(&self.solution, || {
            let (mut all, residuals) = measure(pivots, system, rows..system.len());
            all.add(moments);
            let total =
                trace_residual + absolute_trace_residual(&residuals, &system.diagonal[rows..]);
            all.solve(1.0).ok().filter(|it| total <= tolerance.limit_for(system, &it.summary))
        });
        Some((pivots, solution.as_ref()?))
    }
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

impl ExtendedFactors {
    pub fn new(own: &Woodbury, highest_rank: usize) -> Self {
        Self {
            rank: own.inducing.len(),
            rows: own.residuals.len(),
            highest_rank,
            ..Self::default()
        }
    }

    pub fn are_worth_building(&self) -> bool {
        self.rows >= FEWEST_ROWS_PER_PIVOT * self.rank
    }

    /// Those of another factor under the same limit.
    pub fn renewed(&self, own: &Woodbury) -> Self {
        Self::new(own, self.highest_rank)
    }

    pub fn after_append(&self) -> Self {
        Self { whole: self.whole.after_append(), by_term: self.by_term.after_append(), ..*self }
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
                let (inducing, solution) = self.whole(system, tolerance)?;
                (inducing.features(kernel, queries), solution)
            }
            Signal::Term(index) => {
                let (pivots, solution) = self.by_term(system, tolerance)?;
                let mut features = Mat::zeros(queries.len(), pivots.len());
                let own = pivots.columns_of(index, features.as_mut());
                pivots.0[index].fill_features(kernel, queries, own);
                (features, solution)
            }
        };
        let is_exact = tolerance.missed(kernel, queries, features.as_ref()).is_empty();
        is_exact.then(|| solution.project(features, covariance))
    }

    /// `None` unless it is exact.
    pub fn sensitivity(
        &self,
        system: &System<'_>,
        tolerance: Tolerance,
        query: &[f64],
    ) -> Option<Sensitivity<'_>> {
        let (inducing, solution) = self.whole(system, tolerance)?;
        slopes::are_exact(system, inducing, tolerance, query)
            .then(|| slopes::sensitivity(system, inducing, solution, query))
    }

    fn whole(
        &self,
        system: &System<'_>,
        tolerance: Tolerance,
    ) -> Option<(&InducingSet, &Solution)> {
        self.are_worth_building().then_some(())?;
        self.whole.get(system, self.rows, tolerance, |system| {
            let Woodbury { inducing, residuals, moments, .. } =
                self.search(system, self.highest_rank)?;
            let trace_residual = absolute_trace_residual(&residuals, system.diagonal);
            Some(Measured { pivots: inducing, moments, trace_residual })
        })
    }

    fn by_term(
        &self,
        system: &System<'_>,
        tolerance: Tolerance,
    ) -> Option<(&TermPivots, &Solution)> {
        self.are_worth_building().then_some(())?;
        self.by_term.get(system, self.rows, tolerance, |system| {
            let mut pivots = TermPivots(Vec::new());
            for kernel in expression::terms(system.kernel) {
                let own = tiles::diagonal(kernel, system.points()).into_iter().zip(system.diagonal);
                let diagonal =
                    &Vec::from_iter(own.map(|(own, all)| Variance { signal: own.signal, ..*all }));
                let of_term = System { kernel, diagonal, ..*system };
                pivots.0.push(self.search(&of_term, self.highest_rank - pivots.len())?.inducing);
            }
            let (moments, residuals) = measure(&pivots, system, 0..system.len());
            // Each term may leave as much as the whole kernel would.
            let trace_residual =
                absolute_trace_residual(&residuals, system.diagonal) / pivots.0.len() as f64;
            Some(Measured { pivots, moments, trace_residual })
        })
    }

    fn search(&self, system: &System<'_>, highest_rank: usize) -> Option<Woodbury> {
        let highest_rank = highest_rank.min((GROWTH * self.rank).max(SMALL_RANK));
        let limits = RankLimits {
            promising_rank: highest_rank,
            highest_rank,
            bound: ErrorBound::Relative,
            persistence: Persistence::WhilePromising,
            expansion: Some(&Expansion::of(system)),
        };
        Some(find(system, limits)?.woodbury)
    }
}

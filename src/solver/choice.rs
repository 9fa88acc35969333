//! Which solver to use, within a memory limit.

use nalgebra::DMatrix;

use super::dense::Dense;
use super::low_rank::exact::{Effort, Ranks};
use super::low_rank::factor::{LowRank, Purpose};
use super::low_rank::inducing::InducingSet;
use super::low_rank::pass::{FEWEST_ROWS, MOST_TASKS};
use super::low_rank::{exact, greedy};
use super::{Factor, MemoryLimit, Precision, Route, System, Workspace};
use crate::data::require_finite;
use crate::error::{Error, Result, require, require_size};
use crate::numerics::square::Square;
use crate::numerics::statistics::spread_indices;

/// How the covariance matrix of the observations is factorised.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub enum Solver {
    /// The exact answer, by whichever of the dense and the low-rank route is cheaper at each θ.
    #[default]
    Auto,
    /// The Cholesky factor of the whole matrix: n³ time and n² memory.
    Dense,
    /// Titsias's variational approximation with m inducing points: nm² time and n + m² memory.
    Sparse(Inducing),
}

/// The inducing points of [`Solver::Sparse`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Inducing {
    /// At most this many rows of x, chosen greedily, and again between runs while the bound improves.
    Count(usize),
    /// These points, one in each row.
    Points(DMatrix<f64>),
}

/// Below this many rows the dense route is the quicker at any rank.
const FEWEST_FOR_LOW_RANK: usize = 200;

/// So it is with fewer rows than this for each unit of rank.
const ROWS_PER_RANK: usize = 4;

/// The highest rank that the exact route tries, so that data without one are refused quickly.
const HIGHEST_RANK: usize = 2048;

/// A solver and its memory limit.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub solver: Solver,
    pub memory_limit: MemoryLimit,
    pub precision: Precision,
    /// It counts only where the dense route does not fit.
    pub effort: Effort,
}

impl Plan {
    pub fn validate(&self, columns: usize) -> Result<()> {
        let count = match &self.solver {
            Solver::Auto | Solver::Dense => return Ok(()),
            Solver::Sparse(Inducing::Count(count)) => *count,
            Solver::Sparse(Inducing::Points(points)) => {
                require_size("columns of the inducing points", columns, points.ncols())?;
                require_finite("the inducing points", points.nrows(), points.as_slice())?;
                points.nrows()
            }
        };
        require(count > 0, "the number of inducing points", 0.0, "at least 1")
    }

    /// Whether this many dense factors of `rows` rows fit.
    pub fn fits_dense(&self, rows: usize, factors: usize) -> bool {
        Square::bytes_for(rows).saturating_mul(factors as u64) <= self.memory_limit.0
    }

    /// Whether a factor may stay on its route with only this many rows. On too few for its rank, a
    /// new model would take another, and so would a loaded one.
    pub fn may_keep(route: Route, rows: usize) -> bool {
        match route {
            Route::LowRank { rank } => rows >= FEWEST_FOR_LOW_RANK.max(ROWS_PER_RANK * rank),
            Route::Dense | Route::Sparse { .. } => true,
        }
    }

    pub fn inducing_points(&self) -> Option<&DMatrix<f64>> {
        match &self.solver {
            Solver::Sparse(Inducing::Points(points)) => Some(points),
            _ => None,
        }
    }

    /// Whether [`with_chosen_points`](Self::with_chosen_points) has anything to choose.
    pub fn chooses_points(&self) -> bool {
        matches!(self.solver, Solver::Sparse(Inducing::Count(_)))
    }

    /// The plan with a number of inducing points replaced by the points that suit `system`.
    pub fn with_chosen_points(&self, system: &System<'_>) -> Result<Self> {
        let Solver::Sparse(Inducing::Count(count)) = self.solver else { return Ok(self.clone()) };
        let points = self.choose(system, count)?;
        Ok(Self { solver: Solver::Sparse(Inducing::Points(points)), ..*self })
    }

    pub fn factorize(
        &self,
        system: &System<'_>,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let rows = system.len();
        if let Solver::Sparse(inducing) = &self.solver {
            let inducing = match inducing {
                Inducing::Count(count) => {
                    InducingSet::among(system.kernel, &self.choose(system, *count)?)
                }
                Inducing::Points(points) => {
                    self.allow_sparse(system, points.nrows())?;
                    InducingSet::among(system.kernel, points)
                }
            };
            return Ok(Box::new(LowRank::new(inducing, system, Purpose::Sparse)?));
        }
        if let Some(factor) = self.exact_low_rank(system) {
            return Ok(factor);
        }
        if !self.fits_dense(rows, 1) {
            return Err(Error::ModelTooLarge {
                rows,
                needed: Square::bytes_for(rows),
                limit: self.memory_limit.0,
            });
        }
        Ok(Box::new(Dense::new(system, workspace)?))
    }

    /// The low-rank factor, if the plan allows one and it is both exact and the cheaper.
    pub fn exact_low_rank(&self, system: &System<'_>) -> Option<Box<dyn Factor>> {
        let (rows, dense_fits) = (system.len(), self.fits_dense(system.len(), 1));
        if self.solver != Solver::Auto || (rows < FEWEST_FOR_LOW_RANK && dense_fits) {
            return None;
        }
        let mut affordable = (rows / if dense_fits { ROWS_PER_RANK } else { 2 }).min(HIGHEST_RANK);
        while affordable > 0 && 8.0 * low_rank_values(rows, affordable) > self.memory_limit.0 as f64
        {
            affordable = affordable * 7 / 8;
        }
        let promising = if dense_fits { affordable.min(rows / 6) } else { affordable };
        let precision = if dense_fits { self.precision } else { Precision::Relative };
        let effort = if dense_fits { Effort::Usual } else { self.effort };
        Some(Box::new(exact::find(system, Ranks { promising, affordable }, precision, effort)?))
    }

    fn allow_sparse(&self, system: &System<'_>, count: usize) -> Result<()> {
        if let Some(row) = system.diagonal.iter().position(|v| !v.noise.is_normal()) {
            return Err(Error::SparseNeedsNoise { row });
        }
        self.memory_limit.allow("this many inducing points", low_rank_values(system.len(), count))
    }

    fn choose(&self, system: &System<'_>, count: usize) -> Result<DMatrix<f64>> {
        let count = count.min(system.len());
        self.allow_sparse(system, count)?;
        let affordable = (self.memory_limit.0 / 16 / (count as u64 + 128)) as usize;
        let rows = spread_indices(system.len(), (16 * count).max(8192).min(affordable).max(count));
        Ok(greedy::choose(system, &rows, count))
    }
}

/// The most `f64`s that a low-rank evaluation holds: a few for each row, and some m × m matrices.
fn low_rank_values(rows: usize, rank: usize) -> f64 {
    let tasks = rows.div_ceil(FEWEST_ROWS).min(MOST_TASKS);
    8.0 * rows as f64 + (tasks + 8) as f64 * (rank as f64).powi(2)
}

//! Titsias's variational approximation, through inducing points that are held during a run.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::factor::{LowRank, Role};
use super::greedy;
use super::inducing::{DISTINCT, InducingSet};
use super::pass::{fitting_rank, values_held};
use super::woodbury::Woodbury;
use crate::data::require_finite;
use crate::error::{Error, Result, require, require_size};
use crate::memory::MemoryLimit;
use crate::numerics::statistics::spread_indices;
use crate::solver::factor::Factor;
use crate::solver::request::{Cost, Held};
use crate::solver::system::{Shape, System};

/// Unless there are fewer rows, or too little memory.
const FEWEST_CANDIDATES: usize = 8192;

#[derive(Debug, Clone)]
pub struct Sparse {
    count: usize,
    /// `None` until they are chosen.
    points: Option<Arc<DMatrix<f64>>>,
    role: Role,
}

impl Sparse {
    pub fn choosing(count: usize) -> Result<Self> {
        require(count > 0, "the number of inducing points", 0.0, "at least 1")?;
        Ok(Self { count, points: None, role: Role::ChosenPoints })
    }

    pub fn on_chosen(points: DMatrix<f64>) -> Self {
        Self { count: points.nrows(), points: Some(Arc::new(points)), role: Role::ChosenPoints }
    }

    pub fn given(points: &DMatrix<f64>, columns: usize) -> Result<Self> {
        require_size("columns of the inducing points", columns, points.ncols())?;
        require_finite("the inducing points", points.nrows(), points.as_slice())?;
        Ok(Self {
            role: Role::GivenPoints,
            ..Self::choosing(points.nrows())?.holding(points.clone())
        })
    }

    /// On up to `count` points that are chosen for this system among the rows that are not `avoided`.
    pub fn avoiding(
        avoided: &[usize],
        count: usize,
        system: &System<'_>,
        limit: MemoryLimit,
    ) -> Result<Self> {
        choose(system, count, avoided, limit).map(Self::on_chosen)
    }

    /// The most points that can be chosen and factorised within these budgets.
    pub fn most_points(system: &System<'_>, flops: f64, limit: MemoryLimit) -> usize {
        // For each pair of points, a row takes two operations and a candidate about four.
        let rows = system.len();
        let of_pair = 2 * rows + 4 * rows.min(4 * FEWEST_CANDIDATES);
        fitting_rank(rows, (flops / of_pair as f64).sqrt() as usize, limit)
    }

    pub fn holding(&self, points: DMatrix<f64>) -> Self {
        Self { points: Some(Arc::new(points)), ..*self }
    }

    pub fn holds_chosen_points(&self) -> bool {
        self.role == Role::ChosenPoints && self.points.is_some()
    }

    /// The same, with its points chosen for this system unless they are the user's.
    pub fn adapted(self, system: &System<'_>, limit: MemoryLimit) -> Result<Self> {
        let is_chosen = self.role == Role::ChosenPoints;
        Ok(if is_chosen { self.holding(choose(system, self.count, &[], limit)?) } else { self })
    }

    pub fn factorize(&self, system: &System<'_>, limit: MemoryLimit) -> Result<Box<dyn Factor>> {
        let held = self.points.as_deref().cloned();
        let points = held.map_or_else(|| choose(system, self.count, &[], limit), Ok)?;
        allow(system, points.nrows(), limit)?;
        let inducing = InducingSet::among(system.kernel, &points, DISTINCT);
        Ok(Box::new(LowRank::sparse(Woodbury::new(inducing, system)?, points, self.role)))
    }

    pub fn cost(&self, Shape { rows, .. }: Shape) -> Cost {
        let count = self.count.min(rows);
        Cost {
            flops: 8.0 * rows as f64 * (count as f64 + 20.0).powi(2),
            bytes: 8.0 * values_held(rows, count),
            // The bound is itself far less accurate than this.
            negligible_gain: 1e-6,
            held: if self.role == Role::ChosenPoints {
                Held::InducingPoints
            } else {
                Held::Nothing
            },
        }
    }
}

fn choose(
    system: &System<'_>,
    count: usize,
    avoided: &[usize],
    limit: MemoryLimit,
) -> Result<DMatrix<f64>> {
    let count = count.min(system.len());
    allow(system, count, limit)?;
    // More candidates than this find no better points, and each holds a row of features.
    let affordable = (limit.0 / 16 / (count as u64 + 128)) as usize;
    let candidates = (16 * count).max(FEWEST_CANDIDATES).min(affordable).max(count);
    let mut candidates = spread_indices(system.len(), candidates);
    candidates.retain(|row| !avoided.contains(row));
    Ok(greedy::choose(system, &candidates, count))
}

fn allow(system: &System<'_>, count: usize, limit: MemoryLimit) -> Result<()> {
    if let Some(row) = system.diagonal.iter().position(|v| !v.noise.is_normal()) {
        return Err(Error::SparseNeedsNoise { row });
    }
    limit.allow("this many inducing points", values_held(system.len(), count))
}

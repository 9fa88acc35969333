//! The saved forms of the user's settings.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::matrix::SavedMatrix;
use crate::error::Result;
use crate::fit::Settings;
use crate::model::Mean;
use crate::solver::{Inducing, Solver};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct SavedSearch {
    restarts: Option<usize>,
    seed: u64,
    max_evaluations: Option<usize>,
    time_limit: Option<Duration>,
}

impl SavedSearch {
    pub fn new(Settings { restarts, seed, max_evaluations, time_limit }: Settings) -> Self {
        Self { restarts, seed, max_evaluations, time_limit }
    }

    pub fn restore(self) -> Settings {
        let Self { restarts, seed, max_evaluations, time_limit } = self;
        Settings { restarts, seed, max_evaluations, time_limit }
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add_integers([self.seed]);
        checksum.add_optional(self.restarts.map(|count| count as u64));
        checksum.add_optional(self.max_evaluations.map(|count| count as u64));
        checksum.add_optional(self.time_limit.map(|limit| limit.as_secs()));
        checksum.add(self.time_limit.map(|limit| f64::from(limit.subsec_nanos())));
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum SavedMean {
    Zero,
    Fixed(f64),
    Constant,
    Linear,
    Quadratic,
    PerOutput(usize),
}

impl SavedMean {
    pub fn new(mean: Mean) -> Self {
        match mean {
            Mean::Zero => Self::Zero,
            Mean::Fixed(value) => Self::Fixed(value),
            Mean::Constant => Self::Constant,
            Mean::Linear => Self::Linear,
            Mean::Quadratic => Self::Quadratic,
            Mean::PerOutput(column) => Self::PerOutput(column),
        }
    }

    pub fn restore(self) -> Mean {
        match self {
            Self::Zero => Mean::Zero,
            Self::Fixed(value) => Mean::Fixed(value),
            Self::Constant => Mean::Constant,
            Self::Linear => Mean::Linear,
            Self::Quadratic => Mean::Quadratic,
            Self::PerOutput(column) => Mean::PerOutput(column),
        }
    }

    pub fn add_to(self, checksum: &mut Checksum) {
        checksum.add(match self {
            Self::Fixed(value) => [-1.0, value],
            Self::PerOutput(column) => [-2.0, column as f64],
            other => [other.restore().terms(1) as f64, 0.0],
        });
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum SavedSolver {
    Auto,
    Dense,
    InducingCount(usize),
    InducingPoints(SavedMatrix),
    Neighbors(usize),
}

impl SavedSolver {
    pub fn new(solver: &Solver) -> Self {
        match solver {
            Solver::Auto => Self::Auto,
            Solver::Dense => Self::Dense,
            Solver::Sparse(Inducing::Count(count)) => Self::InducingCount(*count),
            Solver::Sparse(Inducing::Points(points)) => {
                Self::InducingPoints(SavedMatrix::new(points))
            }
            Solver::Neighbors(count) => Self::Neighbors(*count),
        }
    }

    pub fn restore(&self) -> Result<Solver> {
        Ok(match self {
            Self::Auto => Solver::Auto,
            Self::Dense => Solver::Dense,
            Self::InducingCount(count) => Solver::Sparse(Inducing::Count(*count)),
            Self::InducingPoints(points) => {
                Solver::Sparse(Inducing::Points(points.restore("the inducing points")?))
            }
            Self::Neighbors(count) => Solver::Neighbors(*count),
        })
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        match self {
            Self::Auto => {}
            Self::Dense => checksum.add([1.0]),
            Self::InducingCount(count) => checksum.add_integers([*count as u64]),
            Self::InducingPoints(points) => points.add_to(checksum),
            Self::Neighbors(count) => checksum.add_integers([2, *count as u64]),
        }
    }
}

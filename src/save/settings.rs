//! The saved forms of the user's settings.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::number::{Exact, SavedMatrix, capped, capped_count};
use crate::error::Result;
use crate::fit::{Location, Settings};
use crate::model::Mean;
use crate::solver::{Inducing, Solver};

/// From format 3 on the seed has a sign, as TOML and BSON have no larger integers than `i64`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct SavedSearch<Seed = u64> {
    restarts: Option<usize>,
    seed: Seed,
    max_evaluations: Option<usize>,
    time_limit: Option<SavedDuration>,
}

/// The layout that serde gives a `Duration`, which its own reader cannot take from packed CBOR.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename = "Duration", deny_unknown_fields)]
struct SavedDuration {
    secs: u64,
    nanos: u32,
}

impl SavedSearch {
    pub fn migrate(self) -> SavedSearch<i64> {
        let Self { restarts, seed, max_evaluations, time_limit } = self;
        SavedSearch { restarts, seed: seed.cast_signed(), max_evaluations, time_limit }
    }
}

impl SavedSearch<i64> {
    pub fn new(Settings { restarts, seed, max_evaluations, time_limit }: Settings) -> Self {
        Self {
            restarts: restarts.map(capped_count),
            seed: seed.cast_signed(),
            max_evaluations: max_evaluations.map(capped_count),
            time_limit: time_limit.map(|limit| SavedDuration {
                secs: capped(limit.as_secs()),
                nanos: limit.subsec_nanos(),
            }),
        }
    }

    pub fn restore(self) -> Settings {
        let Self { restarts, seed, max_evaluations, time_limit } = self;
        let time_limit = time_limit.map(|SavedDuration { secs, nanos }| {
            Duration::from_secs(secs).saturating_add(Duration::from_nanos(nanos.into()))
        });
        Settings { restarts, seed: seed.cast_unsigned(), max_evaluations, time_limit }
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add_integers([self.seed.cast_unsigned()]);
        checksum.add_optional(self.restarts.map(|count| count as u64));
        checksum.add_optional(self.max_evaluations.map(|count| count as u64));
        checksum.add_optional(self.time_limit.map(|limit| limit.secs));
        checksum.add(self.time_limit.map(|limit| f64::from(limit.nanos)));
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
pub enum SavedLocation {
    Coordinates(Vec<usize>),
    LatitudeLongitude([usize; 2]),
}

impl SavedLocation {
    pub fn new(location: &Location) -> Self {
        match location {
            Location::Coordinates(columns) => Self::Coordinates(columns.clone()),
            Location::LatitudeLongitude(columns) => Self::LatitudeLongitude(*columns),
        }
    }

    pub fn restore(&self) -> Location {
        match self {
            Self::Coordinates(columns) => Location::Coordinates(columns.clone()),
            Self::LatitudeLongitude(columns) => Location::LatitudeLongitude(*columns),
        }
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.add([f64::from(matches!(self, Self::Coordinates(_)))]);
        checksum.add_integers(self.restore().columns().iter().map(|&column| column as u64));
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum SavedSolver<N = f64> {
    Auto,
    Dense,
    InducingCount(usize),
    InducingPoints(SavedMatrix<N>),
    Neighbors(usize),
}

impl SavedSolver {
    pub fn migrate(&self) -> SavedSolver<Exact> {
        match self {
            Self::Auto => SavedSolver::Auto,
            Self::Dense => SavedSolver::Dense,
            Self::InducingCount(count) => SavedSolver::InducingCount(*count),
            Self::InducingPoints(points) => SavedSolver::InducingPoints(points.migrate()),
            Self::Neighbors(count) => SavedSolver::Neighbors(*count),
        }
    }
}

impl SavedSolver<Exact> {
    pub fn new(solver: &Solver) -> Self {
        match solver {
            Solver::Auto => Self::Auto,
            Solver::Dense => Self::Dense,
            Solver::Sparse(Inducing::Count(count)) => Self::InducingCount(capped_count(*count)),
            Solver::Sparse(Inducing::Points(points)) => {
                Self::InducingPoints(SavedMatrix::new(points))
            }
            Solver::Neighbors(count) => Self::Neighbors(capped_count(*count)),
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

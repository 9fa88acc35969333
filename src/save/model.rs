//! The saved form of a model.

use std::sync::Arc;

use nalgebra::DMatrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::Loader;
use super::format::{Checksum, SavedMatrix, Versioned, ensure};
use super::kernel::Postfix;
use super::record::SavedRecord;
use crate::data::{Dataset, matrix};
use crate::error::Result;
use crate::fit::Settings;
use crate::kernel::expression;
use crate::posterior::{Mean, Problem};
use crate::regressor::{Choices, GaussianProcessRegressor};
use crate::solver::{Effort, Inducing, MemoryLimit, Plan, Solver, Workspace};

/// A model as it was read, for a [`Loader`] to rebuild.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SavedModel(Versioned<Contents>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    kernel: Postfix,
    automatic: bool,
    mean: Mean,
    x: SavedMatrix,
    y: SavedMatrix,
    known_noise: Option<Vec<f64>>,
    target_scales: Vec<f64>,
    solver: SavedSolver,
    memory_limit: u64,
    /// As a share of the mean signal variance.
    jitter: f64,
    search: Settings,
    record: Option<SavedRecord>,
    data_changed: bool,
    checksum: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum SavedSolver {
    Auto,
    Dense,
    /// `count` is `None` if the points are the user's own.
    Sparse {
        count: Option<usize>,
        points: SavedMatrix,
    },
}

impl SavedModel {
    pub(super) fn restore(&self, loader: &Loader<'_>) -> Result<GaussianProcessRegressor> {
        self.0.contents()?.restore(loader)
    }
}

impl Contents {
    fn new(model: &GaussianProcessRegressor) -> Result<Self> {
        let Choices { plan, search, automatic } = &model.choices;
        let solver = match (model.inducing_points().map(SavedMatrix::new), &plan.solver) {
            (Some(points), Solver::Sparse(Inducing::Count(count))) => {
                SavedSolver::Sparse { count: Some(*count), points }
            }
            (Some(points), _) => SavedSolver::Sparse { count: None, points },
            (None, Solver::Dense) => SavedSolver::Dense,
            (None, _) => SavedSolver::Auto,
        };
        let saved = Self {
            kernel: Postfix::new(model.kernel())?,
            automatic: *automatic,
            mean: model.mean(),
            x: SavedMatrix::new(model.x()),
            y: SavedMatrix::new(model.y()),
            known_noise: model.problem.data.noise.clone(),
            target_scales: model.target_scales().to_vec(),
            solver,
            memory_limit: plan.memory_limit.0,
            jitter: model.posterior.diagonal.jitter_share(),
            search: *search,
            record: model.record.as_deref().map(SavedRecord::new),
            data_changed: model.data_changed,
            checksum: String::new(),
        };
        Ok(Self { checksum: saved.checksum().finish(), ..saved })
    }

    fn checksum(&self) -> Checksum {
        let mut checksum = self.kernel.checksum();
        self.x.add_to(&mut checksum);
        self.y.add_to(&mut checksum);
        checksum.add(self.known_noise.iter().flatten().chain(&self.target_scales).copied());
        checksum.add([self.jitter, f64::from(self.automatic), f64::from(self.data_changed)]);
        let Settings { restarts, seed, max_evaluations, time_limit } = self.search;
        checksum.add_integers([self.memory_limit, seed]);
        checksum.add_optional(restarts.map(|count| count as u64));
        checksum.add_optional(max_evaluations.map(|count| count as u64));
        checksum.add_optional(time_limit.map(|limit| limit.as_secs()));
        checksum.add(time_limit.map(|limit| f64::from(limit.subsec_nanos())));
        if let Some(record) = &self.record {
            record.add_to(&mut checksum);
        }
        checksum.add(match self.mean {
            Mean::Fixed(value) => [-1.0, value],
            other => [other.terms(1) as f64, 0.0],
        });
        match &self.solver {
            SavedSolver::Auto => {}
            SavedSolver::Dense => checksum.add([1.0]),
            SavedSolver::Sparse { count, points } => {
                checksum.add_optional(count.map(|count| count as u64));
                points.add_to(&mut checksum);
            }
        }
        checksum
    }

    fn restore(&self, loader: &Loader<'_>) -> Result<GaussianProcessRegressor> {
        // Faults that can be named come first, as the checksum says only that something changed.
        let kernel = self.kernel.restore(loader)?;
        let noise: Option<DMatrix<f64>> =
            self.known_noise.as_ref().map(|noise| matrix("the known noise", noise)).transpose()?;
        let data = Dataset::new(self.x.restore("x")?, self.y.restore("y")?, noise.as_ref())?;
        expression::validate(&*kernel, data.x.ncols())?;
        let scales = &self.target_scales;
        let scales_fit = scales.len() == data.y.ncols()
            && scales[0] == 1.0
            && scales.iter().all(|s| s.is_normal() && *s > 0.0);
        ensure(
            scales_fit && (0.0..=1.0).contains(&self.jitter),
            "the jitter or the targets' scales are out of range",
        )?;
        let memory_limit = loader.memory_limit.unwrap_or(MemoryLimit(self.memory_limit));
        let [asked, in_use] =
            self.solvers()?.map(|solver| Plan { solver, memory_limit, ..Plan::default() });
        in_use.validate(data.x.ncols())?;
        let record =
            self.record.as_ref().map(|record| record.restore(&*kernel)).transpose()?.map(Arc::new);
        self.checksum().verify(&self.checksum)?;

        let problem = Problem::new(data, self.mean, scales.clone(), &in_use)?;
        let choices = Choices { plan: asked, search: self.search, automatic: self.automatic };
        let model = GaussianProcessRegressor::conditioned(
            kernel,
            problem,
            // Updates may have led to rows on which the usual search would give up.
            Plan { effort: Effort::Utmost, ..in_use },
            self.jitter,
            choices,
            Workspace::default(),
        )?;
        Ok(GaussianProcessRegressor { record, data_changed: self.data_changed, ..model })
    }

    /// The solver that was asked for, and the one in use.
    fn solvers(&self) -> Result<[Solver; 2]> {
        Ok(match &self.solver {
            SavedSolver::Auto => [Solver::Auto, Solver::Auto],
            SavedSolver::Dense => [Solver::Dense, Solver::Dense],
            SavedSolver::Sparse { count, points } => {
                let points = Inducing::Points(points.restore("the inducing points")?);
                [count.map_or_else(|| points.clone(), Inducing::Count), points].map(Solver::Sparse)
            }
        })
    }
}

impl Serialize for GaussianProcessRegressor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Versioned::new(Contents::new(self).map_err(ser::Error::custom)?).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for GaussianProcessRegressor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SavedModel::deserialize(deserializer)?.restore(&Loader::new()).map_err(de::Error::custom)
    }
}

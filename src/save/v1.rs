//! Format 1, which is only read: one kernel for all targets, each with a scale.

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use super::kernel::Postfix;
use super::number::SavedMatrix;
use super::observation::{SavedObservation, SavedRefinements};
use super::record::{SavedRecord, SearchLog};
use super::registry::Registry;
use super::settings::{SavedMean, SavedSearch, SavedSolver};
use super::v2::{SavedChoices, SavedPart};
use super::v3;
use crate::error::Result;
use crate::memory::MemoryLimit;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    kernel: Postfix,
    automatic: bool,
    mean: SavedMean,
    x: SavedMatrix,
    y: SavedMatrix,
    known_noise: Option<Vec<f64>>,
    target_scales: Vec<f64>,
    solver: Solver,
    memory_limit: u64,
    /// As a share of the mean signal variance.
    jitter: f64,
    search: SavedSearch,
    record: Option<SavedRecord>,
    data_changed: bool,
    checksum: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Solver {
    Auto,
    Dense,
    /// `count` is `None` if the points are the user's own.
    Sparse {
        count: Option<usize>,
        points: SavedMatrix,
    },
}

impl Contents {
    fn add_to(&self, checksum: &mut Checksum) {
        self.kernel.add_to(checksum);
        self.x.add_to(checksum);
        self.y.add_to(checksum);
        checksum.add(self.known_noise.iter().flatten().chain(&self.target_scales).copied());
        checksum.add([self.jitter, f64::from(self.automatic), f64::from(self.data_changed)]);
        checksum.add_integers([self.memory_limit]);
        self.search.migrate().add_to(checksum);
        self.record.iter().for_each(|record| record.add_to(checksum));
        self.mean.add_to(checksum);
        match &self.solver {
            Solver::Auto => {}
            Solver::Dense => checksum.add([1.0]),
            Solver::Sparse { count, points } => {
                checksum.add_optional(count.map(|count| count as u64));
                points.add_to(checksum);
            }
        }
    }

    /// Each target of a default fit becomes a model of its own, with its scale in its variances.
    pub fn migrate(
        &self,
        registry: &Registry<'_>,
        limit: Option<MemoryLimit>,
    ) -> Result<v3::Contents> {
        let names = self.kernel.restore(registry)?.theta_names();
        let scales = if self.automatic { &self.target_scales[..] } else { &[1.0] };
        let (rows, targets) = self.y.restore("y")?.shape();
        let has_each = !self.automatic || scales.len() == targets;
        ensure(has_each && scales[0] == 1.0, "the targets' scales do not match y")?;
        ensure(
            self.known_noise.as_ref().is_none_or(|noise| noise.len() == rows),
            "the known noise does not match y",
        )?;
        Checksum::of(|sum| self.add_to(sum)).verify(&self.checksum)?;
        let (solver, points) = match self.solver.clone() {
            Solver::Auto => (SavedSolver::Auto, None),
            Solver::Dense => (SavedSolver::Dense, None),
            Solver::Sparse { count: Some(count), points } => {
                (SavedSolver::InducingCount(count), Some(points))
            }
            Solver::Sparse { count: None, points } => (SavedSolver::InducingPoints(points), None),
        };
        // Each target now has a factor of its own, and a copy of the kernel and the points.
        let memory_limit = self.memory_limit.saturating_mul(scales.len() as u64);
        let copied = self.kernel.values() + points.as_ref().map_or(0, SavedMatrix::len);
        let copies = (scales.len() - 1) as f64 * copied as f64;
        limit.unwrap_or(MemoryLimit(memory_limit)).allow("a model for each target", copies)?;
        let part = |(target, scale): (usize, &f64)| SavedPart {
            kernel: self.kernel.scaled(scale * scale),
            mean: self.mean,
            observation: SavedObservation::default(),
            known_noise: self
                .known_noise
                .as_ref()
                .map(|all| all.iter().map(|v| v * scale * scale).collect()),
            jitter: self.jitter,
            points: points.clone(),
            neighbors: None,
            search: self
                .record
                .as_ref()
                .filter(|_| target == 0)
                .map(|record| SearchLog::of_one_model(record.clone(), &names)),
            changed_since_search: usize::from(self.data_changed),
            // How many rows have changed was not kept, so the next refit is a full one.
            changed_since_full_search: if self.data_changed { u32::MAX as usize } else { 0 },
        };
        let choices = SavedChoices {
            kernel: Some(self.kernel.clone()).filter(|_| !self.automatic),
            // The default fit had a constant mean unless another was named.
            mean: Some(self.mean)
                .filter(|mean| !(self.automatic && matches!(mean, SavedMean::Constant))),
            refinements: SavedRefinements::default(),
            solver,
            memory_limit,
            search: self.search,
            column_names: Vec::new(),
            categorical: Vec::new(),
            outputs: None,
        };
        let parts = scales.iter().enumerate().map(|target| part(target).migrate()).collect();
        Ok(v3::Contents::sealed(choices.migrate(), self.x.migrate(), self.y.clone(), parts))
    }
}

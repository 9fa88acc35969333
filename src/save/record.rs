//! The saved form of a search's record.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::format::{Checksum, ensure};
use crate::error::Result;
use crate::fit::{Outcome, Record, Run, Span, Step, Trajectory};
use crate::kernel::Kernel;
use crate::optimize::StopReason;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedRecord {
    runs: Vec<SavedRun>,
    best: Option<usize>,
    agreeing: usize,
    evaluations: usize,
    stop_reason: StopReason,
    bounds: Vec<Span>,
    short_of_memory: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedRun {
    log_marginal_likelihood: f64,
    stop_reason: StopReason,
    steps: Vec<SavedStep>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedStep {
    start: usize,
    iteration: usize,
    accepted: bool,
    values: Vec<f64>,
    height: Option<Outcome>,
}

impl SavedRecord {
    pub fn new(record: &Record) -> Self {
        let step = |step: &Step| {
            let Step { start, iteration, accepted, outcome: height, .. } = *step;
            SavedStep { start, iteration, accepted, values: step.values.clone(), height }
        };
        let runs = record.runs.iter().map(|run| SavedRun {
            log_marginal_likelihood: run.log_marginal_likelihood,
            stop_reason: run.stop_reason,
            steps: run.trajectory.evaluations.iter().map(step).collect(),
        });
        let Record { best, agreeing, evaluations, stop_reason, short_of_memory, .. } = *record;
        Self {
            runs: runs.collect(),
            best,
            agreeing,
            evaluations,
            stop_reason,
            bounds: record.bounds.clone(),
            short_of_memory,
        }
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        let Self { best, agreeing, evaluations, stop_reason, short_of_memory, .. } = *self;
        checksum.add_optional(best.map(|best| best as u64));
        checksum.add_integers([agreeing as u64, evaluations as u64, stop_reason as u64]);
        checksum.add([f64::from(short_of_memory)]);
        checksum.add(self.bounds.iter().flat_map(|span| [span.lower, span.upper]));
        for run in &self.runs {
            checksum.add([run.log_marginal_likelihood]);
            checksum.add_integers([run.stop_reason as u64]);
            for &SavedStep { start, iteration, accepted, ref values, height } in &run.steps {
                checksum.add_integers([start as u64, iteration as u64, u64::from(accepted)]);
                checksum.add(values.iter().copied());
                if let Some(Outcome { log_marginal_likelihood, gradient_norm }) = height {
                    checksum.add([log_marginal_likelihood, gradient_norm]);
                }
            }
        }
    }

    pub fn restore(&self, kernel: &dyn Kernel) -> Result<Record> {
        let names: Arc<[String]> = kernel.theta_names().into();
        let sound = |step: &SavedStep| {
            let heights = step
                .height
                .iter()
                .flat_map(|height| [height.log_marginal_likelihood, height.gradient_norm]);
            step.values.len() == names.len()
                && step.values.iter().all(|&v| v > 0.0 && v.is_finite())
                && { heights }.all(f64::is_finite)
        };
        let consistent = self.bounds.len() == names.len()
            && self.best.is_none_or(|best| best < self.runs.len())
            && self
                .runs
                .iter()
                .all(|run| run.log_marginal_likelihood.is_finite() && run.steps.iter().all(sound));
        ensure(consistent, "the record of the search does not match the kernel")?;
        let step = |step: &SavedStep| {
            let SavedStep { start, iteration, accepted, height, .. } = *step;
            Step {
                names: names.clone(),
                start,
                iteration,
                accepted,
                values: step.values.clone(),
                outcome: height,
            }
        };
        let runs = self.runs.iter().map(|run| Run {
            log_marginal_likelihood: run.log_marginal_likelihood,
            stop_reason: run.stop_reason,
            trajectory: Trajectory { evaluations: run.steps.iter().map(step).collect() },
        });
        let Self { best, agreeing, evaluations, stop_reason, short_of_memory, .. } = *self;
        Ok(Record {
            runs: runs.collect(),
            best,
            agreeing,
            evaluations,
            stop_reason,
            bounds: self.bounds.clone(),
            short_of_memory,
        })
    }
}

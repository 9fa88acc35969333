//! The saved form of a search's record.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use crate::error::Result;
use crate::fit::{LogRange, Outcome, Record, Run, Step, Trajectory};
use crate::optimize::StopReason;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedRecord {
    runs: Vec<SavedRun>,
    best: Option<usize>,
    agreeing: usize,
    evaluations: usize,
    stop_reason: StopReason,
    bounds: Vec<SavedSpan>,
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
    #[serde(rename = "height")]
    outcome: Option<SavedOutcome>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct SavedSpan {
    lower: f64,
    upper: f64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct SavedOutcome {
    log_marginal_likelihood: f64,
    gradient_norm: f64,
}

impl SavedRecord {
    pub fn new(record: &Record) -> Self {
        let step = |step: &Step| {
            let Step { start, iteration, accepted, outcome, .. } = *step;
            let outcome = outcome.map(|Outcome { log_marginal_likelihood, gradient_norm }| {
                SavedOutcome { log_marginal_likelihood, gradient_norm }
            });
            SavedStep { start, iteration, accepted, values: step.values.clone(), outcome }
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
            bounds: record
                .bounds
                .iter()
                .map(|&LogRange { lower, upper }| SavedSpan { lower, upper })
                .collect(),
            short_of_memory,
        }
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// How many values the first step of each run has.
    pub fn values_of_runs(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().map(|run| run.steps.first().map_or(0, |step| step.values.len()))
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
            for &SavedStep { start, iteration, accepted, ref values, outcome } in &run.steps {
                checksum.add_integers([start as u64, iteration as u64, u64::from(accepted)]);
                checksum.add(values.iter().copied());
                if let Some(SavedOutcome { log_marginal_likelihood, gradient_norm }) = outcome {
                    checksum.add([log_marginal_likelihood, gradient_norm]);
                }
            }
        }
    }

    /// `names` has the labels for each run, and the model has `free` hyperparameters.
    pub fn restore(&self, names: &[Vec<String>], free: usize) -> Result<Record> {
        let is_sound = |(run, names): (&SavedRun, &Vec<String>)| {
            let is_sound = |step: &SavedStep| {
                let outcome = step
                    .outcome
                    .iter()
                    .flat_map(|it| [it.log_marginal_likelihood, it.gradient_norm]);
                step.values.len() == names.len()
                    && outcome.chain(step.values.clone()).all(f64::is_finite)
            };
            run.log_marginal_likelihood.is_finite() && run.steps.iter().all(is_sound)
        };
        let consistent = self.bounds.len() == free
            && self
                .bounds
                .iter()
                .all(|it| 0.0 < it.lower && it.lower <= it.upper && it.upper.is_finite())
            && u32::try_from(self.evaluations).is_ok()
            && names.len() == self.runs.len()
            && self.best.is_none_or(|best| best < self.runs.len())
            && self.runs.iter().zip(names).all(is_sound);
        ensure(consistent, "the record of the search does not match the kernel")?;
        let runs = self.runs.iter().zip(names).map(|(run, names)| {
            let names: Arc<[String]> = names[..].into();
            let step = |&SavedStep { start, iteration, accepted, ref values, outcome }| {
                let outcome =
                    outcome.map(|SavedOutcome { log_marginal_likelihood, gradient_norm }| {
                        Outcome { log_marginal_likelihood, gradient_norm }
                    });
                Step {
                    names: names.clone(),
                    refinement: None,
                    start,
                    iteration,
                    accepted,
                    values: values.clone(),
                    outcome,
                }
            };
            let trajectory = Trajectory { evaluations: run.steps.iter().map(step).collect() };
            Run {
                log_marginal_likelihood: run.log_marginal_likelihood,
                stop_reason: run.stop_reason,
                trajectory,
            }
        });
        let Self { best, agreeing, evaluations, stop_reason, short_of_memory, .. } = *self;
        Ok(Record {
            gains: Vec::new(),
            starts: self.runs.len(),
            runs: runs.collect(),
            best,
            agreeing,
            evaluations,
            stop_reason,
            bounds: self
                .bounds
                .iter()
                .map(|&SavedSpan { lower, upper }| LogRange { lower, upper })
                .collect(),
            short_of_memory,
        })
    }
}

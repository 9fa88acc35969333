//! The saved form of a search's record.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use crate::error::Result;
use crate::fit::{Gain, LogRange, Outcome, Record, Refinement, Run, Step, Trajectory};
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

/// The record from format 2 on, whose runs may be of different models.
///
/// A refinement is saved as its place in the list of all.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchLog<Attempt = Option<usize>> {
    record: SavedRecord,
    /// For each run, the labels of its free hyperparameters and the refinement that it tried.
    names: Vec<Vec<String>>,
    refinements: Vec<Attempt>,
    gains: Vec<SavedGain>,
    starts: usize,
}

/// What a run tried, from format 3 on. TOML can leave out a field that is `None`, but not an item.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedAttempt {
    refinement: Option<usize>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedGain {
    refinement: usize,
    evidence: f64,
}

impl SavedRecord {
    fn new(record: &Record) -> Self {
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
    fn restore(&self, names: &[Vec<String>], free: usize) -> Result<Record> {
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

impl SearchLog {
    /// For runs that are all of one model, with these hyperparameters.
    pub fn of_one_model(record: SavedRecord, names: &[String]) -> Self {
        // Only a run that has as many values gets a copy, so the copies cannot outgrow the file.
        let for_run = |run: &SavedRun| match run.steps.first() {
            Some(step) if step.values.len() == names.len() => names.to_vec(),
            _ => Vec::new(),
        };
        Self {
            names: record.runs.iter().map(for_run).collect(),
            refinements: vec![None; record.runs.len()],
            gains: Vec::new(),
            starts: record.runs.len(),
            record,
        }
    }

    pub fn migrate(&self) -> SearchLog<SavedAttempt> {
        let Self { record, names, refinements, gains, starts } = self.clone();
        let refinements = refinements.into_iter().map(|refinement| SavedAttempt { refinement });
        SearchLog { record, names, refinements: refinements.collect(), gains, starts }
    }
}

impl SearchLog<SavedAttempt> {
    pub fn new(record: &Record) -> Self {
        let paths = record.runs.iter().map(|run| run.trajectory());
        Self {
            record: SavedRecord::new(record),
            starts: record.starts,
            names: paths.clone().map(|path| path.names().to_vec()).collect(),
            refinements: paths
                .map(|path| SavedAttempt { refinement: path.refinement().map(|it| it as usize) })
                .collect(),
            gains: record
                .gains
                .iter()
                .map(|it| SavedGain { refinement: it.refinement as usize, evidence: it.evidence })
                .collect(),
        }
    }

    /// The model has `free` hyperparameters.
    pub fn restore(&self, free: usize) -> Result<Record> {
        let tried = self.refinements.iter().filter_map(|attempt| attempt.refinement);
        let places = tried.chain(self.gains.iter().map(|gain| gain.refinement));
        ensure(
            places.max().is_none_or(|place| place < Refinement::ALL.len()),
            "a refinement is unknown",
        )?;
        ensure(self.gains.iter().all(|gain| gain.evidence.is_finite()), "a gain is not finite")?;
        let mut record = self.record.restore(&self.names, free)?;
        for (run, SavedAttempt { refinement }) in record.runs.iter_mut().zip(&self.refinements) {
            run.trajectory
                .evaluations
                .iter_mut()
                .for_each(|step| step.refinement = refinement.map(|place| Refinement::ALL[place]));
        }
        record.starts = self.starts;
        record.gains = self
            .gains
            .iter()
            .map(|it| Gain { refinement: Refinement::ALL[it.refinement], evidence: it.evidence })
            .collect();
        Ok(record)
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        self.record.add_to(checksum);
        checksum.add_integers([self.starts as u64]);
        self.names.iter().flatten().for_each(|name| checksum.add_text(name));
        self.refinements.iter().for_each(|attempt| {
            checksum.add_optional(attempt.refinement.map(|place| place as u64))
        });
        checksum.add(self.gains.iter().flat_map(|gain| [gain.refinement as f64, gain.evidence]));
    }
}

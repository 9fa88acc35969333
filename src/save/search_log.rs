//! The record of a search from format 2 on, whose runs may be of different models.

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use super::record::SavedRecord;
use crate::error::Result;
use crate::fit::{Gain, Record, Refinement};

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

impl SearchLog {
    /// For runs that are all of one model, with these hyperparameters.
    pub fn of_one_model(record: SavedRecord, names: &[String]) -> Self {
        // Only a run that has as many values gets a copy, so the copies cannot outgrow the file.
        let for_run = |values| if values == names.len() { names.to_vec() } else { Vec::new() };
        Self {
            names: record.values_of_runs().map(for_run).collect(),
            refinements: vec![None; record.runs()],
            gains: Vec::new(),
            starts: record.runs(),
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

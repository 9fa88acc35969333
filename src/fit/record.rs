//! What a fit leaves behind.

use std::sync::Arc;

use super::refinement::Gain;
use super::scales::LogRange;
use super::trajectory::Run;
use crate::model::Model;
use crate::optimize::StopReason;
use crate::posterior::Posterior;

/// What a model keeps of its search.
#[derive(Debug, Clone)]
pub struct Record {
    pub runs: Vec<Run>,
    /// The run that gave the model. There is none if a limit allowed no evaluation.
    pub best: Option<usize>,
    /// How many runs were of that model, and how many of those reached its optimum.
    pub starts: usize,
    pub agreeing: usize,
    pub evaluations: usize,
    pub stop_reason: StopReason,
    /// Of each free hyperparameter.
    pub bounds: Vec<LogRange>,
    pub short_of_memory: bool,
    pub gains: Vec<Gain>,
}

/// How many rows were added or removed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Changes {
    pub since_search: usize,
    /// Since the last search that tried all its starts.
    pub since_full_search: usize,
}

impl Changes {
    pub fn add(&mut self, rows: usize) {
        self.since_search = self.since_search.saturating_add(rows);
        self.since_full_search = self.since_full_search.saturating_add(rows);
    }
}

/// A posterior, with the search that led to it if there was one.
#[derive(Debug, Clone)]
pub struct Fitted {
    pub posterior: Posterior,
    pub record: Option<Arc<Record>>,
    pub changes: Changes,
}

impl Fitted {
    pub fn without_search(posterior: Posterior) -> Self {
        Self { posterior, record: None, changes: Changes::default() }
    }

    /// Whether its search converged, on rows of which at most a tenth have changed since.
    pub(super) fn is_recent(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.stop_reason.converged())
            && self.changes.since_full_search <= self.posterior.data().len() / 10
    }
}

/// A model to start from, besides the usual starts.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub model: &'a Model,
    /// Its fit, if that was to nearly the same data.
    pub recent: Option<&'a Fitted>,
}

//! The limits of one fit, shared by all its runs.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::error::{Result, require};
use crate::numerics::clock::Deadline;
use crate::optimize::StopReason;

const MOST_RESTARTS: usize = 10_000;

/// The user's choices for a search.
#[derive(Debug, Clone, Copy, Default)]
pub struct Settings {
    pub restarts: Option<usize>,
    pub seed: u64,
    pub max_evaluations: Option<usize>,
    pub time_limit: Option<Duration>,
}

pub struct Budget {
    deadline: Deadline,
    max_evaluations: Option<usize>,
    used: AtomicUsize,
    ended_by: OnceLock<StopReason>,
}

impl Budget {
    pub fn new(settings: &Settings) -> Result<Self> {
        let restarts = settings.restarts.unwrap_or(0);
        let name = "the number of restarts";
        require(restarts <= MOST_RESTARTS, name, restarts as f64, "at most 10,000")?;
        Ok(Self {
            deadline: Deadline::after(settings.time_limit)?,
            max_evaluations: settings.max_evaluations,
            used: AtomicUsize::new(0),
            ended_by: OnceLock::new(),
        })
    }

    /// Runs the next of this many searches on an equal share of what is left.
    pub fn with_share<T>(&self, searches: usize, search: impl FnOnce(&Self) -> T) -> T {
        let share = Self {
            deadline: self.deadline.share(searches),
            max_evaluations: self
                .max_evaluations
                .map(|most| most.saturating_sub(self.used()) / searches),
            used: AtomicUsize::new(0),
            ended_by: self.ended_by.clone(),
        };
        let result = search(&share);
        self.used.fetch_add(share.used(), Ordering::Relaxed);
        if share.ended_by() == Some(StopReason::Callback) {
            self.end(StopReason::Callback);
        }
        result
    }

    pub fn is_limited(&self) -> bool {
        self.max_evaluations.is_some() || self.deadline.is_set()
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    pub fn count_evaluation(&self) {
        self.used.fetch_add(1, Ordering::Relaxed);
    }

    pub fn end(&self, reason: StopReason) {
        self.ended_by.get_or_init(|| reason);
    }

    /// Whether another evaluation may begin.
    pub fn allows_more(&self) -> bool {
        if self.max_evaluations.is_some_and(|most| self.used() >= most) {
            self.end(StopReason::EvaluationLimit);
        } else if self.deadline.has_passed() {
            self.end(StopReason::TimeLimit);
        }
        self.ended_by().is_none()
    }

    /// Why the search was cut short, if it was.
    pub fn ended_by(&self) -> Option<StopReason> {
        self.ended_by.get().copied()
    }
}

//! The limits of one fit, shared by all its runs.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::Settings;
use crate::optimize::StopReason;

pub struct Budget {
    began: Instant,
    time_limit: Option<Duration>,
    max_evaluations: Option<usize>,
    used: AtomicUsize,
    ended_by: OnceLock<StopReason>,
}

impl Budget {
    pub fn new(settings: &Settings) -> Self {
        let Settings { time_limit, max_evaluations, .. } = *settings;
        Self {
            began: Instant::now(),
            time_limit,
            max_evaluations,
            used: AtomicUsize::new(0),
            ended_by: OnceLock::new(),
        }
    }

    pub fn is_limited(&self) -> bool {
        self.max_evaluations.is_some() || self.time_limit.is_some()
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
        } else if self.time_limit.is_some_and(|limit| self.began.elapsed() >= limit) {
            self.end(StopReason::TimeLimit);
        }
        self.ended_by().is_none()
    }

    /// Why the search was cut short, if it was.
    pub fn ended_by(&self) -> Option<StopReason> {
        self.ended_by.get().copied()
    }
}

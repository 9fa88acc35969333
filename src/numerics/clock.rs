//! Time limits. The clock is read only if one is set, as plain WebAssembly has none.

use std::time::{Duration, Instant};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(limit: Option<Duration>) -> Result<Self> {
        if limit.is_some() && cfg!(all(target_family = "wasm", target_os = "unknown")) {
            return Err(Error::NoClock);
        }
        Ok(Self(limit.and_then(|limit| Instant::now().checked_add(limit))))
    }

    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|end| Instant::now() >= end)
    }

    /// The deadline for the next of this many jobs, if they share the remaining time equally.
    pub fn share(self, jobs: usize) -> Self {
        let share = |end: Instant| end.saturating_duration_since(Instant::now()) / jobs as u32;
        Self(self.0.map(|end| Instant::now().checked_add(share(end)).unwrap_or(end)))
    }
}

//! The limit on memory.

use crate::error::{Error, Result};

/// The most bytes that a factorisation or a request may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryLimit(pub u64);

impl Default for MemoryLimit {
    fn default() -> Self {
        Self(4 << 30)
    }
}

impl MemoryLimit {
    /// What each of this many models may take.
    pub fn share(self, models: usize) -> Self {
        Self(self.0 / models as u64)
    }

    /// What is left beside this many bytes.
    pub fn less(self, bytes: f64) -> Self {
        Self(self.0.saturating_sub(bytes as u64))
    }

    pub fn holds(self, bytes: f64) -> bool {
        bytes <= self.0 as f64
    }

    /// Refuses a request for more `f64`s than the limit allows.
    pub fn allow(self, what: &'static str, values: f64) -> Result<()> {
        let needed = (8.0 * values) as u64;
        if needed > self.0 {
            return Err(Error::RequestTooLarge { what, needed, limit: self.0 });
        }
        // A raised limit may promise more than the system has, and a failed allocation would abort.
        let available = || Vec::<f64>::new().try_reserve_exact(values as usize).is_ok();
        if needed <= Self::default().0 || available() {
            Ok(())
        } else {
            Err(Error::OutOfMemory { bytes: needed })
        }
    }
}

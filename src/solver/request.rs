//! What a factor is wanted for, and the memory that it may take.

use crate::memory::MemoryLimit;

/// When a factor is wanted, which sets what it must give and how hard a solver tries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// For the likelihood and its gradient in a search, which needs only a small relative error.
    Search,
    /// For a posterior that a search inspects. It approximates as the search does, on every row.
    Trial,
    /// For a new model. Data that do not fit in memory must be refused quickly.
    Build,
    /// For the likelihood and its gradient of an existing model at another θ.
    Evaluation,
    /// For an existing model whose rows changed. It probably fits in memory again.
    Update,
    /// For a model that existed exactly so. It passed the checks of conditioning then.
    Restore,
}

impl Stage {
    pub(super) fn is_in_search(self) -> bool {
        matches!(self, Self::Search | Self::Trial)
    }

    /// Whether the factor is differentiated, and so must be smooth in θ. Any other one predicts.
    pub(super) fn needs_gradient(self) -> bool {
        matches!(self, Self::Search | Self::Evaluation)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub stage: Stage,
    pub limit: MemoryLimit,
}

//! What a factor is wanted for, and what it costs.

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

/// What a solver chooses for one θ and then holds during a run, so that the likelihood is smooth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Held {
    Nothing,
    InducingPoints,
    /// With the share of the rows whose conditionals a search uses.
    Neighbors {
        share: f64,
    },
}

/// What one likelihood with its gradient takes at most, and how accurate it is.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    /// Its time, in floating-point operations at the speed of a matrix product.
    pub flops: f64,
    pub bytes: f64,
    /// The gain in likelihood, for each observed value, that is not worth another step of a search.
    pub negligible_gain: f64,
    pub held: Held,
}

impl Cost {
    /// A search makes hundreds of evaluations, which take seconds at this cost: 2,000 dense rows.
    pub const AFFORDABLE_FLOPS: f64 = 8.75e9;

    /// That of an exact solver, whose negligible gain is a little above its rounding error.
    pub(super) fn exact(flops: f64, bytes: f64) -> Self {
        Self { flops, bytes, negligible_gain: 2e-9, held: Held::Nothing }
    }

    pub fn is_affordable(self) -> bool {
        self.flops <= Self::AFFORDABLE_FLOPS
    }
}

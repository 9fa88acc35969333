//! What one likelihood with its gradient costs.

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

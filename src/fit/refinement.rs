//! The changes that a fit may make to its base model, and which of them the user allows.

use std::fmt::{self, Display, Formatter};

use crate::model::Transform;

/// A change to the base model that a fit tries, and keeps if it raises the evidence by more than a penalty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Refinement {
    /// Discounting rows that the others contradict.
    Outliers,
    /// Modelling a function of y.
    Transform,
    /// Letting the noise vary with x.
    VaryingNoise,
    /// Adding a cycle, where x has one column.
    Season,
    /// Making the mean function linear.
    Trend,
    /// Taking the RBF kernel in place of the Matérn.
    Smoother,
    /// Adding a Matérn 1/2 term.
    RoughTerm,
    /// Holding the length scales at typical values, where fitting them would only follow noise.
    HeldLengths,
    /// Letting some levels of a categorical column be more alike than others.
    SimilarLevels,
}

impl Refinement {
    /// Saved models rely on this order, so new ones go at the end.
    pub(crate) const ALL: [Self; 9] = [
        Self::Outliers,
        Self::Transform,
        Self::VaryingNoise,
        Self::Season,
        Self::Trend,
        Self::Smoother,
        Self::RoughTerm,
        Self::HeldLengths,
        Self::SimilarLevels,
    ];
}

impl Display for Refinement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Outliers => "outliers",
            Self::Transform => "a transform",
            Self::VaryingNoise => "varying noise",
            Self::Season => "a season",
            Self::Trend => "a trend",
            Self::Smoother => "a smoother kernel",
            Self::HeldLengths => "held length scales",
            Self::SimilarLevels => "similar levels",
            Self::RoughTerm => "a rough term",
        })
    }
}

/// A refinement that was kept, with the log evidence that it gained beyond its penalty.
#[derive(Debug, Clone, Copy)]
pub struct Gain {
    pub refinement: Refinement,
    pub evidence: f64,
}

/// What the user asked for or against. `None` leaves it to the default.
#[derive(Debug, Clone, Copy, Default)]
pub struct Refinements {
    pub transform: Option<Transform>,
    pub robust: Option<bool>,
    pub varying_noise: Option<bool>,
    pub structure: Option<bool>,
}

//! The changes that a fit may make to its base model, and which of them the user allows.

use std::fmt::{self, Display, Formatter};

/// A choice that a fit makes between two models. It keeps the one with the better evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Refinement {
    /// Discounting rows that the others contradict.
    Outliers,
    /// Modelling a function of y.
    Transform,
    /// Letting the noise vary with x.
    VaryingNoise,
    /// Adding a cycle in time.
    Season,
    /// A linear mean function. Only models that were saved by version 0.2 have this.
    Trend,
    /// Taking the RBF kernel in place of the Matérn.
    Smoother,
    /// A Matérn 1/2 term. Only models that were saved by version 0.2 have this.
    RoughTerm,
    /// Holding the length scales at typical values, where fitting them would only follow noise.
    HeldLengths,
    /// Letting some levels of a categorical column be more alike than others.
    SimilarLevels,
    /// Measuring distance along skewed columns on a scale that is like a logarithm.
    Warps,
    /// Giving an offset to each of the values that a column of numbers repeats, as places do.
    RepeatedValues,
    /// Adding a step in the level along one column.
    Shift,
    /// Letting the features of two columns run at an angle to both.
    Rotation,
}

impl Refinement {
    /// Saved models rely on this order, so new ones go at the end.
    pub(crate) const ALL: [Self; 13] = [
        Self::Outliers,
        Self::Transform,
        Self::VaryingNoise,
        Self::Season,
        Self::Trend,
        Self::Smoother,
        Self::RoughTerm,
        Self::HeldLengths,
        Self::SimilarLevels,
        Self::Warps,
        Self::RepeatedValues,
        Self::Shift,
        Self::Rotation,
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
            Self::RepeatedValues => "offsets at repeated values",
            Self::Shift => "a shift in the level",
            Self::Rotation => "a rotation",
            Self::Warps => "warped inputs",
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

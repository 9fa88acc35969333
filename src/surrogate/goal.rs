//! What a suggestion aims at.

/// What the next point is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Goal {
    /// To find the least value, by the greatest expected improvement.
    Minimize,
    /// To find the greatest value, likewise.
    Maximize,
    /// To know the function better, by trying where it is least certain.
    Explore,
}

impl Goal {
    /// A value as a gain.
    pub(super) fn gain(self, value: f64) -> f64 {
        if self == Self::Minimize { -value } else { value }
    }
}
